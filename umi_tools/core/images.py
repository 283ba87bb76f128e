"""Resizing and compressing images."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import cv2
import imagecodecs
import numpy as np

Image = (
    np.ndarray | bytes
)  # RGB, or JPEG or JPEG XL. Compressed ones are passed on where they can be: that loses nothing.
T = TypeVar("T")
LEVEL, EFFORT = 99, 3  # The original UMI's JPEG XL quality, at a third of the default effort's time.
_JPEG_START, _JPEG_QUALITY = b"\xff\xd8", 95


def shrink(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """By area. Exact halving has a fast path, so it goes first."""
    while image.shape[1] >= 2 * size[0] and not (image.shape[0] % 2 or image.shape[1] % 2):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image if image.shape[1::-1] == size else cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def middle_of(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The largest central part of this shape, shrunk to this size."""
    height, width = image.shape[:2]
    scale = min(width / size[0], height / size[1])
    columns, rows = round(size[0] * scale), round(size[1] * scale)
    left, top = (width - columns) // 2, (height - rows) // 2
    return shrink(image[top : top + rows, left : left + columns], size)


def as_rgb(image: Image) -> np.ndarray:
    if isinstance(image, np.ndarray):
        return image
    if image.startswith(_JPEG_START):
        return imagecodecs.jpeg8_decode(image, outcolorspace="RGB")
    return imagecodecs.jpegxl_decode(image, numthreads=1)


def as_jpeg_xl(image: Image, level: int = LEVEL) -> bytes:
    if isinstance(image, bytes) and not image.startswith(_JPEG_START) and level == LEVEL:
        return image
    return bytes(imagecodecs.jpegxl_encode(as_rgb(image), level=level, effort=EFFORT, numthreads=1))


def as_jpeg(image: Image) -> bytes:
    if isinstance(image, bytes) and image.startswith(_JPEG_START):
        return image
    return bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(as_rgb(image)), level=_JPEG_QUALITY))


def picked(items: Iterable[T], rows: np.ndarray) -> Iterator[T]:
    """These rows of a stream. They may repeat, but never decrease."""
    for count, item in zip(np.bincount(rows).tolist(), items, strict=False):
        yield from [item] * count
