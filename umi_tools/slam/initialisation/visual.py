"""A first guess with no IMU, by incremental structure from motion: the best two keyframes, then their neighbours."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import inverse, norm, pose, unit
from umi_tools.core.maths.spans import spread
from umi_tools.core.vision.camera import Camera
from umi_tools.core.vision.feature_tracks import Tracks
from umi_tools.slam.backend.bundle_adjustment import adjust
from umi_tools.slam.backend.equations import Problem
from umi_tools.slam.backend.reprojection import misfits
from umi_tools.slam.backend.scene import DOWN, Points, Scene, States

from . import estimators
from .triangulation import USUAL_RANGE_M, triangulate

USUAL_PITCH_RAD = 0.6  # How far down a gripper's camera looks.
_FEWEST_POINTS = 10
_FEWEST_SHARED = 25
_STARTS = 12
_ATTEMPTS = 3
_LEAST_PARALLAX_RAD = 0.015
_AMPLE_PARALLAX_RAD = 0.15
_ERROR_RAD = 0.004
_PIXEL_NOISE = 4.0
_WINDOW = 6
_HELD = 10
_ADJUST_EVERY = 4  # Keyframes, for as long as this share of their points is placed already.
_WELL_KNOWN = 0.7
_WELL_EXPLAINED = 0.9  # Of the sightings.


@dataclass(frozen=True)
class _Seed:
    keyframes: np.ndarray
    T_first_second: np.ndarray
    worth: float


def _seed(tracks: Tracks, camera: Camera, first: int) -> _Seed | None:
    """With the last keyframe that still has half of this one's points."""
    seen = tracks.seen
    here = seen.rows(seen.keyframe == first)
    shared = np.bincount(seen.keyframe[np.isin(seen.point, here.point)], minlength=len(tracks.times))
    later = np.flatnonzero(shared[first + 1 :] >= max(_FEWEST_SHARED, len(here) / 2))
    if not len(later):
        return None
    second = first + 1 + later[-1]
    there = seen.rows(seen.keyframe == second)
    _, in_here, in_there = np.intersect1d(here.point, there.point, return_indices=True)
    rays_here = camera.lens.rays(here.pixels[in_here])
    rays_there = camera.lens.rays(there.pixels[in_there])
    if not (found := estimators.relative_pose(rays_here, rays_there, _ERROR_RAD)):
        return None
    T, agree = found
    # A far background shows no parallax however far the camera goes, so ask the nearer points.
    parallax = np.quantile(norm(np.cross(rays_here, rays_there @ T[:3, :3].T)[agree]), 0.8)
    if parallax < _LEAST_PARALLAX_RAD:
        return None
    worth = min(parallax, _AMPLE_PARALLAX_RAD) * len(agree) ** 2 / len(in_here)
    return _Seed(np.array([first, second]), pose(T[:3, :3], T[:3, 3] * parallax * USUAL_RANGE_M), worth)


class _Reconstruction:
    def __init__(self, tracks: Tracks, camera: Camera, seed: _Seed) -> None:
        self._tracks = tracks
        self._camera = replace(camera, readout_s=0.0)  # Keyframes that are far apart say nothing of the speed.
        self._T_world_cam = np.tile(np.eye(4), (len(tracks.times), 1, 1))
        self._T_world_cam[seed.keyframes[1]] = seed.T_first_second
        self._points = Points.unknown(tracks.points)
        self._placed = seed.keyframes.tolist()  # In the order of their placing.
        self._adjust(self._placed, [], iterations=10)

    def scene(self, keyframes: list[int] | None = None) -> Scene:
        rows = np.unique(keyframes or self._placed)
        T = self._T_world_cam[rows] @ inverse(self._camera.T_imu_cam)
        states = States(self._tracks.times[rows], T[:, :3, :3], T[:, :3, 3], *np.split(np.zeros((len(T), 9)), [3], 1))
        return Scene(self._camera, None, states, DOWN, self._points, self._tracks.seen.in_keyframes(rows), _PIXEL_NOISE)

    def _adjust(self, free: list[int], held: list[int], iterations: int) -> None:
        keyframes = np.unique(free + held)
        problem = Problem(held=tuple(np.searchsorted(keyframes, held)))
        scene = adjust(triangulate(self.scene(free + held)), problem, iterations, tolerance=0.02)
        self._T_world_cam[keyframes] = scene.T_world_cam
        self._points = scene.points

    def _adjust_latest(self) -> None:
        """Against earlier keyframes near and far, which keeps the points' ranges through a rest or a pure turn."""
        if len(self._placed) < 2 * _WINDOW:
            return self._adjust(self._placed, [], iterations=4)
        latest, earlier = self._placed[-_WINDOW:], self._placed[:-_WINDOW]
        nearest_first = sorted(earlier, key=lambda keyframe: abs(keyframe - latest[-1]))
        ranks = np.unique(np.geomspace(1, len(earlier), _HELD).astype(int) - 1)
        self._adjust(latest, [nearest_first[rank] for rank in ranks], iterations=3)

    def grow(self, keyframes: range) -> None:
        """Until the images lose their way."""
        unadjusted = 0
        for keyframe in (each for each in keyframes if each not in self._placed):
            seen = self._tracks.seen.rows(self._tracks.seen.keyframe == keyframe)
            rays = self._camera.lens.rays(seen.pixels)
            found = estimators.absolute_pose(rays, self._points.position[seen.point], 4 * _ERROR_RAD, _FEWEST_POINTS)
            if not found:
                return
            self._T_world_cam[keyframe] = found[0]
            self._placed.append(keyframe)
            unadjusted += 1
            if unadjusted == _ADJUST_EVERY or len(found[1]) < _WELL_KNOWN * len(seen):
                self._adjust_latest()
                unadjusted = 0


def _grown(tracks: Tracks, camera: Camera, seed: _Seed) -> Scene:
    reconstruction = _Reconstruction(tracks, camera, seed)
    first = seed.keyframes[0]
    reconstruction.grow(range(first + 1, len(tracks.times)))
    reconstruction.grow(range(first - 1, -1, -1))
    scene = triangulate(replace(reconstruction.scene(), camera=camera))
    return adjust(scene, Problem(camera), 8, tolerance=0.01)


def _explained(scene: Scene) -> int:
    return int((misfits(scene, scene.seen) < 1).sum())


def first_guess(tracks: Tracks, camera: Camera) -> Scene:
    """It covers the keyframes that can be reached from its start. Its unit makes the usual range `USUAL_RANGE_M`."""
    seeds = filter(None, (_seed(tracks, camera, first) for first in spread(len(tracks.times) - 1, _STARTS)))
    scenes = []
    # Two views of a plane have two explanations, and only more views tell which is right.
    for seed in sorted(seeds, key=lambda seed: -seed.worth)[:_ATTEMPTS]:
        scenes.append(_grown(tracks, camera, seed))
        if _explained(scenes[-1]) > _WELL_EXPLAINED * len(scenes[-1].seen) and len(scenes[-1].states) > _WINDOW:
            break
    scene = max(scenes, key=_explained, default=None)
    if scene is None or len(scene.states) <= _WINDOW:
        message = "It has no IMU, and the camera never travels far enough for the images alone to show how."
        raise UmiError("tracking_lost", message, "Use the camera's original file, which holds its IMU.")
    down = scene.T_world_cam[:, :3, :3] @ [0, np.cos(USUAL_PITCH_RAD), np.sin(USUAL_PITCH_RAD)]
    scene = replace(scene, gravity=unit(down.mean(0)) * -DOWN[2])
    return scene.moved(np.eye(4), USUAL_RANGE_M / scene.usual_range())
