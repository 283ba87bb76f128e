"""What a map is made of: well-placed points, and how each looked from a few places."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from umi_tools.core.geometry import dot, norm, unit
from umi_tools.core.maths.spans import spread
from umi_tools.core.maths.table import Table
from umi_tools.core.vision.feature_tracks import Sightings
from umi_tools.slam.backend.reprojection import projected
from umi_tools.slam.backend.scene import Points, Scene
from umi_tools.slam.backend.solution import Solution
from umi_tools.slam.frontend import descriptors, patches
from umi_tools.slam.initialisation.triangulation import point_covariances, well_placed

_MOST_VIEWPOINTS = 70
_FEWEST_SIGHTINGS = 4
_LOOSEST = 0.03  # A point's sigma, as a share of its range.
_LEAST_SIGMA_M = 1e-4
_UNDERSTATED = 1.4  # A track's errors are not independent.
_PATCH_BIAS_RAD = 4e-4  # From another viewpoint a patch fits a little to one side, the same in every keyframe.
_VIEW_SPACING = 0.3  # In radians around the point, and in log range.
_CELLS_HIGH = 6
_MODES = 24
_APART_M = 0.1
_NEIGHBOURS = 12
_FLATNESS = 0.2
_LEAST_FACING = 0.25


@dataclass(frozen=True)
class Views(Table):
    point: np.ndarray
    offset: np.ndarray  # From the camera to the point.
    steps: np.ndarray  # 3x2: a pixel to the right and a pixel down, at the point, in the world.
    flat: np.ndarray  # Whether the steps lie along a known surface. If not, they face the camera.
    off_centre: np.ndarray  # Where the point is in its patch.
    patches: np.ndarray
    descriptors: np.ndarray


@dataclass(frozen=True)
class Landmarks:
    position: np.ndarray
    covariance: np.ndarray  # What is each point's own.
    modes: np.ndarray  # What they share; see `Points`.
    views: Views
    descriptor: str

    def as_known(self) -> Points:
        information = np.linalg.inv(self.covariance + _LEAST_SIGMA_M**2 * np.eye(3))
        return Points(self.position, self.position, information, self.modes)

    def within(self, sigma_m: float) -> np.ndarray:
        """The positions of those that are known so well."""
        return self.position[np.trace(self.covariance, axis1=1, axis2=2) < sigma_m**2]

    def only(self, wanted: np.ndarray) -> "Landmarks":
        """The others keep their numbers, but can no longer be found."""
        return replace(self, views=self.views.rows(wanted[self.views.point]))

    def unique(self, points: np.ndarray) -> np.ndarray:
        """For each of these: whether nothing elsewhere in the map looks the same."""
        views = self.views
        own = views.descriptors[[np.argmax(views.point == point) for point in points]]
        apart = cdist(self.position[points], self.position)[:, views.point] > _APART_M
        return ~(apart & (own @ views.descriptors.T > descriptors.SAME)).any(1)

    def extended(self, more: "Landmarks") -> "Landmarks":
        """With more after its own, and no modes."""
        views = Views.joined([self.views, replace(more.views, point=more.views.point + len(self.position))])
        position = np.r_[self.position, more.position]
        modes = np.zeros((len(position), 3, 0))
        return Landmarks(position, np.r_[self.covariance, more.covariance], modes, views, self.descriptor)

    def sharing(self, errors: np.ndarray) -> "Landmarks":
        """With the largest of these shared errors as its modes, and the rest added to each point's own."""
        whiten = np.linalg.cholesky(self.as_known().information).mT
        whitened = (whiten @ errors).reshape(-1, errors.shape[2])
        errors = errors @ np.linalg.eigh(whitened.T @ whitened)[1]
        rest = errors[..., :-_MODES]
        return replace(self, modes=errors[..., -_MODES:].copy(), covariance=self.covariance + rest @ rest.mT)


