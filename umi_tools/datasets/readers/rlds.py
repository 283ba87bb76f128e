"""RLDS: ours by its manifest, and others' by its features.json."""

import errno
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from google.protobuf.message import DecodeError

from umi_tools.config import Settings
from umi_tools.core.episode import Layout, NativeForm
from umi_tools.core.streams import ROW_TASK, Stream
from umi_tools.core.text.documents import parse_json
from umi_tools.core.vision.images import Image
from umi_tools.datasets.actions.columns import ACTION, STATE, Columns
from umi_tools.datasets.actions.parts import joined, parts_of
from umi_tools.datasets.reader import Reader, decode_image, require_manifest
from umi_tools.datasets.writers.rlds import SPLITS, VERSION, step_key

_MARKS = "is_first", "is_last"  # These only say where an episode starts and ends.
_INSTRUCTIONS = "language_instruction", "observation.natural_language_instruction"
_NUMBERS = "float32", "float64", "int32", "int64", "bool"
_USUAL_FPS = 10
_JPEG = b"\xff\xd8"
_FRAMING = 16  # A record's length and two checksums.


@lru_cache(1)
def _features(shard: Path, start: int, size: int, changed_ns: int) -> Any:
    from tfrecord.example_pb2 import Example  # It loads PyTorch, where that is installed.

    with shard.open("rb") as file:
        file.seek(start)
        try:
            return Example.FromString(file.read(size)).features.feature
        except DecodeError as error:
            raise ValueError(f"{shard.name} is damaged") from error


def _records(shard: Path) -> Iterator[tuple[Path, int, int, int]]:
    with shard.open("rb") as file:
        while head := file.read(8):
            size = int.from_bytes(head, "little")
            start = file.tell() - 8
            if start + size + _FRAMING > shard.stat().st_size:
                raise ValueError(f"{shard.name} is cut short")
            yield shard, start + 12, size, shard.stat().st_mtime_ns
            file.seek(start + size + _FRAMING)


class RldsReader(Reader):
    format = "rlds"

    def open(self) -> None:
        root = self.path if (self.path / VERSION).is_dir() else self.path.parent
        self.manifest = require_manifest((root / "umi.json").read_bytes())
        shards = [shard for split in SPLITS.values() for shard in sorted(root.glob(f"{VERSION}/*-{split}.tfrecord-*"))]
        self._records = [record for shard in shards for record in _records(shard)]
        self._column_types = self.manifest.columns | {"timestamp": "float64"}
        self._stream_types = {name: listed.dtype for name, listed in self.manifest.streams.items()}
        self.count = len(self._records)
        self.layout = self.manifest.layout

    def _arrays(self, episode: int, types: dict[str, str]) -> Columns:
        features = _features(*self._records[episode])
        rows = len(features[step_key("timestamp")].float_list.value)
        arrays = {}
        for name, dtype in types.items():
            feature = features[step_key(name)]
            texts = [each.decode() for each in feature.bytes_list.value]
            values = np.array(texts or feature.float_list.value or feature.int64_list.value, dtype)
            arrays[name] = values if len(values) == rows else values.reshape(rows, -1)
        return arrays

    def columns(self, episode: int) -> Columns:
        return self._arrays(episode, self._column_types)

    def streams(self, episode: int) -> dict[str, Stream]:
        return {name: Stream(values) for name, values in self._arrays(episode, self._stream_types).items()}

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        key = f"steps/observation/{list(self.layout.cameras)[camera]}"
        return iter(_features(*self._records[episode])[key].bytes_list.value)


