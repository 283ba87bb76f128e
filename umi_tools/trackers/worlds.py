"""From a tracker's world to ours, in which z is up, and which is the table tag's where a clip shows that."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import norm, pose, transform, turn_onto, unit

from .motion import Seen

_AXES = dict(zip(("x", "y", "z", "-x", "-y", "-z"), np.r_[np.eye(3), -np.eye(3)], strict=True))
_USUAL = {"y": 0.25, "z": 0.25}  # Nearly every tracker has one of these up.
_HELD_UP = unit(np.array([0, -1, -0.6]))  # In the camera's frame: a gripper is held upright, and points a little down.
_CLEARLY = 0.3
_LEVEL_RAD = np.radians(3)
_SAME_WORLD_M = 0.01


def anchor(seen: Seen, T_room_cam: np.ndarray, trusted: np.ndarray) -> np.ndarray | None:
    """T_world_room, for a clip whose video is in metres. None unless it is level, and shows some trusted frames."""
    rows = seen.good & trusted
    if not (seen.level and rows.any()):
        return None
    R = Rotation.from_matrix(seen.T_world_cam[rows, :3, :3] @ T_room_cam[rows, :3, :3].mT).mean().as_matrix()
    return pose(R, np.median(seen.T_world_cam[rows, :3, 3] - T_room_cam[rows, :3, 3] @ R.T, axis=0))


def agreed(anchors: Sequence[np.ndarray], own: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The mean of the anchors that put these places of the room about where `own` does."""
    alike = np.array([T for T in anchors if norm(transform(T, where) - transform(own, where)).max() < _SAME_WORLD_M])
    R = Rotation.from_matrix(alike[:, :3, :3]).mean().as_matrix()
    return pose(R, transform(alike, where.mean(0)).mean(0) - R @ where.mean(0))


def levelling(
    T_room_cam: np.ndarray, measured: Sequence[np.ndarray], given: str | None
) -> tuple[np.ndarray, list[Finding]]:
    """T_world_room. `measured` has which way is up in the room, by each clip that has an IMU."""
    z = _AXES["z"]
    if given:
        return pose(turn_onto(_AXES[given], z), np.zeros(3)), []
    if measured:
        up = unit(np.median(measured, axis=0))
        nearest = max(_AXES.values(), key=lambda axis: axis @ up)
        return pose(turn_onto(nearest if nearest @ up > np.cos(_LEVEL_RAD) else up, z), np.zeros(3)), []
    held = (T_room_cam[:, :3, :3] @ _HELD_UP).mean(0)
    across = np.abs(T_room_cam[:, :3, 0]).mean(0)  # The fingers mostly open level.
    scores = {name: held @ axis - across @ np.abs(axis) + _USUAL.get(name, 0) for name, axis in _AXES.items()}
    best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    doubt = f", though {second} fits almost as well" if scores[best] - scores[second] < _CLEARLY else ""
    message = f"By how the gripper is held, {best} is up in its world{doubt}."
    finding = Finding("tracker_assumed", message, "If it is not, give the stream's `up` in session.yaml.")
    return pose(turn_onto(_AXES[best], z), np.zeros(3)), [finding]
