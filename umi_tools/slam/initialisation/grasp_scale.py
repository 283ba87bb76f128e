"""The scale of a clip with no IMU, from its grasps: the thing that the fingers close on is at a known distance."""

from collections.abc import Iterator, Sequence

import numpy as np

from umi_tools.core.geometry import dot, inverse, norm, transform, unit
from umi_tools.slam.backend.solution import Solution

from .triangulation import well_placed

_WIDEST_RAD = 0.4  # From the direction of the fingertips.
_LOOSEST = 0.08  # A point's sigma, as a share of its range.
_FEWEST_POINTS = 3
_SAME_THING = 1.2  # Points that are this many times further than the nearest few are behind it.
# As shares. Objects are not all as deep as they are wide, nor all held by the fingertips.
_SHAPE_SIGMA = 0.12
_BEHIND_SIGMA = 0.3  # A guess, for points that were never seen to be carried: they may be on what the thing lies on.


def _scale_at(
    solution: Solution, keyframe: int, in_sight: np.ndarray, surface: np.ndarray
) -> tuple[float, float] | None:
    """The scale and its sigma, by the nearest of these points that are between the fingers at this keyframe."""
    scene = solution.scene
    points = np.unique(in_sight)
    local = transform(inverse(scene.T_world_cam[keyframe]), scene.points.position[points])
    between_fingers = dot(unit(local), unit(surface)) > np.cos(_WIDEST_RAD)
    points, ranges = points[between_fingers], norm(local[between_fingers])
    if len(points) < _FEWEST_POINTS:
        return None
    nearest = ranges < _SAME_THING * np.sort(ranges)[_FEWEST_POINTS - 1]
    was_carried = np.isin(points[nearest], solution.handled).sum() >= _FEWEST_POINTS
    return float(norm(surface) / np.median(ranges[nearest])), _SHAPE_SIGMA if was_carried else _BEHIND_SIGMA


def _scales(solution: Solution) -> Iterator[tuple[float, float] | None]:
    """From what is seen before each grasp and after each release, when the thing is a part of the scene."""
    times = solution.tracks.times
    seen = solution.scene.seen.rows(well_placed(solution.scene, solution.scene.seen, _LOOSEST))
    seen_s = times[seen.keyframe]
    edges = [-np.inf, *(time for grasp in solution.grasps for time in (grasp.start_s, grasp.end_s)), np.inf]
    for number, grasp in enumerate(solution.grasps):
        let_go_s, start_s, end_s, taken_s = edges[2 * number : 2 * number + 4]
        before = int(np.searchsorted(times, start_s)) - 1
        after = int(np.searchsorted(times, end_s, "right"))
        if 0 <= before < len(times) - 1:
            yield _scale_at(solution, before, seen.point[(seen_s > let_go_s) & (seen_s < start_s)], grasp.surface)
        if 0 < after < len(times):
            yield _scale_at(solution, after, seen.point[(seen_s > end_s) & (seen_s < taken_s)], grasp.surface)


def grasp_scale(solutions: Sequence[Solution]) -> tuple[float, float] | None:
    """Metres to a unit of these solutions, and its relative sigma. None where no grasp shows it."""
    found = [each for solution in solutions for each in _scales(solution) if each]
    if not found:
        return None
    surest = min(sigma for _, sigma in found)
    logs = np.log([scale for scale, sigma in found if sigma == surest])
    return float(np.exp(np.median(logs))), float(np.hypot(surest, logs.std()))
