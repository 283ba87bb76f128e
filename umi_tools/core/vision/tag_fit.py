"""Fits a tag's whole pattern to the image. A detector's corners sit inside the true ones, and miss blurred tags."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from umi_tools.core.geometry import unit
from umi_tools.core.maths.compiled import inline, kernel

from .lens import Lens, project_point
from .tags import CORNERS, DICTIONARY

_CELLS = 6
_MARGIN_CELLS = 0.3  # Of white around the tag; real fingers have little more.
_BLUR_STEP = 1.2
_BLURS = 0.09 * _BLUR_STEP ** np.arange(10)  # Sigmas in cells. A pattern with the wrong blur fits too small.
_USUAL_BLUR = 3, 3
_APPEARANCE = 6  # The first rows of a pattern's basis; the other eight move it.
_IDENTITY = np.eye(3)
_WHITE = 0.9
_AROUND_PX = 8
_LIGHT_GRID = 24
_LIGHT_REACH = 0.08  # As a share of the tag's width.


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
    ink_spread = np.hypot(dx, dy)
    outward = dx * x + dy * y
    appearance = [ideal, np.ones_like(x), blur_x, blur_y, np.gradient(dx, axis, axis=0), ink_spread]
    motion = [dx * x, dx * y, dx, dy * x, dy * y, dy, -outward * x, -outward * y]
    used = 3 * np.flatnonzero(np.abs(axis[1::3]) < 1 + _MARGIN_CELLS * 2 / _CELLS) + 1
    samples = np.stack([x, y, np.ones_like(x), *appearance, *motion], -1)[np.ix_(used, used)]
    samples = samples.reshape(len(used) ** 2, -1)
    return np.ascontiguousarray(samples[:, :3]), np.ascontiguousarray(samples[:, 3:].T)


@dataclass(frozen=True)
class Fit:
    H: np.ndarray
    blur: tuple[int, int] = _USUAL_BLUR  # Along the tag's x and y.
    match: float = 0.0  # Correlation with the tag's pattern, over the part in view.
    visible: float = 0.0  # The share of the tag that looks as it should.


def _blur_seen(blur: int, curvature: float) -> int:
    """Along one axis. More blur adds the pattern's second derivative, times half the added variance."""
    ratio = 1 + 2 * curvature * (_CELLS / 2 / _BLURS[blur]) ** 2
    change = math.log(min(max(ratio, 1 / 3), 3))
    if abs(change) <= 0.3:
        return blur
    return min(max(blur + round(change / math.log(_BLUR_STEP**2)), 0), len(_BLURS) - 1)


