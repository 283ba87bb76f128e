"""Joints go by name, whatever order a driver publishes them in."""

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


def test_a_finger_in_radians_is_not_taken_for_metres(tmp_path):
    joints = {f"joint_{index + 1}": JOINTS[:, index] for index in range(7)} | {"finger_joint": 20 * HALF}
    with pytest.raises(umi_tools.UmiError, match=r"opening would be 0\.8 m"):
        loaded(foreign.joint_bag(tmp_path / "bag", {"/joints": joints}), "kinova_gen3", joints="/joints")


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
