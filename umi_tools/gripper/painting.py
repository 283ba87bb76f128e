"""The original UMI's image treatment, which policies are deployed with: tags painted over, the body blacked out."""

import cv2
import numpy as np

from umi_tools.core.gripper import Gripper
from umi_tools.core.images import middle_of

_TAG_MARGIN = 1.4


class Painter:
    """For images of this size that were shrunk from the middle of frames of that size."""

    def __init__(self, gripper: Gripper, frame_size: tuple[int, int], size: tuple[int, int]) -> None:
        self._scale, self._last = max(np.divide(size, frame_size)), np.array(size) - 1
        self._corner = (np.array(frame_size) - np.round(np.array(size) / self._scale)) // 2
        self._kept = cv2.cvtColor(255 - middle_of(gripper.mask(frame_size, ["body"]), size), cv2.COLOR_GRAY2RGB)

    def paint(self, rgb: np.ndarray, tags: np.ndarray) -> np.ndarray:
        """`tags` holds corners in the frame's pixels, and NaN for those that were not found."""
        for corners in (tags[np.isfinite(tags).all((1, 2))] - self._corner + 0.5) * self._scale - 0.5:
            outline = corners.mean(0) + _TAG_MARGIN * (corners - corners.mean(0))
            around = np.linspace(outline, np.roll(outline, 1, 0), 8).reshape(-1, 2)
            column, row = around.round().astype(int).clip(0, self._last).T
            colour = np.median(rgb[row, column], axis=0).tolist()
            cv2.fillConvexPoly(rgb, np.round(outline * 16).astype(np.int32), colour, shift=4)
        return cv2.multiply(rgb, self._kept, scale=1 / 255)
