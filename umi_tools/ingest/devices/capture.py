"""What a recorder says of itself and of the hands."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.images import middle_of
from umi_tools.core.lens import Lens

T_Z_UP_Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
T_OPENGL_OPENCV = np.diag([1.0, -1, -1, 1])


@dataclass(frozen=True)
class Capture:
    """In one world, with z up. Hands are the right and then the left, with NaN where one is not tracked."""

    times: np.ndarray
    T_world_cam: np.ndarray
    lens: Lens | None = None  # None where there are no images.
    joints: np.ndarray | None = None  # (2, frames, 21, 3) in the world.
    tools: np.ndarray | None = None  # (2, frames, 4, 4), from a device that tracks palms and no fingers.
    quarter_turns: int = 0  # Anticlockwise, from the stored images to those that the lens and the poses are for.
    task: str = ""
    findings: tuple[Finding, ...] = ()


@dataclass
class Still:
    """A JPEG, with the same uses as a video's frame."""

    index: int
    time_s: float
    _data: bytes
    _capture: Capture

    @cached_property
    def _rgb(self) -> np.ndarray | None:
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        image = cv2.imdecode(np.frombuffer(self._data, np.uint8), flags) if self._data else None
        return None if image is None else np.ascontiguousarray(np.rot90(image, self._capture.quarter_turns))

    @property
    def damaged(self) -> bool:
        return self._rgb is None

    @cached_property
    def luma(self) -> np.ndarray:
        assert self._capture.lens
        return cv2.cvtColor(self.rgb(self._capture.lens.size), cv2.COLOR_RGB2GRAY)

    def rgb(self, size: tuple[int, int]) -> np.ndarray:
        return np.zeros((*size[::-1], 3), np.uint8) if self._rgb is None else np.array(middle_of(self._rgb, size))
