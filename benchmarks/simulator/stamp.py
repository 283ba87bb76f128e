"""A frame's identity, painted in colour alone into the dark top corners of its centre square.

It survives cropping, shrinking and compression, so the scorer can tell which source frame a
dataset row shows. It has no brightness contrast, so no feature detector fires on it.
"""

import numpy as np

BLACK = 12
_ONE, _ZERO = (0, 20, 0), (28, 0, 28)
_CELL = 6 / 224


def _cells(image: np.ndarray):
    height, width = image.shape[:2]
    left = (width - height) / 2
    for bit in range(24):
        corner, row, column = bit // 12, bit % 12 // 6, bit % 6
        x = 1 - (column + 1) * _CELL if corner else column * _CELL
        yield bit, left + x * height, row * _CELL * height, _CELL * height


def _code(clip: int, frame: int) -> int:
    value = clip << 14 | frame
    return value << 4 | (value % 13 + 1)


def paint(image: np.ndarray, clip: int, frame: int) -> None:
    code = _code(clip, frame)
    for bit, x, y, side in _cells(image):
        image[round(y) : round(y + side), round(x) : round(x + side)] = _ONE if code >> bit & 1 else _ZERO


def read(image: np.ndarray) -> tuple[int, int] | None:
    """(clip, frame), or None where the stamp does not check out."""
    code = 0
    for bit, x, y, side in _cells(image):
        red, green, blue = image[
            round(y + side / 3) : round(y + side * 0.7), round(x + side / 3) : round(x + side * 0.7)
        ].mean((0, 1))
        code |= int(green > (red + blue) / 2) << bit
    clip, frame = code >> 18, code >> 4 & 0x3FFF
    return (clip, frame) if _code(clip, frame) == code else None
