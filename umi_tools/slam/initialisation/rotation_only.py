"""How the camera turns from each keyframe to the next, where the images show too little to say how it travels."""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.geometry import dot, exp, norm, rotate
from umi_tools.core.maths.table import Table
from umi_tools.core.vision.feature_tracks import Tracks
from umi_tools.core.vision.lens import Lens

_TOLERANCES_RAD = np.geomspace(0.1, 0.002, 12)  # Narrowed step by step, so that the largest agreeing group wins.
_CELLS_HIGH = 4
_FEWEST_POINTS = 4
_SURE_PX = 0.5  # A sighting that is surer than this counts no more.
_USUAL_TURN_RAD_S = 1.0
_STEP_RAD = 1e-4


@dataclass(frozen=True)
class Turns(Table):
    """A row for each keyframe but the last."""

    R_this_next: np.ndarray
    sigma_rad: np.ndarray  # Infinite where too few points are followed.
    parallax_rad: np.ndarray  # The usual point's motion that the turn leaves unexplained.


def _spread_weights(link: np.ndarray, pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Gives each part of the image a like say, so that one richly printed thing cannot outvote the room."""
    cells = np.c_[link, pixels * _CELLS_HIGH // min(size)]
    _, which, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    return counts[which.ravel()] ** -0.7


def find_turns(tracks: Tracks, lens: Lens) -> Turns:
    lens = lens.resized(tracks.size)
    seen = tracks.seen
    rows = np.flatnonzero((np.diff(seen.point) == 0) & (np.diff(seen.keyframe) == 1))
    link = seen.keyframe[rows]
    links = len(tracks.times) - 1
    rays = lens.rays(seen.pixels[rows])
    after = seen.rows(rows + 1)
    _, sureness, axes = np.linalg.svd(after.whitening)
    whitening = np.minimum(sureness * _SURE_PX, 1)[..., None] * axes / lens.focal[0]
    spread = _spread_weights(link, after.pixels, tracks.size)
    stillness = (_USUAL_TURN_RAD_S * np.diff(tracks.times))[:, None, None] ** -2.0 * np.eye(3)
    R = np.tile(np.eye(3), (links, 1, 1))
    for tolerance in _TOLERANCES_RAD:
        turned = rotate(R[link].mT, rays)
        pixels = lens.project(turned)
        errors = rotate(whitening, pixels - after.pixels)
        nudged = np.stack([lens.project(turned @ exp(_STEP_RAD * axis)) for axis in np.eye(3)], -1)
        by_turn = whitening @ (nudged - pixels[..., None]) / _STEP_RAD
        weights = spread / (tolerance**2 + dot(errors, errors))
        information = stillness.copy()
        gradient = np.zeros((links, 3))
        np.add.at(information, link, weights[:, None, None] * by_turn.mT @ by_turn)
        np.add.at(gradient, link, weights[:, None] * rotate(by_turn.mT, errors))
        R = R @ exp(-np.linalg.solve(information, gradient[..., None])[..., 0])
    counts = np.bincount(link, minlength=links)
    sigma = np.sqrt(np.trace(np.linalg.inv(information), axis1=1, axis2=2))
    in_order = norm(errors)[np.lexsort((norm(errors), link))]
    parallax = np.r_[in_order, 0][counts.cumsum() - counts + counts // 2]
    return Turns(R, np.where(counts < _FEWEST_POINTS, np.inf, sigma), parallax)
