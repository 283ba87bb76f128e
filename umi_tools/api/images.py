"""One camera's images of an episode, for Python."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np


class Images(Sequence[np.ndarray]):
    """An RGB array for each row. It can be indexed, and is an iterator too. Going through it in order is quickest."""

    def __init__(self, rows: int, read: Callable[[np.ndarray], Iterator[np.ndarray]]) -> None:
        """`read` gives the images of some rows, which never decrease."""
        self._rows = np.arange(rows)
        self._read = read
        self._unread = read(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        rows = self._rows[index]
        if rows.ndim == 0:
            return next(self._read(rows[None]))
        wanted, order = np.unique(rows, return_inverse=True)
        return np.array(list(islice(self._read(wanted), len(wanted))))[order]

    def __iter__(self) -> Iterator[np.ndarray]:
        return self

    def __next__(self) -> np.ndarray:
        return next(self._unread)
