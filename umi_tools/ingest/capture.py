"""What a recorder says of itself and of the hands."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import exp, pose
from umi_tools.core.vision.images import middle_of
from umi_tools.core.vision.lens import Lens, from_pinhole
from umi_tools.ingest.video import Frame, turned_frames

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
    notes: dict[str, str] = field(default_factory=dict)  # Metadata, such as its verbs and its objects.
    findings: tuple[Finding, ...] = ()
    has_depth: bool = False
    T_cam_tool: np.ndarray | None = None  # Where the recorder comes with a mount.
    finger_lens: Lens | None = None  # Of a second camera, which sees the finger tags.
    calibrates_gripper: bool = False
    frames: np.ndarray | None = None  # Which of the stored images it has, where that is not all.

    def turned(self, turns: int) -> "Capture":
        """For its images turned anticlockwise by this many quarters."""
        assert self.lens
        lens = self.lens
        for _ in range(turns % 4):
            centre = lens.centre[1], lens.size[0] - 1 - lens.centre[0]
            lens = replace(lens, size=lens.size[::-1], focal=lens.focal[::-1], centre=centre)
            lens = replace(lens, tangential=(-lens.tangential[1], lens.tangential[0]))
        T_world_cam = self.T_world_cam @ pose(exp(np.array([0, 0, turns * np.pi / 2])), np.zeros(3))
        return replace(self, lens=lens, T_world_cam=T_world_cam, quarter_turns=(self.quarter_turns + turns) % 4)

    def upright(self) -> "Capture":
        """However a phone was held, its images are stored one way round. This turns them until down is down."""
        down = -self.T_world_cam[:, 2, :2].mean(0)
        return self.turned(round(-np.arctan2(down[0], down[1]) / (np.pi / 2)) % 4)


@dataclass(frozen=True)
class Depths:
    """For some frames, each as it is stored."""

    depth: np.ndarray
    unit: str
    confidence: np.ndarray | None = None


def pinhole(size: tuple[int, int], K: np.ndarray) -> Lens:
    return from_pinhole(size, (K[0, 0], K[1, 1]), (K[0, 2], K[1, 2]), [])


def video_pictures(path: Path, capture: Capture) -> Iterator[Frame]:
    """For a video with a frame for each of the capture's times."""
    frames = turned_frames(path, capture.quarter_turns)
    return (replace(frame, time_s=capture.times[frame.index]) for frame in frames if frame.index < len(capture.times))


@dataclass
class Still:
    """A JPEG or an array, with the same uses as a video's frame."""

    index: int
    time_s: float
    _data: bytes | np.ndarray
    _capture: Capture

    @cached_property
    def _rgb(self) -> np.ndarray | None:
        image: Any = self._data
        if isinstance(image, bytes):
            flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
            image = cv2.imdecode(np.frombuffer(image, np.uint8), flags) if image else None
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
