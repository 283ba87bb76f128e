"""Hides hands and faces in images."""

import cv2
import numpy as np

from umi_tools.core.geometry import norm, unit
from umi_tools.core.hand import MIDDLE_KNUCKLE, WRIST
from umi_tools.core.lens import Lens

_FOREARM_PALMS = 3.5
_PALM = [0, 1, 2, 5, 9, 13, 17]
# A face stays blurred this long after it was last found.
_FACE_SEARCH_PX = 640
_FACE_FRAMES = 8


def hand_mask(hands: list[np.ndarray], lens: Lens, margin: float = 1.0) -> np.ndarray:
    """255 on each hand and its forearm, given the directions to its joints."""
    mask = np.zeros(lens.size[::-1], np.uint8)
    for rays in map(unit, hands):
        palm = norm(rays - rays.mean(0)).mean() * 2  # In radians, whichever way the hand points.
        forearm = rays[WRIST] + np.outer(
            np.linspace(0, _FOREARM_PALMS * palm, 6), unit(rays[WRIST] - rays[MIDDLE_KNUCKLE])
        )
        pixels, arm = (np.clip(lens.project(each), -1e4, 1e4).round().astype(np.int32) for each in (rays, forearm))
        finger_px, arm_px = (int(np.clip(margin * share * palm * lens.focal[0], 2, 2000)) for share in (0.4, 1.1))
        cv2.fillConvexPoly(mask, cv2.convexHull(pixels[_PALM]), 255)
        cv2.polylines(
            mask, [pixels[[WRIST, *range(base, base + 4)]] for base in range(1, 21, 4)], False, 255, finger_px
        )
        cv2.polylines(mask, [arm], False, 255, arm_px)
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
