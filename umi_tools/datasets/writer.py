"""What every format is written from, and what a format's writer must say and do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import ClassVar

import numpy as np

from umi_tools.config import Settings
from umi_tools.core.episode import Layout
from umi_tools.core.streams import ROW_TASK, Stream
from umi_tools.core.vision.images import Image

from .actions.columns import OBSERVATION, OWN_COLUMNS, Columns
from .manifest import ListedEpisode, Manifest


@dataclass(frozen=True)
class Record:
    """One episode, ready to write."""

    listed: ListedEpisode
    times: np.ndarray  # From its start.
    columns: Columns  # Those that `datasets.columns` names.
    streams: dict[str, Stream]  # Everything else, to be stored unchanged.
    images: Callable[[int], Iterator[Image]]  # A camera's, for every row.
    packets: Callable[[int], Iterable[bytes] | None]  # The same, where they are already in our H.264.

    @property
    def task(self) -> str:
        """The phrasing for formats that take one. Episodes take turns, in a way that stays put as data is added."""
        if ROW_TASK in self.streams:
            return str(self.streams[ROW_TASK].values[0])
        tasks = self.listed.tasks
        return tasks[sum(self.listed.id.encode()) % len(tasks)]

    @property
    def row_tasks(self) -> list[str]:
        return self.streams[ROW_TASK].values.tolist() if ROW_TASK in self.streams else [self.task] * len(self.times)

    @property
    def succeeded(self) -> bool:
        return self.listed.metadata.get("success") != "false"


class Writer(ABC):
    """Is given the training episodes and then the evaluation ones, one at a time."""

    file_name: ClassVar[str]  # In an output folder.
    suffixes: ClassVar[tuple[str, ...]] = ()  # Where the dataset is one file.
    # Where it is a folder: patterns for the files that belong to it. The first is its manifest.
    own_files: ClassVar[tuple[str, ...]] = ()
    most_fps: ClassVar[int | None] = None  # Where the user names no rate. Such a format needs a whole one.
    ignores_splits: ClassVar[bool] = False  # Its stock trainer would, so evaluation episodes are written apart.
    can_grow: ClassVar[bool] = False  # Whether it has `resume`.
    needs_no_state: ClassVar[bool] = False
    observations: ClassVar[str] = OBSERVATION  # Before the name of a sensor's stream.
    loading: ClassVar[str] = ""  # The dataset card's example, with {path} and {trained} to fill in.

    def __init__(self, path: Path, layout: Layout, settings: Settings) -> None:
        self.path = path
        self.layout = layout
        self.settings = settings
        self.start()

    @classmethod
    def wrote(cls, file: Path, dataset: Path) -> bool:
        """Whether a file in a dataset's folder belongs to the dataset, and is not the user's."""
        return any(fnmatch(file.relative_to(dataset).as_posix(), pattern) for pattern in cls.own_files)

    @classmethod
    def training(cls, manifest: Manifest, path: str) -> str:
        """A shell command for the dataset's card, where there is one."""
        return ""

    def is_taken(self, name: str) -> bool:
        """Whether a carried stream cannot have this name."""
        return name in OWN_COLUMNS

    def rounds(self, stream: Stream) -> bool:
        """Whether the format holds a carried stream with fewer bits than it has."""
        return False

    @abstractmethod
    def start(self) -> None: ...

    def resume(self, dataset: Path, manifest: Manifest) -> None:
        """Called after `start`, to go on from a dataset of this form. That must not change, so its files are linked."""
        raise NotImplementedError

    @abstractmethod
    def add(self, record: Record) -> None: ...

    @abstractmethod
    def finish(self, manifest: Manifest) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Called last, whether or not it was finished."""