@kernel
def _sampled(crop: np.ndarray, left: int, top: int, lens: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """The brightness along each ray, bilinearly, in a crop that starts at this pixel. Its edges go on for ever."""
    last_row, last_column = crop.shape[0] - 1, crop.shape[1] - 1
    seen = np.empty(len(rays))
    for n in range(len(rays)):
        u, v = project_point(lens, rays[n, 0], rays[n, 1], rays[n, 2])
        x = min(u - left, last_column) if u > left else 0.0
        y = min(v - top, last_row) if v > top else 0.0
        column, row = int(x), int(y)
        beside, below = min(column + 1, last_column), min(row + 1, last_row)
        upper = crop[row, column] + (x - column) * (crop[row, beside] - crop[row, column])
        lower = crop[below, column] + (x - column) * (crop[below, beside] - crop[below, column])
        seen[n] = upper + (y - row) * (lower - upper)
    return seen


@inline
def _weighted_dot(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for n in range(len(weights)):
        total += weights[n] * a[n] * b[n]
    return total


@kernel
def _normal_equations(basis: np.ndarray, seen: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of weighted least squares, slightly damped."""
    matrix = np.empty((len(basis), len(basis)))
    vector = np.empty(len(basis))
    for i in range(len(basis)):
        vector[i] = _weighted_dot(basis[i], seen, weights)
        for j in range(i + 1):
            matrix[i, j] = matrix[j, i] = _weighted_dot(basis[i], basis[j], weights)
        matrix[i, i] += 1e-6
    return matrix, vector


@kernel
def _correlation(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> float:
    ones = np.ones(len(weights))
    total = _weighted_dot(ones, ones, weights)
    a = a - _weighted_dot(a, ones, weights) / total
    b = b - _weighted_dot(b, ones, weights) / total
    return _weighted_dot(a, b, weights) / math.sqrt(_weighted_dot(a, a, weights) * _weighted_dot(b, b, weights))


def fit(image: np.ndarray, lens: Lens, tag: int, guess: Fit, per_cell: int = 4) -> Fit | None:
    """Move the tag until its whole pattern lies on the image. Blur, spread ink and a hidden part do not bias it."""
    H = guess.H
    blur = guess.blur
    rays = CORNERS @ H.T
    outline = lens.project(rays)
    cell_px = math.sqrt(cv2.contourArea(outline.astype(np.float32))) / _CELLS
    if not cell_px > 1.5 or not lens.sees(rays).all():
        return None
    left, top = (int(max(min(axis) - 2 * cell_px, 0)) for axis in outline.T.tolist())
    right, bottom = (int(max(axis) + 2 * cell_px) for axis in outline.T.tolist())
    crop = cv2.GaussianBlur(image[top:bottom, left:right].astype(np.float32), (0, 0), 0.55 * cell_px / per_cell)
    weights = np.ones(len(_pattern(tag, per_cell, blur)[0]))
    for iteration in range(14):
        points, basis = _pattern(tag, per_cell, blur)
        seen = _sampled(crop, left, top, lens.packed, points @ H.T)
        found = np.linalg.solve(*_normal_equations(basis, seen, weights))
        contrast, _, curvature_x, curvature_y, *_ = found.tolist()
        step = (found[_APPEARANCE:] / max(contrast, 1)).tolist()
        largest = max(map(abs, step))
        if contrast < 4 or largest > 0.5:
            return None
        error = (seen - found @ basis) / contrast
        weights = 1 / (1 + (error / 0.2) ** 2) ** 2
        H = H @ cv2.invert(_IDENTITY + np.array([*step, 0]).reshape(3, 3))[1]
        before = blur
        if largest < 0.05:
            blur = _blur_seen(blur[0], curvature_x / contrast), _blur_seen(blur[1], curvature_y / contrast)
        if largest < 3e-3 and blur == before and (iteration or weights.min() > 0.5):
            break
    half_side = math.sqrt(math.hypot(*H[:, 0]) * math.hypot(*H[:, 1]))
    visible = np.count_nonzero(np.abs(error) < 0.25) / len(error)
    return Fit(H / half_side, blur, _correlation(seen, basis[0], weights), float(visible))


def evenly_lit(image: np.ndarray, lens: Lens, tag: int, found: Fit) -> np.ndarray:
    """The image, with the light across the tag evened out by its white parts. A shadow's edge would bias the fit."""
    points, basis = _pattern(tag, 6, found.blur)
    white = points[basis[0] > _WHITE]
    where = lens.project(white @ found.H.T)
    brightness = cv2.remap(image, where[None].astype(np.float32), None, cv2.INTER_LINEAR)[0].astype(float)
    left, top = np.maximum(where.min(0) - _AROUND_PX, 0).astype(int)
    right, bottom = np.minimum(where.max(0) + _AROUND_PX, image.shape[::-1]).astype(int)
    axes = np.linspace(left, right - 1, _LIGHT_GRID), np.linspace(top, bottom - 1, _LIGHT_GRID)
    grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
    squared = np.square(grid[:, None] - where).sum(2)
    reach_px = _LIGHT_REACH * np.ptp(where, axis=0).mean()
    weights = np.exp((squared.min(1, keepdims=True) - squared) / (2 * reach_px**2))
    light = (weights @ brightness / weights.sum(1)).reshape(_LIGHT_GRID, _LIGHT_GRID)
    evened = image.astype(np.float32)
    evened[top:bottom, left:right] *= brightness.mean() / cv2.resize(np.maximum(light, 1), (right - left, bottom - top))
    return evened


def likeness(image: np.ndarray, lens: Lens, tag: int, H: np.ndarray) -> np.ndarray:
    """For each of many homographies, how well the image there correlates with the tag."""
    points, basis = _pattern(tag, 2, (6, 6))
    where = lens.project(points @ H.mT).astype(np.float32)
    seen = cv2.remap(image, where, None, cv2.INTER_LINEAR).astype(float)
    return unit(seen - seen.mean(1, keepdims=True)) @ unit(basis[0] - basis[0].mean())
