"""What every reader gives: a dataset's columns and images as they are stored, right or wrong."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, FiniteFloat

from umi_tools.core.convention import Convention
from umi_tools.core.findings import Finding
from umi_tools.core.images import Image
from umi_tools.core.records import Columns, Layout
from umi_tools.core.shipped import Positive

from ..statistics import Summary
from ..writer import Manifest

INDICES = "frame_index", "episode_index", "index", "task_index"
NO_WIDTH = Finding("no_width", "It has no gripper openings, so widths are stored as 0.", "Train on the poses alone.")


@dataclass(frozen=True)
class Topics:
    """A list has one for each robot, the right one first, or for each camera."""

    images: list[str] = field(default_factory=list)
    poses: list[str] = field(default_factory=list)
    joints: list[str] = field(default_factory=list)
    widths: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Hints:
    """What a source does not say of itself."""

    fps: Annotated[float, Field(gt=0.09, le=10000)] | None = None
    state: str | None = None
    robot: str | None = None
    stroke: Positive | None = None
    bases: list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]] = field(default_factory=list)
    topics: Topics = field(default_factory=Topics)


class Reader(ABC):
    """Raises OSError, KeyError, ValueError and the like for what it cannot read; `reading` words them."""

    format: str
    count: int  # Of episodes.
    layout: Layout
    meaning: Convention | None = None  # Of the state, where it is known.
    commanded = False  # Whether the actions are goals, in the state's convention.

    def __init__(self, path: Path, hints: Hints) -> None:
        self.path, self.hints = path, hints
        self.manifest: Manifest = {}
        self.statistics: dict[str, Summary] = {}  # That a trainer would use.
        self.faults: list[Finding] = []  # In how it is put together.
        self.remarks: list[Finding] = []  # What had to be assumed.
        self.bases = [tuple(base) for base in hints.bases]
        self.open()

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def columns(self, episode: int) -> Columns:
        """Named as `formats.columns` names them, and with `timestamp`."""

    @abstractmethod
    def images(self, episode: int, camera: int) -> Iterator[Image]:
        """Those that are stored, which should be one for each row."""

    def packets(self, episode: int, camera: int) -> Iterator[bytes]:
        raise NotImplementedError

    def tasks(self, episode: int) -> tuple[str, ...]:
        return ()

    def splits(self, episode: int) -> list[str]:
        """More than one is a leak."""
        return []

    def name(self, episode: int) -> str:
        return f"episode {episode}"

    def image_ages(self, episode: int) -> np.ndarray | None:
        """How long before each row each camera's image was taken, where the source has times for both."""
        return None
