"""Where a camera's picture is in the frames of a capture card, which adds black bars to fill its own shape."""

import warnings
from dataclasses import dataclass

import numpy as np

_BLACK = 24  # Video's black is 16, and a card adds noise.
_SAME_SHAPE = 0.01
_BAR_EDGE_PX = 4  # Scaling smears the picture into its bars.


@dataclass(frozen=True)
class Picture:
    left: int
    top: int
    width: int
    height: int

    def of(self, frame: np.ndarray) -> np.ndarray:
        return frame[self.top : self.top + self.height, self.left : self.left + self.width]


def _bar(lit: np.ndarray) -> int:
    """Bars come in equal pairs, which a dark edge of the scene does not."""
    return int(min(lit.argmax(), lit[::-1].argmax()))


def find_picture(frame: np.ndarray, filmed: tuple[int, int] | None, camera: str) -> Picture | None:
    """`filmed` is the size of the training footage, where that is known. None for a frame that is all black."""
    height, width = frame.shape[:2]
    if filmed == (width, height):
        return Picture(0, 0, width, height)
    lit = frame.max(2) > _BLACK
    if not lit.any():
        return None
    top = _bar(lit.any(1))
    left = _bar(lit.any(0))
    rows = height - 2 * top
    if filmed:
        # A fisheye's picture may be dark at its sides, so the footage's shape says where they are.
        spare = width - rows * filmed[0] / filmed[1]
        if spare < -_SAME_SHAPE * width or spare / 2 > left + _BAR_EDGE_PX + _SAME_SHAPE * width:
            warnings.warn(
                f"The picture of {camera} is {width - 2 * left}x{rows}, and the footage was {filmed[0]}x{filmed[1]}."
                " Its middle is used. Put the camera in the footage's mode, and keep the card from stretching it.",
                stacklevel=2,
            )
        left = max(round(spare / 2), 0)
    return Picture(left, top, width - 2 * left, rows)
