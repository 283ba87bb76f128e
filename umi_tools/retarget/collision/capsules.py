"""How deep an arm's links are in each other, the table, a box, the map's points or another arm, as capsules."""

import numpy as np
from scipy.spatial import KDTree

from umi_tools.core.geometry import dot, norm
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.forward import blocks

from .hulls import APART_M

_SAMPLED_M = 0.015
_PEDESTAL = 2  # The segments up to the second joint stand on the table.
TOUCH_M = 0.012  # Fingertips touch the table on purpose, and poses are not exact.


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


def into_box(points: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Negative outside it."""
    beyond = np.maximum(low - points, points - high)
    return -norm(np.maximum(beyond, 0)) - np.minimum(beyond.max(-1), 0)


class Capsules:
    """An arm's links in each row, as capsules along its skeleton in the world. Depths are negative when clear."""

    def __init__(self, arm: Arm, skeleton: np.ndarray) -> None:
        self.arm = arm
        self.skeleton = skeleton

    def into_itself(self) -> np.ndarray:
        radii = self.arm.radii
        along = np.r_[0, norm(np.diff(self.skeleton[0], axis=0)).cumsum()]
        # Capsules that are near along the arm always overlap at a bend; the joints' ranges keep the real links apart.
        pairs = np.argwhere(along[None, :-1] - along[1:, None] > 2 * (radii[:, None] + radii))
        return _deepest(self.skeleton, self.skeleton, radii, pairs)

    def into_table(self, height: float) -> np.ndarray:
        lowest = np.minimum(self.skeleton[:, _PEDESTAL:-1, 2], self.skeleton[:, _PEDESTAL + 1 :, 2])
        return (height + np.r_[self.arm.radii[_PEDESTAL:-1], -TOUCH_M] - lowest).max(1)

    def into_arm(self, other: "Capsules") -> np.ndarray:
        """The two grippers are not held against each other: the handheld ones were there too."""
        robot = self.arm.robot
        segments = np.arange(len(self.arm.radii))
        links = segments < len(segments) - 2
        own = segments > (robot.shared if robot.left else -1)  # A body's arms meet at its shoulders.
        pairs = np.argwhere((links[:, None] | links) & own[:, None] & own)
        return _deepest(self.skeleton, other.skeleton, self.arm.radii, pairs)

    def _along(self, segment: int, spacing_m: float) -> np.ndarray:
        start = self.skeleton[:, segment, None]
        span = self.skeleton[:, segment + 1, None] - start
        return start + np.linspace(0, 1, 2 + int(norm(span).max() / spacing_m))[:, None] * span

    def _segment_into_box(self, segment: int, radius: float, corners: np.ndarray) -> np.ndarray:
        return into_box(self._along(segment, _SAMPLED_M), corners.min(0), corners.max(0)).max(1) + radius

    def into_box(self, corners: np.ndarray) -> np.ndarray:
        """The world's axes are the box's."""
        every = enumerate([*self.arm.radii[:-1], -TOUCH_M])
        return np.max([self._segment_into_box(segment, radius, corners) for segment, radius in every], axis=0)

    @property
    def _first_free_segment(self) -> int:
        """A pedestal stands on a mapped surface, and nothing steers a mobile body round one."""
        robot = self.arm.robot
        if robot.is_a_body:
            return robot.shared + 1 if robot.drive else 0
        return _PEDESTAL

    def into_points(self, points: KDTree) -> np.ndarray:
        """Without the gripper, since the handheld one was there."""
        deepest = np.full(len(self.skeleton), -APART_M)
        for segment in range(self._first_free_segment, len(self.arm.radii) - 2):
            radius = self.arm.radii[segment]
            nearest = points.query(self._along(segment, radius / 2), distance_upper_bound=radius)[0]
            deepest = np.maximum(deepest, radius - nearest.min(1))
        return deepest
