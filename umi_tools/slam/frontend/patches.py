"""Finds small patches again under an affine warp, a gain and an offset, by inverse compositional alignment."""

from dataclasses import dataclass

import cv2
import numpy as np

from umi_tools.core.geometry import norm
from umi_tools.core.maths.compiled import inline, kernel

RADIUS = 9
_SIDE = 2 * RADIUS + 1
_WARP_DAMPING = 150.0  # In squared grey levels: holds the warp where the patch says little about it.
_MOST_STRETCH = 1.9
_LEAST_EXPLAINED = 0.8  # Of the patch's variance.

# From the fit's own sigma to the true one, as measured against the simulator's truth.
_LEAST_SIGMA_PX = 0.06
_CORRELATED_NOISE = 4.5  # Smoothing and compression give neighbouring pixels the same error.
_NOISE_AS_TEXTURE_PX = 0.11  # Beyond this, much of what looks like texture is noise.
_EDGE_RATIO = 5.0  # A patch that is this much surer one way than the other slides along its edge.
_EDGE_CURVATURE = 0.05  # The share of that sliding which shows across the edge.
_MOST_SIGMA_PX = np.array([1.0, 5.0])  # In the surer direction, and in the other.


def smoothed(image: np.ndarray) -> np.ndarray:
    """Interpolating a sharp image pulls matches towards whole pixels."""
    return cv2.GaussianBlur(image, (5, 5), 0.8)


def cut(image: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The square around each whole pixel. A patch has one more ring than is matched, for its gradients."""
    side = _SIDE + 2
    left, top = np.clip(centres.astype(int) - side // 2, 0, np.array(image.shape[::-1]) - side).T
    return np.lib.stride_tricks.sliding_window_view(image, (side, side))[top, left]


@inline
def _basis(patch: np.ndarray, basis: np.ndarray) -> None:
    """How the patch changes with the warp (4), the shift (2), the gain and the offset."""
    mean = patch[1:-1, 1:-1].mean()
    for row in range(_SIDE):
        for column in range(_SIDE):
            n = row * _SIDE + column
            x, y = column - RADIUS, row - RADIUS
            dx = (float(patch[row + 1, column + 2]) - float(patch[row + 1, column])) / 2
            dy = (float(patch[row + 2, column + 1]) - float(patch[row, column + 1])) / 2
            basis[0, n], basis[1, n] = dx * x, dx * y
            basis[2, n], basis[3, n] = dy * x, dy * y
            basis[4, n], basis[5, n] = dx, dy
            basis[6, n] = patch[row + 1, column + 1] - mean
            basis[7, n] = 1


@inline
def _sample(image: np.ndarray, pixel: np.ndarray, warp: np.ndarray, seen: np.ndarray) -> bool:
    """Fills `seen` with the warped patch, unless that leaves the image."""
    reach_x = RADIUS * (abs(warp[0, 0]) + abs(warp[0, 1]))
    reach_y = RADIUS * (abs(warp[1, 0]) + abs(warp[1, 1]))
    if not (reach_x < pixel[0] < image.shape[1] - 2 - reach_x and reach_y < pixel[1] < image.shape[0] - 2 - reach_y):
        return False
    for row in range(_SIDE):
        x = pixel[0] + warp[0, 1] * (row - RADIUS) - warp[0, 0] * RADIUS
        y = pixel[1] + warp[1, 1] * (row - RADIUS) - warp[1, 0] * RADIUS
        for column in range(_SIDE):
            left, top = np.uint32(x), np.uint32(y)
            a = x - left
            b = y - top
            upper = image[top, left] * (1 - a) + image[top, left + 1] * a
            lower = image[top + 1, left] * (1 - a) + image[top + 1, left + 1] * a
            seen[row * _SIDE + column] = upper + (lower - upper) * b
            x += warp[0, 0]
            y += warp[1, 0]
    return True


@kernel
def _align(
    image: np.ndarray,
    patches: np.ndarray,
    pixels: np.ndarray,
    warps: np.ndarray,
    explained: np.ndarray,
    covariance: np.ndarray,
) -> None:
    """Moves `pixels` and `warps`. Fills the other two for each patch that converges."""
    basis = np.empty((8, _SIDE**2))
    seen = np.empty(_SIDE**2)
    for n in range(len(patches)):
        pixel, warp = pixels[n], warps[n]
        _basis(patches[n], basis)
        normal = basis @ basis.T
        for i in range(8):
            normal[i, i] += _WARP_DAMPING * RADIUS**2 if i < 4 else 1e-3
        inverse = np.linalg.inv(normal)
        for _ in range(12):
            if not _sample(image, pixel, warp, seen):
                break
            projected = basis @ seen
            found = inverse @ projected
            gain = found[6]
            if gain < 0.15:
                break
            a, b, c, d, x, y = found[:6] / gain
            for i in range(2):  # Undo the step that the template would have to take.
                pixel[i] -= warp[i, 0] * x + warp[i, 1] * y
                warp[i, 0], warp[i, 1] = warp[i, 0] * (1 - a) - warp[i, 1] * c, warp[i, 1] * (1 - d) - warp[i, 0] * b
            if x * x + y * y < 0.02**2:
                total = seen @ seen
                unexplained = abs(total - projected @ found)
                explained[n] = 1 - unexplained / max(total - projected[7] ** 2 / len(seen), 1e-9)
                noise = unexplained / len(seen) / gain**2
                for i in range(2):
                    for j in range(2):
                        covariance[n, i, j] = noise * inverse[4 + i, 4 + j]
                break


def _true_sigmas(fitted: np.ndarray) -> np.ndarray:
    """Each row has the surer direction's sigma, and then the other's."""
    sigmas = _CORRELATED_NOISE * fitted * (1 + (fitted / _NOISE_AS_TEXTURE_PX) ** 2)
    along = sigmas[:, 1] * (1 + (fitted[:, 1] / fitted[:, 0] / _EDGE_RATIO) ** 2)
    across = np.hypot(sigmas[:, 0], _EDGE_CURVATURE * along)
    return np.hypot(np.c_[across, along], _LEAST_SIGMA_PX)


@dataclass(frozen=True)
class Found:
    pixels: np.ndarray
    warps: np.ndarray
    whitening: np.ndarray
    good: np.ndarray


def align(
    image: np.ndarray,
    patches: np.ndarray,
    pixels: np.ndarray,
    warps: np.ndarray,
    reach_px: float,
    expected: np.ndarray | None = None,
) -> Found:
    """Where each patch's centre lies in the image, starting from a guess at its pixel and its warp.

    A patch is given up once it is much stretched, beyond the `expected` warp if geometry gives one.
    """
    moved = np.array(pixels, float, order="C")
    warps = np.array(warps, float, order="C")
    explained = np.zeros(len(pixels))
    covariance = np.zeros((len(pixels), 2, 2))
    _align(image, np.ascontiguousarray(patches), moved, warps, explained, covariance)
    warps = np.nan_to_num(warps)
    variances, axes = np.linalg.eigh(warps @ covariance @ warps.mT)
    sigmas = _true_sigmas(np.sqrt(np.maximum(variances, 1e-12)))
    stretch = np.linalg.svd(warps if expected is None else warps @ np.linalg.inv(expected), compute_uv=False)
    good = (explained > _LEAST_EXPLAINED) & (sigmas < _MOST_SIGMA_PX).all(1)
    good &= (stretch[:, 0] < _MOST_STRETCH) & (stretch[:, 1] > 1 / _MOST_STRETCH)
    good &= norm(moved - pixels) < reach_px
    return Found(moved, warps, axes.mT / sigmas[..., None], good)
