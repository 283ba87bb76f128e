"""From a clip's tracks to its poses, in the best frame that it can be given."""

from dataclasses import replace

import numpy as np

from umi_tools.core.camera import Camera
from umi_tools.core.episode import PoseTrack, World
from umi_tools.core.findings import Finding

from .filling import fill
from .localisation import localised
from .mapping import Map, settled
from .odometry import Solution
from .table_tag import TableTag
from .uncertainty import uncertainty

_NOT_IN_MAP = Finding(
    "not_localised",
    "The mapped scene is not recognised anywhere in this clip. Its motion is kept in a frame of its own, with z up.",
    "Film a mapping clip where the demonstrations are made, in the same light, and leave the surroundings as they are.",
)


def camera_poses(solution: Solution, map: Map | None, tag: TableTag, times: np.ndarray) -> tuple[PoseTrack, Camera]:
    """A pose at each of these times, and the camera as this clip shows it."""
    in_map = localised(solution, map) if map else None
    solution = in_map or settled(solution, tag)
    if map and solution.world == World.OWN:
        solution = replace(solution, findings=(*solution.findings, _NOT_IN_MAP))
    sure = uncertainty(solution.scene, solution.problem)
    covariance = sure.poses + (map.covariance if map and in_map else 0)
    return fill(solution, covariance, times), replace(solution.scene.camera, covariance=sure.camera)
