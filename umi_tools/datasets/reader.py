"""What every reader gives: a dataset's columns and images as they are stored, right or wrong."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from umi_tools.config import Settings
from umi_tools.core.convention import Convention
from umi_tools.core.episode import Base, Layout
from umi_tools.core.findings import Finding
from umi_tools.core.streams import Stream
from umi_tools.core.vision.images import Image

from .actions.columns import Columns
from .manifest import ListedEpisode, Manifest, parse_manifest

NO_WIDTH = Finding("no_width", "It has no gripper openings, so widths are stored as 0.", "Train on the poses alone.")

_MOST_SKEW_S = 0.01


class Reader(ABC):
    """Raises OSError, KeyError, ValueError and the like for what it cannot read; `reading` words them."""

    format: str
    count: int  # Of episodes.
    layout: Layout
    meaning: Convention | None = None  # Of the state, where it is known.
    commanded = False  # Whether the actions are goals, in the state's convention.

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self.settings = settings
        self.hints = settings.source
        self.manifest: Manifest | None = None
        self.statistics: dict[str, dict[str, list]] = {}  # That a trainer would use.
        self.faults: list[Finding] = []  # In how it is put together.
        self.remarks: list[Finding] = []  # What had to be assumed.
        self.unread: list[str] = []  # What it holds that has no value for each row, and so is not carried.
        self.bases: list[Base] = list(self.hints.bases)
        self.open()

    @property
    def is_ours(self) -> bool:
        """Whether umi wrote it."""
        return self.manifest is not None

    def assume_rate(self) -> None:
        """For a source that does not store its rate."""
        if not (self.hints.fps or self.manifest):
            message = f"It does not store its rate, so it is taken to run at {self.layout.fps:.4g} Hz."
            self.remarks.append(Finding("rate_assumed", message, "If it does not, give --source-fps."))

    @abstractmethod
    def open(self) -> None:
        """Sets `count` and `layout`."""

    @abstractmethod
    def columns(self, episode: int) -> Columns:
        """`timestamp`, and those that `datasets.columns` names."""

    def streams(self, episode: int) -> dict[str, Stream]:
        """Everything else that has a value for each row."""
        return {}

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        """Those that are stored, which should be one for each row."""
        raise NotImplementedError

    def packets(self, episode: int, camera: int) -> Iterator[bytes]:
        raise NotImplementedError

    def listed(self, episode: int) -> ListedEpisode | None:
        """Where more is known of an episode than its rows."""
        if self.manifest and len(self.manifest.episodes) != self.count:
            raise ValueError(f"it has {self.count} episodes, and its manifest lists {len(self.manifest.episodes)}")
        return self.manifest.episodes[episode] if self.manifest else None

    def tasks(self, episode: int) -> tuple[str, ...]:
        return ()

    def end_poses(self, episode: int) -> tuple[tuple[float, ...], ...]:
        """Those of the whole take that it was cut from, where it says."""
        return ()

    def splits(self, episode: int) -> list[str]:
        """More than one is a leak."""
        return []

    def name(self, episode: int) -> str:
        return f"episode {episode}"

    def image_ages(self, episode: int) -> np.ndarray | None:
        """How long before each row each camera's image was taken, where the source has times for both."""
        return None


def is_or_holds(path: Path, suffixes: tuple[str, ...], patterns: tuple[str, ...]) -> bool:
    """Whether it is a file with one of these suffixes, or a folder in which one of these patterns matches."""
    return any(any(path.glob(pattern)) for pattern in patterns) if path.is_dir() else path.suffix.lower() in suffixes


def require_manifest(stored: bytes) -> Manifest:
    """For a format that cannot be read without one."""
    if not (manifest := parse_manifest(stored)):
        raise ValueError("its manifest lists no episodes")
    return manifest


def decode_image(data: bytes, flags: int, fault: str = "an image cannot be decoded") -> np.ndarray:
    """With OpenCV's `flags`. Raises ValueError, with `fault`, for one that is empty or spoilt."""
    if not data or (image := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is None:
        raise ValueError(fault)
    return image


def image_skew(reader: Reader) -> list[Finding]:
    ages = [np.abs(each).max(0) for index in range(reader.count) if (each := reader.image_ages(index)) is not None]
    remedy = "Leave --source-fps out to follow the first camera, and trigger cameras together."
    findings = []
    for name, age_s in zip(reader.layout.cameras, np.max(ages, axis=0) if ages else (), strict=False):
        if age_s > _MOST_SKEW_S:
            message = f"The images of {name} are up to {1e3 * age_s:.1f} ms from their rows' times."
            findings.append(Finding("clock_skew", f"{message} States are on the rows' clock.", remedy))
    return findings
