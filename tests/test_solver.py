"""The solver's derivatives, against finite differences and a dense solution."""

from dataclasses import replace

import numpy as np
import pytest

from umi_tools.calibration.files import shipped_camera
from umi_tools.core.geometry import exp, transform
from umi_tools.core.imu import Imu
from umi_tools.core.vision.camera import DELAY, GAINS, PARAMETERS
from umi_tools.core.vision.feature_tracks import Sightings
from umi_tools.slam.backend import imu_preintegration, schur
from umi_tools.slam.backend.normal_equations import NormalEquations, Term
from umi_tools.slam.backend.reprojection import SEEN_PARAMETERS, reproject
from umi_tools.slam.backend.scene import DOWN, Points, Scene, States

STEP = 1e-6


@pytest.fixture(scope="module")
def scene():
    rng, times = np.random.default_rng(0), np.arange(-0.1, 1, 0.005)
    imu = Imu(times, np.sin(3 * times[:, None] + np.arange(6)) + np.r_[0, 0, 0, -DOWN])
    turns, *vectors = rng.normal(0, 0.1, (3, 3, 3))
    states = States(np.array([0.1, 0.3, 0.5]), exp(turns), *vectors, np.zeros((3, 6)))
    keyframe, point = np.tile(np.arange(3), 8), np.repeat(np.arange(8), 3)
    seen = Sightings(keyframe, point, rng.uniform(0, 2000, (24, 2)), rng.normal(np.eye(2), 0.3, (24, 2, 2)))
    scene = Scene(shipped_camera("gopro_max_lens_mod"), imu, states, DOWN, Points.unknown(8), seen)
    ahead = transform(scene.T_world_cam[0], rng.normal([0, 0, 1], 0.3, (8, 3)))
    return replace(scene, points=replace(scene.points, position=ahead))


def _nudged(scene, step, rows=slice(None)):
    change, states = np.zeros((3, 15)), scene.states
    change[rows] = step
    moved = states.position + change[:, 3:6], states.velocity + change[:, 6:9], states.biases + change[:, 9:]
    return replace(scene, states=States(states.times, exp(change[:, :3]) @ states.R, *moved))


def _slope(errors, scene, changed):
    return (errors(changed) - errors(scene)) / STEP


def _assert_close(found, expected, share):
    assert np.abs(found - expected).max() <= share * np.abs(expected).max()


def _pixels(scene):
    return reproject(scene, scene.seen).errors


def test_reprojection_derivatives(scene):
    fit = reproject(scene, scene.seen, by_pose=True, by_camera=True)
    for index, step in enumerate(STEP * np.eye(6, 15)):
        _assert_close(fit.by_pose[..., index], _slope(_pixels, scene, _nudged(scene, step)), 0.002)
    for index in set(range(SEEN_PARAMETERS)) - {DELAY}:
        changed = replace(scene, camera=scene.camera.plus(STEP * np.eye(PARAMETERS)[index]))
        _assert_close(fit.by_camera[..., index], _slope(_pixels, scene, changed), 0.05)


def test_the_delays_derivative_is_that_of_a_later_moment_of_the_same_motion(scene):
    spin, _, velocity, _ = STEP * np.moveaxis(scene.motion, 1, 0)
    later = replace(scene.states, R=scene.states.R @ exp(spin), position=scene.states.position + velocity)
    fit = reproject(scene, scene.seen, by_pose=True, by_camera=True)
    _assert_close(fit.by_camera[..., DELAY], _slope(_pixels, scene, replace(scene, states=later)), 0.01)


def test_inertial_derivatives(scene):
    scene = replace(
        scene, states=imu_preintegration.integrate(scene, scene.states.rows(np.zeros(3, int)), scene.states.times)[0]
    )
    steps = STEP * np.eye(15)
    changes = [_nudged(scene, step, 0) for step in steps[:9]] + [_nudged(scene, step, 1) for step in steps[:9]]
    changes += [_nudged(scene, step, 0) for step in steps[9:]]
    changes += [replace(scene, camera=scene.camera.plus(step)) for step in STEP * np.eye(PARAMETERS)[GAINS]]
    changes += [replace(scene, gravity=exp(step) @ DOWN) for step in STEP * np.eye(3)[:2]]
    for index, changed in enumerate(changes):
        _assert_close(
            imu_preintegration.links(scene).by_step[0, :, index],
            _slope(lambda s: imu_preintegration.links(s).errors[0], scene, changed),
            0.01,
        )


def _reduced(seen, fit, weights, by_shared):
    errors, by_pose, by_shared = ((each.T * weights).T for each in (fit.errors, fit.by_pose, by_shared))
    H_points = np.tile(100 * np.eye(3), (8, 1, 1))
    return schur.reduce(
        schur.Linearised(seen, errors, by_pose, by_shared), H_points, np.zeros((8, 3)), np.ones(3, bool)
    )


def test_eliminating_the_points_changes_nothing(scene):
    seen, fit = scene.seen, reproject(scene, scene.seen, by_pose=True, by_camera=True)
    weights, kept = np.linspace(0.5, 2, len(seen)), 18 + SEEN_PARAMETERS
    J = np.zeros((len(seen), 2, kept + 24))
    for row, (k, point) in enumerate(zip(seen.keyframe, seen.point, strict=True)):
        J[row, :, 6 * k : 6 * k + 6], J[row, :, 18:kept] = fit.by_pose[row], fit.by_camera[row]
        J[row, :, kept + 3 * point : kept + 3 * point + 3] = -fit.by_pose[row, :, 3:]
    weighted, J = (J * weights[:, None, None]).reshape(48, -1), J.reshape(48, -1)
    H = weighted.T @ J + 100 * np.eye(kept + 24)
    H[kept:, kept:] += schur.RIDGE * np.diag(H.diagonal()[kept:].reshape(8, 3).sum(1).repeat(3))
    expected = np.linalg.solve(H, -weighted.T @ fit.errors.ravel())
    reduced = _reduced(seen, fit, np.sqrt(weights), fit.by_camera)
    step = np.linalg.solve(reduced.H + 100 * np.eye(kept), -reduced.g)
    _assert_close(np.r_[step, reduced.point_steps(step[:18].reshape(3, 6), step[18:]).ravel()], expected, 1e-6)


def test_held_unknowns_neither_move_nor_vary(scene):
    rng, seen, fit = np.random.default_rng(1), scene.seen, reproject(scene, scene.seen, by_pose=True)
    reduced = _reduced(seen, fit, np.ones(len(seen)), np.zeros((len(seen), 2, 0)))
    every, errors, by = np.arange(25), rng.normal(size=40), rng.normal(0, 100, (40, 25))
    H, g, free = by.T @ by + 1e-4 * np.eye(25), by.T @ errors, every % 4 != 1
    H[:18, :18] += reduced.H
    g[:18] += reduced.g
    covariance = np.zeros_like(H)
    covariance[np.ix_(free, free)] = np.linalg.inv(H[np.ix_(free, free)])
    normal = NormalEquations(free, reduced, [Term(every[None], errors[None], by[None])], damping=0)
    _assert_close(normal.step(), -covariance @ g, 1e-9)
    _assert_close(normal.steps_for(by.T), -covariance @ by.T, 1e-9)
    _assert_close(np.cov(normal.samples(20000)), covariance, 0.05)
    _assert_close(normal.into_covariances(every)[0], covariance, 1e-9)
