"""Finds landmarks in a clip: by their descriptors where its pose is unknown, and by their patches where it is known."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from umi_tools.core.geometry import inverse, norm, rotate, transform, unit
from umi_tools.core.maths.spans import ranks
from umi_tools.core.maths.table import Table
from umi_tools.core.vision.feature_tracks import Sightings, Tracks, isotropic
from umi_tools.slam.backend.reprojection import predict
from umi_tools.slam.backend.scene import Scene
from umi_tools.slam.frontend import descriptors, patches
from umi_tools.slam.frontend.corners import dense_corners
from umi_tools.slam.initialisation import estimators

from .landmarks import Landmarks, Views

_FEWEST_MATCHES = 12
_MOST_MATCHES = 150
_RIVAL = 10  # Its rank.
_ERROR_RAD = 0.012
_MATCH_SIGMA_PX = 1.5
_MOST_CHANGE = 0.6  # Of viewpoint, in radians around the point. Nearing it, or going round a flat one, counts less.
_FLAT_SHARE = 0.5
_RANGE_SHARE = 0.6
_STRETCHES = 0.45, 3.0
_BATCH = 100
_MOST_SEARCHED = 600
ENOUGH_FOUND = 80
_CELLS_HIGH = 16
_REACH_PX = 4.0


@dataclass(frozen=True)
class Effort:
    """How hard to try to match a keyframe."""

    zooms: tuple[float, ...] = (1,)
    rolls: tuple[float, ...] = (0,)
    dense: bool = False  # With every corner of the image, not just those that were tracked.


USUAL = Effort()
THOROUGH = Effort(zooms=(0.45, 0.67, 1, 1.5), dense=True)
TURNED = Effort(rolls=tuple(np.radians(np.arange(30, 360, 30))))


@dataclass(frozen=True)
class Matches(Table):
    """Between a keyframe's points and landmarks that look like them. Many are wrong."""

    keyframe: np.ndarray
    point: np.ndarray  # The tracked one that is nearest in the image.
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


def match(scene: Scene, tracks: Tracks, keyframe: int, known: Landmarks, effort: Effort = USUAL) -> Matches:
    own = scene.seen.rows((scene.seen.keyframe == keyframe) & (scene.seen.point < tracks.points))
    if len(own) < _RIVAL or not len(known.views):
        return Matches(own.keyframe, own.point, own.point, own.pixels).rows(slice(0))
    image = tracks.image(keyframe)
    pixels = np.r_[own.pixels, dense_corners(image)] if effort.dense else own.pixels
    describe = descriptors.named(known.descriptor)
    likeness = np.zeros((len(known.views), len(pixels)), np.float32)
    for zoom, roll in product(effort.zooms, effort.rolls):
        described = describe(descriptors.upright_patches(scene, keyframe, image, pixels, zoom, roll))
        np.maximum(likeness, known.views.descriptors @ described.T, out=likeness)
    corner = likeness.argmax(1)
    unlikeness = 1 - likeness.max(1)
    rows = _firsts(known.views.point, unlikeness)
    rows = rows[_firsts(corner[rows], unlikeness[rows])]
    # A plain corner is like many others. The best matches are those that stand out from their rivals.
    rival = 1 - np.partition(likeness[rows], -_RIVAL, axis=1)[:, -_RIVAL]
    rows = rows[np.argsort(unlikeness[rows] / np.maximum(rival, 1e-6))[:_MOST_MATCHES]]
    pixels = pixels[corner[rows]]
    nearest = own.point[KDTree(own.pixels).query(pixels)[1]]
    return Matches(np.full(len(rows), keyframe), nearest, known.views.point[rows], pixels)


def recognise(scene: Scene, matches: Matches, known: Landmarks) -> Recognition | None:
    rays = scene.camera.lens.rays(matches.pixels)
    found = estimators.absolute_pose(rays, known.position[matches.landmark], _ERROR_RAD, _FEWEST_MATCHES)
    return Recognition(found[0], matches.rows(found[1])) if found else None


def _viewpoint_changes(views: Views, offsets: np.ndarray) -> np.ndarray:
    around = norm(unit(views.offset) - unit(offsets)) * np.where(views.flat, _FLAT_SHARE, 1)
    return np.hypot(around, _RANGE_SHARE * np.log(norm(views.offset) / norm(offsets)))


def _worth_searching(scene: Scene, keyframe: int, known: Landmarks) -> Views:
    """The best landmark in each part of the image, then the next best. Each as it was seen from nearest here."""
    lens = scene.camera.lens
    views = known.views
    in_camera = transform(inverse(scene.T_world_cam[keyframe]), known.position)
    change = _viewpoint_changes(views, known.position[views.point] - scene.centres[keyframe])
    rows = np.flatnonzero((change < _MOST_CHANGE) & lens.sees(in_camera, 2 * patches.RADIUS)[views.point])
    rows = rows[_firsts(views.point[rows], change[rows])]
    points = views.point[rows]
    doubt = np.sqrt(np.trace(known.covariance[points], axis1=1, axis2=2)) / norm(in_camera[points])
    best_first = np.argsort(doubt * (0.03 + change[rows] ** 2))
    cells = (lens.project(in_camera[points[best_first]]) // (lens.size[1] / _CELLS_HIGH)) @ [1, 1000]
    return views.rows(rows[best_first[np.argsort(ranks(cells), kind="stable")[:_MOST_SEARCHED]]])


def _aligned(scene: Scene, keyframe: int, image: np.ndarray, known: Landmarks, views: Views) -> Sightings:
    position = known.position[views.point]
    around = np.concatenate([position[:, None], position[:, None] + views.steps.mT], 1)
    around = scene.camera.lens.project(transform(inverse(scene.T_world_cam[keyframe]), around))
    warps = (around[:, 1:] - around[:, :1]).mT
    most_stretch, least_stretch = np.linalg.svd(warps, compute_uv=False).T
    alike = (least_stretch > _STRETCHES[0]) & (most_stretch < _STRETCHES[1]) & (np.linalg.det(warps) > 0)
    views = views.rows(alike)
    warps = warps[alike]
    start = predict(scene, keyframe, position[alike]) - rotate(warps, views.off_centre)
    found = patches.align(image, views.patches, start, warps, _REACH_PX, expected=warps)
    pixels = found.pixels + rotate(found.warps, views.off_centre)
    return Sightings(np.full(len(views), keyframe), views.point, pixels, found.whitening).rows(found.good)


def search(scene: Scene, tracks: Tracks, keyframe: int, known: Landmarks, enough: int = ENOUGH_FOUND) -> Sightings:
    """Aligns landmarks' patches, from where the scene's pose puts them, until enough are found."""
    views = _worth_searching(scene, keyframe, known)
    image = tracks.image(keyframe)
    found = Sightings.none()
    for start in range(0, len(views), _BATCH):
        batch = views.rows(slice(start, start + _BATCH))
        found = Sightings.joined([found, _aligned(scene, keyframe, image, known, batch)])
        if len(found) >= enough:
            break
    return found
