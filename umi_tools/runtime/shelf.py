"""Keeps values in a temporary file until they are wanted, so that memory does not grow with their number."""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from umi_tools.core.blobs import Blobs

T = TypeVar("T")


class Shelf:
    def __init__(self) -> None:
        self._blobs = Blobs()  # It has no name on the disk, so only this process's own pickles are ever read.

    def put(self, value: T) -> Callable[[], T]:
        """Gives a function that fetches a copy of it."""
        self._blobs.append(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
        return partial(self._fetch, len(self._blobs) - 1)

    def _fetch(self, index: int) -> Any:
        return pickle.loads(self._blobs[index])
