"""First guesses at where points are."""

from dataclasses import replace

import numpy as np

from umi_tools.core.geometry import dot, norm, rotate

from .scene import Scene

USUAL_RANGE_M = 0.7


def triangulate(scene: Scene) -> Scene:
    """Place each point that has two sightings and no position. With little parallax, at the others' usual range."""
    position, centres = scene.points.position.copy(), scene.T_world_cam[:, :3, 3]
    placed = np.isfinite(position[scene.seen.point, 0])
    old, new = scene.seen.rows(placed), scene.seen.rows(~placed & (scene.seen.times_seen() > 1))
    usual = np.median(norm(position[old.point] - centres[old.keyframe])) if len(old) else USUAL_RANGE_M
    points, first, which = np.unique(new.point, return_index=True, return_inverse=True)
    rays, origins = (
        rotate(scene.T_world_cam[new.keyframe, :3, :3], scene.camera.lens.rays(new.pixels)),
        centres[new.keyframe],
    )
    parallax, baseline = np.cross(rays, rays[first][which]), np.cross(rays, origins - origins[first][which])
    doubt = (0.004 * usual) ** 2
    nearness = (np.bincount(which, dot(parallax, baseline)) + doubt / usual) / (
        np.bincount(which, dot(baseline, baseline)) + doubt
    )
    position[points] = origins[first] + rays[first] / np.clip(nearness, 0.05 / usual, 10 / usual)[:, None]
    return replace(scene, points=replace(scene.points, position=position))
