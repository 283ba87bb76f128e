"""LeRobot v2.0, v2.1 and v3.0."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from umi_tools.core.convention import Convention
from umi_tools.core.findings import Finding
from umi_tools.core.images import Image
from umi_tools.core.records import Columns, Layout

from ..lerobot_base import IMAGES
from ..manifest import checked
from . import videos
from .base import Reader

_AGAIN = "Write the dataset's metadata again, or export it afresh."


def _lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8-sig").splitlines() if line.strip()]


def _values(column: pa.ChunkedArray) -> np.ndarray:
    array = column.combine_chunks()
    while pa.types.is_nested(array.type):
        array = array.flatten()
    values = array.to_numpy(zero_copy_only=False)
    if not len(column) or len(values) % len(column):
        raise ValueError("its rows differ in length")
    return values if len(values) == len(column) else values.reshape(len(column), -1)


def _part_names(names: Any) -> list[str] | None:
    names = next(iter(names.values()), None) if isinstance(names, dict) else names
    return names if isinstance(names, list) and all(isinstance(name, str) for name in names) else None


class LeRobotReader(Reader):
    def _json(self, name: str) -> Any:
        file = self.path / f"meta/{name}.json"
        return json.loads(file.read_bytes()) if file.exists() else {}

    def open(self) -> None:
        self.info, ours = self._json("info"), self._json("umi")
        self.manifest, self.statistics, features = checked(ours), self._json("stats"), self.info["features"]
        self.format = "lerobot" if self.info["codebase_version"].startswith("v3") else "lerobot21"
        if self.format == "lerobot":
            files, self._episodes = sorted(self.path.glob("meta/episodes/*/*.parquet")), []
            for file in files:
                names = [name for name in pq.read_schema(file).names if not name.startswith("stats/")]
                self._episodes += pq.read_table(file, columns=names).to_pylist()
            self._task_count = pq.read_metadata(self.path / "meta/tasks.parquet").num_rows
        else:
            self._episodes, self._task_count = (
                _lines(self.path / "meta/episodes.jsonl"),
                len(_lines(self.path / "meta/tasks.jsonl")),
            )
        self._cameras = [key for key, feature in features.items() if feature["dtype"] in ("video", "image")]
        self._numeric = [key for key, f in features.items() if key not in self._cameras and f["dtype"] != "string"]
        shapes = {key.removeprefix(IMAGES): features[key]["shape"] for key in self._cameras}
        cameras = {name: (s[1], s[2]) if s[0] in (1, 3) else (s[0], s[1]) for name, s in shapes.items()}
        parts = {key: _part_names(features[key].get("names")) for key in self._numeric}
        self.count, robot = len(self._episodes), self.info.get("robot_type") or "none"
        self.layout = Layout(cameras, float(self.info["fps"]), 0, robot, names=parts)
        self.meaning, self.commanded = Convention() if ours else None, not ours
        self._check_totals()

    def _check_totals(self) -> None:
        counted = {
            "episodes": self.count,
            "frames": sum(each["length"] for each in self._episodes),
            "tasks": self._task_count,
        }
        for name, count in counted.items():
            if (stated := self.info.get(f"total_{name}", count)) != count:
                self.faults.append(
                    Finding("schema", f"info.json has total_{name} {stated}, and there are {count}.", _AGAIN)
                )
        for key in (key for key in self._cameras if self.info["features"][key]["dtype"] == "video"):
            if missing := sorted(
                {path for index in range(self.count) if not (path := self._video(index, key)[0]).is_file()}
            ):
                message = f"{len(missing)} video(s) of {key} are missing, such as {missing[0].relative_to(self.path)}."
                self.faults.append(
                    Finding("missing_video", message, "Download them, or leave the images out with --no-images.")
                )

    def _file(self, template: str, episode: int, part: str, **more: str) -> Path:
        listed = self._episodes[episode]
        index = listed["episode_index"]
        place = {f"{name}_index": listed.get(f"{part}/{name}_index") for name in ("chunk", "file")}
        place |= {"episode_index": index, "episode_chunk": index // self.info.get("chunks_size", 1000)}
        if re.search(r"\{(?!\w+(:\d{0,2}d)?\})", self.info[template]):
            raise ValueError(f"{template} is not a path with numbers to fill in")
        relative = Path(self.info[template].format(**place, **more))
        if relative.is_absolute() or ".." in relative.parts:
            raise ValueError(f"{template} leads out of the dataset")
        return self.path / relative

    def _video(self, episode: int, key: str) -> tuple[Path, float, float, float]:
        listed, part = self._episodes[episode], f"videos/{key}"
        span = listed.get(f"{part}/from_timestamp", 0), listed.get(f"{part}/to_timestamp", np.inf)
        return self._file("video_path", episode, part, video_key=key), *span, 1 / self.layout.fps

    def _table(self, episode: int, names: list[str]) -> pa.Table:
        file = self._file("data_path", episode, "data")
        if missing := [name for name in names if name not in pq.read_schema(file).names]:
            raise KeyError(missing[0])
        return pq.read_table(
            file,
            columns=names,
            filters=[("episode_index", "=", self._episodes[episode]["episode_index"])],
            use_threads=False,
        )

    def columns(self, episode: int) -> Columns:
        table, length = self._table(episode, self._numeric), self._episodes[episode]["length"]
        if len(table) != length:
            raise ValueError(f"episode {episode} has {len(table)} rows, and its metadata says {length}")
        columns = {name: _values(table[name]) for name in self._numeric}
        for name, values in columns.items():
            if (size := values[0].size) != np.prod(shape := self.info["features"][name]["shape"]):
                raise ValueError(f"{name} has {size} values a row, and info.json says {shape}")
        if "task_index" in columns and columns["task_index"].max() >= self._task_count:
            raise ValueError(f"episode {episode} has a task_index that is in no list of tasks")
        return columns | {"timestamp": columns["timestamp"].astype(float)}

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        if self.info["features"][key := self._cameras[camera]]["dtype"] == "video":
            return videos.frames(*self._video(episode, key))
        stored = (each["bytes"].as_py() for each in self._table(episode, [key])[key])
        return (cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB) for data in stored)

    def packets(self, episode: int, camera: int) -> Iterator[bytes]:
        return videos.packets(*self._video(episode, self._cameras[camera]))

    def tasks(self, episode: int) -> tuple[str, ...]:
        return tuple(self._episodes[episode].get("tasks") or ())

    def splits(self, episode: int) -> list[str]:
        spans = {name: list(map(int, span.split(":"))) for name, span in (self.info.get("splits") or {}).items()}
        return [name for name, (start, end) in spans.items() if start <= self._episodes[episode]["episode_index"] < end]


reader = LeRobotReader
