"""Adjusts a scene to its images and its IMU by Levenberg-Marquardt."""

from dataclasses import replace

import numpy as np

from umi_tools.core.geometry import norm

from . import imu_preintegration
from .equations import Equations, Problem
from .reprojection import reproject
from .scene import Scene

_MEDIAN_OF_UNIT_ERRORS = 1.177  # In two dimensions.
MOST_PIXEL_NOISE, MOST_IMU_NOISE = 8.0, 12.0


def in_use(scene: Scene) -> tuple[Scene, np.ndarray]:
    """The scene with only the points that constrain it, and which those are."""
    seen, points = scene.seen, scene.points
    seen = seen.rows(np.isfinite(points.position[seen.point, 0]) & ((seen.times_seen() > 1) | points.known[seen.point]))
    used, renumbered = np.unique(seen.point, return_inverse=True)
    return replace(scene, points=points.rows(used), seen=replace(seen, point=renumbered)), used


def _stepped(equations: Equations, damping: float) -> Scene | None:
    try:
        normal, reduced = equations.normal(damping)
    except np.linalg.LinAlgError:
        return None
    step = normal.step()
    return equations.stepped(step, reduced) if np.isfinite(step).all() else None


def adjust(scene: Scene, problem: Problem, iterations: int, tolerance: float = 1e-3) -> Scene:
    """Stops early once a step lowers the cost by less than `tolerance` of it."""
    part, used = in_use(scene)
    current, damping = Equations(part, problem), 0.1
    for _ in range(iterations):
        stepped = _stepped(current, damping)
        trial = Equations(stepped, problem) if stepped else None
        gain = 1 - trial.cost / max(current.cost, 1e-12) if trial else -1
        current, damping = (trial, max(damping / 5, 0.02)) if trial and gain > 0 else (current, max(30 * damping, 10))
        if abs(gain) < tolerance:
            break
    position = scene.points.position.copy()
    position[used] = current.scene.points.position
    return replace(current.scene, points=replace(scene.points, position=position), seen=scene.seen)


def misfits(scene: Scene) -> np.ndarray:
    """Each sighting's error, in its own sigmas."""
    return norm(reproject(scene, scene.seen).errors) / scene.seen.sigma


def with_measured_noise(scene: Scene) -> Scene:
    """Weigh the images by how well they fit. The IMU is never trusted more than its nominal noise."""
    errors = misfits(scene)[scene.seen.times_seen() > 3]
    errors = errors[np.isfinite(errors)]
    if len(errors) > 50:
        noise = 1.15 * np.median(errors) / _MEDIAN_OF_UNIT_ERRORS
        scene = replace(scene, pixel_noise=float(np.clip(noise, 0.5, MOST_PIXEL_NOISE)))
    if scene.imu:
        typical = np.sqrt(np.median(np.square(imu_preintegration.links(scene).errors).mean(1)))
        scene = replace(scene, imu_noise=float(np.clip(scene.imu_noise * typical / 0.7, 1, MOST_IMU_NOISE)))
    return scene


def without_outliers(scene: Scene, limit: float = 4.0) -> Scene:
    """Drop the sightings that are `limit` sigmas off, and the points of which many are."""
    seen = scene.seen
    wrong = ~(misfits(scene) < limit * scene.pixel_noise)
    share = np.bincount(seen.point, wrong)[seen.point] / seen.times_seen()
    return replace(scene, seen=seen.rows(~wrong & (share < 0.3)))


def refine(scene: Scene, problem: Problem, rounds: int = 2) -> Scene:
    for _ in range(rounds):
        scene = without_outliers(with_measured_noise(adjust(scene, problem, 12, tolerance=3e-3)), 6)
    return scene
