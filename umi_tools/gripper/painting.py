"""The original UMI's image treatment, which policies are deployed with: tags painted over, the body blacked out."""

import cv2
import numpy as np

from umi_tools.core.gripper import Gripper
from umi_tools.core.vision import tags
from umi_tools.core.vision.images import middle_of

_TAG_MARGIN = 1.4
# From a tag's corners to those of the outline that is painted, and from these to points along it.
_WIDENED = _TAG_MARGIN * np.eye(4) + (1 - _TAG_MARGIN) / 4
_ALONG = np.linspace(np.eye(4), np.roll(np.eye(4), 1, 0), 8).reshape(-1, 4)
_SAME_COLOUR = 24
_BRIGHT_FIRST = 128  # Where it is close, the paper around the tag wins, so that the patch does not flicker.


class Painter:
    """For images of this size that were shrunk from the middle of frames of that size."""

    def __init__(self, gripper: Gripper, frame_size: tuple[int, int], size: tuple[int, int], other_tags: bool) -> None:
        """With `other_tags`, each image is searched for any tag that can still be read in it."""
        self._other_tags = other_tags
        self._scale = max(np.divide(size, frame_size))
        self._last = np.array(size) - 1
        self._corner = (np.array(frame_size) - np.round(np.array(size) / self._scale)) // 2
        body = middle_of(gripper.mask(frame_size, ["body"]), size)
        self._body_top = int(body.any(1).argmax())
        self._kept = cv2.cvtColor(255 - body[self._body_top :], cv2.COLOR_GRAY2RGB)

    def paint(self, rgb: np.ndarray, finger_tags: np.ndarray) -> np.ndarray:
        """Paints in place. `finger_tags` holds corners in the frame's pixels, and NaN for those that were not found."""
        found = finger_tags[np.isfinite(finger_tags).all((1, 2))]
        for corners in (found - self._corner + 0.5) * self._scale - 0.5:
            self._paint_over(rgb, corners)
        if self._other_tags:
            for corners in tags.detect(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)).values():
                self._paint_over(rgb, corners)
        rgb[self._body_top :] = cv2.multiply(rgb[self._body_top :], self._kept, scale=1 / 255)
        return rgb

    def _paint_over(self, rgb: np.ndarray, corners: np.ndarray) -> None:
        outline = _WIDENED @ corners
        column, row = np.rint(_ALONG @ outline).astype(int).clip(0, self._last).T
        colours = rgb[row, column].astype(np.int16)
        # The commonest colour around it, since the middle of white and orange is a pink that is nowhere on the finger.
        alike = np.abs(colours[:, None] - colours).max(2) < _SAME_COLOUR
        colour = colours[alike[(alike.sum(1) * (_BRIGHT_FIRST + colours.min(1))).argmax()]].mean(0).tolist()
        cv2.fillConvexPoly(rgb, np.round(outline * 16).astype(np.int32), colour, shift=4)
