"""A pose for every frame, from those of the keyframes."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, RotationSpline

from umi_tools.core.geometry import dot, exp, interpolate, pose
from umi_tools.core.maths.spans import runs
from umi_tools.core.tracks import PoseTrack

from . import imu_preintegration
from .scene import Scene
from .solution import Solution

_FEWEST_SIGHTINGS = 8
_CONTRADICTION = 300.0  # A link's squared error, in sigmas.
_LONGEST_DISPUTE_S = 1.0
_SHORT_GAP_S = 0.03
_UNSEEN_ACCELERATION = 1.5, 0.3  # rad/s^2 and m/s^2, beyond what the spline follows.
_BATCH = 512


def _by_imu(scene: Scene, times: np.ndarray, link: np.ndarray) -> np.ndarray:
    """Integrate from the keyframe before, and spread what that misses at the next one smoothly over the interval."""
    first = scene.states.rows(slice(-1))
    second = scene.states.rows(slice(1, None))
    missed = imu_preintegration.mismatch(imu_preintegration.integrate(scene, first, second.times)[0], second)[link]
    reached = imu_preintegration.integrate(scene, first.rows(link), times)[0]
    span = (second.times - first.times)[link, None]
    s = (times - first.times[link])[:, None] / span
    position = reached.position - s * s * ((3 - 2 * s) * missed[:, 1] + (s - 1) * span * missed[:, 2])
    return pose(exp(-s * missed[:, 0]) @ reached.R, position) @ scene.camera.T_imu_cam


def poses_between(times: np.ndarray, knots: np.ndarray, T: np.ndarray) -> np.ndarray:
    """By splines through the poses `T` at the times `knots`, and held beyond those."""
    times = times.clip(knots[0], knots[-1])
    return pose(
        RotationSpline(knots, Rotation.from_matrix(T[:, :3, :3]))(times).as_matrix(),
        CubicSpline(knots, T[:, :3, 3])(times),
    )


def _contradicted(solution: Solution, blind: np.ndarray) -> np.ndarray:
    """For each interval between keyframes: whether the IMU and the images tell different stories."""
    scene = solution.scene
    times = solution.tracks.times
    tracked = np.bincount(solution.tracks.seen.keyframe, minlength=len(times))
    disputed = blind & (tracked > 5 * _FEWEST_SIGHTINGS)
    for run in runs(disputed):
        disputed[run] = np.ptp(times[run]) > _LONGEST_DISPUTE_S
    if not scene.imu:
        return blind[1:] | blind[:-1]
    errors = imu_preintegration.links(scene).errors
    return disputed[1:] | disputed[:-1] | (dot(errors, errors) > _CONTRADICTION)


def fill(solution: Solution, covariance: np.ndarray, frame_times: np.ndarray) -> PoseTrack:
    scene = solution.scene
    knots = solution.scene.states.times
    times = np.clip(frame_times, knots[0], knots[-1])
    link = np.clip(np.searchsorted(knots, times, "right") - 1, 0, len(knots) - 2)
    blind = np.bincount(scene.seen.keyframe, minlength=len(knots)) < _FEWEST_SIGHTINGS
    bridged = (blind[1:] | blind[:-1])[link]
    T_world_cam = poses_between(times, knots, scene.T_world_cam)
    unfelt = np.ones(len(times), bool)
    if scene.imu:
        unfelt = (scene.imu.missing_s(*np.stack([knots[:-1], knots[1:]]) + scene.camera.imu_delay_s) > _SHORT_GAP_S)[
            link
        ]
        for rows in filter(len, np.array_split(np.flatnonzero(~unfelt), len(times) // _BATCH + 1)):
            T_world_cam[rows] = _by_imu(scene, times[rows], link[rows])
        bridged |= unfelt
    # With no IMU, a hand's acceleration can take it this far from the spline.
    sag = unfelt * (times - knots[link]) * (knots[link + 1] - times) / 2
    between = np.square(sag[:, None] * np.repeat(_UNSEEN_ACCELERATION, 3))
    between[:, 3:] += (solution.scale_sigma * T_world_cam[:, :3, 3]) ** 2
    covariance = interpolate(times, knots, covariance.reshape(-1, 36)).reshape(-1, 6, 6) + between[..., None] * np.eye(
        6
    )
    lost = _contradicted(solution, blind)[link] | (np.abs(times - frame_times) > 0.05)
    return PoseTrack(
        frame_times, T_world_cam, covariance, bridged, lost, solution.world, solution.findings, solution.metric
    )
