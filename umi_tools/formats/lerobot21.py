"""LeRobot v2.1, which openpi reads."""

import json
from contextlib import closing
from typing import Any

import pyarrow.parquet as pq

from .lerobot_base import LeRobotWriter, table
from .lerobot_video import VideoFile
from .writer import Item, Manifest

_DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
_VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"


class FormatWriter(LeRobotWriter):
    def _list(self, name: str, line: dict[str, Any]) -> None:
        with self.file(f"meta/{name}.jsonl").open("a") as file:
            file.write(json.dumps(line) + "\n")

    def add(self, item: Item) -> None:
        columns, index, pixels = self.columns(item), self.episodes, {}
        place = {"episode_chunk": index // 1000, "episode_index": index}
        pq.write_table(table(columns), self.file(_DATA.format(**place)))
        for camera, (key, shape) in enumerate(zip(self.keys, self.layout.cameras.values(), strict=True)):
            with closing(VideoFile(self.path / _VIDEO.format(video_key=key, **place), shape, self.fps)) as video:
                pixels[key] = video.add(self.packets(item, camera))
        self._list("episodes", {"episode_index": index, "tasks": item.card.tasks, "length": len(item.times)})
        self._list("episodes_stats", {"episode_index": index, "stats": self.counted(item, columns, pixels)})

    def finish(self, manifest: Manifest) -> None:
        for task, index in self.tasks.items():
            self._list("tasks", {"task_index": index, "task": task})
        counts = {"total_videos": self.episodes * len(self.keys), "total_chunks": -(-self.episodes // 1000)}
        self.write_metadata(manifest, {"codebase_version": "v2.1", **counts, "data_path": _DATA, "video_path": _VIDEO})

    def close(self) -> None:
        """No file stays open between episodes."""
