"""Resizing and compressing images."""

import math
from collections.abc import Iterable, Iterator
from typing import TypeVar

import cv2
import imagecodecs
import numpy as np

from umi_tools.core.maths.compiled import kernel

# RGB, or JPEG or JPEG XL. Compressed ones are passed on where they can be: that loses nothing.
Image = np.ndarray | bytes
T = TypeVar("T")
LEVEL = 99  # The original UMI's JPEG XL quality.
EFFORT = 2  # At this quality, more effort takes far longer for a file that is a few percent smaller.
_DECODING_SPEED = 2  # A simpler entropy code, which is also quicker to write.
_JPEG_START = b"\xff\xd8"
_JPEG_QUALITY = 95


@kernel
def _average_rows(image: np.ndarray, shrunk: np.ndarray) -> None:
    """Fills each row of `shrunk` with the mean of the rows that it covers. Shares are 256ths, so sums fit 16 bits."""
    ratio = len(image) / len(shrunk)
    sums = np.empty(image.shape[1], np.uint16)
    for row in range(len(shrunk)):
        top = row * ratio
        sums[:] = 128  # So that truncating rounds.
        covered = 0
        for source in range(int(top), min(math.ceil(top + ratio), len(image))):
            share = np.uint16(min(round(256 * (source + 1 - top) / ratio), 256) - covered)
            covered += int(share)
            pixels = np.ascontiguousarray(image[source])  # No copy, but it lets the loop be vectorised.
            for column in range(len(sums)):
                sums[column] += share * pixels[column]
        means = shrunk[row]
        for column in range(len(sums)):
            means[column] = sums[column] >> 8


def _with_height(image: np.ndarray, height: int) -> np.ndarray:
    shrunk = np.empty((height, *image.shape[1:]), np.uint8)
    _average_rows(image.reshape(len(image), -1), shrunk.reshape(height, -1))
    return shrunk


def shrink(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """An 8-bit image, by area. OpenCV is quick only at exact halving, so the rest is done a whole row at a time."""
    while not (image.shape[1] % (2 * size[0]) or image.shape[0] % (2 * size[1])):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if image.shape[1::-1] == size:
        return image
    columns = cv2.transpose(_with_height(image, size[1]))
    return cv2.transpose(_with_height(columns, size[0]))


def middle_of(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The largest central part of this shape, shrunk to this size."""
    height, width = image.shape[:2]
    scale = min(width / size[0], height / size[1])
    columns, rows = round(size[0] * scale), round(size[1] * scale)
    left = (width - columns) // 2
    top = (height - rows) // 2
    return shrink(image[top : top + rows, left : left + columns], size)


def as_rgb(image: Image) -> np.ndarray:
    if isinstance(image, np.ndarray):
        return image
    if image.startswith(_JPEG_START):
        return imagecodecs.jpeg8_decode(image, outcolorspace="RGB")
    return imagecodecs.jpegxl_decode(image, numthreads=1)


def as_jpeg_xl(image: Image, level: int = LEVEL) -> bytes:
    if isinstance(image, bytes) and not image.startswith(_JPEG_START):
        return image
    rgb = as_rgb(image)
    return bytes(imagecodecs.jpegxl_encode(rgb, level, effort=EFFORT, decodingspeed=_DECODING_SPEED, numthreads=1))


def as_jpeg(image: Image) -> bytes:
    if isinstance(image, bytes) and image.startswith(_JPEG_START):
        return image
    return bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(as_rgb(image)), level=_JPEG_QUALITY))


def picked(items: Iterable[T], rows: np.ndarray) -> Iterator[T]:
    """These rows of a stream. They may repeat, but never decrease."""
    for count, item in zip(np.bincount(rows).tolist(), items, strict=False):
        yield from [item] * count