def _leaves(feature: dict[str, Any], key: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each tensor, text or image of a features.json, by its key in a record."""
    if "sequence" in feature:
        yield from _leaves(feature["sequence"]["feature"], key)
    elif "featuresDict" in feature:
        for name, inner in sorted(feature["featuresDict"]["features"].items()):
            yield from _leaves(inner, f"{key}/{name}" if key else name)
    else:
        yield key, feature


def _shape(described: dict[str, Any]) -> list[int]:
    return list(map(int, described.get("shape", {}).get("dimensions", ())))


def _is_readable(leaf: dict[str, Any]) -> bool:
    if tensor := leaf.get("tensor"):
        return tensor.get("encoding", "none") == "none" and -1 not in _shape(tensor)
    return "text" in leaf or "classLabel" in leaf or leaf.get("image", {}).get("dtype") in ("uint8", "uint16")


def _decoded(stored: Any, leaf: dict[str, Any]) -> np.ndarray:
    if "image" in leaf:
        images = [decode_image(data, cv2.IMREAD_UNCHANGED) for data in stored.bytes_list.value]
        return np.reshape(images, (-1, *_shape(leaf["image"])))
    tensor = leaf.get("tensor", {"dtype": "string" if "text" in leaf else "int64"})
    if tensor["dtype"] == "string":
        return np.array([text.decode(errors="replace") for text in stored.bytes_list.value])
    values = np.array(stored.float_list.value or stored.int64_list.value).astype(tensor["dtype"])
    return values.reshape(-1, *_shape(tensor))


class OthersReader(Reader):
    """As in Open X-Embodiment. Each step's features become columns, with dots for slashes."""

    format = "rlds"
    commanded = True

    def open(self) -> None:
        leaves = dict(_leaves(parse_json((self.path / "features.json").read_bytes())))
        steps = {key.removeprefix("steps/").replace("/", "."): key for key in leaves if key.startswith("steps/")}
        self._leaves = leaves
        self._keys = {name: key for name, key in steps.items() if _is_readable(leaves[key]) and name not in _MARKS}
        self.unread += [key for key in leaves if key not in self._keys.values() and not key.endswith(_MARKS)]
        shapes = {name: _shape(leaves[key].get("image", {})) for name, key in self._keys.items()}
        self._cameras = [name for name, shape in shapes.items() if shape[2:] == [3]]
        numeric = [name for name, key in self._keys.items() if leaves[key].get("tensor", {}).get("dtype") in _NUMBERS]
        self._parts = parts_of(numeric)
        shards = sorted(self.path.glob("*.tfrecord-*"), key=lambda shard: ("-train." not in shard.name, shard))
        if not shards:
            raise FileNotFoundError(errno.ENOENT, "", "its .tfrecord files")
        self._records = [record for shard in shards for record in _records(shard)]
        self.count = len(self._records)
        cameras = {name.removeprefix("observation."): (shapes[name][0], shapes[name][1]) for name in self._cameras}
        self.layout = Layout(cameras, self.hints.fps or _USUAL_FPS, 0, native=NativeForm(tuple(self._parts)))
        self.assume_rate()

    def _column(self, episode: int, name: str) -> np.ndarray:
        key = self._keys[name]
        return _decoded(_features(*self._records[episode])[key], self._leaves[key])

    def columns(self, episode: int) -> Columns:
        own = [name for name in (STATE, ACTION) if name in self._keys]
        parts = {name: self._column(episode, name) for names in self._parts.values() for name in names}
        columns = {name: self._column(episode, name) for name in own} | joined(parts, self._parts)
        rows = max(map(len, columns.values()), default=0)
        return columns | {"timestamp": np.arange(rows) / self.layout.fps}

    def _row_tasks(self, episode: int) -> list[str]:
        named = (name for name in _INSTRUCTIONS if name in self._keys)
        return next((self._column(episode, name).tolist() for name in named), [])

    def tasks(self, episode: int) -> tuple[str, ...]:
        return tuple(filter(None, dict.fromkeys(self._row_tasks(episode))))

    def streams(self, episode: int) -> dict[str, Stream]:
        others = (name for name in self._keys if name not in (STATE, ACTION, *self._cameras))
        streams = {name: Stream(self._column(episode, name)) for name in others}
        tasks = self._row_tasks(episode)
        return streams | {ROW_TASK: Stream(np.array(tasks))} if tasks else streams

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        for data in _features(*self._records[episode])[self._keys[self._cameras[camera]]].bytes_list.value:
            yield data if data.startswith(_JPEG) else decode_image(data, cv2.IMREAD_COLOR_RGB)

    def splits(self, episode: int) -> list[str]:
        return ["train" if "-train." in self._records[episode][0].name else "eval"]


def reader(path: Path, settings: Settings) -> Reader | None:
    infos = [*path.glob("dataset_info.json"), *sorted(path.glob("[0-9]*.*.*/dataset_info.json"))]
    if not infos:
        return None
    folder = infos[-1].parent
    return RldsReader(path, settings) if (folder.parent / "umi.json").is_file() else OthersReader(folder, settings)