def unmapped(scene: Scene) -> Sightings:
    """The clip's own sightings, in those parts of each image where no known point was seen."""
    seen = scene.seen
    column, row = (seen.pixels * _CELLS_HIGH // scene.camera.lens.size[1]).astype(int).T
    cells = (seen.keyframe * 100 + column) * 100 + row
    return seen.rows(~np.isin(cells, cells[scene.points.known[seen.point]]))


def _one_for_each_viewpoint(scene: Scene, seen: Sightings) -> Sightings:
    offsets = scene.offsets(seen)
    viewpoints = np.c_[unit(offsets), np.log(norm(offsets))]
    first = np.searchsorted(seen.point, seen.point)
    cells = np.round((viewpoints - viewpoints[first]) / _VIEW_SPACING).astype(int)
    return seen.rows(np.unique(np.c_[seen.point, cells], axis=0, return_index=True)[1])


def _views(scene: Scene, seen: Sightings, image: np.ndarray, describe: descriptors.Descriptor, farther: int) -> Views:
    """Of sightings in one keyframe, as they would look from so many times farther away."""
    keyframe = seen.keyframe[0]
    # Where the point projects, rather than where it was seen: that is what its position describes.
    pixels = projected(scene, seen)
    described = describe(descriptors.upright_patches(scene, keyframe, image, pixels, zoom=farther))
    offsets = scene.offsets(seen)
    rays = scene.camera.lens.rays(pixels[:, None] + [[0, 0], [1, 0], [0, 1]]) @ scene.T_world_cam[keyframe, :3, :3].T
    steps = (rays[:, 1:] - rays[:, :1]).mT * norm(offsets)[:, None, None]
    if farther > 1:
        image = patches.smoothed(cv2.resize(image, None, fx=1 / farther, fy=1 / farther, interpolation=cv2.INTER_AREA))
        pixels = (pixels + 0.5) / farther - 0.5
    cut = patches.cut(image, pixels.round())
    flat = np.zeros(len(seen), bool)
    views = Views(seen.point, farther * offsets, farther * steps, flat, pixels - pixels.round(), cut, described)
    margin = patches.RADIUS + 2
    inside = (pixels > margin) & (pixels < np.subtract(image.shape[::-1], margin + 1))
    return views.rows(inside[:, 0] & inside[:, 1])


def _along_surfaces(views: Views, position: np.ndarray) -> Views:
    """Where a point's neighbours lie in a plane, its patch is taken to. It can then be found from farther round."""
    if len(position) < _NEIGHBOURS:
        return views
    around = position[KDTree(position).query(position, _NEIGHBOURS)[1]] - position[:, None]
    spreads, axes = np.linalg.eigh(around.mT @ around)
    normals = axes[views.point, :, 0]
    rays = unit(views.offset)
    facing = dot(normals, rays)
    flat = (spreads[:, 0] < _FLATNESS**2 * spreads[:, 1])[views.point] & (np.abs(facing) > _LEAST_FACING)
    along_ray = np.divide(normals, facing[:, None], where=flat[:, None], out=np.zeros_like(normals))
    return replace(views, steps=views.steps - rays[..., None] * (along_ray[:, None] @ views.steps), flat=flat)


def landmarks(
    solution: Solution, seen: Sightings, descriptor: str, distances: tuple[int, ...] = (1,)
) -> tuple[Landmarks, np.ndarray] | None:
    """Those that can be made of these sightings, and which of the scene's points each one is.

    Each view is kept as it would look from each of these multiples of its distance.
    """
    scene = solution.scene
    often = np.bincount(scene.seen.point)[seen.point] >= _FEWEST_SIGHTINGS
    seen = seen.rows(often & well_placed(scene, seen, _LOOSEST) & ~np.isin(seen.point, solution.handled))
    keyframes = np.unique(seen.keyframe)
    if not len(keyframes):
        return None
    seen = seen.rows(np.isin(seen.keyframe, keyframes[spread(len(keyframes), _MOST_VIEWPOINTS)]))
    seen = _one_for_each_viewpoint(scene, seen)
    describe = descriptors.named(descriptor)
    each = []
    for keyframe in np.unique(seen.keyframe):
        here = seen.rows(seen.keyframe == keyframe)
        image = solution.tracks.image(keyframe)
        each += [_views(scene, here, image, describe, farther) for farther in distances]
    views = Views.joined(each)
    points, numbers = np.unique(views.point, return_inverse=True)
    position = scene.points.position[points]
    covariance = point_covariances(scene)[points] * _UNDERSTATED**2
    ranges = np.bincount(seen.point, norm(scene.offsets(seen)))[points] / np.bincount(seen.point)[points]
    covariance += np.square(_PATCH_BIAS_RAD * ranges)[:, None, None] * np.eye(3)
    views = _along_surfaces(replace(views, point=numbers), position)
    return Landmarks(position, covariance, np.zeros((len(points), 3, 0)), views, descriptor), points
