"""A UMI Zarr dataset, ours or the original's, zipped or not."""

import json
from collections.abc import Iterator
from itertools import count, product, takewhile
from math import prod
from pathlib import Path
from typing import Any

import imagecodecs.numcodecs
import numcodecs
import numpy as np

from umi_tools.config import Settings
from umi_tools.core.convention import Convention
from umi_tools.core.episode import Layout
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.images import Image
from umi_tools.core.streams import Stream
from umi_tools.datasets.big_zip import ZipReader
from umi_tools.datasets.columns import STATE, UNKNOWN_SIGMA, Columns, as_column
from umi_tools.datasets.manifest import read_manifest
from umi_tools.datasets.reader import Reader, is_or_holds
from umi_tools.datasets.writers.zarr import JPEG_XL, ROBOT_ARRAYS, SCHEMA, ZarrWriter, is_own_array

_MOST_ROWS = 50_000_000
_LARGEST_CHUNK = 1 << 31
_GOPRO_FPS = 60000 / 1001


class _Array:
    """Read a chunk at a time. The zarr package would list the store, which has a member for every frame."""

    def __init__(self, store: "ZarrReader", name: str) -> None:
        self._store = store
        self._name = name
        self.layout = json.loads(store.member(f"{name}/.zarray"))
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


class ZarrReader(Reader):
    format = "zarr"
    meaning = Convention()

    @property
    def is_ours(self) -> bool:
        return "umi_schema" in self._attributes

    def get(self, name: str) -> bytes | None:
        if self._zip:
            return self._zip.get(name)
        return (self.path / name).read_bytes() if (self.path / name).is_file() else None

    def member(self, name: str) -> bytes:
        if (data := self.get(name)) is None:
            raise KeyError(name.removesuffix("/.zarray"))
        return data

    def _array_paths(self) -> list[str]:
        unzipped = (file.relative_to(self.path).as_posix() for file in self.path.glob("*/*/.zarray"))
        listed = self._zip.metadata if self._zip else unzipped
        return sorted({name.removesuffix("/.zarray") for name in listed if name.endswith("/.zarray")})

    def open(self) -> None:
        imagecodecs.numcodecs.register_codecs(verbose=False)
        self._zip = None if self.path.is_dir() else ZipReader(self.path)
        if self.get("zarr.json"):
            raise ValueError("it is Zarr v3, and UMI datasets are v2")
        self._attributes = json.loads(self.get(".zattrs") or "{}")
        if self._attributes.get("umi_schema", SCHEMA) != SCHEMA:
            raise UmiError("bad_dataset", "It was written by a later umi.", "Upgrade umi.")
        self.manifest = read_manifest(self._attributes.pop("umi_manifest", {}))
        self._starts = np.r_[0, _Array(self, "meta/episode_ends").rows(0, _MOST_ROWS)].astype(int).tolist()
        if np.diff(self._starts).min(initial=1) < 1:
            raise ValueError("meta/episode_ends does not increase")
        paths = self._array_paths()
        self.unread += [path for path in paths if not path.startswith("data/") and path != "meta/episode_ends"]
        names = [path.removeprefix("data/") for path in paths if path.startswith("data/")]
        self._arrays = {name: _Array(self, f"data/{name}") for name in (*names, "robot0_eef_pos")}
        for name, array in self._arrays.items():
            if array.shape[0] != self._starts[-1]:
                message = f"{name} has {array.shape[0]} rows, and the episodes have {self._starts[-1]}."
                code = "video_rows" if name.endswith("_rgb") else "schema"
                self.faults.append(Finding(code, message, "Export it again."))
        cameras = {
            name.removesuffix("_rgb"): tuple(self._arrays[name].shape[1:3]) for name in self._each("camera{}_rgb")
        }
        self.count = len(self._starts) - 1
        self.layout = Layout(cameras, self.hints.fps or _GOPRO_FPS, len(self._each("robot{}_eef_pos")))

    def _each(self, form: str) -> list[str]:
        """The arrays with such a name, for each number from 0 until there is none."""
        return list(takewhile(self._arrays.__contains__, map(form.format, count())))

    def columns(self, episode: int) -> Columns:
        start, stop = self._starts[episode : episode + 2]

        def joined(names: list[str]) -> np.ndarray:
            return as_column(
                np.hstack([self._arrays[name].rows(start, stop).reshape(stop - start, -1) for name in names])
            )

        parts = "eef_pos", "eef_rot_axis_angle", "gripper_width"
        columns = {STATE: joined([f"robot{robot}_{part}" for robot in range(self.layout.robots) for part in parts])}
        forms = {column: f"robot{{}}_{array}" for column, array in ROBOT_ARRAYS.items()}
        for column, form in (forms | {"source_frame": "camera{}_frame"}).items():
            if names := self._each(form):
                columns[column] = joined(names)
        if "position_sigma" in columns:
            columns["position_sigma"] = np.nan_to_num(columns["position_sigma"], nan=UNKNOWN_SIGMA)
        if "timestamp" in self._arrays:
            return columns | {"timestamp": self._arrays["timestamp"].rows(start, stop).ravel().astype(float)}
        return columns | {"timestamp": np.arange(stop - start) / self.layout.fps}

    def streams(self, episode: int) -> dict[str, Stream]:
        rows = self._starts[episode : episode + 2]
        others = (name for name in self._arrays if not is_own_array(name, self.layout))
        return {name: Stream(self._arrays[name].rows(*rows)) for name in others}

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        array = self._arrays[f"camera{camera}_rgb"]
        is_jpeg_xl = (array.layout["compressor"] or {}).get("id") == JPEG_XL
        as_stored = is_jpeg_xl and array.layout["chunks"] == [1, *array.shape[1:]]
        for row in range(self._starts[episode], min(self._starts[episode + 1], array.shape[0])):
            if not as_stored:
                yield array.rows(row, row + 1)[0]
            elif data := array.raw(row, 0, 0, 0):
                yield data
            else:
                raise UmiError(
                    "video_rows", f"Row {row} of camera{camera}_rgb has no image.", "Copy the dataset again."
                )

    def tasks(self, episode: int) -> tuple[str, ...]:
        return (str(self._attributes["task"]),) if "task" in self._attributes else ()


def reader(path: Path, settings: Settings) -> Reader | None:
    inside = path / ZarrWriter.file_name
    if inside.is_file() and not (path / "meta/info.json").exists():
        path = inside
    return ZarrReader(path, settings) if is_or_holds(path, (".zip",), (".zgroup", "zarr.json")) else None
