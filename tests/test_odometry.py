"""Motions that are hard to solve, as exact tracks and IMU readings with seeded noise, and no images."""

from dataclasses import replace

import numpy as np
import pytest

from umi_tools.calibration.files import shipped_camera
from umi_tools.core.blobs import Blobs
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import angle_between, exp, inverse, log, norm, pose, position_sigma, transform, unit
from umi_tools.core.imu import Imu
from umi_tools.core.vision.feature_tracks import Sightings, Tracks, isotropic
from umi_tools.slam.backend.equations import Equations
from umi_tools.slam.backend.scene import DOWN
from umi_tools.slam.backend.solution import Observations
from umi_tools.slam.backend.uncertainty import uncertainty
from umi_tools.slam.frontend.held_objects import Grasp
from umi_tools.slam.initialisation.grasp_scale import grasp_scale
from umi_tools.slam.odometry import odometry

from .sample import aligned_mm

CAMERA = replace(shipped_camera("gopro_max_lens_mod").resized((960, 720)), readout_s=0.0)
TIMES = np.arange(0, 6, 0.2)
NOISE_PX = 0.1
GRASP = Grasp(1.9, 4.1, np.array([0, 0.08, 0.2]))


def ease(t, start, end):
    share = np.clip((t - start) / (end - start), 0, 1)
    return share**3 * (10 - 15 * share + 6 * share**2)


def camera_poses(turn, position):
    """Looking along the world's y, and a little down."""
    return pose(exp(turn) @ exp(np.array([-2.0, 0, 0])), position)


def resting(t):
    return camera_poses(np.zeros((len(t), 3)), np.zeros((len(t), 3)))


def turning(t):
    return camera_poses(0.4 * np.sin(t[:, None] * [1.1, 0.7, 1.6]), np.zeros((len(t), 3)))


def waving(t):
    return camera_poses(0.2 * np.sin(t[:, None] * [1.1, 0.7, 1.6]), 0.15 * np.sin(t[:, None] * [1.9, 1.3, 2.3]))


def pulling(t):
    """It comes in from the side, pulls straight back by 35 cm, and leaves."""
    sideways = 0.2 * (ease(t, 0, 1.8) + ease(t, 4.2, 6))
    turn = np.outer(np.sin(np.pi * sideways / 0.2), [0.1, 0.1, 0.2])
    return camera_poses(turn, np.c_[sideways - 0.2, -0.35 * ease(t, 2, 4), 0.5 * turn[:, 0]])


def imu_of(motion, gyroscope_bias=0.0):
    t, step = np.arange(-0.2, 6.2, 0.005), 1e-3
    before, now, after = (motion(t + shift) @ inverse(CAMERA.T_imu_cam) for shift in (-step, 0, step))
    spin = log(before[:, :3, :3].mT @ after[:, :3, :3]) / (2 * step)
    acceleration = (before - 2 * now + after)[:, :3, 3] / step**2
    felt = np.einsum("nji,nj->ni", now[:, :3, :3], acceleration - DOWN)
    noise = np.random.default_rng(1).normal(0, [0.001] * 3 + [0.02] * 3, (len(t), 6))
    return Imu(t, np.c_[spin + gyroscope_bias, felt] + noise)


def room(count):
    """(keyframes, points, 3), all around where the camera looks."""
    rng = np.random.default_rng(2)
    ahead = unit(rng.uniform([-1, -0.7, 0.8], [1, 0.7, 1], (count, 3))) * rng.uniform(0.7, 2, (count, 1))
    return np.tile(transform(resting(TIMES)[0], ahead), (len(TIMES), 1, 1))


def held(motion, count):
    """A face at the fingertips that goes with the camera from the grasp to the release."""
    on_camera = GRASP.surface + np.random.default_rng(3).uniform(-1, 1, (count, 3)) * [0.08, 0.06, 0.005]
    return transform(motion(np.clip(TIMES, 2, 4))[:, None], on_camera)


def tracks_of(motion, points):
    pixels = CAMERA.lens.project(transform(inverse(motion(TIMES))[:, None], points))
    pixels += np.random.default_rng(4).normal(0, NOISE_PX, pixels.shape)
    keyframe, point = np.nonzero(((pixels > 0) & (pixels < CAMERA.lens.size)).all(2))
    seen = Sightings(keyframe, point, pixels[keyframe, point], isotropic(NOISE_PX, len(point))).by_point()
    return Tracks(CAMERA.lens.size, TIMES, seen, Blobs(), np.zeros(len(TIMES), int))


