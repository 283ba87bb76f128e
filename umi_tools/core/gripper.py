"""A handheld gripper's design, and what one camera measured of it."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field, FiniteFloat, PositiveInt

from .shipped import Positive, TagNumber

Polygon = Annotated[list[tuple[FiniteFloat, FiniteFloat]], Field(min_length=3)]


def _part(name: str) -> str:
    return re.sub(r"_\d+$", "", name)


@dataclass(frozen=True)
class Gripper:
    source: str
    tool_in_camera: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    tag_pairs: Annotated[list[tuple[TagNumber, TagNumber]], Field(min_length=1)]  # Left and right, for each gripper.
    tag_size: Positive
    closed_separation: Positive  # Of the tags' centres; used where no calibration clip measures it.
    outline_size: tuple[PositiveInt, PositiveInt]  # The image that the outlines are drawn on.
    outlines: dict[str, Polygon]  # A part may have several, as body and body_2. One inside another is a hole.
    symmetric: bool = True  # Whether they are of the left half, which the right half mirrors.

    def mask(self, size: tuple[int, int], parts: list[str]) -> np.ndarray:
        """Where these parts are in an image of this size: 255 on them, 0 off them, and between at their edges."""
        mask = np.zeros(size[::-1], np.uint8)
        for part, side in product(dict.fromkeys(map(_part, parts)), (1, -1) if self.symmetric else (1,)):
            outlines = (np.array(outline) for name, outline in self.outlines.items() if _part(name) == part)
            centred = ((each - np.array(self.outline_size) / 2) * size[1] / self.outline_size[1] for each in outlines)
            corners = (each * [side, 1] + (np.array(size) - 1) / 2 for each in centred)
            if polygons := [np.round(each * 16).astype(np.int32) for each in corners]:
                cv2.fillPoly(mask, polygons, 255, shift=4)
        return mask


@dataclass(frozen=True)
class GripperMask:
    """Outlines that are not the design's."""

    gripper: Gripper
    origin: str  # In words.
    view: np.ndarray  # A small RGB image of the footage that they are for.


@dataclass(frozen=True)
class Rail:
    """The line along which the finger tags slide, in the camera's frame."""

    axis: np.ndarray  # From the left finger to the right one.
    offsets: np.ndarray  # For each tag, the point of its line that is nearest the camera.
    middle: float  # Where along the axis the fingers meet.
    closed: float  # The tags' separation with the fingers shut.
