"""How far each sighting is from where the scene puts it, and the derivatives of that."""

import math
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.geometry import norm
from umi_tools.core.maths.compiled import inline, kernel
from umi_tools.core.vision.camera import READOUT
from umi_tools.core.vision.feature_tracks import Sightings, isotropic
from umi_tools.core.vision.lens import project_point

from .scene import Scene

SEEN_PARAMETERS = READOUT + 1  # The camera's parameters that images depend on.
Vector = tuple[float, float, float]


@inline
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _plus(a: Vector, times: float, b: Vector) -> Vector:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@inline
def _row(M: np.ndarray, i: int) -> Vector:
    return M[i, 0], M[i, 1], M[i, 2]


@inline
def _times(M: np.ndarray, v: Vector) -> Vector:
    return _dot(_row(M, 0), v), _dot(_row(M, 1), v), _dot(_row(M, 2), v)


@inline
def _lens_derivatives(lens: np.ndarray, c: Vector, by_point: np.ndarray, by_lens: np.ndarray) -> None:
    """The tangential terms are too small to matter to the derivatives of the others."""
    r = math.sqrt(c[0] ** 2 + c[1] ** 2) + 1e-12
    theta = math.atan2(r, c[2])
    range_squared = r * r + c[2] ** 2
    s = theta * theta
    outward = (c[0] / r, c[1] / r)
    radius = theta * (1 + s * (lens[4] + s * (lens[5] + s * (lens[6] + s * lens[7]))))
    slope = 1 + s * (3 * lens[4] + s * (5 * lens[5] + s * (7 * lens[6] + s * 9 * lens[7])))
    for i in range(2):
        focal = lens[i]
        own = radius * outward[i]
        other = radius * outward[1 - i]
        for j in range(2):
            by_point[i, j] = focal * outward[i] * outward[j] * (slope * c[2] / range_squared - radius / r)
        by_point[i, i] += focal * radius / r
        by_point[i, 2] = -focal * outward[i] * slope * r / range_squared
        by_lens[i, 0], by_lens[i, 1], by_lens[i, 2 + i], by_lens[i, 3 - i] = focal * own, i * focal * own, lens[0], 0
        term = focal * outward[i] * theta
        for j in range(4, 8):
            term *= s
            by_lens[i, j] = term
        by_lens[i, 8 + i], by_lens[i, 9 - i] = focal * 2 * own * other, focal * (3 * own * own + other * other)


@inline
def _whiten(whitening: np.ndarray, rows: np.ndarray) -> None:
    for j in range(rows.shape[1]):
        u, v = rows[0, j], rows[1, j]
        rows[0, j] = whitening[0, 0] * u + whitening[0, 1] * v
        rows[1, j] = whitening[1, 0] * u + whitening[1, 1] * v


