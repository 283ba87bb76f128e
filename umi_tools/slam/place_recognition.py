"""Finds landmarks in a clip: by their descriptors where its pose is unknown, and by their patches where it is known."""

from dataclasses import dataclass

import cv2
import numpy as np

from umi_tools.core.geometry import dot, inverse, norm, rotate, transform

from . import estimators, patches
from .landmarks import Landmarks, Views, describe
from .reprojection import predict
from .scene import Scene
from .tracks import Sightings, Tracks

_MOST_DIFFERENT_BITS = 70
_ERROR_RAD = 0.015
_FEWEST_MATCHES = 12
_MATCH_SIGMA_PX = 1.0
_MOST_CHANGE = 0.55  # Of viewpoint: radians around the point and log range, in quadrature.
_CELLS_HIGH = 16
_REACH_PX = 4.0


@dataclass(frozen=True)
class Recognition:
    keyframe: int
    T_map_cam: np.ndarray
    seen: Sightings  # Of landmarks.
    scale: float  # What the scene's own lengths must be multiplied by.


def recognise(scene: Scene, tracks: Tracks, keyframe: int, known: Landmarks, views: Views) -> Recognition | None:
    own = scene.seen.rows((scene.seen.keyframe == keyframe) & (scene.seen.point < tracks.points))
    if min(len(own), len(views)) < _FEWEST_MATCHES:
        return None
    descriptors = describe(tracks.image(keyframe), scene.camera.lens, own.pixels)
    matches = cv2.BFMatcher(cv2.NORM_HAMMING).match(descriptors, views.descriptors)
    pairs = [
        (m.queryIdx, m.trainIdx)
        for m in sorted(matches, key=lambda m: m.distance)
        if m.distance <= _MOST_DIFFERENT_BITS
    ]
    mine, theirs = np.array(pairs, int).reshape(-1, 2).T
    points, best = np.unique(views.point[theirs], return_index=True)
    own = own.rows(mine[best])
    found = estimators.absolute_pose(
        scene.camera.lens.rays(own.pixels), known.position[points], _ERROR_RAD, _FEWEST_MATCHES
    )
    if not found:
        return None
    T_map_cam, agree = found
    own, points = own.rows(agree), points[agree]
    own_ranges = norm(scene.points.position[own.point] - scene.T_world_cam[keyframe, :3, 3])
    scale = np.median(norm(known.position[points] - T_map_cam[:3, 3]) / own_ranges)
    return Recognition(
        keyframe, T_map_cam, Sightings(own.keyframe, points, own.pixels, np.full(len(own), _MATCH_SIGMA_PX)), scale
    )


def _firsts(groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """For each group, the row that is lowest in `order`."""
    ranked = np.argsort(order, kind="stable")
    return ranked[np.unique(groups[ranked], return_index=True)[1]]


def search(scene: Scene, tracks: Tracks, keyframe: int, known: Landmarks, views: Views) -> Sightings:
    """Tries the best landmark in each part of the image, with the patch that was seen from nearest here."""
    lens, T_cam_world = scene.camera.lens, inverse(scene.T_world_cam[keyframe])
    position = known.position[views.point]
    then, now = position - known.T_world_cam[views.viewpoint, :3, 3], position - scene.T_world_cam[keyframe, :3, 3]
    change = 2 - 2 * dot(then, now) / (norm(then) * norm(now)) + np.log(norm(then) / norm(now)) ** 2
    rows = np.flatnonzero(change < _MOST_CHANGE**2)
    rows = rows[_firsts(views.point[rows], change[rows])]
    rows = rows[lens.sees(transform(T_cam_world, position[rows]), 2 * patches.RADIUS)]
    pixels = predict(scene, keyframe, position[rows])
    cells = (pixels // (lens.size[1] / _CELLS_HIGH)) @ [1, 1000]
    doubt = np.trace(known.covariance[views.point[rows]], axis1=1, axis2=2) / dot(now[rows], now[rows])
    chosen = _firsts(cells, doubt * (0.03 + change[rows]) ** 2)
    views, pixels, ranges = views.rows(rows[chosen]), pixels[chosen], norm(then[rows[chosen]])
    T_now_then = T_cam_world @ known.T_world_cam[views.viewpoint]
    warps = known.lens.local_warps(
        views.pixels, lambda rays: lens.project(transform(T_now_then, rays * ranges[:, None]))
    )
    off_centre = views.pixels - views.pixels.round()
    found = patches.align(tracks.image(keyframe), views.patches, pixels - rotate(warps, off_centre), warps, _REACH_PX)
    pixels = found.pixels + rotate(found.warps, off_centre)
    return Sightings(np.full(len(views), keyframe), views.point, pixels, found.sigma).rows(found.good)
