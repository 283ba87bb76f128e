"""Finds small patches again under an affine warp, a gain and an offset."""

from dataclasses import dataclass

import cv2
import numpy as np

from umi_tools.core.compiled import kernel

RADIUS = 9
_SIDE = 2 * RADIUS + 1
_WARP_DAMPING = 150.0  # In squared grey levels: holds the warp where the patch says little about it.
_LEAST_SIGMA_PX = 0.05
_MOST_SIGMA_PX = 0.6
_MOST_STRETCH = 1.9


def smoothed(image: np.ndarray) -> np.ndarray:
    """Interpolating a sharp image pulls matches towards whole pixels."""
    return cv2.GaussianBlur(image, (5, 5), 0.8)


def cut(image: np.ndarray, centres: np.ndarray, radius: int = RADIUS + 1) -> np.ndarray:
    """The square around each whole pixel. A patch has one more ring than is matched, for its gradients."""
    side = 2 * radius + 1
    left, top = np.clip(centres.astype(int) - radius, 0, np.array(image.shape[::-1]) - side).T
    return np.lib.stride_tricks.sliding_window_view(image, (side, side))[top, left]


@kernel
def _basis(patch: np.ndarray, basis: np.ndarray) -> None:
    mean = patch[1:-1, 1:-1].mean()
    for row in range(_SIDE):
        for column in range(_SIDE):
            n, x, y = row * _SIDE + column, column - RADIUS, row - RADIUS
            dx = (float(patch[row + 1, column + 2]) - float(patch[row + 1, column])) / 2
            dy = (float(patch[row + 2, column + 1]) - float(patch[row, column + 1])) / 2
            basis[0, n], basis[1, n], basis[2, n], basis[3, n] = dx * x, dx * y, dy * x, dy * y
            basis[4, n], basis[5, n], basis[6, n], basis[7, n] = dx, dy, patch[row + 1, column + 1] - mean, 1


@kernel
def _sample(image: np.ndarray, pixel: np.ndarray, warp: np.ndarray, seen: np.ndarray) -> bool:
    reach_x, reach_y = RADIUS * (abs(warp[0, 0]) + abs(warp[0, 1])), RADIUS * (abs(warp[1, 0]) + abs(warp[1, 1]))
    if not (reach_x < pixel[0] < image.shape[1] - 2 - reach_x and reach_y < pixel[1] < image.shape[0] - 2 - reach_y):
        return False
    for row in range(_SIDE):
        x = pixel[0] + warp[0, 1] * (row - RADIUS) - warp[0, 0] * RADIUS
        y = pixel[1] + warp[1, 1] * (row - RADIUS) - warp[1, 0] * RADIUS
        for column in range(_SIDE):
            left, top = np.uint32(x), np.uint32(y)
            a, b = x - left, y - top
            upper = image[top, left] * (1 - a) + image[top, left + 1] * a
            lower = image[top + 1, left] * (1 - a) + image[top + 1, left + 1] * a
            seen[row * _SIDE + column] = upper + (lower - upper) * b
            x, y = x + warp[0, 0], y + warp[1, 0]
    return True


@kernel
def _align(image: np.ndarray, patches: np.ndarray, pixels: np.ndarray, warps: np.ndarray, quality: np.ndarray) -> None:
    basis, seen = np.empty((8, _SIDE**2)), np.empty(_SIDE**2)
    for n in range(len(patches)):
        _basis(patches[n], basis)
        normal, pixel, warp = basis @ basis.T, pixels[n], warps[n]
        for i in range(8):
            normal[i, i] += _WARP_DAMPING * RADIUS**2 if i < 4 else 1e-3
        inverse = np.linalg.inv(normal)
        for _ in range(12):
            if not _sample(image, pixel, warp, seen):
                break
            projected = basis @ seen
            found = inverse @ projected
            if found[6] < 0.15:
                break
            a, b, c, d, x, y = found[:6] / found[6]
            for i in range(2):  # Undo the step that the template would have to take.
                pixel[i] -= warp[i, 0] * x + warp[i, 1] * y
                warp[i, 0], warp[i, 1] = warp[i, 0] * (1 - a) - warp[i, 1] * c, warp[i, 1] * (1 - d) - warp[i, 0] * b
            if x * x + y * y < 0.02**2:
                total = seen @ seen
                unexplained = abs(total - projected @ found)
                quality[n, 0] = 1 - unexplained / max(total - projected[7] ** 2 / len(seen), 1e-9)
                quality[n, 1] = np.sqrt(unexplained / len(seen) * (inverse[4, 4] + inverse[5, 5])) / found[6]
                break


@dataclass(frozen=True)
class Found:
    pixels: np.ndarray
    warps: np.ndarray
    sigma: np.ndarray
    good: np.ndarray


def align(image: np.ndarray, patches: np.ndarray, pixels: np.ndarray, warps: np.ndarray, reach_px: float) -> Found:
    """Where each patch's centre lies in the image, starting from a guess at its pixel and its warp."""
    moved, warps, quality = (
        np.array(pixels, float, order="C"),
        np.array(warps, float, order="C"),
        np.zeros((len(pixels), 2)),
    )
    _align(image, np.ascontiguousarray(patches), moved, warps, quality)
    stretch = np.linalg.svd(np.nan_to_num(warps), compute_uv=False)
    explained, sigma = quality[:, 0], np.hypot(2 * quality[:, 1] * stretch[:, 0], _LEAST_SIGMA_PX)
    recognisable = (stretch[:, 0] < _MOST_STRETCH) & (stretch[:, 1] > 1 / _MOST_STRETCH)
    near = np.linalg.norm(moved - pixels, axis=1) < reach_px
    return Found(moved, warps, sigma, (explained > 0.8) & (sigma < _MOST_SIGMA_PX) & recognisable & near)
