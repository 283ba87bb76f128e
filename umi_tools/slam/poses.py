"""From a clip's tracks to its poses, in the best frame that it can be given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.camera import Camera
from umi_tools.core.episode import PoseTrack, Scenery, World
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import norm, position_sigma

from .interpolation import fill
from .mapping import Map, settled
from .odometry import Solution, checked
from .relocalisation import localised
from .scene import Scene
from .table_tag import TableTag
from .uncertainty import uncertainty

_LEAST_DOUBT_M, _LOOSEST_SCALE = 0.01, 0.05
_LOOSEST_POINT = 0.04  # As a share of its range.
_NOT_IN_MAP = Finding(
    "not_localised",
    "The mapped scene is not recognised anywhere in this clip. Its motion is kept in a frame of its own, with z up.",
    "Film a mapping clip where the demonstrations are made, in the same light, and leave the surroundings as they are.",
)


@dataclass(frozen=True)
class Survey:
    poses: PoseTrack
    camera: Camera  # As this clip shows it.
    scenery: Scenery


def _check_scale(positions: np.ndarray, covariance: np.ndarray) -> None:
    sigma, travel = position_sigma(covariance), norm(positions - positions[0])
    if np.median(sigma) > _LEAST_DOUBT_M + _LOOSEST_SCALE * travel.mean():
        message = "The camera moves too evenly for its IMU to say how far, and no map or tag gives a scale."
        raise UmiError("no_scale", message, "Film a mapping clip with the table tag, or start the take from rest.")


def _scenery(scene: Scene, covariance: np.ndarray) -> Scenery:
    seen, times = scene.seen, scene.states.times
    points, first, counts = np.unique(seen.point, return_index=True, return_counts=True)
    position = scene.points.position[points]
    ranges = norm(position - scene.states.position[seen.keyframe[first]])
    sure = np.trace(covariance[points], axis1=1, axis2=2) < (_LOOSEST_POINT * ranges) ** 2
    return Scenery(position, times[seen.keyframe[first]], times[seen.keyframe[first + counts - 1]]).rows(sure)


def surveyed(solution: Solution, maps: Sequence[Map], tag: TableTag, times: np.ndarray) -> Survey:
    """With a pose at each of these times, in the first map that is recognised."""
    map, in_map = next(((map, found) for map in maps if (found := localised(solution, map))), (None, None))
    solution = checked(in_map or settled(solution, tag))
    if maps and solution.world == World.OWN:
        solution = replace(solution, findings=(*solution.findings, _NOT_IN_MAP))
    sure = uncertainty(solution.scene, solution.problem)
    if solution.world == World.OWN:
        _check_scale(solution.scene.states.position, sure.poses)
    covariance = sure.poses + (map.covariance if map else 0)
    camera = replace(solution.scene.camera, covariance=sure.camera)
    return Survey(fill(solution, covariance, times), camera, _scenery(solution.scene, sure.points))
