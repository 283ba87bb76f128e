"""Finds landmarks in a clip: by their descriptors where its pose is unknown, and by their patches where it is known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from umi_tools.core.geometry import dot, inverse, norm, rotate, transform
from umi_tools.core.table import Table

from . import descriptors, estimators, patches
from .landmarks import Landmarks
from .reprojection import predict
from .scene import Scene
from .tracks import Sightings, Tracks, isotropic

FEWEST_MATCHES = 12
_MOST_MATCHES = 150
_ERROR_RAD = 0.012
_MATCH_SIGMA_PX = 1.5
_MOST_CHANGE = 0.6  # Of viewpoint: radians around the point and log range, in quadrature.
_CELLS_HIGH = 16
_REACH_PX = 4.0


@dataclass(frozen=True)
class Matches(Table):
    """Between a keyframe's points and landmarks that look like them. Many are wrong."""

    keyframe: np.ndarray
    point: np.ndarray
    landmark: np.ndarray
    pixels: np.ndarray

    def as_sightings(self) -> Sightings:
        return Sightings(self.keyframe, self.landmark, self.pixels, isotropic(_MATCH_SIGMA_PX, len(self)))


@dataclass(frozen=True)
class Recognition:
    T_map_cam: np.ndarray
    matches: Matches  # Those that agree with it.

    @property
    def keyframe(self) -> int:
        return int(self.matches.keyframe[0])


def _firsts(groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """For each group, the row that is lowest in `order`."""
    ranked = np.argsort(order, kind="stable")
    return ranked[np.unique(groups[ranked], return_index=True)[1]]


def match(
    scene: Scene, tracks: Tracks, keyframe: int, known: Landmarks, looks: Sequence[tuple[float, float]] = ((1, 0),)
) -> Matches:
    """`looks` are the zooms and rolls at which to describe the keyframe's points."""
    own = scene.seen.rows((scene.seen.keyframe == keyframe) & (scene.seen.point < tracks.points))
    if not len(own) or not len(known.views):
        return Matches(own.keyframe, own.point, own.point, own.pixels).rows(slice(0))
    image = tracks.image(keyframe)
    describe = descriptors.named(known.descriptor)
    each = (describe(descriptors.upright_patches(scene, keyframe, image, own.pixels, *look)) for look in looks)
    likeness = np.maximum.reduce([described @ known.views.descriptors.T for described in each])
    landmark = known.views.point[likeness.argmax(1)]
    # A plain corner is like many landmarks. The best matches are those that stand out from the tenth best.
    tenth = np.partition(likeness, -min(10, len(known.views)), axis=1)[:, -min(10, len(known.views))]
    ratio = (1 - likeness.max(1)) / np.maximum(1 - tenth, 1e-6)
    rows = _firsts(landmark, ratio)
    rows = rows[np.argsort(ratio[rows])[:_MOST_MATCHES]]
    return Matches(own.keyframe, own.point, landmark, own.pixels).rows(rows)


def recognise(scene: Scene, matches: Matches, known: Landmarks, error_rad: float = _ERROR_RAD) -> Recognition | None:
    rays = scene.camera.lens.rays(matches.pixels)
    found = estimators.absolute_pose(rays, known.position[matches.landmark], error_rad, FEWEST_MATCHES)
    return Recognition(found[0], matches.rows(found[1])) if found else None


def search(scene: Scene, tracks: Tracks, keyframe: int, known: Landmarks) -> Sightings:
    """Tries the best landmark in each part of the image, with the patch that was seen from nearest here."""
    lens, views = scene.camera.lens, known.views
    T_cam_world = inverse(scene.T_world_cam[keyframe])
    position = known.position[views.point]
    then, now = views.offset, position - scene.centres[keyframe]
    change = 2 - 2 * dot(then, now) / (norm(then) * norm(now)) + np.log(norm(then) / norm(now)) ** 2
    rows = np.flatnonzero(change < _MOST_CHANGE**2)
    rows = rows[_firsts(views.point[rows], change[rows])]
    rows = rows[lens.sees(transform(T_cam_world, position[rows]), 2 * patches.RADIUS)]
    pixels = predict(scene, keyframe, position[rows])
    cells = (pixels // (lens.size[1] / _CELLS_HIGH)) @ [1, 1000]
    doubt = np.trace(known.covariance[views.point[rows]], axis1=1, axis2=2) / dot(now[rows], now[rows])
    chosen = _firsts(cells, doubt * (0.03 + change[rows]) ** 2)
    views, pixels = views.rows(rows[chosen]), pixels[chosen]
    centres = known.position[views.point, None]
    warps = lens.project(transform(T_cam_world, centres + views.steps.mT)) - lens.project(
        transform(T_cam_world, centres)
    )
    start = pixels - rotate(warps.mT, views.off_centre)
    found = patches.align(tracks.image(keyframe), views.patches, start, warps.mT, _REACH_PX)
    pixels = found.pixels + rotate(found.warps, views.off_centre)
    return Sightings(np.full(len(views), keyframe), views.point, pixels, found.whitening).rows(found.good)
