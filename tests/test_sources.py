"""Datasets that other tools wrote."""

import json
import shutil

import h5py
import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

import umi_tools
from benchmarks import synthetic

from . import sample
from .sample import CALIBRATION, DEMO, codes, told, umi

TYPES = get_typestore(Stores.ROS2_HUMBLE)
TOOL = sample.tool_of(synthetic.demonstration(5, "retry", fps=50))
POSES = np.c_[TOOL.poses[:, :3, 3], Rotation.from_matrix(TOOL.poses[:, :3, :3]).as_quat()]


def _exported(source, folder, *options):
    report = told("export", source, "-o", folder / "set", "--format", "lerobot", *options)
    assert told("check", folder / "set")["passed"]
    return report, list(umi_tools.load_episodes(folder / "set"))


def test_aloha_at_50_hz_keeps_its_commands_and_its_slower_camera_is_reported(tmp_path):
    t = np.arange(200) / 50

    def qpos(t):
        arm = np.sin(np.outer(t, np.arange(1, 8) / 4)) * 0.3 + [0, -0.6, 0.8, 0, 0.5, 0, 0.5]
        return np.c_[arm, arm + 0.1]

    with h5py.File(tmp_path / "episode_0.hdf5", "w") as file:
        file["observations/qpos"], file["action"] = qpos(t), qpos(t + 0.06)
        file["observations/images/cam_high"] = [
            synthetic.picture(np.r_[n / 200, 0, 0], 32) for n in (30 * t).astype(int)
        ]
    checked = told("check", tmp_path)
    assert "lead the state by 3" in checked["action"] and {"robot_assumed", "repeated_frames"} == set(checked["counts"])
    assert "30 fps" in next(each["message"] for each in checked["warnings"] if each["code"] == "repeated_frames")
    told("export", tmp_path / "episode_0.hdf5", "-o", tmp_path / "again", "--preset", "act", "--fps", "25")
    with h5py.File(tmp_path / "again/episode_0.hdf5") as file:
        assert file["observations/qpos"][:] == pytest.approx(qpos(t[::2]), abs=1e-5)
        assert file["action"][:] == pytest.approx(qpos(t[::2] + 0.06), abs=1e-5)
    (episode,) = umi_tools.load_episodes(tmp_path / "again")
    assert (episode.poses[:, 0, 0, 3] > episode.poses[:, 1, 0, 3]).all(), "robot0 is the right arm"


def test_fastumi_has_poses_and_bgr_images(tmp_path):
    with h5py.File(tmp_path / "episode_0.hdf5", "w") as file:
        file["observations/qpos"] = file["action"] = np.c_[POSES, TOOL.widths / 0.11]
        file["observations/images/front"] = [synthetic.picture(p, 32)[..., ::-1] for p in POSES]
    _, (episode,) = _exported(tmp_path / "episode_0.hdf5", tmp_path)
    assert np.abs(episode.poses[:, 0, :, 2:] - TOOL.poses[..., 2:]).max() < 1e-4
    assert np.abs(episode.poses[:, 0, :, 1] + TOOL.poses[..., 0]).max() < 1e-4, "their x is up, and our y down"
    assert np.abs(next(episode.images()) - synthetic.picture(POSES[0], 32).astype(int)).mean() < 12


def _message(kind, *fields):
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def _bag(path, storage, silent=(0, 0)):
    """Poses and widths at 50 Hz, and images at 30 fps that are logged 80 ms after they were taken."""

    def header(t):
        return _message(
            "std_msgs/Header", _message("builtin_interfaces/Time", *divmod(round(1e9 * (t + 5)), 10**9)), ""
        )

    events = []
    for t, row, width in zip(TOOL.times, POSES, TOOL.widths, strict=True):
        parts = _message("geometry_msgs/Point", *row[:3]), _message("geometry_msgs/Quaternion", *row[3:])
        pose = _message("geometry_msgs/PoseStamped", header(t), _message("geometry_msgs/Pose", *parts))
        events += [(t, "/grip", _message("std_msgs/Float64", width))]
        events += [] if silent[0] < t < silent[1] else [(t, "/tool", pose)]
    for frame in range(int(30 * TOOL.times[-1])):
        data = synthetic.picture(np.r_[frame / 100, 0, 0], 32)[..., ::-1].ravel()
        image = _message("sensor_msgs/Image", header(frame / 30), 32, 32, "bgr8", 0, 96, data)
        events.append((frame / 30 + 0.08, "/wrist/image", image))
    with Writer(path, version=9, storage_plugin=storage) as bag:
        kinds = {topic: message.__msgtype__ for _, topic, message in events}
        connections = {topic: bag.add_connection(topic, kind, typestore=TYPES) for topic, kind in kinds.items()}
        for t, topic, message in sorted(events, key=lambda event: event[0]):
            bag.write(connections[topic], round(1e9 * (t + 5)), TYPES.serialize_cdr(message, kinds[topic]))
    return path


