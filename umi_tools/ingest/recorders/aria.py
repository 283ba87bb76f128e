"""Project Aria: a VRS file by itself, or with the trajectory and hand tracks of its Machine Perception Services."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy.spatial.transform import Rotation

from umi_tools.core.clip import Clip
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import interpolate, interpolate_poses, norm, pose, pose_from_xyzw, rotate, transform, unit
from umi_tools.core.hand import SIDES
from umi_tools.ingest import vrs
from umi_tools.ingest.capture import Capture, Still

_TIME = "tracking_timestamp_us"
_GRAVITY = [f"gravity_{axis}_world" for axis in "xyz"]
_POSE = [f"{name}_world_device" for name in ("tx", "ty", "tz", "qx", "qy", "qz", "qw")]
# For each of our joints. Aria has none at the thumb's base, which is put halfway from the wrist to the next.
_LANDMARKS = [5, 6, 6, 7, 0, 8, 9, 10, 1, 11, 12, 13, 2, 14, 15, 16, 3, 17, 18, 19, 4]
# Where a pinch usually is.
_AHEAD_OF_PALM_M = 0.05
_OFF_PALM_M = 0.04
_LONGEST_STEP_S = 0.15
_UNREAD = Finding("no_images", "Its VRS file is not read.", "For its images, install umi with its extra `aria`.")
_NO_FINGERS = Finding(
    "no_width",
    "The hand file has palms and no fingers: the tool is put where a pinch usually is, and its width is stored as 0.",
    "Request hand tracking from MPS again; newer versions give hand_tracking_results.csv.",
)


def read_clip(path: Path) -> Clip | None:
    """A VRS file by itself is a video with an IMU and a calibration."""
    if not vrs.is_vrs(path):
        return None
    camera = vrs.RgbCamera(path)
    if len(camera.times) < 2:
        raise UmiError("unreadable", "It holds less than two frames.", "Record it again.")
    imu, T_imu_cam = camera.imu() or (None, np.eye(4))
    upright = Capture(camera.times[:1], T_imu_cam[None], camera.lens()).turned(camera.quarter_turns)
    assert upright.lens
    fps = 1 / float(np.median(np.diff(camera.times)))
    clip = Clip(upright.lens.size, fps, len(camera.times), imu, "Aria", camera.serial, readout_s=0.0)
    return replace(clip, calibration=(upright.lens, upright.T_world_cam[0]))


def holds(path: Path) -> bool:
    return path.name.lower() == "closed_loop_trajectory.csv"


def _hand_files(path: Path) -> list[Path]:
    """The most detailed first."""
    found = [file for folder in (path.parent, path.parent.parent / "hand_tracking") for file in folder.glob("*")]
    kinds = "hand_tracking_results", "wrist_and_palm_poses"
    hands = [f for kind in kinds for f in sorted(found, reverse=True) if f.name.lower().startswith(kind)]
    return [file for file in hands if file.suffix.lower() == ".csv"]


def _recording(path: Path) -> Path | None:
    """MPS writes NAME.vrs's results to mps_NAME_vrs/slam beside it. Datasets have one recording beside mps/."""
    for folder in path.absolute().parents[:3]:
        found = sorted(folder.glob("*.vrs"))
        named = [file for file in found if f"mps_{file.stem}_vrs" in path.absolute().parts]
        if named or len(found) == 1:
            return (named or found)[0]
    return None


def files(path: Path) -> list[Path]:
    recording = _recording(path)
    return [path, *_hand_files(path), *([recording] if recording and vrs.can_be_read() else [])]


def _columns(table: pa.Table, names: list[str]) -> np.ndarray:
    return np.column_stack([table[name].to_numpy() for name in names]).astype(float)


def _vectors(table: pa.Table, form: str) -> np.ndarray:
    return _columns(table, [form.format(axis) for axis in "xyz"])


def _joints(table: pa.Table, side: str, T: np.ndarray) -> np.ndarray:
    joints = np.stack([_vectors(table, f"t{{}}_{side}_landmark_{n}_device") for n in _LANDMARKS], 1)
    joints[:, 1] = (joints[:, 0] + joints[:, 2]) / 2
    return transform(T[:, None], joints)


def _tools(table: pa.Table, side: str, T: np.ndarray) -> np.ndarray:
    """Without a normal, the palm is taken to face down."""
    wrist, palm = (transform(T, _vectors(table, f"t{{}}_{side}_{part}_device")) for part in ("wrist", "palm"))
    has_normal = f"nx_{side}_palm_device" in table.column_names
    facing = rotate(T[:, :3, :3], _vectors(table, f"n{{}}_{side}_palm_device")) if has_normal else np.array([0, 0, -1])
    z = unit(palm - wrist)
    y = np.cross(z, x := unit(np.cross(facing, z)))
    return pose(np.stack([x, y, z], -1), palm + _AHEAD_OF_PALM_M * z + _OFF_PALM_M * y)


