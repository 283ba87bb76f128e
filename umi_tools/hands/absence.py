"""Rows for a hand that is out of view while the other works. They are no measurement, and are marked so."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.core.geometry import interpolate, interpolate_poses, inverse, pose, transform, unit
from umi_tools.core.streams import (
    GRASPING,
    HAND_JOINTS,
    POSE,
    POSE_BRIDGED,
    SIGMA,
    VISIBLE,
    WIDTH,
    WIDTH_BRIDGED,
    Streams,
)

_SIGMA_M = 0.3  # An arm's reach, more or less.
_BODY_S = 1.0  # The head's slower motion is the body's.
_LEAST_ASIDE_M = 0.2


def _across_gaps(times: np.ndarray, seen: np.ndarray, T_world_tool: np.ndarray, body: np.ndarray) -> np.ndarray:
    """From where it left to where it comes back, and still beyond those, but for going along with the body."""
    T_world_body = pose(np.eye(3), body)
    return T_world_body @ interpolate_poses(times, times[seen], (inverse(T_world_body) @ T_world_tool)[seen])


def _opposite(
    T_world_tool: np.ndarray, joints: np.ndarray, T_world_cam: np.ndarray, is_right: bool
) -> list[np.ndarray]:
    """The pose and the joints of a hand that is never seen: the other's, mirrored to its own side of the body."""
    outwards = unit(T_world_cam[:3, 0] * [1, 1, 0]) * (1 if is_right else -1)
    mirror = np.eye(3) - 2 * np.outer(outwards, outwards)
    aside = (T_world_tool[:3, 3] - T_world_cam[:3, 3]) @ outwards
    position = T_world_tool[:3, 3] + (max(-aside, aside + _LEAST_ASIDE_M, _LEAST_ASIDE_M) - aside) * outwards
    return [
        pose(mirror @ T_world_tool[:3, :3] * [-1, 1, 1], position),
        position + (joints - T_world_tool[:3, 3]) @ mirror,
    ]


def fill_absences(piece: Streams, T_world_cam: np.ndarray, sides: tuple[str, ...]) -> Streams:
    """With a value for every hand in every row. In each row, at least one hand must be visible."""
    times = piece.times
    body = gaussian_filter1d(T_world_cam[:, :3, 3], _BODY_S * piece.fps, axis=0, mode="nearest")
    values = {name: piece[name].copy() for name in (POSE, WIDTH, HAND_JOINTS, GRASPING) if name in piece}
    for hand in np.flatnonzero(~piece[VISIBLE].all(0)):
        seen = piece[VISIBLE][:, hand].copy()
        T = values[POSE][:, hand]
        joints = values[HAND_JOINTS][:, hand] if HAND_JOINTS in piece else np.zeros((len(times), 21, 3))
        if not seen.any():
            others = piece[HAND_JOINTS][0, 1 - hand] if HAND_JOINTS in piece else joints[0]
            T[0], joints[0] = _opposite(piece[POSE][0, 1 - hand], others, T_world_cam[0], sides[hand] == "right")
            values[WIDTH][0, hand] = piece[WIDTH][0, 1 - hand]
            seen[0] = True
        shapes = transform(inverse(T[seen])[:, None], joints[seen]).reshape(-1, 63)
        T[:] = _across_gaps(times, seen, T, body)
        joints[:] = transform(T[:, None], interpolate(times, times[seen], shapes).reshape(-1, 21, 3))
        values[WIDTH][:, hand] = np.interp(times, times[seen], values[WIDTH][seen, hand])
        if GRASPING in piece:
            values[GRASPING][:, hand] = np.interp(times, times[seen], piece[GRASPING][seen, hand], 0, 0) == 1
    absent = ~piece[VISIBLE]
    marks = {name: piece[name] | absent for name in (POSE_BRIDGED, WIDTH_BRIDGED)}
    return piece.with_values(values | marks | {SIGMA: np.where(absent, _SIGMA_M, piece[SIGMA])})
