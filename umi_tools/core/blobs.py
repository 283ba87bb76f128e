"""Many images, kept in a file so that memory does not grow with a clip."""

import os
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator
from typing import BinaryIO


class Blobs:
    def __init__(self, file: BinaryIO | None = None, edges: Iterable[int] = (0,)) -> None:
        """`edges` are where each starts in the file, and where the last ends."""
        self._file = file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.edges = array("q", edges)
        weakref.finalize(self, self._file.close)

    def append(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:  # A full disk takes part of it, and refuses only the next write.
            rest = rest[self._file.write(rest) :]
        self.edges.append(self.edges[-1] + len(data))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, index: int) -> bytes:
        return os.pread(self._file.fileno(), self.edges[index + 1] - self.edges[index], self.edges[index])

    def __iter__(self) -> Iterator[bytes]:
        return map(self.__getitem__, range(len(self)))
