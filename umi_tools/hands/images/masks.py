"""Where hands and arms are in an image, by their skeletons."""

from itertools import pairwise

import cv2
import numpy as np

from umi_tools.core.geometry import norm, unit
from umi_tools.core.hand import BONES, WRIST
from umi_tools.core.vision.lens import Lens

_ARM_PALMS = 4.5
_ARM_POINTS = 10
_SEGMENTS = np.r_[BONES, list(pairwise(range(21, 21 + _ARM_POINTS)))]
# Radii. The arm's grows with the doubt about its direction.
_FINGER_PALMS = 0.12
_WRIST_PALMS = 0.35
_SLEEVE_PALMS = 1.1
_PALM = [0, 1, 2, 5, 9, 13, 17]


def hand_mask(joints: np.ndarray, forearms: np.ndarray, lens: Lens, margin: float) -> np.ndarray:
    """255 on each hand and its arm, and for `margin` around them. All lengths are in palms."""
    mask = np.zeros(lens.size[::-1], np.uint8)
    for hand, forearm in zip(joints, forearms, strict=True):
        arm = hand[WRIST] + np.outer(np.linspace(0, _ARM_PALMS, _ARM_POINTS), forearm)
        radii = np.r_[np.full(21, _FINGER_PALMS), np.linspace(_WRIST_PALMS, _SLEEVE_PALMS, len(arm))] + margin
        points = np.r_[hand, arm]
        pixels = np.clip(lens.project(points), -1e4, 1e4).round().astype(np.int32)
        magnification = norm(lens.project(unit(points) + np.array([0, 0.01, 0])) - lens.project(points)) / 0.01
        widths = np.clip(2 * radii * np.minimum(magnification, 2 * lens.focal[0]) / norm(points), 1, 2000).astype(int)
        cv2.fillConvexPoly(mask, cv2.convexHull(pixels[_PALM]), 255)
        corners = pixels.tolist()
        for start, end in _SEGMENTS[points[_SEGMENTS[:, 0], 2] > 0.3 * norm(points[_SEGMENTS[:, 0]])].tolist():
            cv2.line(mask, corners[start], corners[end], 255, int(widths[start]))
    return mask
