"""Builds a map from a mapping clip, and grows it from the takes that are localised in it."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.config import Slam, TableTag
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.tracks import World
from umi_tools.core.vision.camera import Camera
from umi_tools.slam.backend.bundle_adjustment import refine
from umi_tools.slam.backend.solution import Observations, Solution, checked
from umi_tools.slam.backend.uncertainty import shared_errors, uncertainty
from umi_tools.slam.odometry import odometry

from .landmarks import Landmarks, landmarks, unmapped
from .loop_closure import with_loops_closed
from .table_tag import anchored

_FEWEST_LANDMARKS = 60
_DISTANCES = 1, 2, 3  # A take passes close to things that another sees only from across the room.


@dataclass(frozen=True)
class Map:
    landmarks: Landmarks
    gravity: np.ndarray | None  # None where there was no IMU.
    world: World
    metric: bool
    scale_sigma: float
    camera: Camera
    findings: tuple[Finding, ...] = ()


def settled(solution: Solution, tag: TableTag, settings: Slam) -> Solution:
    """With its loops closed; in the tag's frame if the tag is in sight, and else level."""
    solution = with_loops_closed(solution, settings.descriptor)
    if on_tag := anchored(solution, tag):
        return checked(replace(on_tag, scene=refine(on_tag.scene, on_tag.problem, rounds=1)))
    return checked(replace(solution, scene=solution.scene.levelled()))


def map_of(solution: Solution, settings: Slam) -> Map | None:
    """None where too few points are well placed."""
    scene = solution.scene
    made = landmarks(solution, scene.own_sightings, settings.descriptor)
    if not made or len(made[1]) < _FEWEST_LANDMARKS:
        return None
    known = made[0].sharing(shared_errors(scene, solution.problem)[made[1]])
    gravity = scene.gravity if scene.imu else None
    return Map(known, gravity, solution.world, solution.metric, solution.scale_sigma, scene.camera)


def grown(map: Map, solution: Solution) -> Map:
    """With what a take that is localised in it saw, and it had not. The map's landmarks are the scene's last points."""
    scene = solution.scene
    old = map.landmarks
    if not (made := landmarks(solution, unmapped(scene), old.descriptor, _DISTANCES)):
        return map
    points = np.r_[np.arange(len(scene.points))[-len(old.position) :], made[1]]
    corrected = replace(old, position=old.position + old.modes @ scene.map_error)
    return replace(map, landmarks=corrected.extended(made[0]).sharing(shared_errors(scene, solution.problem)[points]))


def build_map(observed: Observations, tag: TableTag, settings: Slam) -> Map:
    solution = settled(odometry(observed), tag, settings)
    if not solution.metric:
        message = f"It has no IMU and does not show table tag {tag.number} while moving, so nothing gives it a scale."
        raise UmiError("no_scale", message, "Use the camera's original file, which holds its IMU, or film the tag too.")
    if not (map := map_of(solution, settings)):
        message = "Too few points could be placed for a map."
        raise UmiError("no_map", message, "Film the mapping clip again, moving the camera all around the workspace.")
    camera = replace(map.camera, covariance=uncertainty(solution.scene, solution.problem).camera)
    if solution.world == World.TABLE_TAG:
        return replace(map, camera=camera, findings=solution.findings)
    message = f"Table tag {tag.number} is not in the mapping clip. Poses have z up, and start where it starts."
    remedy = "To measure from the table, lay the tag on it and film the mapping clip again."
    findings = *solution.findings, Finding("no_table_tag", message, remedy)
    return replace(map, camera=camera, world=World.MAP, findings=findings)
