"""Resizing and compressing images."""

import cv2
import imagecodecs
import numpy as np

# The original UMI's quality, at a third of the default effort's time.
JPEG_XL = {"level": 99, "effort": 3, "numthreads": 1}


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


def compress(rgb: np.ndarray) -> bytes:
    return bytes(imagecodecs.jpegxl_encode(rgb, level=JPEG_XL["level"], effort=JPEG_XL["effort"], numthreads=1))


def decompress(data: bytes) -> np.ndarray:
    return imagecodecs.jpegxl_decode(data, numthreads=1)
