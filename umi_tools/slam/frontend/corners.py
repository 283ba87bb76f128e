"""Chooses corners to track, all over the image, so that no one richly printed thing takes them all."""

import cv2
import numpy as np

from umi_tools.core.maths.spans import ranks

_CELLS_HIGH = 5
_LEAST_QUALITY = 1.5e-4  # OpenCV's smaller eigenvalue. Noise on a bare wall in dim light comes near it.
_FAINTEST_QUALITY = 4e-6  # A crease in a cloth, or a straight edge, in clean video.
_CROWDING_POWER = 3
_MOST_DENSE = 700


def _cells(pixels: np.ndarray, image: np.ndarray) -> np.ndarray:
    column, row = (pixels * _CELLS_HIGH // min(image.shape)).astype(int).T
    return column * 100 + row


def new_corners(image: np.ndarray, usable: np.ndarray, tracked: np.ndarray, wanted: int, needed: int) -> np.ndarray:
    """Up to `wanted` Shi-Tomasi corners in the usable area, away from the pixels that are tracked already.

    Faint ones are taken only to make up the `needed` number.
    """
    spacing = min(image.shape) // 36
    free = usable.copy()
    for centre in tracked.round().astype(int).tolist():
        cv2.circle(free, centre, spacing, 0, -1)
    corners, quality = cv2.goodFeaturesToTrackWithQuality(image, 4 * wanted + 200, 5e-4, spacing, free, blockSize=5)
    if corners is None:
        return np.zeros((0, 2))
    quality = quality.ravel()
    strong = (quality > _LEAST_QUALITY) | ((quality > _FAINTEST_QUALITY) & (np.arange(len(quality)) < needed))
    corners = corners.reshape(-1, 2)[strong].astype(float)
    crowding = 1 + ranks(_cells(np.r_[tracked, corners], image))[len(tracked) :]
    priority = quality[strong] / crowding**_CROWDING_POWER
    return corners[np.argsort(-priority, kind="stable")[:wanted]]


def dense_corners(image: np.ndarray) -> np.ndarray:
    """Close enough together that any corner which was tracked from another viewpoint is likely to be among them."""
    corners = cv2.goodFeaturesToTrack(image, _MOST_DENSE, 0.01, min(image.shape) / 200, blockSize=5)
    return np.zeros((0, 2)) if corners is None else corners.reshape(-1, 2)
