"""LeRobot v3.0."""

import json
from contextlib import ExitStack, closing
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .lerobot_base import LeRobotWriter, table
from .lerobot_video import VideoFile
from .writer import Item, Manifest

_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _VIDEO, _EPISODES = (
    f"data/{_FILE}.parquet",
    f"videos/{{video_key}}/{_FILE}.mp4",
    f"meta/episodes/{_FILE}.parquet",
)
# The loader compares times as float32, which beyond 1024 s is coarser than its tolerance.
_LONGEST_FILE_S, _MOST_EPISODES_A_FILE = 1000, 100


def _tasks(tasks: dict[str, int]) -> pa.Table:
    """LeRobot reads this with pandas, and takes the task from the index."""
    kinds = {"task_index": ("int64", "int64"), "task": ("unicode", "object")}
    columns = [
        {"name": n, "field_name": n, "pandas_type": a, "numpy_type": b, "metadata": None} for n, (a, b) in kinds.items()
    ]
    pandas = {"index_columns": ["task"], "column_indexes": [], "columns": columns}
    return pa.table({"task_index": list(tasks.values()), "task": list(tasks)}, metadata={"pandas": json.dumps(pandas)})


class FormatWriter(LeRobotWriter):
    """Each file of rows has a video for each camera and a file of episodes, with the same number."""

    def start(self) -> None:
        super().start()
        self._open, self._number, self._first_row, self._listed = ExitStack(), -1, 0, list[dict[str, Any]]()

    @property
    def _place(self) -> dict[str, int]:
        return {"chunk_index": self._number // 1000, "file_index": self._number % 1000}

    def _end_files(self) -> None:
        self._open.close()
        if self._listed:
            pq.write_table(pa.Table.from_pylist(self._listed), self.file(_EPISODES.format(**self._place)))

    def _start_files(self, schema: pa.Schema) -> None:
        self._end_files()
        self._number, self._first_row, self._listed = self._number + 1, self.rows, []
        self._data = self._open.enter_context(pq.ParquetWriter(self.file(_DATA.format(**self._place)), schema))
        self._videos = {
            key: self._open.enter_context(
                closing(VideoFile(self.path / _VIDEO.format(video_key=key, **self._place), shape, self.fps))
            )
            for key, shape in zip(self.keys, self.layout.cameras.values(), strict=True)
        }

    def add(self, item: Item) -> None:
        columns, length = self.columns(item), len(item.times)
        rows = table(columns)
        if (
            len(self._listed) % _MOST_EPISODES_A_FILE == 0
            or self.rows + length - self._first_row > _LONGEST_FILE_S * self.fps
        ):
            self._start_files(rows.schema)
        self._data.write_table(rows)
        listed: dict[str, Any] = {"episode_index": self.episodes, "tasks": list(item.card.tasks), "length": length}
        listed |= {"dataset_from_index": self.rows, "dataset_to_index": self.rows + length}
        for part in ("data", *(f"videos/{key}" for key in self.keys), "meta/episodes"):
            listed |= {f"{part}/{name}": value for name, value in self._place.items()}
        pixels = {}
        for camera, (key, video) in enumerate(self._videos.items()):
            listed[f"videos/{key}/from_timestamp"] = video.frames / self.fps
            pixels[key] = video.add(self.packets(item, camera))
            listed[f"videos/{key}/to_timestamp"] = video.frames / self.fps
        statistics = self.counted(item, columns, pixels)
        self._listed.append(
            listed | {f"stats/{name}/{key}": v for name, each in statistics.items() for key, v in each.items()}
        )

    def finish(self, manifest: Manifest) -> None:
        self._end_files()
        pq.write_table(_tasks(self.tasks), self.file("meta/tasks.parquet"))
        sizes = {"data_files_size_in_mb": 100, "video_files_size_in_mb": 200}
        self.write_metadata(manifest, {"codebase_version": "v3.0", **sizes, "data_path": _DATA, "video_path": _VIDEO})

    def close(self) -> None:
        self._open.close()
