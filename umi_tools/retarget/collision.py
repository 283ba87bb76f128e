"""How deep an arm's links are in each other, the table, a box or another arm. Links are capsules along its skeleton."""

import numpy as np

from umi_tools.core.geometry import dot, norm

from .arm import Arm
from .kinematics import blocks

_SAMPLED_M = 0.015
_TOUCH_M = 0.012  # Fingertips touch the table on purpose, and poses are not exact.


def _depths(first: np.ndarray, second: np.ndarray, radii: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each row and each pair of segments, one from each skeleton."""
    i, j = pairs.T
    u = first[:, i + 1] - first[:, i]
    v = second[:, j + 1] - second[:, j]
    w = first[:, i] - second[:, j]
    uu = dot(u, u) + 1e-12
    vv = dot(v, v) + 1e-12
    uv = dot(u, v)
    uw = dot(u, w)
    vw = dot(v, w)
    s = np.clip((uv * vw - vv * uw) / (uu * vv - uv**2 + 1e-12), 0, 1)
    t = np.clip((uv * s + vw) / vv, 0, 1)
    s = np.clip((uv * t - uw) / uu, 0, 1)
    return radii[i] + radii[j] - norm(w + s[..., None] * u - t[..., None] * v)


def _deepest(first: np.ndarray, second: np.ndarray, radii: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return np.concatenate(
        [_depths(first[rows], second[rows], radii, pairs).max(1, initial=-1) for rows in blocks(first)]
    )


def with_itself(arm: Arm, skeleton: np.ndarray) -> np.ndarray:
    along = np.r_[0, norm(np.diff(skeleton[0], axis=0)).cumsum()]
    # Capsules that are near along the arm always overlap at a bend; the joints' ranges keep the real links apart.
    pairs = np.argwhere(along[None, :-1] - along[1:, None] > 2 * (arm.radii[:, None] + arm.radii))
    return _deepest(skeleton, skeleton, arm.radii, pairs)


def with_table(arm: Arm, skeleton: np.ndarray, height: float) -> np.ndarray:
    """`skeleton` is in the world. The links up to the second joint stand on the table."""
    lowest = np.minimum(skeleton[:, 2:-1, 2], skeleton[:, 3:, 2])
    return (height + np.r_[arm.radii[2:-1], -_TOUCH_M] - lowest).max(1)


def with_other(arm: Arm, skeleton: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The two grippers are not held against each other: the handheld ones were there too."""
    segments = np.arange(len(arm.radii))
    links = segments < len(arm.radii) - 2
    own = segments > (arm.robot.shared if arm.robot.left else -1)  # A body's arms meet at its shoulders.
    return _deepest(skeleton, other, arm.radii, np.argwhere((links[:, None] | links) & own[:, None] & own))


def into_box(points: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Negative outside it."""
    beyond = np.maximum(low - points, points - high)
    return -norm(np.maximum(beyond, 0)) - np.minimum(beyond.max(-1), 0)


def with_box(arm: Arm, skeleton: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """`skeleton` is in the world, whose axes are the box's."""
    deepest = np.full(len(skeleton), -1.0)
    for segment, radius in enumerate([*arm.radii[:-1], -_TOUCH_M]):
        start = skeleton[:, segment, None]
        along = skeleton[:, segment + 1, None] - start
        shares = np.linspace(0, 1, 2 + int(norm(along).max() / _SAMPLED_M))[:, None]
        deepest = np.maximum(deepest, into_box(start + shares * along, corners.min(0), corners.max(0)).max(1) + radius)
    return deepest
