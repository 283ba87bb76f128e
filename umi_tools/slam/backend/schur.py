"""The Schur complement: normal equations for the poses and what all keyframes share, with the points eliminated."""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.geometry import rotate
from umi_tools.core.maths.compiled import kernel
from umi_tools.core.vision.feature_tracks import Sightings

RIDGE = 1e-10


@dataclass(frozen=True)
class Linearised:
    """The sightings' errors and derivatives, each already weighted."""

    seen: Sightings  # In order of point.
    errors: np.ndarray
    by_pose: np.ndarray  # A shift of the point is minus a shift of the pose.
    by_shared: np.ndarray  # (sightings, 2, any number): by unknowns that every keyframe shares.


@kernel
def _sum_for_points(point: np.ndarray, by_pose: np.ndarray, columns: np.ndarray, sums: np.ndarray) -> None:
    for n in range(len(point)):
        for i in range(3):
            a, b = by_pose[n, 0, 3 + i], by_pose[n, 1, 3 + i]
            for j in range(columns.shape[2]):
                sums[point[n], i, j] -= a * columns[n, 0, j] + b * columns[n, 1, j]


def summed_for_points(seen: Sightings, by_pose: np.ndarray, columns: np.ndarray, points: int) -> np.ndarray:
    """For each point, the derivatives by it times `columns` (sightings, 2, any number), summed over its sightings."""
    sums = np.zeros((points, 3, columns.shape[2]))
    _sum_for_points(np.ascontiguousarray(seen.point), by_pose, np.ascontiguousarray(columns), sums)
    return sums


@kernel
def _without_points(point: np.ndarray, by_pose: np.ndarray, steps: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """What is left of `columns` once each point has taken its step."""
    left = np.empty_like(columns)
    for n in range(len(point)):
        step = steps[point[n]]
        for axis in range(2):
            x, y, z = by_pose[n, axis, 3], by_pose[n, axis, 4], by_pose[n, axis, 5]
            for j in range(columns.shape[2]):
                left[n, axis, j] = columns[n, axis, j] + x * step[0, j] + y * step[1, j] + z * step[2, j]
    return left


@kernel
def _sum_for_poses(
    keyframe: np.ndarray, point: np.ndarray, by_pose: np.ndarray, columns: np.ndarray, covariance: np.ndarray,
    free: np.ndarray, blocks: np.ndarray, with_columns: np.ndarray,
) -> None:  # fmt: skip
    """Fills the lower half of `blocks`, in which each diagonal block is half of what it should be."""
    couplings = np.empty((len(blocks) * 4, 3, 6))
    coupled = np.empty(len(couplings), np.int64)
    scaled = np.empty((3, 6))
    count = 0
    for n in range(len(point)):
        k, J = keyframe[n], by_pose[n]
        if n and point[n] != point[n - 1]:
            count = 0
        if not free[k]:
            continue
        C = covariance[point[n]]
        W = couplings[count]
        for i in range(6):
            a, b = J[0, i], J[1, i]
            for j in range(6):
                blocks[k, k, j, i] += (a * J[0, j] + b * J[1, j]) / 2
            for j in range(columns.shape[2]):
                with_columns[k, i, j] += a * columns[n, 0, j] + b * columns[n, 1, j]
            for j in range(3):
                W[j, i] = a * J[0, 3 + j] + b * J[1, 3 + j]
        for i in range(3):
            for j in range(6):
                scaled[i, j] = C[i, 0] * W[0, j] + C[i, 1] * W[1, j] + C[i, 2] * W[2, j]
        coupled[count] = k
        count += 1
        for m in range(count):
            block = blocks[k, coupled[m]]
            V = couplings[m]
            share = 0.5 if m == count - 1 else 1.0
            for i in range(6):
                a = share * scaled[0, i]
                b = share * scaled[1, i]
                c = share * scaled[2, i]
                for j in range(6):
                    block[i, j] -= a * V[0, j] + b * V[1, j] + c * V[2, j]


@dataclass(frozen=True)
class Reduced:
    H: np.ndarray  # The poses, then the shared unknowns.
    g: np.ndarray
    point_covariance: np.ndarray  # With everything else held.
    point_g: np.ndarray
    linearised: Linearised

    def errors_left(self) -> np.ndarray:
        """The sightings' errors once each point has taken its own best step."""
        fit = self.linearised
        steps = self.point_covariance @ self.point_g[..., None]
        return _without_points(fit.seen.point, fit.by_pose, steps, fit.errors[..., None])[..., 0]

    def points_following(self, poses: np.ndarray, shared: np.ndarray) -> np.ndarray:
        """How the points move with the poses (keyframes, 6, cases) and the shared unknowns (unknowns, cases)."""
        fit = self.linearised
        change = fit.by_pose @ poses[fit.seen.keyframe]
        change += (fit.by_shared.reshape(2 * len(change), len(shared)) @ shared).reshape(change.shape)
        return -self.point_covariance @ summed_for_points(fit.seen, fit.by_pose, change, len(self.point_g))

    def point_steps(self, poses: np.ndarray, shared: np.ndarray) -> np.ndarray:
        """The points' steps that go with these."""
        following = self.points_following(poses[..., None], shared[:, None])[..., 0]
        return following - rotate(self.point_covariance, self.point_g)


def reduce(fit: Linearised, H_points: np.ndarray, g_points: np.ndarray, free: np.ndarray) -> Reduced:
    """H and g hold what is known of each point beforehand. Only the `free` keyframes' equations are filled in."""
    seen = fit.seen
    keyframes = len(free)
    H_points = H_points - summed_for_points(seen, fit.by_pose, fit.by_pose[..., 3:], len(H_points))
    # A point with no parallax is sure sideways and not at all in range, by more than floating point can invert.
    H_points += RIDGE * np.trace(H_points, axis1=1, axis2=2)[:, None, None] * np.eye(3)
    covariance = np.linalg.inv(H_points)
    columns = np.concatenate([fit.by_shared, fit.errors[..., None]], -1)
    with_points = summed_for_points(seen, fit.by_pose, columns, len(H_points))
    with_points[..., -1] += g_points
    columns = _without_points(seen.point, fit.by_pose, covariance @ with_points, columns)

    poses = 6 * keyframes
    shared = fit.by_shared.shape[2]
    blocks = np.zeros((keyframes, keyframes, 6, 6))
    with_poses = np.zeros((keyframes, 6, shared + 1))
    _sum_for_poses(seen.keyframe, seen.point, fit.by_pose, columns, covariance, free, blocks, with_poses)
    system = np.zeros((poses + shared, poses + shared + 1))
    for k in range(keyframes):  # A row at a time, which needs no copy of the whole.
        system[6 * k : 6 * k + 6, :poses] = (blocks[k] + blocks[:, k].mT).transpose(1, 0, 2).reshape(6, poses)
    system[:poses, poses:] = with_poses.reshape(poses, -1)
    system[poses:, :poses] = system[:poses, poses:-1].T
    system[poses:, poses:] = fit.by_shared.reshape(2 * len(seen), shared).T @ columns.reshape(-1, shared + 1)
    return Reduced(system[:, :-1], system[:, -1], covariance, with_points[..., -1], fit)