def tilt_deg(scene, motion):
    found = unit(scene.gravity) @ scene.T_world_cam[:, :3, :3]
    return np.degrees(norm(found - unit(DOWN) @ motion(TIMES)[:, :3, :3]).max())


def sigma_mm(solution):
    return 1e3 * np.sqrt(np.mean(position_sigma(uncertainty(solution.scene, solution.problem).poses) ** 2))


@pytest.mark.parametrize("motion", [resting, turning, waving])
def test_a_biased_gyroscope_neither_tilts_the_world_nor_overrules_the_calibration(motion):
    imu = imu_of(motion, gyroscope_bias=np.array([0.01, -0.02, 0.08]))
    solution = odometry(Observations(tracks_of(motion, room(120)), imu, CAMERA))
    scene = solution.scene
    assert np.degrees(angle_between(scene.camera.T_imu_cam[:3, :3], CAMERA.T_imu_cam[:3, :3])) < 1
    assert tilt_deg(scene, motion) < 1
    true_travel = norm(motion(TIMES)[:, :3, 3])
    assert np.abs(norm(scene.centres - scene.centres[0]) - true_travel).max() < 0.005
    assert sigma_mm(solution) < 20


def test_a_bias_that_both_starts_find_is_real_though_the_second_fits_the_images_better(monkeypatch):
    # At a real rest, which start has the lower median is a matter of chance.
    monkeypatch.setattr("umi_tools.slam.odometry._CLEARLY_BETTER", 1.1)
    imu = imu_of(resting, gyroscope_bias=np.array([0.01, -0.02, 0.15]))
    scene = odometry(Observations(tracks_of(resting, room(120)), imu, CAMERA)).scene
    assert tilt_deg(scene, resting) < 1


def test_a_drawer_with_most_of_the_points_does_not_hold_the_camera_still():
    points = np.concatenate([room(40), held(pulling, 160)], 1)
    scene = odometry(Observations(tracks_of(pulling, points), imu_of(pulling), CAMERA, (GRASP,))).scene
    assert aligned_mm(scene.centres, pulling(TIMES)[:, :3, 3]) < 3


def test_with_no_imu_the_grasp_gives_the_scale():
    tracks = tracks_of(pulling, np.concatenate([room(120), held(pulling, 40)], 1))
    solution = odometry(Observations(tracks, None, CAMERA, (GRASP,)))
    scale, sigma = grasp_scale([solution])
    found = scale * norm(solution.scene.centres[-1] - solution.scene.centres[0])
    assert found == pytest.approx(norm(np.diff(pulling(TIMES[[0, -1]])[:, :3, 3], axis=0))[0], rel=sigma)
    assert sigma < 0.2
    assert grasp_scale([replace(solution, grasps=())]) is None


def test_a_door_that_creeps_widens_the_error_bars():
    points = room(150)
    creeping = points.copy()
    creeping[:, points[0, :, 0] > 0.3] += TIMES[:, None, None] * [0.002, 0, 0]
    still, door = (odometry(Observations(tracks_of(waving, p), imu_of(waving), CAMERA)) for p in (points, creeping))
    assert sigma_mm(door) > 1.3 * sigma_mm(still)
    assert aligned_mm(door.scene.centres, waving(TIMES)[:, :3, 3]) < 2.5 * sigma_mm(door)


def test_a_numerical_failure_is_not_blamed_on_the_footage(monkeypatch):
    solution = odometry(Observations(tracks_of(waving, room(60)), imu_of(waving), CAMERA))

    def singular(*_):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(Equations, "normal", singular)
    with pytest.raises(UmiError, match="footage is not at fault") as raised:
        sigma_mm(solution)
    assert raised.value.finding.code == "solver_failed"


def _with_a_passer_by(speed):
    body = np.random.default_rng(5).uniform([-1.3, -0.6, 0.9], [-0.7, 0.6, 1.0], (60, 3))
    walking = transform(resting(TIMES)[0], body) + TIMES[:, None, None] * [speed, 0, 0]
    return Observations(tracks_of(waving, np.concatenate([room(110), walking], 1)), imu_of(waving), CAMERA)


def test_a_passer_by_is_not_taken_for_a_steady_speed():
    assert aligned_mm(odometry(_with_a_passer_by(0.15)).scene.centres, waving(TIMES)[:, :3, 3]) < 1


def test_a_clip_in_which_no_point_fits_is_refused_and_does_not_crash():
    observed = _with_a_passer_by(0.15)
    seen = observed.tracks.seen
    jumbled = replace(seen, pixels=np.random.default_rng(6).permutation(seen.pixels))
    with pytest.raises(UmiError, match="No one motion"):
        odometry(replace(observed, tracks=replace(observed.tracks, seen=jumbled)))
