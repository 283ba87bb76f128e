"""Where a camera is on what carries it, such as an arm's flange or a tracker: the pose that makes their moves agree."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.core.geometry import dot, log, norm, pose

_ROUNDS = 8
_LEAST_NOISE_M = 0.0003  # A good tracker's jitter, so that no move is trusted more than that.
_LEAST_NOISE_RAD = 0.001
_FARTHEST_M = 0.3  # A guess at how far a camera can be from its carrier.


@dataclass(frozen=True)
class Mounting:
    T_carrier_cam: np.ndarray
    scales: np.ndarray  # For each clip: metres in its video's unit. Negative if the carrier's world is mirrored.
    sigma_m: float
    misfit: float  # The larger of the shares of the turns and of the shifts that it leaves unexplained.


def robust_weights(misses: np.ndarray, least: float) -> np.ndarray:
    """Near 0 for misses that are well beyond both the usual one and `least`."""
    return 1 / (1 + (misses / max(2 * np.median(misses), least)) ** 2) ** 2


def _turn(seen: np.ndarray, logged: np.ndarray) -> tuple[np.ndarray, float]:
    weights = np.ones(len(seen))
    for _ in range(_ROUNDS):
        R = Rotation.align_vectors(logged, seen, weights)[0].as_matrix()
        misses = norm(seen @ R.T - logged)
        weights = robust_weights(misses, _LEAST_NOISE_RAD)
    return R, float(np.median(misses) / max(np.median(norm(logged)), 1e-9))


def solve_hand_eye(logged: np.ndarray, seen: np.ndarray, owner: np.ndarray, clips: int) -> Mounting:
    """Solves A X = X B robustly, for moves that the carrier logged and the camera saw.

    `owner` has the clip of each move, since each video may have its own scale. The sigma is for independent moves.
    """
    R, turn_misfit = _turn(log(seen[:, :3, :3]), log(logged[:, :3, :3]))

    # The camera's shift is the carrier's, and the swing of the lever between them.
    swing = logged[:, :3, :3] - np.eye(3)
    shift = logged[:, :3, 3]
    travel = seen[:, :3, 3] @ R.T

    def by_clip(values: np.ndarray) -> np.ndarray:
        sums = np.zeros((clips, *values.shape[1:]))
        np.add.at(sums, owner, values)
        return sums

    weights = np.ones(len(owner))
    noise_m = 0.01
    for _ in range(_ROUNDS):
        # Each clip's scale is eliminated, which leaves three unknowns however many clips there are.
        weighted = weights[:, None] * travel
        squares = np.maximum(by_clip(dot(weighted, travel)), 1e-30)
        scale_by_lever = by_clip(np.einsum("ni,nij->nj", weighted, swing)) / squares[:, None]
        scale_alone = by_clip(dot(weighted, shift)) / squares
        A = swing - travel[..., None] * scale_by_lever[owner, None]
        b = travel * scale_alone[owner, None] - shift
        information = np.einsum("n,nij,nik->jk", weights, A, A) + (noise_m / _FARTHEST_M) ** 2 * np.eye(3)
        lever = np.linalg.solve(information, np.einsum("n,nij,ni->j", weights, A, b))
        misses = norm(A @ lever - b)
        noise_m = max(float(np.median(misses)), _LEAST_NOISE_M)
        weights = robust_weights(misses, _LEAST_NOISE_M)
    sigma_m = noise_m * np.sqrt(np.trace(np.linalg.inv(information)) / 3)
    misfit = max(turn_misfit, np.median(misses) / max(np.median(norm(swing @ lever + shift)), 1e-9))
    return Mounting(pose(R, lever), scale_alone + scale_by_lever @ lever, float(sigma_m), float(misfit))
