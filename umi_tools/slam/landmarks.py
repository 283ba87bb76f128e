"""A map: well-placed points, and how each looked from a few places."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from umi_tools.core.geometry import norm
from umi_tools.core.lens import Lens
from umi_tools.core.spans import spread
from umi_tools.core.table import Table

from . import patches
from .reprojection import reproject
from .scene import Points, Scene
from .tracks import Tracks

_MOST_VIEWPOINTS = 70
_FEWEST_SIGHTINGS = 4
_LOOSEST = 0.03  # A point's sigma, as a share of its range.
_LEAST_SIGMA_M = 1e-4
_DESCRIBED_FOCAL_PX, _DESCRIBED_RADIUS = 200, 15


@dataclass(frozen=True)
class Views(Table):
    point: np.ndarray
    viewpoint: np.ndarray
    pixels: np.ndarray  # Its patch is centred on the nearest whole one.
    patches: np.ndarray
    descriptors: np.ndarray


@dataclass(frozen=True)
class Landmarks:
    position: np.ndarray
    covariance: np.ndarray
    views: Views
    lens: Lens
    T_world_cam: np.ndarray  # Of each viewpoint.

    def as_known(self) -> Points:
        return Points(self.position, self.position, np.linalg.inv(self.covariance + _LEAST_SIGMA_M**2 * np.eye(3)))


def describe(image: np.ndarray, lens: Lens, pixels: np.ndarray) -> np.ndarray:
    """ORB descriptors, at one angular scale for every camera."""
    if not len(pixels):
        return np.zeros((0, 32), np.uint8)
    scale, border = min(_DESCRIBED_FOCAL_PX / lens.focal[0], 1), 2 * _DESCRIBED_RADIUS + 2
    image = cv2.resize(image, None, fx=scale, fy=scale)
    image = cv2.copyMakeBorder(image, *[border] * 4, cv2.BORDER_REPLICATE)
    centres = ((pixels + 0.5) * scale - 0.5 + border).round()
    y, x = np.mgrid[(slice(-_DESCRIBED_RADIUS, _DESCRIBED_RADIUS + 1),) * 2]
    arms = (np.stack([y, x], -1) * (np.hypot(x, y) <= _DESCRIBED_RADIUS)[..., None]).reshape(-1, 2).astype(np.float32)
    angles = np.degrees(
        np.arctan2(*(patches.cut(image, centres, _DESCRIBED_RADIUS).reshape(len(centres), -1) @ arms).T)
    )
    keypoints = [
        cv2.KeyPoint(u, v, 2 * _DESCRIBED_RADIUS + 1, angle % 360) for u, v, angle in np.c_[centres, angles].tolist()
    ]
    return cv2.ORB.create(nlevels=1, edgeThreshold=0).compute(image, keypoints)[1]


def landmarks(scene: Scene, tracks: Tracks, covariance: np.ndarray) -> tuple[Landmarks, np.ndarray]:
    """The landmarks, and which of the scene's points each one is."""
    seen = scene.seen
    ranges = norm(scene.points.position[seen.point] - scene.states.position[seen.keyframe])
    sure = np.trace(covariance, axis1=1, axis2=2)[seen.point] < (_LOOSEST * ranges) ** 2
    viewpoints = spread(len(scene.states), _MOST_VIEWPOINTS)
    usable = sure & (seen.times_seen() >= _FEWEST_SIGHTINGS) & ~scene.points.known[seen.point]
    seen = seen.rows(usable & np.isin(seen.keyframe, viewpoints))
    # Where the point projects, rather than where it was seen: that is what its position describes.
    seen = replace(seen, pixels=seen.pixels + reproject(scene, seen).errors)
    points, parts = np.unique(seen.point), []
    for number, keyframe in enumerate(viewpoints):
        here, image = seen.rows(seen.keyframe == keyframe), tracks.image(keyframe)
        looks = patches.cut(image, here.pixels.round()), describe(image, scene.camera.lens, here.pixels)
        parts.append(Views(np.searchsorted(points, here.point), np.full(len(here), number), here.pixels, *looks))
    placed = scene.points.position[points], covariance[points]
    return Landmarks(*placed, Views.joined(parts), scene.camera.lens, scene.T_world_cam[viewpoints]), points
