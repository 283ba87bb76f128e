"""A pose for every frame, from those of the keyframes."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, RotationSpline

from umi_tools.core.episode import PoseTrack
from umi_tools.core.geometry import dot, exp, interpolate, pose
from umi_tools.core.spans import runs

from . import inertial
from .odometry import Solution
from .scene import Scene

_FEWEST_SIGHTINGS = 8
_CONTRADICTION = 300.0  # A link's squared error, in sigmas.
_LONGEST_DISPUTE_S = 1.0
_BATCH = 512


def _by_imu(scene: Scene, times: np.ndarray, link: np.ndarray) -> np.ndarray:
    """Integrate from the keyframe before, and spread what that misses at the next one smoothly over the interval."""
    first, second = scene.states.rows(slice(-1)), scene.states.rows(slice(1, None))
    missed = inertial.mismatch(inertial.integrate(scene, first, second.times)[0], second)[link]
    reached = inertial.integrate(scene, first.rows(link), times)[0]
    span = (second.times - first.times)[link, None]
    s = (times - first.times[link])[:, None] / span
    position = reached.position - s * s * ((3 - 2 * s) * missed[:, 1] + (s - 1) * span * missed[:, 2])
    return pose(exp(-s * missed[:, 0]) @ reached.R, position) @ scene.camera.T_imu_cam


def _by_splines(scene: Scene, times: np.ndarray) -> np.ndarray:
    T, knots = scene.T_world_cam, scene.states.times
    return pose(
        RotationSpline(knots, Rotation.from_matrix(T[:, :3, :3]))(times).as_matrix(),
        CubicSpline(knots, T[:, :3, 3])(times),
    )


def _contradicted(solution: Solution, blind: np.ndarray) -> np.ndarray:
    """For each interval between keyframes: whether the IMU and the images tell different stories."""
    scene, times = solution.scene, solution.tracks.times
    tracked = np.bincount(solution.tracks.seen.keyframe, minlength=len(times))
    disputed = blind & (tracked > 5 * _FEWEST_SIGHTINGS)
    for run in runs(disputed):
        disputed[run] = np.ptp(times[run]) > _LONGEST_DISPUTE_S
    if not scene.imu:
        return blind[1:] | blind[:-1]
    errors = inertial.links(scene).errors
    return disputed[1:] | disputed[:-1] | (dot(errors, errors) > _CONTRADICTION)


def fill(solution: Solution, covariance: np.ndarray, frame_times: np.ndarray) -> PoseTrack:
    scene, knots = solution.scene, solution.scene.states.times
    times = np.clip(frame_times, knots[0], knots[-1])
    link = np.clip(np.searchsorted(knots, times, "right") - 1, 0, len(knots) - 2)
    blind = np.bincount(scene.seen.keyframe, minlength=len(knots)) < _FEWEST_SIGHTINGS
    bridged = (blind[1:] | blind[:-1])[link]
    if scene.imu:
        batches = (slice(start, start + _BATCH) for start in range(0, len(times), _BATCH))
        T_world_cam = np.concatenate([_by_imu(scene, times[batch], link[batch]) for batch in batches])
        bridged |= scene.imu.missing_s(times + scene.camera.imu_delay_s - 1e-3, times + scene.camera.imu_delay_s) > 0
        # Between two fixed ends, integration's error peaks in the middle.
        s = (times - knots[link]) / np.diff(knots)[link]
        turn, shift, _ = np.diagonal(inertial.noise(scene, knots[:-1], knots[1:])[link], axis1=1, axis2=2).T
        between = np.repeat(np.c_[turn * s * (1 - s) / 16, shift * (s * (1 - s)) ** 3], 3, axis=1)
    else:
        T_world_cam, between = _by_splines(scene, times), np.zeros((len(times), 6))
    between[:, 3:] += (solution.scale_sigma * T_world_cam[:, :3, 3]) ** 2
    covariance = interpolate(times, knots, covariance.reshape(-1, 36)).reshape(-1, 6, 6) + between[..., None] * np.eye(
        6
    )
    lost = _contradicted(solution, blind)[link] | (np.abs(times - frame_times) > 0.05)
    return PoseTrack(frame_times, T_world_cam, covariance, bridged, lost, solution.world, solution.findings)
