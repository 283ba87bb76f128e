"""A clip's motion from its own tracks, in a frame of its own."""

from dataclasses import replace

import numpy as np

from umi_tools.core.camera import FOCAL, Camera
from umi_tools.core.feature_tracks import Tracks
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import norm
from umi_tools.core.imu import Imu
from umi_tools.core.spans import spread

from . import inertial_initialisation, visual_initialisation
from .bundle_adjustment import adjust, in_use, refine, with_measured_noise, without_outliers
from .equations import Equations, Problem
from .held_objects import in_pieces, rejoined
from .imu_alignment import Turns
from .rests import find_rests
from .scene import Scene
from .solution import Observations, Solution, checked

_MOST_KEYFRAMES = 500  # The equations are dense.
_FEWEST_KEYFRAMES = 4
_FEWEST_SIGHTINGS = 10
_KNOWN_FOCAL = 0.003
_DOUBTFUL_BIAS = 0.015  # In rad/s.


def _first_adjusted(scene: Scene, problem: Problem) -> Scene:
    return with_measured_noise(adjust(replace(scene, pixel_noise=3), problem, 12, tolerance=3e-3))


def _strict_cost(scene: Scene, problem: Problem) -> float:
    """At the nominal noise, where fitting most points exactly beats fitting all of them roughly."""
    return Equations(replace(in_use(scene)[0], pixel_noise=1, imu_noise=1), problem).cost


def _with_imu(tracks: Tracks, imu: Imu, given: Camera) -> tuple[Scene, Problem]:
    """The first solution, and what to believe beforehand."""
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
    rests = find_rests(tracks, camera.lens)
    problem = Problem(prior, rests=rests)
    # Between two images, a passer-by can pass for a turn. So a large bias must also beat none, over the whole clip.
    biases = [bias, np.zeros(3)] if norm(bias) > _DOUBTFUL_BIAS else [bias]
    scenes = []
    for each in biases:
        guess = inertial_initialisation.first_guess(tracks, imu, camera, each)
        rough = adjust(replace(guess, pixel_noise=10), Problem(rests=rests), 8, tolerance=0.02)
        scenes.append(_first_adjusted(rough, problem))
    return min(scenes, key=lambda scene: _strict_cost(scene, problem)), problem


def odometry(observed: Observations) -> Solution:
    """With no IMU it has no scale, and may cover only a stretch of the keyframes."""
    tracks = observed.tracks.only(spread(len(observed.tracks.times), _MOST_KEYFRAMES))
    prior = observed.camera.resized(tracks.size)
    if (np.bincount(tracks.seen.keyframe) >= _FEWEST_SIGHTINGS).sum() < _FEWEST_KEYFRAMES:
        message = "The clip is under a second long, or too little in it can be tracked."
        raise UmiError("tracking_lost", message, "Keep the lens clear, add light, and put textured things in view.")
    pieces = in_pieces(tracks, observed.imu, observed.grasps, prior.lens.focal[0])
    if observed.imu:
        scene, problem = _with_imu(pieces.trusted, observed.imu, prior)
    else:
        scene = visual_initialisation.first_guess(pieces.trusted, prior)
        covered = np.flatnonzero(np.isin(tracks.times, scene.states.times))
        pieces = replace(pieces, tracks=pieces.tracks.only(covered))
        problem = Problem(prior)
        scene = _first_adjusted(scene, problem)
    scene, handled = rejoined(scene, pieces)
    tracks = replace(pieces.tracks, seen=scene.seen)
    scene = refine(without_outliers(scene), problem, rounds=1)
    return checked(Solution(scene, tracks, problem, observed.grasps, handled, metric=bool(observed.imu)))
