"""Project Aria's Machine Perception Services: a trajectory and hand tracks. The images, in VRS, are not read."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv
from scipy.spatial.transform import Rotation, Slerp

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import interpolate, pose, rotate, transform, unit
from umi_tools.core.hand import SIDES

from .capture import Capture, Still

_TIME = "tracking_timestamp_us"
_POSE = [f"{name}_world_device" for name in ("tx", "ty", "tz", "qx", "qy", "qz", "qw")]
# For each of our joints. Aria has none at the thumb's base, which is put halfway from the wrist to the next.
_LANDMARKS = [5, 6, 6, 7, 0, 8, 9, 10, 1, 11, 12, 13, 2, 14, 15, 16, 3, 17, 18, 19, 4]
# Where a pinch usually is.
_AHEAD_OF_PALM_M = 0.05
_OFF_PALM_M = 0.04
_LONGEST_STEP_S = 0.1
_NO_FINGERS = Finding(
    "no_width",
    "The hand file has palms and no fingers: the tool is put where a pinch usually is, and its width is stored as 0.",
    "Request hand tracking from MPS again; newer versions give hand_tracking_results.csv.",
)


def holds(path: Path) -> bool:
    return path.name.lower() == "closed_loop_trajectory.csv"


def files(path: Path) -> list[Path]:
    """The trajectory, and then the hand files, the most detailed first."""
    found = [file for folder in (path.parent, path.parent.parent / "hand_tracking") for file in folder.glob("*")]
    kinds = "hand_tracking_results", "wrist_and_palm_poses"
    hands = [f for kind in kinds for f in sorted(found, reverse=True) if f.name.lower().startswith(kind)]
    return [path, *(file for file in hands if file.suffix.lower() == ".csv")]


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


def _capture(trajectory: pa.Table, hands: pa.Table) -> Capture | None:
    times = trajectory[_TIME].to_numpy() / 1e6
    poses = _columns(trajectory, _POSE)
    t = hands[_TIME].to_numpy() / 1e6
    after = np.searchsorted(times, t).clip(1, max(len(times) - 1, 1))
    if (
        len(times) < 2
        or (posed := (t >= times[0]) & (t <= times[-1]) & (np.diff(times)[after - 1] < _LONGEST_STEP_S)).sum() < 2
    ):
        return None
    hands = hands.filter(posed)
    t = t[posed]
    T = pose(Slerp(times, Rotation.from_quat(poses[:, 3:]))(t).as_matrix(), interpolate(t, times, poses[:, :3]))
    fingers = "tx_right_landmark_0_device" in hands.column_names
    found = np.array([(_joints if fingers else _tools)(hands, side, T) for side in SIDES])
    found[_columns(hands, [f"{side}_tracking_confidence" for side in SIDES]).T <= 0] = np.nan
    return Capture(t - t[0], T, joints=found) if fingers else Capture(t - t[0], T, tools=found, findings=(_NO_FINGERS,))


def read(path: Path) -> list[Capture]:
    """Each graph is a world of its own."""
    options = csv.ConvertOptions(include_columns=["graph_uid", _TIME, *_POSE])
    trajectory = csv.read_csv(path, convert_options=options)
    graphs = [trajectory.filter(compute.field("graph_uid") == uid) for uid in trajectory["graph_uid"].unique()]
    for hands in map(csv.read_csv, files(path)[1:]):
        if captures := [capture for graph in graphs if (capture := _capture(graph, hands))]:
            return captures
    raise ValueError("no hand_tracking_results.csv or wrist_and_palm_poses.csv beside it covers the trajectory's times")


def pictures(path: Path, capture: Capture) -> Iterator[Still]:
    return iter(())
