"""Rotations as 3x3 matrices and poses as 4x4, with any leading batch axes. `T_a_b` takes points from b to a."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

_NEXT = np.array([1, 2, 0])
_LAST = np.array([2, 0, 1])


def exp(rotvec: np.ndarray) -> np.ndarray:
    """By Rodrigues's formula. On the few vectors of most calls, SciPy's takes four times as long."""
    rotvec = np.asarray(rotvec, float)
    K = skew(rotvec)
    half = np.maximum(norm(rotvec), 1e-30)[..., None, None] / 2
    sinc = np.sin(half) / half
    return np.eye(3) + sinc * np.cos(half) * K + sinc**2 / 2 * (K @ K)


def log(R: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(R.reshape(-1, 3, 3), assume_valid=True).as_rotvec().reshape(R.shape[:-1])


def angle_between(R_a: np.ndarray, R_b: np.ndarray) -> np.ndarray:
    return norm(log(R_a.mT @ R_b))


def skew(v: np.ndarray) -> np.ndarray:
    """The matrix that takes w to the cross product of v and w."""
    out = np.zeros((*v.shape, 3))
    out[..., 2, 1], out[..., 0, 2], out[..., 1, 0] = v[..., 0], v[..., 1], v[..., 2]
    return out - out.mT


def norm(v: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(v, v))


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", a, b)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """As NumPy's, which spends most of a small call on moving axes."""
    a, b = np.asarray(a), np.asarray(b)
    return a.take(_NEXT, -1) * b.take(_LAST, -1) - a.take(_LAST, -1) * b.take(_NEXT, -1)


def unit(v: np.ndarray) -> np.ndarray:
    return v / np.maximum(norm(v), 1e-300)[..., None]


def rotate(R: np.ndarray, v: np.ndarray) -> np.ndarray:
    return np.einsum("...ij,...j->...i", R, v)


def turn_onto(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The smallest rotation that takes direction a to direction b."""
    return Rotation.align_vectors(unit(b), unit(a))[0].as_matrix()


def rotation_from_axes(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Its z is along `z`, and its x as near to `x` as that allows."""
    y = unit(cross(z, x))
    return np.stack([cross(y, unit(z)), y, unit(z)], -1)


def pose(R: np.ndarray, position: np.ndarray) -> np.ndarray:
    T = np.zeros((*np.broadcast_shapes(R.shape[:-2], position.shape[:-1]), 4, 4))
    T[..., :3, :3], T[..., :3, 3], T[..., 3, 3] = R, position, 1
    return T


def pose_from_xyzw(quaternion: np.ndarray, position: np.ndarray) -> np.ndarray:
    return pose(Rotation.from_quat(quaternion).as_matrix(), position)


def inverse(T: np.ndarray) -> np.ndarray:
    R = T[..., :3, :3].mT
    return pose(R, -rotate(R, T[..., :3, 3]))


def transform(T: np.ndarray, points: np.ndarray) -> np.ndarray:
    return rotate(T[..., :3, :3], points) + T[..., :3, 3]


def interpolate(t: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each column of `values` at times t, linearly, and held beyond the ends."""
    return np.stack([np.interp(t, times, column) for column in values.T], -1)


def interpolate_poses(t: np.ndarray, times: np.ndarray, T: np.ndarray) -> np.ndarray:
    """The poses at times t: rotations by slerp, positions linearly, and both held beyond the ends."""
    R = T[:, :3, :3]
    if len(R) > 1:
        R = Slerp(times, Rotation.from_matrix(R))(t.clip(times[0], times[-1])).as_matrix()
    return pose(R, interpolate(t, times, T[:, :3, 3]))


def position_sigma(covariance: np.ndarray) -> np.ndarray:
    """The RMS distance of each 6x6 covariance of a turn and then a shift."""
    return np.sqrt(np.trace(covariance[:, 3:, 3:], axis1=1, axis2=2))


def base_pose(base: Sequence[float] | np.ndarray) -> np.ndarray:
    """From x, y, z and yaw."""
    return pose(exp(np.array([0, 0, base[3]])), np.array(base[:3], float))


def base_numbers(T: np.ndarray) -> tuple[float, float, float, float]:
    x, y, z, yaw = np.round([*T[:3, 3], np.arctan2(T[1, 0], T[0, 0])], 6).tolist()
    return x, y, z, yaw


def base_poses(path: np.ndarray, height: float) -> np.ndarray:
    """Of a mobile base, from its x, y and yaw in each row."""
    return pose(exp(np.outer(path[:, 2], [0, 0, 1])), np.c_[path[:, :2], np.full(len(path), height)])
