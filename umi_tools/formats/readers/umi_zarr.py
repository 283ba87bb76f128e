"""A UMI Zarr dataset, ours or the original's, zipped or not."""

import json
from collections.abc import Iterator
from itertools import count, product, takewhile
from math import prod

import imagecodecs.numcodecs
import numcodecs
import numpy as np

from umi_tools.core.convention import Convention
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.images import Image
from umi_tools.core.records import Columns, Layout

from ..big_zip import ZipReader
from ..columns import STATE, UNKNOWN_SIGMA, side_by_side
from ..manifest import checked
from ..umi_zarr import ARRAYS, JPEG_XL, SCHEMA
from .base import Reader

_MOST_ROWS, _LARGEST_CHUNK = 50_000_000, 1 << 31
_GOPRO_FPS = 60000 / 1001


class _Array:
    """Read a chunk at a time, and without listing the store, which has a member for every frame."""

    def __init__(self, store: "ZarrReader", name: str) -> None:
        self._store, self._name, self.layout = store, name, json.loads(store.member(f"{name}/.zarray"))
        self.shape, self._chunk, self._dtype = (
            self.layout["shape"],
            self.layout["chunks"],
            np.dtype(self.layout["dtype"]),
        )
        codecs = [self.layout["compressor"], *reversed(self.layout["filters"] or [])]
        if any(codec and codec["id"] == "pickle" for codec in codecs) or self._dtype.hasobject:
            raise ValueError(f"{name} holds Python objects")
        if self.shape[0] > _MOST_ROWS or max(prod(self._chunk), self._chunk[0] * prod(self.shape[1:])) > _LARGEST_CHUNK:
            raise ValueError(f"{name} is beyond the limit of {_MOST_ROWS} rows, or of 2 GB a chunk")
        self._codecs, self._last = [codec for codec in codecs if codec], (-1, np.zeros(0))

    def raw(self, *index: int) -> bytes | None:
        return self._store.get(f"{self._name}/" + (self.layout.get("dimension_separator") or ".").join(map(str, index)))

    def _block(self, number: int) -> np.ndarray:
        if self._last[0] != number:
            grid = [-(-size // chunk) for size, chunk in zip(self.shape[1:], self._chunk[1:], strict=True)]
            block = np.full(np.multiply([1, *grid], self._chunk), self.layout["fill_value"] or 0, self._dtype)
            for index in product([0], *map(range, grid)):
                if (data := self.raw(number, *index[1:])) is not None:
                    for codec in self._codecs:
                        data = numcodecs.get_codec(codec).decode(data)
                    where = tuple(slice(i * size, (i + 1) * size) for i, size in zip(index, self._chunk, strict=True))
                    block[where] = np.frombuffer(data, self._dtype).reshape(self._chunk, order=self.layout["order"])
            self._last = number, block[(slice(None), *map(slice, self.shape[1:]))]
        return self._last[1]

    def rows(self, start: int, stop: int) -> np.ndarray:
        size, stop = self._chunk[0], min(stop, self.shape[0])
        parts = [
            self._block(n)[max(start - n * size, 0) : stop - n * size] for n in range(start // size, -(-stop // size))
        ]
        return np.concatenate([np.zeros((0, *self.shape[1:]), self._dtype), *parts])


class ZarrReader(Reader):
    format, meaning = "zarr", Convention()

    def get(self, name: str) -> bytes | None:
        if self._zip:
            return self._zip.get(name)
        return (self.path / name).read_bytes() if (self.path / name).is_file() else None

    def member(self, name: str) -> bytes:
        if (data := self.get(name)) is None:
            raise KeyError(name.removesuffix("/.zarray"))
        return data

    def open(self) -> None:
        imagecodecs.numcodecs.register_codecs(verbose=False)
        self._zip = None if self.path.is_dir() else ZipReader(self.path)
        if self.get("zarr.json"):
            raise ValueError("it is Zarr v3, and UMI datasets are v2")
        self._attributes = json.loads(self.get(".zattrs") or "{}")
        if self._attributes.get("umi_schema", SCHEMA) != SCHEMA:
            raise UmiError("bad_dataset", "It was written by a later umi.", "Upgrade umi.")
        self.manifest = checked(self._attributes.pop("umi_manifest", {}))
        self._starts = np.r_[0, _Array(self, "meta/episode_ends").rows(0, _MOST_ROWS)].astype(int).tolist()
        listed = (
            self._zip.metadata
            if self._zip
            else [f"data/{f.parent.name}/.zarray" for f in self.path.glob("data/*/.zarray")]
        )
        names = {name.split("/")[1] for name in listed if name.startswith("data/") and name.endswith(".zarray")}
        self._arrays = {name: _Array(self, f"data/{name}") for name in sorted(names | {"robot0_eef_pos"})}
        for name, array in self._arrays.items():
            if array.shape[0] != self._starts[-1]:
                message = f"{name} has {array.shape[0]} rows, and the episodes have {self._starts[-1]}."
                self.faults.append(
                    Finding("video_rows" if name.endswith("_rgb") else "schema", message, "Export it again.")
                )
        if np.diff(self._starts).min(initial=1) < 1:
            raise ValueError("meta/episode_ends does not increase")
        self._robots = len(list(takewhile(lambda index: f"robot{index}_eef_pos" in names, count())))
        cameras = takewhile(lambda name: f"{name}_rgb" in names, (f"camera{index}" for index in count()))
        shapes = {
            name: (self._arrays[f"{name}_rgb"].shape[1], self._arrays[f"{name}_rgb"].shape[2]) for name in cameras
        }
        self.count, self.layout = len(self._starts) - 1, Layout(shapes, self.hints.fps or _GOPRO_FPS, self._robots)

    def columns(self, episode: int) -> Columns:
        start, stop = self._starts[episode : episode + 2]

        def joined(names: list[str]) -> np.ndarray:
            return side_by_side([self._arrays[name].rows(start, stop) for name in names])

        robots, parts = (
            [f"robot{index}_" for index in range(self._robots)],
            ("eef_pos", "eef_rot_axis_angle", "gripper_width"),
        )
        columns = {STATE: joined([robot + part for robot in robots for part in parts])}
        columns |= {
            name: joined([r + array for r in robots])
            for name, array in ARRAYS.items()
            if robots[0] + array in self._arrays
        }
        if frames := list(takewhile(self._arrays.__contains__, (f"camera{index}_frame" for index in count()))):
            columns["source_frame"] = joined(frames)
        if "position_sigma" in columns:
            columns["position_sigma"] = np.nan_to_num(columns["position_sigma"], nan=UNKNOWN_SIGMA)
        timed = "timestamp" in self._arrays
        times = (
            self._arrays["timestamp"].rows(start, stop).ravel() if timed else np.arange(stop - start) / self.layout.fps
        )
        return columns | {"timestamp": times.astype(float)}

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        array = self._arrays[f"camera{camera}_rgb"]
        as_stored = (array.layout["compressor"] or {}).get("id") == JPEG_XL and array.layout["chunks"] == [
            1,
            *array.shape[1:],
        ]
        for row in range(self._starts[episode], min(self._starts[episode + 1], array.shape[0])):
            if not as_stored:
                yield array.rows(row, row + 1)[0]
            elif (data := array.raw(row, 0, 0, 0)) is not None:
                yield data

    def tasks(self, episode: int) -> tuple[str, ...]:
        return (str(self._attributes["task"]),) if "task" in self._attributes else ()


reader = ZarrReader
