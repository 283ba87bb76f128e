"""A replay buffer in either Zarr format, zipped or not: arrays in data/, and the episodes' ends in meta/."""

import zipfile
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any

import imagecodecs.numcodecs
import numpy as np
import zarr
from zarr.core.buffer import default_buffer_prototype
from zarr.core.sync import sync
from zarr.storage import LocalStore, WrapperStore, ZipStore

from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.vision.images import Image
from umi_tools.datasets.entries import parse_with_entries
from umi_tools.datasets.writers.zarr import JPEG_XL, SCHEMA
from umi_tools.runtime.storage.stand_ins import fetch

_ATTRIBUTES = ".zattrs"
_MOST_ROWS = 50_000_000
_LARGEST_CHUNK = 1 << 31


class _OurStore(WrapperStore):
    """umi writes every chunk, so one that is missing is a fault, and not a chunk of the fill value."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        if key == _ATTRIBUTES:  # zarr would hold the whole manifest in memory.
            return None
        data = await super().get(key, prototype, byte_range)
        array, _, chunk = key.rpartition("/")
        if data is None and chunk[:1].isdigit():
            code = "video_rows" if array.endswith("_rgb") else "schema"
            raise UmiError(code, f"Chunk {chunk} of {array} is missing.", "Copy the dataset or export it again.")
        return data


class Array:
    """Keeps the rows of the chunk that was read last, since the next episode is usually in it too."""

    def __init__(self, array: zarr.Array) -> None:
        self._array = array
        self.shape, self.dtype = array.shape, array.dtype
        self._last = -1, np.zeros(0)
        codecs = [getattr(codec, "codec_id", "") for codec in (*array.filters, *array.compressors)]
        self.holds_jpeg_xl = codecs == [JPEG_XL] and array.chunks == (1, *self.shape[1:])
        if "pickle" in codecs:
            raise ValueError(f"{array.path} holds Python objects")
        chunk_size = max(prod(array.chunks), array.chunks[0] * prod(self.shape[1:]))
        if self.shape[0] > _MOST_ROWS or chunk_size > _LARGEST_CHUNK:
            raise ValueError(f"{array.path} is beyond the limit of {_MOST_ROWS} rows, or of 2 GB a chunk")

    def stored_image(self, row: int) -> bytes | None:
        chunk = sync((self._array.store_path / self._array.metadata.encode_chunk_key((row, 0, 0, 0))).get())
        return None if chunk is None else chunk.to_bytes()

    def _block(self, number: int) -> np.ndarray:
        if self._last[0] != number:
            size = self._array.chunks[0]
            values = np.asarray(self._array[number * size : (number + 1) * size])
            self._last = number, np.array(values.tolist(), str) if values.dtype.kind in "OST" else values
        return self._last[1]

    def rows(self, start: int, stop: int) -> np.ndarray:
        size = self._array.chunks[0]
        stop = min(stop, self.shape[0])
        numbers = range(start // size, -(-stop // size))
        parts = [self._block(n)[max(start - n * size, 0) : stop - n * size] for n in numbers]
        return np.concatenate(parts or [self._block(0)[:0]])


class _Zip(ZipStore):
    def _sync_open(self) -> None:
        """zipfile would ask for as much memory as an entry claims."""
        super()._sync_open()
        size = self.path.stat().st_size
        if any(each.compress_size > size for each in self._zf.infolist()):
            raise zipfile.BadZipFile("an entry claims to be larger than the file")


def _open_group(path: Path) -> tuple[zarr.Group, dict[str, Any]]:
    """Also gives its attributes."""
    imagecodecs.numcodecs.register_codecs(verbose=False)
    if path.is_file() and not zipfile.is_zipfile(fetch(path)):
        raise zipfile.BadZipFile("it is not a ZIP file, or is cut short")
    store = LocalStore(path, read_only=True) if path.is_dir() else sync(_Zip.open(path, mode="r"))
    stored = sync(store.get(_ATTRIBUTES, default_buffer_prototype()))
    attributes = parse_with_entries(stored.to_bytes()) if stored else {}
    checked = _OurStore(store) if "umi_schema" in attributes else store
    try:
        root = zarr.open_group(checked, mode="r", use_consolidated=False)
    except zarr.errors.GroupNotFoundError as error:
        raise ValueError("it has no Zarr group at its top") from error
    return root, attributes or root.attrs.asdict()


class Store:
    def __init__(self, path: Path) -> None:
        root, self.attributes = _open_group(path)
        self.is_ours = "umi_schema" in self.attributes
        if self.attributes.get("umi_schema", SCHEMA) != SCHEMA:
            raise UmiError("bad_dataset", "It was written by a later umi.", "Upgrade umi.")
        arrays = {name: each for name, each in sorted(root.members(max_depth=None)) if isinstance(each, zarr.Array)}
        self.starts = np.r_[0, Array(arrays.pop("meta/episode_ends")).rows(0, _MOST_ROWS)].astype(int).tolist()
        if np.diff(self.starts).min(initial=1) < 1:
            raise ValueError("meta/episode_ends does not increase")
        self.others = [name for name, each in arrays.items() if not (name.startswith("data/") and each.ndim)]
        self.arrays = {name.removeprefix("data/"): Array(arrays[name]) for name in arrays if name not in self.others}

    def rows(self, name: str, episode: int) -> np.ndarray:
        return self.arrays[name].rows(*self.starts[episode : episode + 2])

    def faults(self) -> Iterator[Finding]:
        for name, array in self.arrays.items():
            if array.shape[0] != self.starts[-1]:
                message = f"{name} has {array.shape[0]} rows, and the episodes have {self.starts[-1]}."
                yield Finding("video_rows" if name.endswith("_rgb") else "schema", message, "Export it again.")

    def images(self, name: str, episode: int) -> Iterator[Image]:
        """JPEG XL is passed on as it is stored."""
        array = self.arrays[name]
        for row in range(self.starts[episode], min(self.starts[episode + 1], array.shape[0])):
            if not array.holds_jpeg_xl:
                yield array.rows(row, row + 1)[0]
            elif data := array.stored_image(row):
                yield data
            else:
                raise UmiError("video_rows", f"Row {row} of {name} has no image.", "Copy the dataset again.")
