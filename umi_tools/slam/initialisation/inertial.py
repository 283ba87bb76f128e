"""A whole clip's motion in one linear solve, so that no moment of it has to be a good one to start from.

The gyroscope gives the attitudes. Images then give directions of travel, and the accelerometer the distances.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from umi_tools.core.geometry import dot, norm, rotate, unit
from umi_tools.core.imu import Imu
from umi_tools.core.vision.camera import Camera
from umi_tools.core.vision.feature_tracks import Tracks
from umi_tools.slam.backend import imu_preintegration
from umi_tools.slam.backend.scene import DOWN, Points, Scene, States

from . import epipolar
from .triangulation import USUAL_RANGE_M, triangulate

_APART = 1, 3, 6
_GRAVITY_WALK = 0.03  # Attitudes drift, so here gravity may.

# Unknowns are a position, a velocity and gravity for each keyframe.
# A term is (first, second, by_first, by_second, value).
_Term = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def _matrix(term: _Term, count: int) -> sparse.csr_array:
    first, second, by_first, by_second, _ = term
    rows = np.arange(by_first[..., 0].size).reshape(*by_first.shape[:2], 1)
    columns = np.concatenate([9 * k[:, None, None] + np.arange(9) for k in (first, second)], -1)
    values = np.concatenate([by_first, by_second], -1)
    index = [i.ravel() for i in np.broadcast_arrays(rows, columns)]
    return sparse.csr_array((values.ravel(), index), shape=(rows.size, 9 * count))


def _inertial_term(scene: Scene, gained: States) -> _Term:
    times = scene.states.times
    index = np.arange(len(gained))
    span = np.diff(times)
    covariance = np.zeros((len(gained), 3, 3))
    noise = imu_preintegration.noise(scene, times[:-1], times[1:])
    covariance[:, :2, :2], covariance[:, 2, 2] = noise[:, 1:, 1:], _GRAVITY_WALK**2 * span + 9.81**2 * noise[:, 0, 0]
    onward = np.tile(np.eye(3), (len(span), 1, 1))
    onward[:, 0, 1], onward[:, 1, 2], onward[:, 0, 2] = span, span, span**2 / 2
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    value = whiten @ np.stack([gained.position, gained.velocity, 0 * gained.velocity], 1)
    return index, index + 1, np.kron(-whiten @ onward, np.eye(3)), np.kron(whiten, np.eye(3)), value.reshape(-1, 9)


def _visual_term(scene: Scene) -> _Term:
    pairs = epipolar.Pairs.joined([epipolar.pairs(scene.seen, apart) for apart in _APART])
    T = scene.T_world_cam[pairs.keyframes]
    rays = scene.camera.lens.rays(pairs.pixels) @ T[..., :3, :3].mT
    travel = epipolar.travel(rays[:, 0], rays[:, 1])
    along = travel.direction[:, :, None] * travel.direction[:, None]
    sideways = USUAL_RANGE_M * (epipolar.NOISE_RAD + 0.02 * travel.parallax + 3 * np.median(travel.errors, axis=1))
    onward = 10 * USUAL_RANGE_M * (epipolar.NOISE_RAD + travel.parallax)
    whiten = (np.eye(3) - along) / sideways[:, None, None] + along / np.maximum(onward, sideways)[:, None, None]
    by = np.pad(whiten, ((0, 0), (0, 0), (0, 6)))
    return pairs.keyframes[:, 0], pairs.keyframes[:, 1], -by, by, rotate(whiten, T[:, 0, :3, 3] - T[:, 1, :3, 3])


def first_guess(tracks: Tracks, imu: Imu, camera: Camera, gyroscope_bias: np.ndarray) -> Scene:
    count = len(tracks.times)
    still = np.zeros((count, 3))
    biases = np.tile(np.r_[gyroscope_bias, 0, 0, 0], (count, 1))
    states = States(tracks.times, np.tile(np.eye(3), (count, 1, 1)), still, still, biases)
    scene = Scene(camera, imu, states, np.zeros(3), Points.unknown(tracks.points), tracks.seen)
    gained = imu_preintegration.integrate(scene, states.rows(slice(-1)), tracks.times[1:])[0]
    R = imu_preintegration.chain(gained.R[None])[0]
    gained = replace(gained, position=rotate(R[:-1], gained.position), velocity=rotate(R[:-1], gained.velocity))
    scene = replace(scene, states=replace(states, R=R))
    felt = _inertial_term(scene, gained)
    seen = _visual_term(scene)
    A = _matrix(felt, count)
    B = _matrix(seen, count)
    weights = np.ones(seen[-1].size)
    hand_speed = sparse.diags_array(np.tile(np.repeat([1e-6, 1e-2, 1e-6], 3), count))
    for _ in range(4):
        H = A.T @ A + (B.T * weights) @ B + hand_speed
        x = spsolve(H.tocsc(), A.T @ felt[-1].ravel() + B.T @ (weights * seen[-1].ravel()))
        weights = np.repeat(1 / (1 + norm((B @ x).reshape(-1, 3) - seen[-1]) ** 2 / 4), 3)
    position, velocity, gravity = np.moveaxis(x.reshape(count, 3, 3), 1, 0)
    states = replace(scene.states, position=position - position[0], velocity=velocity)
    return triangulate(replace(scene, states=states, gravity=unit(gravity.mean(0)) * -DOWN[2]))


def with_accelerometers_sign(tracks: Tracks, imu: Imu, camera: Camera, gyroscope_bias: np.ndarray) -> Imu:
    """With the wrong sign, the path comes out backwards, and so the scene lies behind the camera."""
    scene = first_guess(tracks, imu, camera, gyroscope_bias)
    pairs = epipolar.pairs(scene.seen, _APART[-1])
    T = scene.T_world_cam[pairs.keyframes]
    before, after = np.moveaxis(camera.lens.rays(pairs.pixels) @ T[..., :3, :3].mT, 1, 0)
    travel = T[:, 1, :3, 3] - T[:, 0, :3, 3]
    is_ahead = np.median(dot(before - after, travel[:, None]), axis=1).sum() >= 0
    return imu if is_ahead else replace(imu, readings=imu.readings * [1, 1, 1, -1, -1, -1])
