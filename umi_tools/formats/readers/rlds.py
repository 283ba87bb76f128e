"""RLDS that umi wrote. Others' has no fixed names to read it by."""

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from tfrecord.example_pb2 import Example

from umi_tools.core.images import Image
from umi_tools.core.records import Columns

from ..manifest import checked, layout_of
from ..rlds import SPLITS, VERSION, step_key
from .base import Reader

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
            size, start = int.from_bytes(head, "little"), file.tell() - 8
            if start + size + _FRAMING > shard.stat().st_size:
                raise ValueError(f"{shard.name} is cut short")
            yield shard, start + 12, size, shard.stat().st_mtime_ns
            file.seek(start + size + _FRAMING)


class RldsReader(Reader):
    format = "rlds"

    def open(self) -> None:
        root = self.path if (self.path / VERSION).is_dir() else self.path.parent
        if not (root / "umi.json").is_file():
            raise ValueError("umi reads only the RLDS that it wrote")
        self.manifest = checked(json.loads((root / "umi.json").read_bytes()))
        shards = [shard for split in SPLITS.values() for shard in sorted(root.glob(f"{VERSION}/*-{split}.tfrecord-*"))]
        self._records = [record for shard in shards for record in _records(shard)]
        self.count, self.layout = len(self._records), layout_of(self.manifest)

    def columns(self, episode: int) -> Columns:
        features, columns = _features(*self._records[episode]), {}
        rows = len(features[step_key("timestamp")].float_list.value)
        for name, dtype in (self.manifest["columns"] | {"timestamp": "float64"}).items():
            feature = features[step_key(name)]
            values = np.array(feature.float_list.value or feature.int64_list.value, dtype)
            columns[name] = values if len(values) == rows else values.reshape(rows, -1)
        return columns

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        return iter(
            _features(*self._records[episode])[
                f"steps/observation/{list(self.layout.cameras)[camera]}"
            ].bytes_list.value
        )


reader = RldsReader
