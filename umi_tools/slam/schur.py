"""Normal equations for poses and camera, with the points eliminated."""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.compiled import kernel

from .reprojection import Reprojection
from .tracks import Sightings


@kernel
def _sum_for_points(
    point: np.ndarray, weights: np.ndarray, errors: np.ndarray, by_pose: np.ndarray, H: np.ndarray, g: np.ndarray
) -> None:
    for n in range(len(point)):
        for axis in range(2):
            for i in range(3):
                weighted = weights[n] * by_pose[n, axis, 3 + i]
                g[point[n], i] -= weighted * errors[n, axis]
                for j in range(3):
                    H[point[n], i, j] += weighted * by_pose[n, axis, 3 + j]


@kernel
def _sum_for_poses(
    keyframe: np.ndarray, point: np.ndarray, weights: np.ndarray, by_pose: np.ndarray, others: np.ndarray,
    covariance: np.ndarray, first_free: int, blocks: np.ndarray, with_others: np.ndarray,
) -> None:  # fmt: skip
    """Fills the lower half of `blocks`. `others` are further columns, from which the points' share is already out."""
    couplings, scaled = np.empty((len(blocks) * 4, 3, 6)), np.empty((3, 6))
    start = 0
    for n in range(len(point)):
        k, J = keyframe[n], by_pose[n]
        if k < first_free or point[n] != point[start]:
            start = n + (k < first_free)
        if k < first_free:
            continue
        for i in range(6):
            a, b = weights[n] * J[0, i], weights[n] * J[1, i]
            for j in range(6):
                blocks[k, k, j, i] += (a * J[0, j] + b * J[1, j]) / 2
            for j in range(others.shape[2]):
                with_others[k, i, j] += a * others[n, 0, j] + b * others[n, 1, j]
            for j in range(3):
                couplings[n - start, j, i] = a * J[0, 3 + j] + b * J[1, 3 + j]
        C, W = covariance[point[n]], couplings[n - start]
        for i in range(3):
            for j in range(6):
                scaled[i, j] = C[i, 0] * W[0, j] + C[i, 1] * W[1, j] + C[i, 2] * W[2, j]
        for m in range(start, n + 1):
            block, V, share = blocks[k, keyframe[m]], couplings[m - start], 0.5 if m == n else 1.0
            for i in range(6):
                a, b, c = share * scaled[0, i], share * scaled[1, i], share * scaled[2, i]
                for j in range(6):
                    block[i, j] -= a * V[0, j] + b * V[1, j] + c * V[2, j]


@dataclass(frozen=True)
class Reduced:
    H: np.ndarray  # Poses, then the camera's parameters if they were asked for.
    g: np.ndarray
    point_covariance: np.ndarray  # With the poses held.
    _seen: Sightings
    _weights: np.ndarray
    _fit: Reprojection
    _point_g: np.ndarray

    def point_steps(self, poses: np.ndarray, camera: np.ndarray) -> np.ndarray:
        """The points' steps that go with these."""
        fit, g = self._fit, self._point_g.copy()
        change = np.einsum("nij,nj->ni", fit.by_pose, poses[self._seen.keyframe])
        if len(fit.by_camera):
            change += (fit.by_camera.reshape(2 * len(change), -1) @ camera).reshape(-1, 2)
        _sum_for_points(self._seen.point, self._weights, change, fit.by_pose, np.zeros((len(g), 3, 3)), g)
        return -np.einsum("nij,nj->ni", self.point_covariance, g)


def reduce(
    seen: Sightings,
    fit: Reprojection,
    weights: np.ndarray,
    H: np.ndarray,
    g: np.ndarray,
    keyframes: int,
    first_free: int,
) -> Reduced:
    """H and g hold what is known of each point beforehand. Every point must have a sighting."""
    H, g = H.copy(), g.copy()
    _sum_for_points(seen.point, weights, fit.errors, fit.by_pose, H, g)
    covariance, by_point = np.linalg.inv(H), -fit.by_pose[:, :, 3:]
    others = fit.errors[..., None]
    point_with_others = g[..., None]
    count = fit.by_camera.shape[2] if len(fit.by_camera) else 0
    if count:
        weighted = (by_point * weights[:, None, None]).mT @ fit.by_camera
        starts = np.flatnonzero(np.diff(seen.point, prepend=-1))
        point_with_others = np.concatenate([np.add.reduceat(weighted, starts), point_with_others], -1)
        others = np.concatenate([fit.by_camera, others], -1)
    others = others - by_point @ (covariance @ point_with_others)[seen.point]
    blocks, with_others = np.zeros((keyframes, keyframes, 6, 6)), np.zeros((keyframes, 6, count + 1))
    _sum_for_poses(seen.keyframe, seen.point, weights, fit.by_pose, others, covariance, first_free, blocks, with_others)
    poses = 6 * keyframes
    system = np.zeros((poses + count, poses + count + 1))
    for k in range(keyframes):  # A row at a time, which needs no copy of the whole.
        system[6 * k : 6 * k + 6, :poses] = (blocks[k] + blocks[:, k].mT).transpose(1, 0, 2).reshape(6, poses)
    system[:poses, poses:] = with_others.reshape(poses, -1)
    if count:
        system[poses:, :poses] = system[:poses, poses:-1].T
        system[poses:, poses:] = (fit.by_camera * weights[:, None, None]).reshape(-1, count).T @ others.reshape(
            -1, count + 1
        )
    return Reduced(system[:, :-1], system[:, -1], covariance, seen, weights, fit, g)