def _between(times: np.ndarray, t: np.ndarray) -> np.ndarray:
    if len(times) < 2:
        return np.zeros(len(t), bool)
    after = np.searchsorted(times, t).clip(1, len(times) - 1)
    return (t >= times[0]) & (t <= times[-1]) & (np.diff(times)[after - 1] < _LONGEST_STEP_S)


def _levelling(trajectory: pa.Table) -> np.ndarray:
    """T_level_world, by its own gravity. That is usually along z, and is taken to be where it is not given."""
    gravity = np.median(_columns(trajectory, _GRAVITY), 0) if _GRAVITY[0] in trajectory.column_names else np.zeros(3)
    turn = Rotation.align_vectors([0, 0, -1], gravity)[0] if norm(gravity) > 0 else Rotation.identity()
    return pose(turn.as_matrix(), np.zeros(3))


def _device_poses(trajectory: pa.Table, t: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Which of these times it covers, and its poses at those."""
    times = trajectory[_TIME].to_numpy() / 1e6
    poses = _columns(trajectory, _POSE)
    if (posed := _between(times, t)).sum() < 2:
        return None
    T = pose_from_xyzw(poses[:, 3:], poses[:, :3])
    return posed, _levelling(trajectory) @ interpolate_poses(t[posed], times, T)


def _with_hands(trajectory: pa.Table, hands: pa.Table) -> Capture | None:
    t = hands[_TIME].to_numpy() / 1e6
    if not (found := _device_poses(trajectory, t)):
        return None
    posed, T = found
    hands = hands.filter(posed)
    fingers = "tx_right_landmark_0_device" in hands.column_names
    each = np.array([(_joints if fingers else _tools)(hands, side, T) for side in SIDES])
    each[_columns(hands, [f"{side}_tracking_confidence" for side in SIDES]).T <= 0] = np.nan
    return Capture(t[posed], T, joints=each) if fingers else Capture(t[posed], T, tools=each, findings=(_NO_FINGERS,))


def _with_images(trajectory: pa.Table, camera: vrs.RgbCamera, hands: Capture | None) -> Capture | None:
    """At the camera's frames. Where the hand file has no fingers, hands are looked for in the images."""
    if not (found := _device_poses(trajectory, camera.times)):
        return None
    posed, T = found
    t = camera.times[posed]
    capture = Capture(t, T @ camera.T_device_cam, camera.lens(), frames=np.flatnonzero(posed)).upright()
    if not hands or hands.joints is None:
        return capture
    joints = np.array([interpolate(t, hands.times, hand.reshape(len(hand), -1)) for hand in hands.joints])
    joints[:, ~_between(hands.times, t)] = np.nan
    return replace(capture, joints=joints.reshape(2, len(t), 21, 3))


def read(path: Path) -> list[Capture]:
    """Each graph is a world of its own."""
    gravity = [name for name in _GRAVITY if name in csv.open_csv(path).schema.names]
    options = csv.ConvertOptions(include_columns=["graph_uid", _TIME, *_POSE, *gravity])
    trajectory = csv.read_csv(path, convert_options=options)
    uids = trajectory["graph_uid"].to_numpy()
    graphs = [trajectory.filter(uids == uid) for uid in dict.fromkeys(uids)]
    tracked = ([_with_hands(graph, csv.read_csv(file)) for graph in graphs] for file in _hand_files(path))
    found: list[Capture | None] = next(filter(any, tracked), [None] * len(graphs))
    recording = _recording(path)
    if recording and vrs.can_be_read():
        camera = vrs.RgbCamera(recording)
        found = [_with_images(graph, camera, hands) for graph, hands in zip(graphs, found, strict=True)]
        if not any(found):
            raise ValueError(f"{recording.name} does not cover the trajectory's times")
    if not any(found):
        hand_files = "hand_tracking_results.csv or wrist_and_palm_poses.csv"
        raise ValueError(f"no {hand_files} beside it covers the trajectory's times")
    unread = (_UNREAD,) if recording and not vrs.can_be_read() else ()
    return [replace(each, times=each.times - each.times[0], findings=each.findings + unread) for each in found if each]


def pictures(path: Path, capture: Capture) -> Iterator[Still]:
    if (recording := _recording(path)) and capture.frames is not None:
        camera = vrs.RgbCamera(recording)
        for index, frame in enumerate(capture.frames.tolist()):
            yield Still(index, capture.times[index], camera.image(frame), capture)
