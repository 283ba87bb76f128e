"""A first look at a few frames: which gripper this is, and where its tags sit."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from umi_tools.core.gripper import Gripper
from umi_tools.core.vision import tags
from umi_tools.core.vision.images import shrink

_SMALL_PX = 600
_LARGE_PX = 1200
_SMALLEST_SIDE = 0.02  # Of the image's height. Smaller tags are on a gripper that this camera only watches.


@dataclass(frozen=True)
class Fingers:
    numbers: tuple[int, int]  # Left and right.
    corners: np.ndarray  # (looks, 2, 4, 2), NaN where a tag was not found. In the upright image.
    upside_down: bool


def detect(luma: np.ndarray) -> dict[int, np.ndarray]:
    """Every tag in a frame, looked for at a size at which finger tags are usually found."""
    height, width = luma.shape
    scale = 2.0 if height < _SMALL_PX else 0.5 if height > _LARGE_PX else 1.0
    size = int(width * scale), int(height * scale)
    image = cv2.resize(luma, size, interpolation=cv2.INTER_CUBIC) if scale > 1 else shrink(luma, size)
    return {tag: (corners + 0.5) / scale - 0.5 for tag, corners in tags.detect(image).items()}


def spot(
    looks: Iterable[dict[int, np.ndarray]], gripper: Gripper, size: tuple[int, int], upright: bool = False
) -> Fingers | None:
    """The pair of tags that fills most of the view: another gripper's may be in sight too."""
    looks = list(looks)

    def area(pair: tuple[int, int]) -> float:
        return sum(cv2.contourArea(look[tag].astype(np.float32)) for look in looks for tag in pair if tag in look)

    pair = max(gripper.tag_pairs, key=area)
    sightings = sum(tag in look for look in looks for tag in pair)
    if area(pair) <= sightings * (_SMALLEST_SIDE * size[1]) ** 2:
        return None
    corners = np.array([[look.get(tag, np.full((4, 2), np.nan)) for tag in pair] for look in looks])
    upside_down = not upright and bool(np.nanmedian(corners[..., 1]) < size[1] / 2)
    return Fingers(pair, np.array(size) - 1 - corners if upside_down else corners, upside_down)
