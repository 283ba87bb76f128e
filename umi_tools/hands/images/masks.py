"""Hides hands and faces in images."""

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
# A face stays blurred this long after it was last found.
_FACE_SEARCH_PX = 640
_FACE_FRAMES = 8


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


class FaceBlur:
    """Give it every frame. It finds faces from the front and in profile, and can miss some."""

    def __init__(self) -> None:
        names = "frontalface_alt2", "profileface"
        self._front, self._side = (cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{n}.xml") for n in names)
        self._found: list[list[np.ndarray]] = []  # Each middle, from the image's, and each side, in image widths.
        self._aspect = 1.0

    def look(self, luma: np.ndarray) -> None:
        scale = min(_FACE_SEARCH_PX / max(luma.shape), 1)
        small = cv2.resize(luma, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        height, width = small.shape
        boxes = [*self._front.detectMultiScale(small, 1.15, 3), *self._side.detectMultiScale(small, 1.15, 3)]
        boxes += [(width - x - w, y, w, h) for x, y, w, h in self._side.detectMultiScale(cv2.flip(small, 1), 1.15, 3)]
        found = [np.array([x + w / 2 - width / 2, y + h / 2 - height / 2, w]) / width for x, y, w, h in boxes]
        self._found = [*self._found[-_FACE_FRAMES:], found]
        self._aspect = width / height

    def blurred(self, rgb: np.ndarray) -> np.ndarray:
        """`rgb` is the last frame, or its middle, at any size."""
        height, width = rgb.shape[:2]
        whole_width = max(width, height * self._aspect)
        for x, y, side in (face * whole_width for found in self._found for face in found):
            left, top = (max(round(middle - 0.8 * side), 0) for middle in (x + width / 2, y + height / 2))
            part = rgb[
                top : max(round(y + height / 2 + 0.8 * side), 0), left : max(round(x + width / 2 + 0.8 * side), 0)
            ]
            if part.size:
                part[:] = cv2.resize(cv2.resize(part, (3, 3), interpolation=cv2.INTER_AREA), part.shape[1::-1])
        return rgb
