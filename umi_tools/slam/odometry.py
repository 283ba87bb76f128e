"""A clip's motion from its own tracks, in a frame of its own."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.camera import FOCAL, Camera
from umi_tools.core.episode import World
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.imu import Imu
from umi_tools.core.spans import spread

from . import inertial_initialisation, visual_initialisation
from .bundle_adjustment import MOST_IMU_NOISE, MOST_PIXEL_NOISE, adjust, refine
from .equations import Problem
from .imu_alignment import Turns
from .scene import Scene
from .tracks import Tracks

_MOST_KEYFRAMES = 400  # The equations are dense.
_FEWEST_KEYFRAMES, _FEWEST_SIGHTINGS = 4, 10
_KNOWN_FOCAL = 0.003
_MOST_BIAS = 1.0  # m/s^2; several times any working accelerometer's.


@dataclass(frozen=True)
class Solution:
    scene: Scene
    tracks: Tracks  # With the scene's keyframes.
    problem: Problem
    world: World = World.OWN
    findings: tuple[Finding, ...] = ()
    scale_sigma: float = 0.0  # Relative, and beyond what the adjustment knows of.


def _with_imu(tracks: Tracks, imu: Imu, given: Camera) -> tuple[Scene, Camera]:
    """The first guess, and what to believe of the camera."""
    turns = Turns(tracks, imu)
    calibrate = given.covariance[FOCAL, FOCAL] > _KNOWN_FOCAL**2
    prior = turns.with_axes(given) if calibrate else given
    prior = turns.with_delay(prior)
    if calibrate:
        prior = turns.with_delay(turns.with_zoom(prior))
    camera, bias = turns.fitted(prior, calibrate)
    # A search moves the camera only where the footage clearly wants it, and only as far as its nearest grid point.
    jump = prior.minus(given) / 3
    prior = replace(prior, covariance=prior.covariance + np.diag(np.minimum(np.abs(jump), 0.05) ** 2))
    return inertial_initialisation.first_guess(tracks, imu, camera, bias), prior


def odometry(tracks: Tracks, imu: Imu | None, camera: Camera) -> Solution:
    tracks, prior = tracks.only(spread(len(tracks.times), _MOST_KEYFRAMES)), camera.resized(tracks.size)
    if (np.bincount(tracks.seen.keyframe) >= _FEWEST_SIGHTINGS).sum() < _FEWEST_KEYFRAMES:
        message = "The clip is under a second long, or too little in it can be tracked."
        raise UmiError("tracking_lost", message, "Keep the lens clear, add light, and put textured things in view.")
    if imu:
        scene, prior = _with_imu(tracks, imu, prior)
    elif guess := visual_initialisation.first_guess(tracks, prior):
        scene, tracks = guess, tracks.only(np.flatnonzero(np.isin(tracks.times, guess.states.times)))
    else:
        message = "It has no IMU, and the camera never travels far enough for the images alone to show how."
        raise UmiError("tracking_lost", message, "Use the camera's original file, which holds its IMU.")
    scene = adjust(replace(scene, pixel_noise=15), Problem(), 8, tolerance=0.02)
    scene = refine(replace(scene, pixel_noise=4), Problem(prior))
    return checked(Solution(scene, tracks, Problem(prior)))


def checked(solution: Solution) -> Solution:
    """Raises UmiError if the solution had to stretch belief in either sensor."""
    scene = solution.scene
    noisy = scene.pixel_noise >= MOST_PIXEL_NOISE or scene.imu_noise >= MOST_IMU_NOISE
    if (
        noisy
        or len(scene.seen) < len(solution.tracks.seen) / 5
        or np.abs(scene.states.biases[:, 3:]).max() > _MOST_BIAS
    ):
        message = "No one motion explains what the camera saw and what its IMU felt."
        remedy = "Film unstabilised, with the camera fixed firmly and still things nearby. Do not edit the file."
        raise UmiError("tracking_lost", message, remedy)
    return solution
