"""Joints go by name, whatever order a driver publishes them in."""

import struct
from fractions import Fraction

import av
import cv2
import imagecodecs
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from mcap_protobuf.writer import Writer
from rosbags import rosbag2

import umi_tools

from . import foreign
from .foreign import ROWS, wave
from .sample import told, umi

JOINTS = wave(7) + np.array([0, 0.3, 0, -1.5, 0, 1.2, 0.5])
HALF = np.linspace(0.04, 0.01, ROWS)


def loaded(bag, robot, **topics):
    settings = {"source.robot": robot, **{f"source.topics.{role}": [topic] for role, topic in topics.items()}}
    (episode,) = umi_tools.load_episodes(bag, settings=settings)
    return episode


def test_a_kinovas_joints_in_its_drivers_order(tmp_path):
    joints = {f"joint_{number}": JOINTS[:, number - 1] for number in (1, 2, 4, 5, 3, 6, 7)}
    episode = loaded(foreign.joint_bag(tmp_path / "bag", {"/joints": joints}), "kinova_gen3", joints="/joints")
    assert episode.joints[:, 0] == pytest.approx(JOINTS)
    assert episode.streams["joints.effort"][:, 4] == pytest.approx(10 * JOINTS[:, 2])


@pytest.mark.parametrize("apart", [False, True])
def test_a_frankas_fingers_are_summed(tmp_path, apart):
    arm = {f"panda_joint{index + 1}": JOINTS[:, index] for index in range(7)}
    fingers = {"panda_finger_joint1": HALF, "panda_finger_joint2": HALF}
    bag = foreign.joint_bag(tmp_path / "bag", {"/arm": arm, "/hand": fingers} if apart else {"/arm": fingers | arm})
    episode = loaded(bag, "panda", joints="/arm", **{"widths": "/hand"} if apart else {})
    assert episode.joints[:, 0] == pytest.approx(JOINTS)
    assert episode.widths[:, 0] == pytest.approx(2 * HALF)


def test_a_renamed_file_is_not_called_damaged(tmp_path):
    bag = foreign.joint_bag(tmp_path / "bag", {"/joints": {"lift": HALF}})
    renamed = (bag / "bag.db3").rename(bag / "take.db3")
    assert "lacks bag.db3" in umi("inspect", bag, "--topic", "joints=/joints", status=1).stderr
    umi("inspect", renamed, "--topic", "joints=/joints")


@pytest.mark.parametrize("gaps_ms", [[10, 25, 25], [20, 20, 20, 40]], ids=["uneven", "dropped"])
def test_the_rate_is_the_publishers(tmp_path, gaps_ms):
    kind = "std_msgs/msg/Float64"
    with rosbag2.Writer(tmp_path / "bag", version=9) as bag:
        connection = bag.add_connection("/lift", kind, typestore=foreign.TYPES)
        for ms in np.cumsum([1000, *gaps_ms * 30]).tolist():
            bag.write(connection, ms * 10**6, foreign.TYPES.serialize_cdr(foreign.TYPES.types[kind](ms / 1e4), kind))
    assert told("export", tmp_path / "bag", "-o", tmp_path / "set.hdf5", "--topic", "joints=/lift")["fps"] == 50


def _pose_class():
    """With the fields of Foxglove's PoseInFrame."""
    layouts = {
        "Time": {"seconds": 3, "nanos": 5},
        "Vector3": dict.fromkeys("xyz", 1),
        "Quaternion": dict.fromkeys("xyzw", 1),
        "Pose": {"position": "Vector3", "orientation": "Quaternion"},
        "PoseInFrame": {"timestamp": "Time", "pose": "Pose"},
    }
    file = descriptor_pb2.FileDescriptorProto(name="poses.proto", package="foxglove", syntax="proto3")
    for name, fields in layouts.items():
        message = file.message_type.add(name=name)
        for number, (field, kind) in enumerate(fields.items(), 1):
            typed = {"type": 11, "type_name": f".foxglove.{kind}"} if isinstance(kind, str) else {"type": kind}
            message.field.add(name=field, number=number, label=1, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("foxglove.PoseInFrame"))


