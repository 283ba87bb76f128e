"""What SLAM is given of a clip, and what it has worked out so far."""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.imu import Imu
from umi_tools.core.tracks import World
from umi_tools.core.vision.camera import Camera
from umi_tools.core.vision.feature_tracks import Tracks
from umi_tools.slam.frontend.held_objects import Grasp

from .bundle_adjustment import MOST_IMU_NOISE, MOST_PIXEL_NOISE
from .equations import Problem
from .scene import Scene

_MOST_BIAS = 1.0  # m/s^2; several times any working accelerometer's.
_LEAST_EXPLAINED = 0.2  # Of the sightings.


@dataclass(frozen=True)
class Observations:
    tracks: Tracks
    imu: Imu | None
    camera: Camera  # What is believed of it beforehand.
    grasps: tuple[Grasp, ...] = ()


@dataclass(frozen=True)
class Solution:
    scene: Scene
    tracks: Tracks  # With the scene's keyframes. Its points are the first of the scene's.
    problem: Problem
    grasps: tuple[Grasp, ...]
    handled: np.ndarray  # The points that are on things which the gripper moves at some other time.
    metric: bool
    world: World = World.OWN
    findings: tuple[Finding, ...] = ()
    scale_sigma: float = 0.0  # Relative, and beyond what the adjustment knows of.


def checked(solution: Solution) -> Solution:
    """Raises UmiError if the solution had to stretch belief in either sensor."""
    scene = solution.scene
    noisy = scene.pixel_noise >= MOST_PIXEL_NOISE or scene.imu_noise >= MOST_IMU_NOISE
    unexplained = len(scene.seen) < _LEAST_EXPLAINED * len(solution.tracks.seen)
    biased = np.abs(scene.states.biases[:, 3:]).max() > _MOST_BIAS
    if noisy or unexplained or biased:
        sensors = "what the camera saw and what its IMU felt" if scene.imu else "what the camera saw"
        remedy = "Film unstabilised, with the camera fixed firmly and still things nearby. Do not edit the file."
        raise UmiError("tracking_lost", f"No one motion explains {sensors}.", remedy)
    return solution
