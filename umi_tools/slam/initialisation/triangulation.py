"""Where points are, given the camera's poses."""

from dataclasses import replace

import numpy as np

from umi_tools.core.geometry import dot, norm, rotate
from umi_tools.core.vision.feature_tracks import Sightings
from umi_tools.slam.backend.reprojection import reproject
from umi_tools.slam.backend.scene import Scene
from umi_tools.slam.backend.schur import RIDGE, summed_for_points

USUAL_RANGE_M = 0.7
_REFINEMENTS = 5


def triangulate(scene: Scene) -> Scene:
    """Place each point that has two sightings and no position. With little parallax, at the others' usual range."""
    position = scene.points.position.copy()
    placed = np.isfinite(position[scene.seen.point, 0])
    usual = scene.usual_range() if placed.any() else USUAL_RANGE_M
    new = scene.seen.rows(~placed & (scene.seen.times_seen() > 1))
    points, first, which = np.unique(new.point, return_index=True, return_inverse=True)
    rays = rotate(scene.T_world_cam[new.keyframe, :3, :3], scene.camera.lens.rays(new.pixels))
    origins = scene.centres[new.keyframe]
    parallax = np.cross(rays, rays[first][which])
    baseline = np.cross(rays, origins - origins[first][which])
    doubt = (0.004 * usual) ** 2
    evidence = np.bincount(which, dot(baseline, baseline)) + doubt
    nearness = (np.bincount(which, dot(parallax, baseline)) + doubt / usual) / evidence
    position[points] = origins[first] + rays[first] / np.clip(nearness, 0.02 / usual, 20 / usual)[:, None]
    return replace(scene, points=replace(scene.points, position=position))


def point_covariances(scene: Scene) -> np.ndarray:
    """Of each point from its sightings alone, with the poses held. It is huge where they do not fix the point."""
    seen = scene.seen.rows(np.isfinite(scene.points.position[scene.seen.point, 0]))
    by_pose = reproject(scene, seen, by_pose=True).by_pose / scene.pixel_noise
    information = -summed_for_points(seen, by_pose, by_pose[..., 3:], len(scene.points))
    least = RIDGE * np.trace(information, axis1=1, axis2=2) + 1e-6
    return np.linalg.inv(information + least[:, None, None] * np.eye(3))


def well_placed(scene: Scene, seen: Sightings, loosest: float) -> np.ndarray:
    """For each sighting: whether its point's sigma is under this share of its range."""
    variances = np.trace(point_covariances(scene), axis1=1, axis2=2)
    return variances[seen.point] < (loosest * norm(scene.offsets(seen))) ** 2


def with_points_refined(scene: Scene) -> Scene:
    """Fits each point to its own sightings by Gauss-Newton, with the poses held. Every point must be placed."""
    seen = scene.seen
    count = len(scene.points)
    first = seen.rows(seen.first_rows())
    for _ in range(_REFINEMENTS):
        fit = reproject(scene, seen, by_pose=True)
        weights = 1 / np.sqrt(1 + dot(fit.errors, fit.errors) / (3 * scene.pixel_noise) ** 2)
        columns = np.concatenate([-fit.by_pose[..., 3:], fit.errors[..., None]], -1) * weights[:, None, None]
        sums = summed_for_points(seen, fit.by_pose, columns, count)[first.point]
        offsets = scene.offsets(first)
        reluctance = np.eye(3) / dot(offsets, offsets)[:, None, None]
        steps = -np.linalg.solve(sums[..., :3] + reluctance, sums[..., 3:])[..., 0]
        growth = dot(steps, offsets) / dot(offsets, offsets)
        # The step along the ray is taken in inverse range.
        moved = (offsets + steps - growth[:, None] * offsets) / np.clip(1 - growth, 0.2, 5)[:, None]
        moved *= np.minimum(200 / norm(moved), 1)[:, None]
        position = scene.points.position.copy()
        position[first.point] += moved - offsets
        scene = replace(scene, points=replace(scene.points, position=position))
    return scene
