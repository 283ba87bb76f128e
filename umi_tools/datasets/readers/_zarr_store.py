"""A replay buffer in Zarr v2, zipped or not: arrays in data/, and the episodes' ends in meta/."""

from collections.abc import Iterator
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import imagecodecs.numcodecs
import numcodecs
import numpy as np

from umi_tools.core.documents import parse_json
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.vision.images import Image
from umi_tools.datasets.big_zip import ZipReader
from umi_tools.datasets.writers.zarr import JPEG_XL, SCHEMA

_MOST_ROWS = 50_000_000
_LARGEST_CHUNK = 1 << 31


class Array:
    """Read a chunk at a time. The zarr package would list the store, which has a member for every frame."""

    def __init__(self, store: "Store", name: str) -> None:
        self._store = store
        self._name = name
        self.layout = parse_json(store.member(f"{name}/.zarray"))
        self.shape = self.layout["shape"]
        self._chunk = self.layout["chunks"]
        self._dtype = np.dtype(self.layout["dtype"])
        self._codecs = list(filter(None, [self.layout["compressor"], *reversed(self.layout["filters"] or [])]))
        self._last = -1, np.zeros(0)
        ids = [codec["id"] for codec in self._codecs]
        if "pickle" in ids or (self._dtype.hasobject and ids[-1:] != ["vlen-utf8"]):
            raise ValueError(f"{name} holds Python objects")
        if self.shape[0] > _MOST_ROWS or max(prod(self._chunk), self._chunk[0] * prod(self.shape[1:])) > _LARGEST_CHUNK:
            raise ValueError(f"{name} is beyond the limit of {_MOST_ROWS} rows, or of 2 GB a chunk")

    def raw(self, *index: int) -> bytes | None:
        """None for a chunk that is all the fill value. umi itself writes every chunk."""
        key = (self.layout.get("dimension_separator") or ".").join(map(str, index))
        data = self._store.get(f"{self._name}/{key}")
        if data is None and self._store.is_ours:
            code = "video_rows" if self._name.endswith("_rgb") else "schema"
            raise UmiError(code, f"Chunk {key} of {self._name} is missing.", "Copy the dataset or export it again.")
        return data

    def _decoded(self, data: Any) -> np.ndarray:
        for codec in self._codecs:
            data = numcodecs.get_codec(codec).decode(data)
        values = data if self._dtype.hasobject else np.frombuffer(data, self._dtype)
        return values.reshape(self._chunk, order=self.layout["order"])

    def _block(self, number: int) -> np.ndarray:
        """The rows of one chunk, across all the other axes."""
        if self._last[0] != number:
            grid = [-(-size // chunk) for size, chunk in zip(self.shape[1:], self._chunk[1:], strict=True)]
            fill = self.layout["fill_value"] or ("" if self._dtype.kind in "OUS" else 0)
            block = np.full(np.multiply([1, *grid], self._chunk), fill, self._dtype)
            for index in product([0], *map(range, grid)):
                if (data := self.raw(number, *index[1:])) is not None:
                    where = tuple(slice(i * size, (i + 1) * size) for i, size in zip(index, self._chunk, strict=True))
                    block[where] = self._decoded(data)
            self._last = number, block[(slice(None), *map(slice, self.shape[1:]))]
        return self._last[1]

    def rows(self, start: int, stop: int) -> np.ndarray:
        size = self._chunk[0]
        stop = min(stop, self.shape[0])
        numbers = range(start // size, -(-stop // size))
        parts = [self._block(n)[max(start - n * size, 0) : stop - n * size] for n in numbers]
        values = np.concatenate([np.zeros((0, *self.shape[1:]), self._dtype), *parts])
        return values.astype(str) if values.dtype.kind in "OS" else values


class Store:
    def __init__(self, path: Path) -> None:
        imagecodecs.numcodecs.register_codecs(verbose=False)
        self._path = path
        self._zip = None if path.is_dir() else ZipReader(path)
        if self.get("zarr.json"):
            raise ValueError("it is Zarr v3, and UMI datasets are v2")
        self.attributes = parse_json(self.get(".zattrs") or "{}")
        self.is_ours = "umi_schema" in self.attributes
        if self.attributes.get("umi_schema", SCHEMA) != SCHEMA:
            raise UmiError("bad_dataset", "It was written by a later umi.", "Upgrade umi.")
        self.starts = np.r_[0, Array(self, "meta/episode_ends").rows(0, _MOST_ROWS)].astype(int).tolist()
        if np.diff(self.starts).min(initial=1) < 1:
            raise ValueError("meta/episode_ends does not increase")
        paths = self._array_paths()
        self.others = [path for path in paths if not path.startswith("data/") and path != "meta/episode_ends"]
        self.arrays = {path.removeprefix("data/"): Array(self, path) for path in paths if path.startswith("data/")}

    def get(self, name: str) -> bytes | None:
        if self._zip:
            return self._zip.get(name)
        return (self._path / name).read_bytes() if (self._path / name).is_file() else None

    def member(self, name: str) -> bytes:
        if (data := self.get(name)) is None:
            raise KeyError(name.removesuffix("/.zarray"))
        return data

    def _array_paths(self) -> list[str]:
        unzipped = (file.relative_to(self._path).as_posix() for file in self._path.glob("*/*/.zarray"))
        listed = self._zip.metadata if self._zip else unzipped
        return sorted({name.removesuffix("/.zarray") for name in listed if name.endswith("/.zarray")})

    def rows(self, name: str, episode: int) -> np.ndarray:
        return self.arrays[name].rows(*self.starts[episode : episode + 2])

    def faults(self) -> Iterator[Finding]:
        for name, array in self.arrays.items():
            if array.shape[0] != self.starts[-1]:
                message = f"{name} has {array.shape[0]} rows, and the episodes have {self.starts[-1]}."
                yield Finding("video_rows" if name.endswith("_rgb") else "schema", message, "Export it again.")

    def images(self, name: str, episode: int) -> Iterator[Image]:
        array = self.arrays[name]
        is_jpeg_xl = (array.layout["compressor"] or {}).get("id") == JPEG_XL
        as_stored = is_jpeg_xl and array.layout["chunks"] == [1, *array.shape[1:]]
        for row in range(self.starts[episode], min(self.starts[episode + 1], array.shape[0])):
            if not as_stored:
                yield array.rows(row, row + 1)[0]
            elif data := array.raw(row, 0, 0, 0):
                yield data
            else:
                raise UmiError("video_rows", f"Row {row} of {name} has no image.", "Copy the dataset again.")
