"""Zarr replay buffers: UMI's, which hold poses, and Diffusion Policy's, whose arrays may be anything."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from umi_tools.config import Settings
from umi_tools.core.convention import Convention
from umi_tools.core.episode import Layout
from umi_tools.core.streams import Stream
from umi_tools.core.vision.images import Image
from umi_tools.core.vision.views import View
from umi_tools.datasets.actions.columns import ACTION, STATE, UNKNOWN_SIGMA, Columns, as_column
from umi_tools.datasets.manifest import read_manifest
from umi_tools.datasets.reader import Reader, is_or_holds, require_manifest
from umi_tools.datasets.writers import zarr_shards
from umi_tools.datasets.writers.zarr import ROBOT_ARRAYS, ZarrWriter, is_own_array

if TYPE_CHECKING:
    from ._zarr_store import Array, Store

_REAL_BUFFER = "replay_buffer.zarr"  # In a folder that Diffusion Policy recorded.
_OPEN_SHARDS = 8  # To open one is to list all its frames.
_DIFFUSION_POLICY_FPS = 10
_GOPRO_FPS = 60000 / 1001


def _shape(camera: "Array") -> tuple[int, int]:
    return camera.shape[1], camera.shape[2]


def _are_bytes(values: np.ndarray) -> bool:
    return np.array_equal(values, values.round().clip(0, 255))


def _is_camera(array: "Array") -> bool:
    """Push-T stores its pixels as floats. Their values tell them from a map of points, which has the same shape."""
    if array.shape[3:] != (3,):
        return False
    if array.dtype.kind != "f":
        return array.dtype == np.uint8
    first = array.rows(0, 1)
    return _are_bytes(first) and bool((first > 1).any())


class _StoreReader(Reader):
    def __init__(self, path: Path, settings: Settings, store: "Store") -> None:
        self._store = store
        self.count = len(store.starts) - 1
        super().__init__(path, settings)
        self.faults += store.faults()
        self.unread += store.others

    def _times(self, episode: int) -> np.ndarray:
        if "timestamp" in self._store.arrays:
            return self._store.rows("timestamp", episode).ravel().astype(float)
        return np.arange(self._store.starts[episode + 1] - self._store.starts[episode]) / self.layout.fps

    def tasks(self, episode: int) -> tuple[str, ...]:
        return (str(self._store.attributes["task"]),) if "task" in self._store.attributes else ()


class UmiReader(_StoreReader):
    format = "zarr"
    meaning = Convention()

    @property
    def is_ours(self) -> bool:
        return self._store.is_ours

    def open(self) -> None:
        arrays = self._store.arrays
        self.manifest = read_manifest(self._store.attributes.pop("umi_manifest", {}))
        cameras = {name.removesuffix("_rgb"): _shape(arrays[name]) for name in self._each("camera{}_rgb")}
        robots = len(self._each("robot{}_eef_pos"))
        wrists = list(cameras.items())[:robots]
        views = {name: View(shape[::-1], "wrist", gripper=self.settings.gripper) for name, shape in wrists}
        self.layout = Layout(cameras, self.hints.fps or _GOPRO_FPS, robots, views=views)

    def _each(self, form: str) -> list[str]:
        """The arrays with such a name, for each number from 0 until there is none."""
        return list(takewhile(self._store.arrays.__contains__, map(form.format, count())))

    def _joined(self, names: list[str], episode: int) -> np.ndarray:
        parts = [self._store.rows(name, episode) for name in names]
        return as_column(np.hstack([part.reshape(len(part), -1) for part in parts]))

    def columns(self, episode: int) -> Columns:
        parts = "eef_pos", "eef_rot_axis_angle", "gripper_width"
        state = [f"robot{robot}_{part}" for robot in range(self.layout.robots) for part in parts]
        columns = {STATE: self._joined(state, episode)}
        forms = {column: f"robot{{}}_{array}" for column, array in ROBOT_ARRAYS.items()}
        for column, form in (forms | {"source_frame": "camera{}_frame"}).items():
            if names := self._each(form):
                columns[column] = self._joined(names, episode)
        if "position_sigma" in columns:
            columns["position_sigma"] = np.nan_to_num(columns["position_sigma"], nan=UNKNOWN_SIGMA)
        return columns | {"timestamp": self._times(episode)}

    def streams(self, episode: int) -> dict[str, Stream]:
        others = (name for name in self._store.arrays if not is_own_array(name, self.layout))
        return {name: Stream(self._store.rows(name, episode)) for name in others}

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        return self._store.images(f"camera{camera}_rgb", episode)

    def end_poses(self, episode: int) -> tuple[tuple[float, ...], ...]:
        ends = [self._each(f"robot{{}}_demo_{end}_pose") for end in ("start", "end")]
        if any(len(names) != self.layout.robots for names in ends):
            return ()
        return tuple(tuple(self._joined(names, episode)[0].tolist()) for names in ends)


class ReplayBufferReader(_StoreReader):
    format = "replay_buffer"
    commanded = True

    def open(self) -> None:
        arrays = self._store.arrays
        cameras = {name: _shape(array) for name, array in arrays.items() if _is_camera(array)}
        self.layout = Layout(cameras, self.hints.fps or _DIFFUSION_POLICY_FPS, 0)
        self._own = {column: name for column, name in {STATE: "state", ACTION: "action"}.items() if name in arrays}
        if "timestamp" not in arrays:
            self.assume_rate()
        if (self.path.parent / "videos").is_dir() and self.path.name == _REAL_BUFFER:
            self.unread.append("videos")

    def columns(self, episode: int) -> Columns:
        times = self._times(episode)
        columns = {column: self._store.rows(name, episode) for column, name in self._own.items()}
        return columns | {"timestamp": times - times[0]}

    def streams(self, episode: int) -> dict[str, Stream]:
        used = *self._own.values(), *self.layout.cameras, "timestamp"
        return {name: Stream(self._store.rows(name, episode)) for name in self._store.arrays if name not in used}

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        name = list(self.layout.cameras)[camera]
        for image in self._store.images(name, episode):
            if isinstance(image, bytes) or image.dtype == np.uint8:
                yield image
            elif _are_bytes(image):
                yield image.astype(np.uint8)
            else:
                raise ValueError(f"in episode {episode}, {name} has pixels that are not whole numbers from 0 to 255")


class ShardsReader(Reader):
    """Opens a shard only when one of its episodes is read."""

    format = "zarr_shards"
    meaning = Convention()

    def open(self) -> None:
        self.manifest = require_manifest((self.path / zarr_shards.MANIFEST).read_bytes())
        self.count, self.layout = len(self.manifest.episodes), self.manifest.layout
        self._files = sorted(self.path.glob(zarr_shards.SHARDS))
        self._firsts = [int(each.name.partition(".")[0].rpartition("-")[2]) for each in self._files]
        self._open_shard = lru_cache(_OPEN_SHARDS)(partial(reader, settings=self.settings))

    def _shard(self, episode: int) -> tuple[Reader, int]:
        number = bisect_right(self._firsts, episode) - 1
        shard = self._open_shard(self._files[number])
        if number < 0 or not shard or episode - self._firsts[number] >= shard.count:
            raise ValueError(f"the shard with episode {episode} is missing")
        return shard, episode - self._firsts[number]

    def columns(self, episode: int) -> Columns:
        shard, index = self._shard(episode)
        return shard.columns(index)

    def streams(self, episode: int) -> dict[str, Stream]:
        shard, index = self._shard(episode)
        return shard.streams(index)

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        shard, index = self._shard(episode)
        return shard.images(index, camera)


def reader(path: Path, settings: Settings) -> Reader | None:
    if (path / zarr_shards.MANIFEST).is_file() and any(path.glob(zarr_shards.SHARDS)):
        return ShardsReader(path, settings)
    if not (path / "meta/info.json").exists():
        path = next((path / name for name in (ZarrWriter.file_name, _REAL_BUFFER) if (path / name).exists()), path)
    if not is_or_holds(path, (".zip",), (".zgroup", "zarr.json")):
        return None
    from ._zarr_store import Store  # zarr is slow to load.

    store = Store(path)
    is_umi = store.is_ours or any(name.startswith("robot0_") for name in store.arrays)
    if is_umi and "robot0_eef_pos" not in store.arrays:
        raise KeyError("data/robot0_eef_pos")
    return (UmiReader if is_umi else ReplayBufferReader)(path, settings, store)
