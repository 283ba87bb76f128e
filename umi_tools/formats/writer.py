"""What every format is written from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from umi_tools.core.images import Image
from umi_tools.core.records import Card, Columns, Layout

Manifest = dict[str, Any]


@dataclass(frozen=True)
class Item:
    """One episode, ready to write."""

    card: Card
    times: np.ndarray  # From its start.
    columns: Columns
    images: Callable[[int], Iterator[Image]]  # A camera's, for every row.
    packets: Callable[[int], Iterator[bytes]] | None = None  # The same, where they are already in our H.264.

    @property
    def task(self) -> str:
        """The phrasing for formats that take one. Episodes take turns, in a way that stays put as data is added."""
        return self.card.tasks[sum(self.card.id.encode()) % len(self.card.tasks)]


@dataclass(frozen=True)
class Encoding:
    codec: str
    level: int


class Writer(ABC):
    """Is given the training episodes and then the evaluation ones, one at a time."""

    def __init__(self, path: Path, layout: Layout, encoding: Encoding) -> None:
        self.path, self.layout, self.encoding = path, layout, encoding
        self.start()

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def add(self, item: Item) -> None: ...

    @abstractmethod
    def finish(self, manifest: Manifest) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Called last, whether or not it was finished."""
