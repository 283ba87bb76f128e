"""A first guess with no IMU: two keyframes with parallax, then each next one from the points. It has no scale."""

from dataclasses import replace

import numpy as np

from umi_tools.core.camera import Camera
from umi_tools.core.geometry import inverse, norm, pose

from . import estimators
from .bundle_adjustment import adjust
from .equations import Problem
from .scene import DOWN, Points, Scene, States
from .tracks import Sightings, Tracks
from .triangulation import USUAL_RANGE_M, triangulate

_FEWEST_POINTS = 15
_LEAST_PARALLAX_RAD = 0.05
_ERROR_RAD = 0.01
_WINDOW, _HELD = 6, 6


def _between(seen: Sightings, start: int, stop: int) -> Sightings:
    seen = seen.rows((seen.keyframe >= start) & (seen.keyframe < stop))
    return replace(seen, keyframe=seen.keyframe - start)


def _states(times: np.ndarray, T_world_cam: np.ndarray, camera: Camera) -> States:
    T = T_world_cam @ inverse(camera.T_imu_cam)
    return States(times, T[:, :3, :3], T[:, :3, 3], np.zeros((len(T), 3)), np.zeros((len(T), 6)))


def _from_two_views(tracks: Tracks, camera: Camera, first: int) -> Scene | None:
    """The first keyframe alone, with the points that it shares with a later one."""
    a = tracks.seen.rows(tracks.seen.keyframe == first)
    for second in range(first + 1, len(tracks.times)):
        b = tracks.seen.rows(tracks.seen.keyframe == second)
        _, in_a, in_b = np.intersect1d(a.point, b.point, return_indices=True)
        if len(in_a) < 2 * _FEWEST_POINTS:
            return None
        rays_a, rays_b = camera.lens.rays(a.pixels[in_a]), camera.lens.rays(b.pixels[in_b])
        if np.median(norm(rays_a - rays_b)) < _LEAST_PARALLAX_RAD or not (
            found := estimators.relative_pose(rays_a, rays_b, _ERROR_RAD / 2)
        ):
            continue
        T, agree = found
        parallax = np.median(norm(np.cross(rays_a, rays_b @ T[:3, :3].T)[agree]))
        if len(agree) > 0.7 * len(in_a) and parallax > _LEAST_PARALLAX_RAD:
            both = np.stack([np.eye(4), pose(T[:3, :3], T[:3, 3] * parallax * USUAL_RANGE_M)])
            seen = Sightings.joined([a.rows(in_a[agree]), b.rows(in_b[agree])])
            seen = replace(seen, keyframe=(seen.keyframe == second).astype(int)).by_point()
            states = _states(tracks.times[[first, second]], both, camera)
            scene = triangulate(Scene(camera, None, states, DOWN, Points.unknown(tracks.points), seen))
            scene = adjust(scene, Problem(), 10)
            return replace(scene, states=scene.states.rows(slice(1)))
    return None


def _adjust_latest(scene: Scene) -> Scene:
    count = len(scene.states)
    start = max(count - _WINDOW - _HELD, 0)
    window = replace(scene, states=scene.states.rows(slice(start, None)), seen=_between(scene.seen, start, count))
    window = adjust(window, Problem(held=count - start - _WINDOW), iterations=3, tolerance=0.02)
    return replace(scene, states=States.joined([scene.states.rows(slice(start)), window.states]), points=window.points)


def first_guess(tracks: Tracks, camera: Camera) -> Scene | None:
    """It covers the keyframes from the first that can start it until the images lose their way."""
    starts = ((first, _from_two_views(tracks, camera, first)) for first in range(0, len(tracks.times), 3))
    first, scene = next((start for start in starts if start[1]), (0, None))
    if scene is None:
        return None
    for keyframe in range(first + 1, len(tracks.times)):
        seen = tracks.seen.rows(tracks.seen.keyframe == keyframe)
        rays, points = camera.lens.rays(seen.pixels), scene.points.position[seen.point]
        if not (found := estimators.absolute_pose(rays, points, 2 * _ERROR_RAD, _FEWEST_POINTS)):
            break
        states = States.joined([scene.states, _states(tracks.times[[keyframe]], found[0][None], camera)])
        scene = replace(scene, states=states, seen=_between(tracks.seen, first, keyframe + 1))
        travelled = norm(states.position - states.position[0]).max() > _LEAST_PARALLAX_RAD * USUAL_RANGE_M
        if travelled:
            scene = _adjust_latest(triangulate(scene)) if len(states) > _WINDOW + 1 else triangulate(scene)
    return scene if len(scene.states) > 2 else None
