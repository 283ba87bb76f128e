"""Visual-inertial bundle adjustment, by Levenberg-Marquardt."""

from dataclasses import replace

import numpy as np

from . import imu_preintegration
from .equations import Equations, Problem
from .reprojection import misfits
from .scene import Scene

MOST_PIXEL_NOISE = 7.0
MOST_IMU_NOISE = 12.0
_LEAST_PIXEL_NOISE = 0.4
_MEDIAN_OF_UNIT_ERRORS = 1.177  # In two dimensions.
_OUTLIER_SIGMAS = 6.0
_MOST_WRONG_SHARE = 0.3  # Of a point's sightings.


def in_use(scene: Scene) -> tuple[Scene, np.ndarray]:
    """The scene with only the points that constrain it, and which those are."""
    seen = scene.seen
    points = scene.points
    placed = np.isfinite(points.position[seen.point, 0])
    seen = seen.rows(placed & ((seen.times_seen() > 1) | points.known[seen.point]))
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
    """Stops early once a step changes the cost by less than `tolerance` of it."""
    part, used = in_use(scene)
    current = Equations(part, problem)
    damping = 0.1
    for _ in range(iterations):
        stepped = _stepped(current, damping)
        trial = Equations(stepped, problem) if stepped else None
        gain = 1 - trial.cost / max(current.cost, 1e-12) if trial else -1
        if trial and gain > 0:
            current = trial
            damping = max(damping / 5, 0.02)
        else:
            damping = max(30 * damping, 10)
        if abs(gain) < tolerance:
            break
    # Known points that are not in sight still move with the map.
    position = scene.points.position + scene.points.modes @ (current.scene.map_error - scene.map_error)
    position[used] = current.scene.points.position
    return replace(current.scene, points=replace(scene.points, position=position), seen=scene.seen)


def with_measured_noise(scene: Scene) -> Scene:
    """Weigh the images by how well they fit. The IMU is never trusted more than its nominal noise."""
    errors = misfits(scene, scene.seen)[scene.seen.times_seen() > 3]
    errors = errors[np.isfinite(errors)]
    if len(errors) > 50:
        noise = scene.pixel_noise * 1.15 * np.median(errors) / _MEDIAN_OF_UNIT_ERRORS
        scene = replace(scene, pixel_noise=float(np.clip(noise, _LEAST_PIXEL_NOISE, MOST_PIXEL_NOISE)))
    if scene.imu:
        typical = np.sqrt(np.median(np.square(imu_preintegration.links(scene).errors).mean(1)))
        scene = replace(scene, imu_noise=float(np.clip(scene.imu_noise * typical / 0.7, 1, MOST_IMU_NOISE)))
    return scene


def without_outliers(scene: Scene) -> Scene:
    """Drop the sightings that are far off, and the points of which many are."""
    seen = scene.seen
    wrong = ~(misfits(scene, seen) < _OUTLIER_SIGMAS)
    share = np.bincount(seen.point, wrong)[seen.point] / seen.times_seen()
    return replace(scene, seen=seen.rows(~wrong & (share < _MOST_WRONG_SHARE)))


def refine(scene: Scene, problem: Problem, rounds: int = 2) -> Scene:
    """Adjust, measure the noise and drop outliers, in turn."""
    for _ in range(rounds):
        scene = adjust(scene, problem, 12, tolerance=3e-3)
        scene = without_outliers(with_measured_noise(scene))
    return scene
