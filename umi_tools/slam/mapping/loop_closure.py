"""Ties a clip to itself wherever it comes back to a place."""

from dataclasses import replace

import numpy as np

from umi_tools.core.geometry import angle_between, norm
from umi_tools.core.maths.spans import spread
from umi_tools.core.vision.feature_tracks import Sightings
from umi_tools.slam.backend.bundle_adjustment import adjust, refine
from umi_tools.slam.backend.scene import Scene
from umi_tools.slam.backend.solution import Solution

from .landmarks import Landmarks, landmarks
from .place_recognition import match, recognise, search

_QUERIES = 16
_SEARCHES = 60
_ENOUGH_FOUND = 40
_LOOP_AFTER_S = 4.0
_SMALL_DRIFT_M = 0.004
_DRIFT_SHARE = 0.05
_MOST_DRIFT_RAD = 0.15


def _without_drift(solution: Solution, known: Landmarks, points: np.ndarray) -> Scene:
    """Pulls the scene together wherever it recognises a place that it has drifted from."""
    scene = solution.scene
    times = solution.tracks.times
    last_seen = np.zeros(len(scene.points))
    np.maximum.at(last_seen, scene.seen.point, times[scene.seen.keyframe])
    path = np.r_[0, norm(np.diff(scene.centres, axis=0)).cumsum()]
    loops = []
    drift = 0.0
    for keyframe in spread(len(times), max(_QUERIES, len(times) // 10)):
        earlier = known.only(last_seen[points] < times[keyframe] - _LOOP_AFTER_S)
        if not (found := recognise(scene, match(scene, solution.tracks, keyframe, earlier), known)):
            continue
        gap = float(norm(found.T_map_cam[:3, 3] - scene.centres[keyframe]))
        turn = angle_between(found.T_map_cam[:3, :3], scene.T_world_cam[keyframe, :3, :3])
        if gap < _DRIFT_SHARE * path[keyframe] and turn < _MOST_DRIFT_RAD:
            seen = found.matches.as_sightings()
            loops.append(replace(seen, point=points[seen.point]))
            drift = max(drift, gap)
    if drift < _SMALL_DRIFT_M:
        return scene
    closed = adjust(scene.also_seeing(Sightings.joined(loops)), replace(solution.problem, outlier=10), 4)
    return replace(closed, seen=scene.seen)


def with_loops_closed(solution: Solution, descriptor: str) -> Solution:
    if not (made := landmarks(solution, solution.scene.own_sightings, descriptor)):
        return solution
    known, points = made
    scene = _without_drift(solution, known, points)
    known = replace(known, position=scene.points.position[points])
    loops = []
    for keyframe in spread(len(scene.states), _SEARCHES):
        tracked = np.isin(points, scene.seen.point[scene.seen.keyframe == keyframe])
        found = search(scene, solution.tracks, keyframe, known.only(~tracked), _ENOUGH_FOUND)
        loops.append(replace(found, point=points[found.point]))
    return replace(solution, scene=refine(scene.also_seeing(Sightings.joined(loops)), solution.problem, rounds=1))