TOPICS = "--topic", "poses=/tool", "--topic", "widths=/grip", "--topic", "images=/wrist/image"


@pytest.mark.parametrize("storage", StoragePlugin)
def test_a_bags_streams_are_put_on_its_cameras_clock_and_judged(tmp_path, storage):
    bag = _bag(tmp_path / "bag", storage)
    source = next(bag.glob("*.mcap"), bag)
    _, (episode,) = _exported(source, tmp_path, *TOPICS)
    true = np.array([np.interp(np.arange(len(episode.times)) / 30, TOOL.times, axis) for axis in POSES.T[:3]]).T
    assert np.abs(episode.poses[:, 0, :3, 3] - true).max() < 1e-5
    assert np.abs(list(episode.images())[40] - synthetic.picture(np.r_[0.4, 0, 0], 32).astype(int)).mean() < 12
    assert codes(told("quality", source, *TOPICS)["episodes"][0]["findings"]) == {"retry"}
    assert "/wrist/image (sensor_msgs/msg/Image)" in umi("export", source, "-o", tmp_path / "x", status=2).stderr


def test_a_silent_topic_is_cut_and_the_skew_of_images_is_reported(tmp_path):
    bag = _bag(tmp_path / "bag", StoragePlugin.SQLITE3, silent=(2, 3))
    report = told("export", bag, "-o", tmp_path / "set", *TOPICS, "--source-fps", "50")
    said = {finding["code"]: finding["message"] for finding in report["findings"]}
    assert report["episodes"] == 2 and "1.0 s" in said["dropped_frames"] and "13.3 ms" in said["clock_skew"]


def test_the_originals_trajectory_is_moved_to_the_tag_and_the_fingertips(tmp_path):
    T_slam_tag, true = np.array([[0, -1, 0, 0.4], [1, 0, 0, -2], [0, 0, 1, 1], [0, 0, 0, 1]]), sample.truth(DEMO)
    T, demos = T_slam_tag @ true["T_world_cam"], tmp_path / "session/demos"
    for name, clip in {"demo_C1_1": DEMO, "gripper_calibration_C1": CALIBRATION, "mapping": sample.MAPPING}.items():
        (demos / name).mkdir(parents=True)
        shutil.copy(clip, demos / name / "raw_video.mp4")
    (demos / "mapping/tx_slam_tag.json").write_text(json.dumps({"tx_slam_tag": T_slam_tag.tolist()}))
    numbers = np.c_[T[:, :3, 3], Rotation.from_matrix(T[:, :3, :3]).as_quat()]
    lines = [
        f"{n},{n / 29.97},2,{str(n < 20).lower()},false,{','.join(map(str, row * (n >= 20)))}"
        for n, row in enumerate(numbers)
    ]
    header = "frame_idx,timestamp,state,is_lost,is_keyframe,x,y,z,q_x,q_y,q_z,q_w"
    (demos / "demo_C1_1/camera_trajectory.csv").write_text("\n".join([header, *lines]))
    report = told("export", demos.parent, "-o", tmp_path / "set")
    (episode,) = umi_tools.load_episodes(tmp_path / "set")
    assert "tracking_lost" in codes(report["findings"]) and len(list(episode.images())) == len(T) - 20
    assert np.abs(episode.poses[:, 0] - true["T_world_tcp"][20:]).max() < 1e-4
    assert np.abs(episode.widths[:, 0] - true["width_m"][20:]).max() < 0.002


def test_a_dataset_of_unknown_meaning_is_carried_over_and_never_converted(tmp_path):
    path = synthetic.write(tmp_path / "theirs", synthetic.source(range(2), fps=30), "lerobot21")
    (path / "meta/umi.json").unlink()
    report, copied = _exported(path, tmp_path)
    theirs = list(umi_tools.load_episodes(path))
    assert report["action"] == "native" and copied[1].poses is None and (copied[1].action == theirs[1].action).all()
    assert "source.state" in umi("export", path, "-o", tmp_path / "x", "--preset", "openvla", status=2).stderr
    described = umi_tools.load_episodes(path, settings={"source.state": "rotvec,metres"})
    assert next(described).poses[:, 0, :3, 3] == pytest.approx(theirs[0].state[:, :3])
