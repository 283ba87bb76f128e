"""The scale of a clip with no IMU, from its grasps: the thing that the fingers close on is at a known distance."""

from collections.abc import Sequence

import numpy as np

from umi_tools.core.geometry import dot, norm, unit

from .solution import Solution
from .triangulation import well_placed

_WIDEST_RAD = 0.4  # From the direction of the fingertips.
_LOOSEST = 0.08  # A point's sigma, as a share of its range.
_FEWEST_POINTS = 3
_SHAPE_SIGMA = 0.12  # Objects are not all as deep as they are wide, nor all held by the fingertips.


def _scale_at(solution: Solution, keyframe: int, surface: np.ndarray) -> float | None:
    scene = solution.scene
    seen = scene.seen.rows((scene.seen.keyframe == keyframe) & np.isin(scene.seen.point, solution.handled))
    between_fingers = dot(scene.camera.lens.rays(seen.pixels), unit(surface)) > np.cos(_WIDEST_RAD)
    seen = seen.rows(between_fingers & well_placed(scene, seen, _LOOSEST))
    return float(norm(surface) / np.median(norm(scene.offsets(seen)))) if len(seen) >= _FEWEST_POINTS else None


def _scales(solution: Solution) -> list[float]:
    """From just before each grasp and just after each release, when the thing is still a part of the scene."""
    times = solution.tracks.times
    scales = []
    for grasp in solution.grasps:
        before = np.searchsorted(times, grasp.start_s) - 1
        after = np.searchsorted(times, grasp.end_s, "right")
        if 0 <= before < len(times) - 1:
            scales.append(_scale_at(solution, int(before), grasp.surface))
        if 0 < after < len(times):
            scales.append(_scale_at(solution, int(after), grasp.surface))
    return [scale for scale in scales if scale]


def grasp_scale(solutions: Sequence[Solution]) -> tuple[float, float] | None:
    """Metres to a unit of these solutions, and its relative sigma. None where no grasp shows it."""
    logs = np.log([scale for solution in solutions for scale in _scales(solution)])
    if not len(logs):
        return None
    return float(np.exp(np.median(logs))), float(np.hypot(_SHAPE_SIGMA, logs.std()))
