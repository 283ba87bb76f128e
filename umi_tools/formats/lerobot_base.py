"""What LeRobot's two versions share."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from umi_tools.core.findings import UmiError
from umi_tools.core.records import Columns

from .lerobot_video import encoded, video_feature
from .statistics import Statistics, Summary
from .writer import Item, Manifest, Writer

IMAGES = "observation.images."


def table(columns: Columns) -> pa.Table:
    return pa.table({
        name: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]) if values.ndim > 1 else values
        for name, values in columns.items()
    })  # fmt: skip


class LeRobotWriter(Writer):
    def start(self) -> None:
        if any(side % 2 for shape in self.layout.cameras.values() for side in shape):
            raise UmiError("bad_setting", "A video needs an even width and height.", "Give --size WIDTHxHEIGHT.")
        self.fps, self.keys = round(self.layout.fps), [IMAGES + name for name in self.layout.cameras]
        self.episodes = self.rows = self.trained = 0
        self.tasks, self._statistics, self._features = dict[str, int](), Statistics(), dict[str, Any]()

    def file(self, name: str) -> Path:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        return self.path / name

    def columns(self, item: Item) -> Columns:
        """Times come from frame counts, since the loader allows a row only 0.1 ms from its frame."""
        rows = np.arange(len(item.times))
        for task in item.card.tasks:
            self.tasks.setdefault(task, len(self.tasks))
        columns: Columns = dict(item.columns)
        columns |= {"timestamp": (rows / self.fps).astype(np.float32), "frame_index": rows}
        columns |= {"episode_index": np.full(len(rows), self.episodes), "index": rows + self.rows}
        return columns | {"task_index": np.full(len(rows), self.tasks[item.task])}

    def packets(self, item: Item, camera: int) -> Iterator[bytes]:
        shape = list(self.layout.cameras.values())[camera]
        return item.packets(camera) if item.packets else encoded(item.images(camera), shape, self.fps)

    def counted(self, item: Item, columns: Columns, pixels: Columns) -> dict[str, Summary]:
        """Notes that an episode is written, and gives its statistics."""
        self._features = self._features or {
            name: {"dtype": values.dtype.name, "shape": values.shape[1:] or [1], "names": self.layout.names.get(name)}
            for name, values in columns.items()
        }
        self.episodes, self.rows = self.episodes + 1, self.rows + len(item.times)
        if item.card.split != "eval" or not self.trained:  # A dataset of only evaluation episodes still needs some.
            self._statistics.add(columns | pixels)
        self.trained += item.card.split != "eval"
        return {
            name: each | {"count": [len(item.times)]}
            for name, each in Statistics().add(columns | pixels).summary().items()
        }

    def write_metadata(self, manifest: Manifest, own: dict[str, Any]) -> None:
        splits = {"train": (0, self.trained), "eval": (self.trained, self.episodes)}
        videos = {
            key: video_feature(shape, self.fps)
            for key, shape in zip(self.keys, self.layout.cameras.values(), strict=True)
        }
        info = own | {
            "robot_type": self.layout.robot,
            "total_episodes": self.episodes,
            "total_frames": self.rows,
            "total_tasks": len(self.tasks),
            "chunks_size": 1000,
            "fps": self.fps,
            "splits": {name: f"{start}:{end}" for name, (start, end) in splits.items() if end > start},
            "features": self._features | videos,
        }
        statistics = self._statistics.summary()
        statistics |= {key: statistics[key] | {"count": statistics["index"]["count"]} for key in self.keys}
        for name, content in {"info": info, "stats": statistics, "umi": manifest}.items():
            self.file(f"meta/{name}.json").write_text(json.dumps(content, indent=1))
