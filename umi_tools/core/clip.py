"""One video file, as its headers describe it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Protocol

import numpy as np

from .findings import Finding
from .imu import Imu
from .vision.lens import Lens


def clock_text(start_s: float) -> str:
    """A camera's clock knows no time zone."""
    return datetime.fromtimestamp(start_s, UTC).strftime("%Y-%m-%dT%H:%M:%S")


class Role(StrEnum):
    MAPPING = "mapping"
    GRIPPER_CALIBRATION = "gripper_calibration"
    HAND_CALIBRATION = "hand_calibration"
    DEMONSTRATION = "demonstration"
    EXTRA_VIEW = "extra_view"  # Of a demonstration, by a camera that follows no tool.


class Picture(Protocol):
    """One frame of a recording."""

    index: int
    time_s: float

    @property
    def damaged(self) -> bool: ...

    @property
    def luma(self) -> np.ndarray: ...

    def rgb(self, size: tuple[int, int]) -> np.ndarray:
        """The largest central part of this shape, shrunk to this size."""


@dataclass(frozen=True)
class LensHint:
    """What a file says of its lens."""

    focal_share: float  # The focal length over the image's longer side.
    sigma: float  # Of that, as a share.
    is_fisheye: bool = False


@dataclass(frozen=True)
class Clip:
    size: tuple[int, int]
    fps: float
    frames: int
    imu: Imu | None
    model: str = ""
    serial: str = ""
    readout_s: float | None = None
    findings: tuple[Finding, ...] = ()
    start_s: float | None = None  # Of its first frame, on the camera's own clock, from 1970.
    highlights_s: tuple[float, ...] = ()
    maybe_stabilised: bool = False  # Older cameras do not say.
    chapters: int = 1
    imu_is_timed: bool = True  # A log in a file of its own has a clock, and perhaps a unit, of its own.
    lens_hint: LensHint | None = None
    stabilised: Finding | None = None  # Its IMU then says nothing of its images, and is left out.
    calibration: tuple[Lens, np.ndarray] | None = None  # Its lens and T_imu_cam, where the file holds them.

    @property
    def seconds(self) -> float:
        return self.frames / self.fps

    @property
    def camera_name(self) -> str:
        """Clips with the same name share a calibration."""
        return f"{self.serial or 'unknown'}_{self.size[0]}x{self.size[1]}"
