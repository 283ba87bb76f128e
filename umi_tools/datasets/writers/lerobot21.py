"""LeRobot v2.1, which openpi and GR00T read."""

import json
import shlex
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from umi_tools.core.convention import preset_name
from umi_tools.datasets.manifest import Manifest
from umi_tools.datasets.writer import Record

from ._lerobot import LeRobotWriter
from ._trainer_files import GROOT_CONFIG, trainer_files

_DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
_VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"


class Version21Writer(LeRobotWriter):
    file_name = "lerobot21"

    @classmethod
    def training(cls, manifest: Manifest, path: str) -> str:
        if preset_name(manifest.export.action) != "groot":
            return ""
        words = [
            "python GROOT_CHECKOUT/gr00t/experiment/launch_finetune.py --base-model-path nvidia/GR00T-N1.6-3B",
            f"--dataset-path {shlex.quote(path)} --embodiment-tag NEW_EMBODIMENT",
            f"--modality-config-path {shlex.quote(f'{path}/{GROOT_CONFIG}')}",
        ]
        return " \\\n    ".join(words)

    def resume(self, dataset: Path, manifest: Manifest) -> None:
        super().resume(dataset, manifest)
        for name in ("meta/episodes.jsonl", "meta/episodes_stats.jsonl"):
            shutil.copyfile(dataset / name, self.file(name))
        tasks = map(json.loads, (dataset / "meta/tasks.jsonl").read_text().splitlines())
        self.tasks = {each["task"]: each["task_index"] for each in tasks}

    def _list(self, name: str, line: dict[str, Any]) -> None:
        with self.file(f"meta/{name}.jsonl").open("a") as file:
            file.write(json.dumps(line) + "\n")

    def add(self, record: Record) -> None:
        index = self.episodes
        place = {"episode_chunk": index // 1000, "episode_index": index}
        pq.write_table(self.table(record), self.file(_DATA.format(**place)))
        with ExitStack() as files:
            videos = self.open_videos(record, files, lambda key: self.file(_VIDEO.format(video_key=key, **place)))
            pixels = self.add_images(record, videos)
        self._list("episodes", {"episode_index": index, "tasks": record.listed.tasks, "length": len(record.times)})
        self._list("episodes_stats", {"episode_index": index, "stats": self.count(record, pixels)})

    def finish(self, manifest: Manifest) -> None:
        for task, index in self.tasks.items():
            self._list("tasks", {"task_index": index, "task": task})
        videos = sum(feature["dtype"] == "video" for feature in self.features.values())
        counts = {"total_videos": videos * self.episodes, "total_chunks": -(-self.episodes // 1000)}
        self.write_metadata(manifest, {"codebase_version": "v2.1", **counts, "data_path": _DATA, "video_path": _VIDEO})
        for name, text in trainer_files(manifest, self.statistics.summary()).items():
            self.file(name).write_text(text)


writer = Version21Writer
