"""The tool's tip, from turning the gripper about it."""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import norm

_LEAST_TURN_RAD = 0.05  # RMS, about the axes that matter least.
_MOST_RMS_M = 0.005
_INDEPENDENT_POSES = 10  # A hand's errors are slow.


@dataclass(frozen=True)
class Pivot:
    tip: np.ndarray  # In the camera's frame.
    rms_m: float
    sigma_m: float
    share: float  # Of the poses, those in which the tip was in place.


def fit_pivot(T_world_cam: np.ndarray) -> Pivot:
    """The point of the camera's frame that stays put in the world. It may be lifted at the start and the end."""
    R = T_world_cam[:, :3, :3]
    position = T_world_cam[:, :3, 3]
    kept = np.abs(np.linspace(-1, 1, len(R))) <= 0.5
    for _ in range(10):
        turns, shifts = R - R[kept].mean(0), position - position[kept].mean(0)
        tip, _, _, strengths = np.linalg.lstsq(turns[kept].reshape(-1, 3), -shifts[kept].ravel())
        turn = strengths[-1] / np.sqrt(kept.sum())
        errors = norm(turns @ tip + shifts)
        kept = errors < 2.5 * np.median(errors) + 1e-4
    rms = float(np.sqrt(np.mean(errors[kept] ** 2)))
    remedy = "Hold the shut fingertips in a dent, and swing the gripper 30° every way."
    if turn < _LEAST_TURN_RAD:
        raise UmiError(
            "no_pivot", "The gripper does not turn enough, about two axes, to show where its tip is.", remedy
        )
    if rms > _MOST_RMS_M:
        raise UmiError("no_pivot", f"No point of the gripper stays put: the best moves by {1e3 * rms:.0f} mm.", remedy)
    return Pivot(tip, rms, rms / turn / (3 * _INDEPENDENT_POSES) ** 0.5, float(kept.mean()))