def test_protobuf_poses_go_by_their_own_stamps(tmp_path):
    kind = _pose_class()
    with (tmp_path / "run.mcap").open("wb") as file, Writer(file) as writer:
        for row, position in enumerate(wave(3).tolist()):
            pose = {"position": dict(zip("xyz", position, strict=True)), "orientation": {"w": 1}}
            message = kind(timestamp={"seconds": 5 + row // 20, "nanos": row % 20 * 50_000_000}, pose=pose)
            writer.write_message("/tool", message, log_time=row * row)
    report = told("export", tmp_path / "run.mcap", "-o", tmp_path / "set.zarr.zip", "--topic", "poses=/tool")
    (episode,) = umi_tools.load_episodes(report["dataset"])
    assert report["fps"] == 20
    assert episode.poses[:, 0, :3, 3] == pytest.approx(wave(3), abs=1e-6)


def _with_gripper(tmp_path, **fingers):
    joints = {f"joint_{index + 1}": JOINTS[:, index] for index in range(7)} | fingers
    return loaded(foreign.joint_bag(tmp_path / "bag", {"/joints": joints}), "kinova_gen3", joints="/joints").widths[
        :, 0
    ]


@pytest.mark.parametrize("names", [("left_finger", "right_finger"), ("joint8", "joint9")])
def test_fingers_that_count_opposite_ways_give_their_opening(tmp_path, names):
    assert _with_gripper(tmp_path, **dict(zip(names, (HALF, -HALF), strict=True))) == pytest.approx(2 * HALF)


@pytest.mark.parametrize(
    "names", [["finger_joint"], ["robotiq_85_left_knuckle_joint", "robotiq_85_right_knuckle_joint"]]
)
def test_a_robotiqs_angle_gives_its_opening(tmp_path, names):
    widths = _with_gripper(tmp_path, **dict.fromkeys(names, np.linspace(0, 0.8, ROWS)))
    assert widths[[0, ROWS // 2, -1]] == pytest.approx([0.085, 0.045, 0], abs=0.002)


def _message(kind, *fields):
    return foreign.TYPES.types[kind.replace("/", "/msg/")](*fields)


def _bag_with(path, kind, fields_of):
    """A joint at 50 Hz, and a topic /other whose messages have a header and these fields, or None for no message."""
    with rosbag2.Writer(path, version=9) as bag:
        kinds = {"/joints": "sensor_msgs/JointState", "/other": kind}
        links = {t: bag.add_connection(t, k.replace("/", "/msg/"), typestore=foreign.TYPES) for t, k in kinds.items()}
        for row in range(ROWS):
            ns = 10**9 + row * 20_000_000
            header = _message("std_msgs/Header", _message("builtin_interfaces/Time", *divmod(ns, 10**9)), "")
            joints = ["lift"], np.array([row / 100]), np.zeros(0), np.zeros(0)
            for topic, fields in {"/joints": joints, "/other": fields_of(row)}.items():
                if fields:
                    data = foreign.TYPES.serialize_cdr(_message(kinds[topic], header, *fields), links[topic].msgtype)
                    bag.write(links[topic], ns, data)
    return path


def _episode(bag, role):
    settings = {"source.topics.joints": ["/joints"], f"source.topics.{role}": ["/other"]}
    return next(umi_tools.load_episodes(bag, settings=settings))


def _bytes(values):
    return np.frombuffer(
        bytes(values) if isinstance(values, bytes) else np.ascontiguousarray(values).tobytes(), np.uint8
    )


RGB = np.full((24, 32, 3), (40, 90, 230), np.uint8)
DEPTH = (400 + 30 * np.arange(24 * 32, dtype=np.uint16)).reshape(24, 32)
RAW = {
    "uyvy": cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_UYVY),
    "yuyv": cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_YUY2),
    "bayer_rggb8": np.tile(np.array([[40, 90], [90, 230]], np.uint8), (12, 16)),
    "bayer_gbrg16": np.tile(np.array([[90, 230], [40, 90]], np.uint16) << 8, (12, 16)),
    "8UC3": RGB[..., ::-1],
    "rgb16": RGB.astype(np.uint16) << 8,
}


def _raw_bag(path, encoding, pixels, is_big=0):
    return _bag_with(
        path, "sensor_msgs/Image", lambda row: (24, 32, encoding, is_big, pixels[0].nbytes, _bytes(pixels))
    )


@pytest.mark.parametrize("encoding", RAW)
def test_a_drivers_encoding_gives_the_true_colours(tmp_path, encoding):
    image = _episode(_raw_bag(tmp_path / "bag", encoding, RAW[encoding]), "images").images()[5]
    assert np.abs(image.astype(int) - RGB).max() <= 3


def test_depth_keeps_its_16_bits_in_any_form(tmp_path):
    png = imagecodecs.png_encode(DEPTH)
    forms = {"16UC1; png compressed ": png, "16UC1; compressedDepth png": bytes(12) + png}
    bags = [_raw_bag(tmp_path / "raw", "16UC1", DEPTH.astype(">u2"), 1)]
    for number, fields in enumerate(forms.items()):
        bags.append(
            _bag_with(tmp_path / str(number), "sensor_msgs/CompressedImage", lambda _, f=fields: (f[0], _bytes(f[1])))
        )
    for bag in bags:
        options = "--topic", "joints=/joints", "--topic", "images=/other", "--format", "lerobot"
        (episode,) = umi_tools.load_episodes(told("export", bag, "-o", bag / "set", *options)["dataset"])
        assert not episode.cameras and episode.units["other"] == "mm"
        assert np.array_equal(episode.streams["other"][7, ..., 0], DEPTH)


def test_compressed_depth_in_metres_is_unpacked(tmp_path):
    data = struct.pack("<i2f", 0, 10100, -1009) + imagecodecs.png_encode(np.full((4, 4), 4041, np.uint16))
    bag = _bag_with(tmp_path / "bag", "sensor_msgs/CompressedImage", lambda _: ("32FC1; compressedDepth", _bytes(data)))
    assert _episode(bag, "images").streams["other"] == pytest.approx(2.0)


def test_h264_that_starts_between_key_frames_gives_each_row_its_own_image(tmp_path):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 32, 24, "yuv420p", Fraction(1, 50)
    encoder.options = {"g": "10", "tune": "zerolatency", "sc_threshold": "0", "crf": "1"}
    frames = (av.VideoFrame.from_ndarray(0 * RGB + 3 * row, format="rgb24") for row in range(ROWS + 3))
    packets = [_bytes(bytes(packet)) for frame in frames for packet in encoder.encode(frame)][3:]
    episode = _episode(
        _bag_with(tmp_path / "bag", "sensor_msgs/CompressedImage", lambda n: ("h264", packets[n])), "images"
    )
    rows = 100 * episode.state[:, 0]
    assert rows[0] == pytest.approx(7) and [image.mean() for image in episode.images()] == pytest.approx(
        3 * rows + 9, abs=1.5
    )


def test_an_encoding_that_is_not_read_is_named(tmp_path):
    with pytest.raises(umi_tools.UmiError, match="image encoding 64FC4"):
        _episode(_raw_bag(tmp_path / "bag", "64FC4", DEPTH), "images")


def test_joint_trajectories_are_commands_until_the_next(tmp_path):
    def point(position, delay_ms):
        delay = _message("builtin_interfaces/Duration", 0, delay_ms * 10**6)
        return _message("trajectory_msgs/JointTrajectoryPoint", np.array([position]), *[np.zeros(0)] * 3, delay)

    sent = {0: [point(1.0, 100)], 20: [point(2.0, 0), point(4.0, 800)], 40: [point(0.5, 100)]}
    bag = _bag_with(tmp_path / "bag", "trajectory_msgs/JointTrajectory", lambda n: n in sent and (["lift"], sent[n]))
    assert _episode(bag, "actions").action[[0, 19, 21, 30, 41, 59], 0] == pytest.approx([1, 1, 2.05, 2.5, 0.5, 0.5])
