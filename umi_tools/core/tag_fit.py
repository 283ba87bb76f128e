"""Fits a tag's whole pattern to the image. A detector's corners sit inside the true ones, and miss blurred tags."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from .geometry import norm, unit
from .lens import Lens
from .tags import CORNERS, DICTIONARY, corners_of

_CELLS = 6
_MARGIN_CELLS = 0.3  # Of white around the tag; real fingers have little more.
_BLURS = 0.09 * 1.2 ** np.arange(10)  # Sigmas in cells. A pattern with the wrong blur fits too small.
_USUAL_BLUR = 3, 3
_APPEARANCE = 6  # The first columns of a pattern's basis; the other eight move it.


@cache
def _pattern(tag: int, per_cell: int, blur: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Sample points on the tag, and the ways in which their brightness can differ from the ideal."""
    fine = 3 * per_cell
    image = np.pad(cv2.aruco.generateImageMarker(DICTIONARY, tag, _CELLS * fine), fine, constant_values=255)
    ideal = cv2.GaussianBlur(image / 255.0, (0, 0), sigmaX=_BLURS[blur[0]] * fine, sigmaY=_BLURS[blur[1]] * fine)[::-1]
    axis = (np.arange(len(ideal)) - (len(ideal) - 1) / 2) / (fine * _CELLS / 2)
    x, y = np.meshgrid(axis, axis)
    dy, dx = np.gradient(ideal, axis, axis)
    blur_x, blur_y = np.gradient(dx, axis, axis=1), np.gradient(dy, axis, axis=0)
    ink_spread, outward = np.hypot(dx, dy), dx * x + dy * y
    appearance = [ideal, np.ones_like(x), blur_x, blur_y, np.gradient(dx, axis, axis=0), ink_spread]
    motion = [dx * x, dx * y, dx, dy * x, dy * y, dy, -outward * x, -outward * y]
    used = 3 * np.flatnonzero(np.abs(axis[1::3]) < 1 + _MARGIN_CELLS * 2 / _CELLS) + 1
    samples = np.stack([x, y, np.ones_like(x), *appearance, *motion], -1)[np.ix_(used, used)]
    return np.ascontiguousarray(samples[..., :3]), samples[..., 3:].reshape(len(used) ** 2, -1)


@dataclass(frozen=True)
class Fit:
    H: np.ndarray
    blur: tuple[int, int] = _USUAL_BLUR  # Along the tag's x and y.
    match: float = 0.0  # Correlation with the tag's pattern, over the part in view.
    visible: float = 0.0  # The share of the tag that looks as it should.


def _blur_seen(blur: tuple[int, int], curvature: np.ndarray) -> tuple[int, int]:
    """More blur adds the pattern's second derivative, times half the added variance."""
    now = _BLURS[list(blur)] ** 2
    variance = np.clip(now + 2 * curvature * (_CELLS / 2) ** 2, now / 3, now * 3)
    x, y = np.where(np.abs(np.log(variance / now)) > 0.3, np.abs(np.log(variance[:, None] / _BLURS**2)).argmin(1), blur)
    return int(x), int(y)


def fit(image: np.ndarray, lens: Lens, tag: int, guess: Fit, per_cell: int = 4) -> Fit | None:
    """Move the tag until its whole pattern lies on the image. Blur, spread ink and a hidden part do not bias it."""
    H, blur, outline = guess.H, guess.blur, corners_of(guess.H, lens)
    cell_px = np.sqrt(cv2.contourArea(outline.astype(np.float32))) / _CELLS
    if not cell_px > 1.5 or not lens.sees(CORNERS @ H.T).all():
        return None
    left, top = np.maximum(outline.min(0) - 2 * cell_px, 0).astype(int)
    right, bottom = (outline.max(0) + 2 * cell_px).astype(int)
    crop = cv2.GaussianBlur(image[top:bottom, left:right].astype(np.float32), (0, 0), 0.55 * cell_px / per_cell)
    weights = np.ones(1)
    for iteration in range(14):
        points, basis = _pattern(tag, per_cell, blur)
        where = (lens.project(points @ H.T) - [left, top]).astype(np.float32)
        seen = cv2.remap(crop, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).ravel()
        weighted = basis.T * weights
        found = np.linalg.solve(weighted @ basis + 1e-6 * np.eye(len(weighted)), weighted @ seen)
        contrast = found[0]
        step = found[_APPEARANCE:] / max(contrast, 1)
        if contrast < 4 or np.abs(step).max() > 0.5:
            return None
        error = (seen - basis @ found) / contrast
        weights = 1 / (1 + (error / 0.2) ** 2) ** 2
        H = H @ np.linalg.inv(np.eye(3) + np.append(step, 0).reshape(3, 3))
        before, blur = blur, _blur_seen(blur, found[2:4] / contrast) if np.abs(step).max() < 0.05 else blur
        if np.abs(step).max() < 3e-3 and blur == before and (iteration or weights.min() > 0.5):
            break
    seen, ideal = (values - weights @ values / weights.sum() for values in (seen, basis[:, 0]))
    match = (weights * seen) @ ideal / np.sqrt(weights @ seen**2 * (weights @ ideal**2))
    return Fit(H / np.sqrt(norm(H[:, 0]) * norm(H[:, 1])), blur, match, float(np.mean(np.abs(error) < 0.25)))


def likeness(image: np.ndarray, lens: Lens, tag: int, H: np.ndarray) -> np.ndarray:
    """For each of many homographies, how well the image there correlates with the tag."""
    points, basis = _pattern(tag, 2, (6, 6))
    where = lens.project(points.reshape(-1, 3) @ H.mT).astype(np.float32)
    seen = cv2.remap(image, where, None, cv2.INTER_LINEAR).astype(float)
    return unit(seen - seen.mean(1, keepdims=True)) @ unit(basis[:, 0] - basis[:, 0].mean())
