"""Which way is up, and how wide the lens is, from the straight edges in one image.

Most edges in a room run along one of three square directions. This finds the turn, and the zoom, that fit the most.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from umi_tools.core.geometry import cross, dot, exp, norm, rotation_from_axes, unit
from umi_tools.core.vision.images import shrink
from umi_tools.core.vision.lens import Lens

_LONGEST_SIDE_PX = 640
_SHORTEST_EDGE = 0.03  # Of the image's longer side.
_MOST_EDGES = 120
_FEWEST_EDGES = 6
_STARTS = 400
_SURVIVORS = 400, 400, 60, 60, 60, 12, 12, 12
_TOLERANCES_RAD = np.geomspace(0.1, 0.015, len(_SURVIVORS))  # Of an edge's direction, in each round.
_EDGES_A_WITNESS = 3.0  # Edges come in bundles, such as the sides of one shelf, which err together.


@dataclass(frozen=True)
class Guess:
    """What is believed of a view."""

    up: np.ndarray  # In the camera's frame.
    up_information: np.ndarray  # 3x3, of a turn of `up`, in rad⁻².
    log_zoom: float  # The logarithm of the focal length over the lens's.
    zoom_sigma: float


def find_edges(image: np.ndarray, lens: Lens) -> tuple[np.ndarray, np.ndarray]:
    """The rays to both ends of the longest straight edges, and each edge's weight."""
    scale = min(_LONGEST_SIDE_PX / max(image.shape), 1)
    lens = lens.resized((round(scale * image.shape[1]), round(scale * image.shape[0])))
    image = cv2.createCLAHE(3.0, (4, 4)).apply(shrink(image, lens.size))
    found = cv2.createLineSegmentDetector().detect(image)[0]
    ends = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2).astype(float)
    rays = lens.rays(ends)
    lengths = norm(ends[:, 1] - ends[:, 0]) / (_SHORTEST_EDGE * max(lens.size))
    lengths *= lens.sees(rays, margin=4).any(1)  # Not the frame's own border.
    longest = np.argsort(-lengths)[: min(_MOST_EDGES, (lengths > 1).sum())]
    return rays[longest], np.minimum(lengths[longest], 6) / _EDGES_A_WITNESS


def _misses(rays: np.ndarray, axes: np.ndarray, log_zoom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each hypothesis and edge: its angle from the nearest vanishing point, and that angle's derivatives."""
    zoom = np.exp(log_zoom)[:, None, None]
    stretch = np.concatenate([zoom**0, zoom**0, zoom], -1)
    normals = unit(cross(rays[:, 0], rays[:, 1]) / stretch)
    middles = unit(rays.sum(1) * stretch)
    # An edge beside a vanishing point must aim at it as well as a distant one.
    leverage = np.sqrt(np.maximum(1 - (middles @ axes) ** 2, 0.02))
    angles = normals @ axes / leverage
    nearest = np.abs(angles).argmin(-1)[..., None]
    axis = np.take_along_axis(axes.mT, nearest, 1)
    by_zoom = normals[..., 2] * (normals[..., 2] * dot(normals, axis) - axis[..., 2])
    derivatives = np.concatenate([cross(axis, normals), by_zoom[..., None]], -1)
    return np.take_along_axis(angles, nearest, -1)[..., 0], derivatives / np.take_along_axis(leverage, nearest, -1)


def fit_vanishing_points(rays: np.ndarray, weights: np.ndarray, prior: Guess) -> Guess:
    """The prior, improved by these edges. Many starts are refined side by side, and the worse dropped in turn."""
    if len(rays) < _FEWEST_EDGES:
        return prior
    rng = np.random.default_rng(0)
    belief = np.diag([0, 0, 0, prior.zoom_sigma**-2.0])
    belief[:3, :3] = prior.up_information + 1e-2 * np.eye(3)
    tilts = rng.multivariate_normal(np.zeros(3), np.linalg.pinv(prior.up_information, 1e-6), _STARTS)
    axes = rotation_from_axes(rng.normal(size=(_STARTS, 3)), exp(tilts) @ prior.up)
    log_zoom = rng.normal(prior.log_zoom, prior.zoom_sigma, _STARTS)
    costs = np.zeros(_STARTS)
    for survivors, tolerance in zip(_SURVIVORS, _TOLERANCES_RAD, strict=True):
        kept = np.argsort(costs)[:survivors]
        axes, log_zoom = axes[kept], log_zoom[kept]
        angles, derivatives = _misses(rays, axes, log_zoom)
        tilt = cross(prior.up, axes[..., 2])
        tilt = unit(tilt) * np.arctan2(norm(tilt), axes[..., 2] @ prior.up)[:, None]
        strayed = np.c_[tilt, log_zoom - prior.log_zoom]
        fits = 1 / (1 + (angles / tolerance) ** 2)
        costs = dot(strayed @ belief, strayed) / 2 - fits @ weights
        weighted = derivatives * (2 * weights * fits**2 / tolerance**2)[..., None]
        information = weighted.mT @ derivatives + belief
        step = -np.linalg.solve(information, weighted.mT @ angles[..., None] + (strayed @ belief)[..., None])[..., 0]
        axes, log_zoom = exp(step[:, :3]) @ axes, log_zoom + step[:, 3]
    best = costs.argmin()
    covariance = np.linalg.inv(information[best])
    up = axes[best, :, 2]
    level = np.eye(3) - np.outer(up, up)
    up_information = np.linalg.pinv(level @ covariance[:3, :3] @ level, 1e-9)
    return Guess(up, up_information, float(log_zoom[best]), float(covariance[3, 3] ** 0.5))