@kernel
def _reproject(
    lens: np.ndarray, T_imu_cam: np.ndarray, readout_s: float, R: np.ndarray, position: np.ndarray, motion: np.ndarray,
    points: np.ndarray, keyframe: np.ndarray, point: np.ndarray, pixels: np.ndarray, whitening: np.ndarray,
    row_share: np.ndarray, errors: np.ndarray, by_pose: np.ndarray, by_camera: np.ndarray,
) -> None:  # fmt: skip
    by_point = np.empty((2, 3))
    by_lens = np.empty((2, 10))
    T_transposed = T_imu_cam.T
    for n in range(len(keyframe)):
        k = keyframe[n]
        lag = readout_s * row_share[n]
        spin = _row(motion[k], 0)
        velocity = _row(motion[k], 2)
        offset = _plus(_row(points, point[n]), -1.0, _row(position, k))
        offset = _plus(offset, -lag, _plus(velocity, lag / 2, _row(motion[k], 3)))
        unturned = _times(R[k].T, offset)
        mean_spin = _plus(spin, lag / 2, _row(motion[k], 1))
        swept = _cross(mean_spin, unturned)
        in_imu = _plus(_plus(unturned, -lag, swept), lag * lag / 2, _cross(mean_spin, swept))
        in_camera = _times(T_transposed, _plus(in_imu, -1.0, _row(T_transposed, 3)))
        u, v = project_point(lens, in_camera[0], in_camera[1], in_camera[2])
        for i in range(2):
            errors[n, i] = whitening[n, i, 0] * (u - pixels[n, 0]) + whitening[n, i, 1] * (v - pixels[n, 1])
        if len(by_pose) == 0:
            continue
        _lens_derivatives(lens, in_camera, by_point, by_lens)
        _whiten(whitening[n], by_point)
        _whiten(whitening[n], by_lens)
        for i in range(2):
            by_imu = _times(T_imu_cam, _row(by_point, i))
            by_world = _times(R[k], _plus(by_imu, lag, _cross(spin, by_imu)))
            by_turn = _cross(by_world, offset)
            for j in range(3):
                by_pose[n, i, j] = by_turn[j]
                by_pose[n, i, 3 + j] = -by_world[j]
            if len(by_camera):
                by_mount = _cross(_row(by_point, i), in_camera)
                by_time = -_dot(by_imu, swept) - _dot(by_world, velocity)
                for j in range(10):
                    by_camera[n, i, j] = by_lens[i, j]
                for j in range(3):
                    by_camera[n, i, 10 + j] = by_mount[j]
                    by_camera[n, i, 13 + j] = -by_imu[j]
                by_camera[n, i, 16] = by_time
                by_camera[n, i, 17] = by_time * row_share[n]


@dataclass(frozen=True)
class Reprojection:
    errors: np.ndarray  # Predicted minus seen, in the sighting's sigmas.
    by_pose: np.ndarray  # A turn in the world's axes, then a shift. A shift of the point is minus the latter.
    by_camera: np.ndarray


def reproject(scene: Scene, seen: Sightings, by_pose: bool = False, by_camera: bool = False) -> Reprojection:
    """Each sighting is projected at the time of its own row. Derivatives that are not asked for have no rows."""
    camera = scene.camera
    states = scene.states
    found = Reprojection(
        np.empty((len(seen), 2)),
        np.empty((len(seen) if by_pose else 0, 2, 6)),
        np.empty((len(seen) if by_camera else 0, 2, SEEN_PARAMETERS)),
    )
    of_scene = states.R, states.position, scene.motion, scene.points.position
    of_sightings = seen.keyframe, seen.point, seen.pixels, seen.whitening
    row_share = np.clip(seen.pixels[:, 1] / (camera.lens.size[1] - 1), 0, 1) - 0.5
    _reproject(
        camera.lens.packed, np.ascontiguousarray(camera.T_imu_cam), float(camera.readout_s),
        *map(np.ascontiguousarray, (*of_scene, *of_sightings)), row_share, found.errors, found.by_pose, found.by_camera,
    )  # fmt: skip
    return found


def misfits(scene: Scene, seen: Sightings) -> np.ndarray:
    """The size of each sighting's error, in sigmas that allow for the scene's pixel noise."""
    return norm(reproject(scene, seen).errors) / scene.pixel_noise


def projected(scene: Scene, seen: Sightings) -> np.ndarray:
    """The pixels at which the scene puts these sightings."""
    return seen.pixels + reproject(scene, replace(seen, whitening=isotropic(1, len(seen)))).errors


def predict(scene: Scene, keyframe: int, positions: np.ndarray) -> np.ndarray:
    """The pixels of points in the world. A row's time depends on the row, so this goes round twice."""
    count = len(positions)
    scene = replace(scene, points=replace(scene.points, position=positions))
    centre = np.tile(scene.camera.lens.centre, (count, 1))
    seen = Sightings(np.full(count, keyframe), np.arange(count), centre, isotropic(1, count))
    for _ in range(2):
        seen = replace(seen, pixels=projected(scene, seen))
    return seen.pixels
