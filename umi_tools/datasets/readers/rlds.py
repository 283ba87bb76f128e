"""RLDS that umi wrote. Others' has no fixed names to read it by."""

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from tfrecord.example_pb2 import Example

from umi_tools.config import Settings
from umi_tools.core.images import Image
from umi_tools.core.streams import Stream
from umi_tools.datasets.columns import Columns
from umi_tools.datasets.manifest import read_manifest
from umi_tools.datasets.reader import Reader, is_or_holds
from umi_tools.datasets.writers.rlds import SPLITS, VERSION, step_key

_FRAMING = 16  # A record's length and two checksums.


@lru_cache(1)
def _features(shard: Path, start: int, size: int, changed_ns: int) -> Any:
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
        ours = root / "umi.json"
        self.manifest = read_manifest(json.loads(ours.read_bytes())) if ours.is_file() else None
        if not self.manifest:
            raise ValueError("umi reads only the RLDS that it wrote")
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


def reader(path: Path, settings: Settings) -> Reader | None:
    return (
        RldsReader(path, settings) if is_or_holds(path, (), ("1.0.0/dataset_info.json", "dataset_info.json")) else None
    )
