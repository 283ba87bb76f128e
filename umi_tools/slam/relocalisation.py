"""Places a demonstration in the map, from wherever in it the map is recognised."""

from dataclasses import replace

import numpy as np

from umi_tools.core.geometry import angle_between, dot, inverse, norm, pose, unit
from umi_tools.core.spans import spread

from .bundle_adjustment import adjust, refine
from .mapping import Map
from .odometry import Solution
from .place_recognition import Recognition, recognise, search
from .scene import Scene
from .tracks import Sightings

_QUERIES = 8, 60  # Keyframes to ask about: a few, then many.
_ATTEMPTS = 3
_MOST_TILT_RAD, _MOST_GAP_M, _DRIFT_M_A_SECOND = 0.12, 0.15, 0.02
_FEWEST_LANDMARKS, _LEAST_AGREEING = 40, 0.5
_LEAST_SPREAD = 0.25  # Of the rays to the landmarks. One moved object is recognised too, but only in one direction.


def _moved_to(scene: Scene, found: Recognition) -> Scene:
    scale = 1.0 if scene.imu else found.scale
    T = scene.T_world_cam[found.keyframe]
    return scene.moved(found.T_map_cam @ inverse(pose(T[:3, :3], scale * T[:3, 3])), scale)


def _agrees(scene: Scene, found: Recognition, with_keyframe: int) -> bool:
    T, elapsed = scene.T_world_cam[found.keyframe], np.ptp(scene.states.times[[found.keyframe, with_keyframe]])
    near = norm(T[:3, 3] - found.T_map_cam[:3, 3]) < _MOST_GAP_M + _DRIFT_M_A_SECOND * elapsed
    return bool(near and angle_between(T[:3, :3], found.T_map_cam[:3, :3]) < _MOST_TILT_RAD)


def _candidates(scene: Scene, recognised: list[Recognition], map: Map) -> list[tuple[Scene, Sightings]]:
    """Placings of the scene that keep it upright, each with the matches that agree with it; the best first."""
    candidates = []
    for found in recognised:
        moved = _moved_to(scene, found)
        if not scene.imu or map.gravity is None or dot(unit(moved.gravity), unit(map.gravity)) > np.cos(_MOST_TILT_RAD):
            agreeing = [other.seen for other in recognised if _agrees(moved, other, found.keyframe)]
            candidates.append((moved, Sightings.joined([Sightings.none(), *agreeing])))
    return sorted(candidates, key=lambda candidate: -len(candidate[1]))


def _confirmed(solution: Solution, scene: Scene, matches: Sightings, map: Map) -> Solution | None:
    """Adjusted to the map's own patches, if enough of them are where they should be."""
    known, own = map.landmarks, len(scene.points)
    problem = replace(solution.problem, gravity=map.gravity if scene.imu else None)
    rough = adjust(scene.also_seeing(matches, known.as_known()), replace(problem, outlier=5), 6, tolerance=0.01)
    scene = replace(rough, seen=scene.seen, points=rough.points.rows(slice(own)))
    found = Sightings.joined([search(scene, solution.tracks, k, known, known.views) for k in range(len(scene.states))])
    if len(set(found.point)) < _FEWEST_LANDMARKS:
        return None
    scene = refine(scene.also_seeing(found, known.as_known()), problem)
    kept = scene.seen.rows(scene.seen.point >= own)
    if len(set(kept.point)) < _FEWEST_LANDMARKS or len(kept) < _LEAST_AGREEING * len(found):
        return None
    rays = unit(scene.points.position[kept.point] - scene.states.position[kept.keyframe])
    if norm(rays - rays.mean(0)).mean() < _LEAST_SPREAD:
        return None
    return replace(solution, scene=scene, problem=problem, world=map.world, scale_sigma=map.scale_sigma)


def localised(solution: Solution, map: Map) -> Solution | None:
    scene, known = solution.scene, map.landmarks
    for queries in _QUERIES:
        asked = (recognise(scene, solution.tracks, k, known, known.views) for k in spread(len(scene.states), queries))
        for moved, matches in _candidates(scene, [found for found in asked if found], map)[:_ATTEMPTS]:
            if confirmed := _confirmed(solution, moved, matches, map):
                return confirmed
    return None
