"""LeRobot v3.0."""

import json
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from umi_tools.core.convention import preset_name
from umi_tools.datasets.actions.columns import STATE, flat_names
from umi_tools.datasets.manifest import Manifest
from umi_tools.datasets.writer import Record

from ._lerobot import IMAGES, LeRobotWriter, read_text_table, text_table

_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA = f"data/{_FILE}.parquet"
_VIDEO = f"videos/{{video_key}}/{_FILE}.mp4"
_EPISODES = f"meta/episodes/{_FILE}.parquet"
_LONGEST_FILE_S = 1000  # The loader compares times as float32, which beyond 1024 s is coarser than its tolerance.
_MOST_EPISODES_A_FILE = 100
_PRETRAINED = {"smolvla": "lerobot/smolvla_base", "pi0": "lerobot/pi0_base"}


class Version3Writer(LeRobotWriter):
    """Each file of rows has a video for each camera and a file of episodes, with the same number."""

    file_name = "lerobot"

    @classmethod
    def training(cls, manifest: Manifest, path: str) -> str:
        """The command that trains on it. Left to itself, lerobot-train takes every observation as an input."""
        convention = manifest.convention
        if not convention or not manifest.cameras:
            return ""
        inputs = {STATE: {"type": "STATE", "shape": [len(flat_names(manifest.names[STATE]))]}}
        inputs |= {IMAGES + name: {"type": "VISUAL", "shape": [3, *shape]} for name, shape in manifest.cameras.items()}
        policy = "umi_act" if convention.mode == "relative" else "act"
        base = ""
        if (preset := preset_name(manifest.export.action)) in _PRETRAINED:
            policy = f"umi_{preset}" if manifest.embodiments or "visible" in manifest.columns else preset
            base = f" --policy.pretrained_path={_PRETRAINED[preset]}"
        words = [
            f"lerobot-train --policy.type={policy}{base}",
            f"--dataset.repo_id=local/dataset --dataset.root={shlex.quote(path)}",
            f"--policy.input_features={shlex.quote(json.dumps(inputs))}",
            "--policy.push_to_hub=false",
        ]
        plug_in = f"# {policy} comes with lerobot_policy_umi, a folder of umi's repository that pip installs.\n"
        return (plug_in if policy.startswith("umi_") else "") + " \\\n    ".join(words)

    def start(self) -> None:
        super().start()
        self._open = ExitStack()
        self._number = -1
        self._first_row = 0
        self._listed: list[dict[str, Any]] = []

    def resume(self, dataset: Path, manifest: Manifest) -> None:
        super().resume(dataset, manifest)
        self.tasks = read_text_table(dataset / "meta/tasks.parquet", "task")
        self._number = len(list(dataset.glob("meta/episodes/chunk-*/file-*.parquet"))) - 1

    @property
    def _place(self) -> dict[str, int]:
        return {"chunk_index": self._number // 1000, "file_index": self._number % 1000}

    def _end_files(self) -> None:
        self._open.close()
        if self._listed:
            pq.write_table(pa.Table.from_pylist(self._listed), self.file(_EPISODES.format(**self._place)))

    def _start_files(self, record: Record, schema: pa.Schema) -> None:
        self._end_files()
        self._number += 1
        self._first_row = self.rows
        self._listed = []
        self._data = self._open.enter_context(pq.ParquetWriter(self.file(_DATA.format(**self._place)), schema))
        self._videos = self.open_videos(
            record, self._open, lambda key: self.file(_VIDEO.format(video_key=key, **self._place))
        )

    def add(self, record: Record) -> None:
        rows = self.table(record)
        end = self.rows + len(rows)
        if len(self._listed) % _MOST_EPISODES_A_FILE == 0 or end - self._first_row > _LONGEST_FILE_S * self.fps:
            self._start_files(record, rows.schema)
        self._data.write_table(rows)
        listed: dict[str, Any] = {
            "episode_index": self.episodes,
            "tasks": list(record.listed.tasks),
            "length": len(rows),
        }
        listed |= {"dataset_from_index": self.rows, "dataset_to_index": end}
        for part in ("data", *(f"videos/{key}" for key in self._videos), "meta/episodes"):
            listed |= {f"{part}/{name}": value for name, value in self._place.items()}
        for key in self._videos:
            listed[f"videos/{key}/from_timestamp"] = (self.rows - self._first_row) / self.fps
            listed[f"videos/{key}/to_timestamp"] = (end - self._first_row) / self.fps
        for name, statistics in self.count(record, self.add_images(record, self._videos)).items():
            listed |= {f"stats/{name}/{key}": values for key, values in statistics.items()}
        self._listed.append(listed)

    def finish(self, manifest: Manifest) -> None:
        self._end_files()
        pq.write_table(text_table("task", self.tasks), self.file("meta/tasks.parquet"))
        sizes = {"data_files_size_in_mb": 100, "video_files_size_in_mb": 200}
        self.write_metadata(manifest, {"codebase_version": "v3.0", **sizes, "data_path": _DATA, "video_path": _VIDEO})

    def close(self) -> None:
        self._open.close()


writer = Version3Writer
