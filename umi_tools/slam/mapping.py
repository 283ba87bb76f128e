"""Builds a session's map from its mapping clip."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.camera import Camera
from umi_tools.core.episode import World
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import angle_between, norm
from umi_tools.core.spans import spread

from .bundle_adjustment import adjust, refine
from .landmarks import Landmarks, landmarks
from .odometry import Solution, checked
from .place_recognition import recognise, search
from .scene import Scene
from .table_tag import TableTag, anchored
from .tracks import Sightings
from .uncertainty import uncertainty

_LOOP_QUERIES, _LOOP_SEARCHES = 16, 100
_LOOP_AFTER_S = 4.0
_SMALL_DRIFT_M, _DRIFT_SHARE, _MOST_DRIFT_RAD = 0.002, 0.05, 0.15
_FEWEST_LANDMARKS = 60


@dataclass(frozen=True)
class Map:
    landmarks: Landmarks
    gravity: np.ndarray | None  # None where there was no IMU.
    world: World
    covariance: np.ndarray  # The mean of its poses', which every pose found in it inherits.
    scale_sigma: float
    camera: Camera
    findings: tuple[Finding, ...]


def _without_drift(solution: Solution, known: Landmarks, points: np.ndarray) -> Scene:
    """Pull the scene together wherever it recognises a place that it has drifted from."""
    scene, times, loops, drift = solution.scene, solution.tracks.times, [Sightings.none()], 0.0
    last_seen = np.zeros(len(scene.points))
    np.maximum.at(last_seen, scene.seen.point, times[scene.seen.keyframe])
    path = np.r_[0, norm(np.diff(scene.states.position, axis=0)).cumsum()]
    for keyframe in spread(len(times), max(_LOOP_QUERIES, len(times) // 10)):
        earlier = known.views.rows(last_seen[points[known.views.point]] < times[keyframe] - _LOOP_AFTER_S)
        if found := recognise(scene, solution.tracks, keyframe, known, earlier):
            T = scene.T_world_cam[keyframe]
            gap = norm(found.T_map_cam[:3, 3] - T[:3, 3])
            if (
                gap < _DRIFT_SHARE * path[keyframe]
                and angle_between(found.T_map_cam[:3, :3], T[:3, :3]) < _MOST_DRIFT_RAD
            ):
                loops.append(replace(found.seen, point=points[found.seen.point]))
                drift = max(drift, float(gap))
    if drift < _SMALL_DRIFT_M:
        return scene
    closed = adjust(scene.also_seeing(Sightings.joined(loops)), replace(solution.problem, outlier=10), 4)
    return replace(closed, seen=scene.seen)


def _with_loops_closed(solution: Solution) -> Scene:
    known, points = landmarks(solution.scene, solution.tracks, uncertainty(solution.scene, solution.problem).points)
    viewpoints = spread(len(solution.tracks.times), len(known.T_world_cam))
    scene, loops = _without_drift(solution, known, points), []
    known = replace(known, position=scene.points.position[points], T_world_cam=scene.T_world_cam[viewpoints])
    for keyframe in spread(len(scene.states), _LOOP_SEARCHES):
        tracked = np.isin(points, scene.seen.point[scene.seen.keyframe == keyframe])
        found = search(scene, solution.tracks, keyframe, known, known.views.rows(~tracked[known.views.point]))
        loops.append(replace(found, point=points[found.point]))
    return scene.also_seeing(Sightings.joined(loops))


def settled(solution: Solution, tag: TableTag) -> Solution:
    """With its loops closed; in the tag's frame if the tag is in sight, and else level."""
    solution = replace(solution, scene=refine(_with_loops_closed(solution), solution.problem, rounds=1))
    if on_tag := anchored(solution, tag):
        return replace(on_tag, scene=refine(on_tag.scene, on_tag.problem, rounds=1))
    if not solution.scene.imu:
        message = f"It has no IMU and does not show table tag {tag.number} while moving, so nothing gives it a scale."
        raise UmiError("no_scale", message, "Use the camera's original file, which holds its IMU, or film the tag too.")
    return replace(solution, scene=solution.scene.levelled())


def build_map(solution: Solution, tag: TableTag) -> Map:
    solution = checked(settled(solution, tag))
    scene, findings, world = solution.scene, solution.findings, World.TABLE_TAG
    sure = uncertainty(scene, solution.problem)
    known, _ = landmarks(scene, solution.tracks, sure.points)
    if len(known.position) < _FEWEST_LANDMARKS:
        message = f"Only {len(known.position)} points could be placed, too few for a map."
        raise UmiError("no_map", message, "Film the mapping clip again, moving the camera all around the workspace.")
    if solution.world != World.TABLE_TAG:
        message = f"Table tag {tag.number} is not in the mapping clip. Poses have z up, and start where it starts."
        remedy = "To measure from the table, lay the tag on it and film the mapping clip again."
        findings, world = (*findings, Finding("no_table_tag", message, remedy)), World.MAP
    camera, gravity = replace(scene.camera, covariance=sure.camera), scene.gravity if scene.imu else None
    return Map(known, gravity, world, sure.poses.mean(0), solution.scale_sigma, camera, findings)
