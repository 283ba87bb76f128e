"""A clip's motion from its own tracks, in a frame of its own."""

from dataclasses import replace

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import norm
from umi_tools.core.imu import Imu
from umi_tools.core.maths.spans import spread
from umi_tools.core.vision.camera import FOCAL, Camera
from umi_tools.core.vision.feature_tracks import Tracks

from .backend.bundle_adjustment import adjust, refine, with_measured_noise, without_outliers
from .backend.equations import Problem
from .backend.rests import find_rests
from .backend.scene import Points, Scene
from .backend.solution import Observations, Solution, checked
from .frontend.held_objects import in_pieces, rejoined
from .initialisation import inertial, visual
from .initialisation.imu_alignment import Turns
from .initialisation.triangulation import triangulate

_MOST_KEYFRAMES = 500  # The equations are dense.
_FEWEST_KEYFRAMES = 4
_FEWEST_SIGHTINGS = 10
_KNOWN_FOCAL = 0.003
_DOUBTFUL_BIAS = 0.015  # In rad/s.
_DOUBTFUL_NOISE = 1.5
_CLEARLY_BETTER = 0.9


def _first_adjusted(scene: Scene, problem: Problem) -> Scene:
    return with_measured_noise(adjust(replace(scene, pixel_noise=3), problem, 12, tolerance=3e-3))


def _without_drift(scene: Scene) -> Scene:
    """Ending where it starts. An IMU cannot feel a steady speed, so this agrees with it just as well."""
    states = scene.states
    elapsed_s = states.times - states.times[0]
    drift = (states.position[-1] - states.position[0]) / elapsed_s[-1]
    states = replace(states, position=states.position - np.outer(elapsed_s, drift), velocity=states.velocity - drift)
    return triangulate(replace(scene, states=states, points=Points.unknown(len(scene.points))))


def _solved_from(guess: Scene, problem: Problem, pixel_noise: float) -> Scene:
    rough = adjust(replace(guess, pixel_noise=pixel_noise), Problem(rests=problem.rests), 8, tolerance=0.02)
    return _first_adjusted(rough, problem)


def _is_beyond_doubt(scene: Scene, expected_bias: np.ndarray) -> bool:
    surprise = norm(scene.states.biases[0, :3] - expected_bias)
    return bool(surprise < _DOUBTFUL_BIAS and scene.pixel_noise < _DOUBTFUL_NOISE)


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
    problem = Problem(prior, rests=find_rests(tracks, camera.lens))
    imu = inertial.with_accelerometers_sign(tracks, imu, camera, bias) if imu.may_be_negated else imu
    scene = _solved_from(inertial.first_guess(tracks, imu, camera, bias), problem, 10)
    if _is_beyond_doubt(scene, np.zeros(3)):
        return scene, problem
    # A passer-by can pass for a gyroscope's bias and a steady speed. So start again with neither, and let the median
    # error decide: the sum of errors prefers a compromise between the room and the passer-by.
    plain = _without_drift(inertial.first_guess(tracks, imu, camera, np.zeros(3)))
    other = _solved_from(plain, problem, 3)
    # If that finds the same bias, the bias is real. It also started far off, and at a rest it may not have come back.
    if _is_beyond_doubt(scene, other.states.biases[0, :3]):
        return scene, problem
    return other if other.pixel_noise < _CLEARLY_BETTER * scene.pixel_noise else scene, problem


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
        scene = visual.first_guess(pieces.trusted, prior)
        covered = np.flatnonzero(np.isin(tracks.times, scene.states.times))
        pieces = replace(pieces, tracks=pieces.tracks.only(covered))
        problem = Problem(prior)
        scene = _first_adjusted(scene, problem)
    scene, handled = rejoined(scene, pieces)
    tracks = replace(pieces.tracks, seen=scene.seen)
    scene = refine(without_outliers(scene), problem, rounds=1)
    return checked(Solution(scene, tracks, problem, observed.grasps, handled, metric=bool(observed.imu)))
