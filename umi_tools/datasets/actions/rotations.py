"""Rotations as the numbers that trainers take. A sequence has no jumps, which a gripper pointing down invites."""

import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.core.geometry import dot, exp, log, norm, unit

NAMES = {
    "rotvec": ["rx", "ry", "rz"],
    "euler": ["roll", "pitch", "yaw"],  # About the fixed x, y and z axes, in that order.
    "quaternion": ["qx", "qy", "qz", "qw"],
    "6d": ["r00", "r10", "r20", "r01", "r11", "r21"],
    "6d_rows": ["r00", "r01", "r02", "r10", "r11", "r12"],
}


def _other_way_round(vectors: np.ndarray) -> np.ndarray:
    return vectors * (1 - 2 * np.pi / np.maximum(norm(vectors), 1e-9))[..., None]


def _rotation_vectors(R: np.ndarray) -> np.ndarray:
    vectors = log(R)
    others = _other_way_round(vectors)
    jumps = np.flatnonzero(norm(np.diff(vectors, axis=0)) > 1)
    for row in range(jumps[0] + 1 if len(jumps) else len(vectors), len(vectors)):
        if norm(others[row] - vectors[row - 1]) < norm(vectors[row] - vectors[row - 1]):
            vectors[row] = others[row]
    return vectors


def as_numbers(R: np.ndarray, form: str) -> np.ndarray:
    """For a sequence of matrices."""
    if form == "rotvec":
        return _rotation_vectors(R)
    if form == "euler":
        return np.unwrap(Rotation.from_matrix(R).as_euler("xyz", suppress_warnings=True), axis=0)
    if form == "quaternion":
        q = Rotation.from_matrix(R).as_quat(canonical=True)
        return q * np.r_[1, np.where(dot(q[1:], q[:-1]) < 0, -1, 1).cumprod()][:, None]
    return (R if form == "6d_rows" else R.mT)[:, :2].reshape(-1, 6)


def as_matrices(numbers: np.ndarray, form: str) -> np.ndarray:
    if form == "rotvec":
        return exp(numbers)
    if form in ("euler", "quaternion"):
        return (Rotation.from_euler("xyz", numbers) if form == "euler" else Rotation.from_quat(numbers)).as_matrix()
    first = unit(numbers[:, :3])
    third = unit(np.cross(first, numbers[:, 3:]))
    return np.stack([first, np.cross(third, first), third], 1 if form == "6d_rows" else 2)


def continued(numbers: np.ndarray, before: np.ndarray, form: str) -> np.ndarray:
    """One rotation's numbers, as they would follow `before` in a sequence."""
    if form == "euler":
        return np.unwrap([before, numbers], axis=0)[1]
    if form == "quaternion":
        return numbers if numbers @ before >= 0 else -numbers
    if form == "rotvec":
        return min(numbers, _other_way_round(numbers), key=lambda each: float(norm(each - before)))
    return numbers
