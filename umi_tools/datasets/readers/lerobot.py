"""LeRobot v2.0, v2.1 and v3.0."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from umi_tools.config import Settings
from umi_tools.core.convention import Convention
from umi_tools.core.episode import Layout, NativeForm
from umi_tools.core.findings import Finding
from umi_tools.core.streams import ROW_TASK, Stream, image_stream
from umi_tools.core.text.documents import parse_json
from umi_tools.core.vision.images import Image
from umi_tools.datasets.actions.columns import ACTION, OWN_COLUMNS, STATE, Columns, flat_names
from umi_tools.datasets.actions.parts import joined, joined_names, parts_of
from umi_tools.datasets.entries import parse_with_entries
from umi_tools.datasets.manifest import read_manifest
from umi_tools.datasets.reader import Reader, decode_image
from umi_tools.datasets.writers import _language
from umi_tools.datasets.writers._language import INDEXES, SUBTASKS, TASKS
from umi_tools.datasets.writers._lerobot import IMAGES
from umi_tools.datasets.writers._videos import DEPTH_CODE, DEPTH_PIXELS
from umi_tools.runtime.storage.stand_ins import fetch

from . import _videos

_NOT_NUMBERS = "video", "image", "string", "language"
_DEEP_GREYS = "gray10le", DEPTH_PIXELS, "gray16le", "gray16be"
_AGAIN = "Write the dataset's metadata again, or export it afresh."


def _lines(path: Path) -> list[dict[str, Any]]:
    return [parse_json(line) for line in path.read_text("utf-8-sig").splitlines() if line.strip()]


def _values(column: pa.ChunkedArray) -> np.ndarray:
    """With each row flattened."""
    array = column.combine_chunks()
    array = getattr(array, "storage", array)
    while pa.types.is_nested(array.type):
        array = array.flatten()
    values = array.to_numpy(zero_copy_only=False)
    if not len(column) or len(values) % len(column):
        raise ValueError("its rows differ in length")
    return values if len(values) == len(column) else values.reshape(len(column), -1)


def _info(feature: dict[str, Any]) -> dict[str, Any]:
    return (feature.get("video_info") or {}) | (feature.get("info") or {})


def _texts(file: Path, name: str) -> dict[int, str]:
    """A list of tasks or subtasks, by index."""
    table = pq.read_table(file).to_pydict()
    texts = table[name if name in table else "__index_level_0__"]  # As pandas stores an index with no name.
    return dict(zip(table[f"{name}_index"], map(str, texts), strict=True))


def _modality_names(groups: dict[str, Any], column: str, size: int) -> list[str] | None:
    names: dict[int, str] = {}
    for group, span in groups.items():
        if span.get("original_key", column) == column:
            names |= {place: f"{group}_{place - span['start']}" for place in range(span["start"], span["end"])}
    return [names.get(place, f"part_{place}") for place in range(size)] if names else None


class LeRobotReader(Reader):
    def _json(self, name: str) -> Any:
        file = self.path / f"meta/{name}.json"
        try:
            return parse_with_entries(file.read_bytes()) if file.exists() else {}
        except json.JSONDecodeError as error:
            raise ValueError(f"meta/{name}.json is empty, or not JSON at line {error.lineno}") from error

    def _read_lists(self) -> None:
        if self.format == "lerobot21":
            self._episodes = _lines(self.path / "meta/episodes.jsonl")
            self._tasks = {each["task_index"]: each["task"] for each in _lines(self.path / "meta/tasks.jsonl")}
            return
        self._episodes = []
        for file in sorted(self.path.glob("meta/episodes/*/*.parquet")):
            with pq.ParquetFile(file) as opened:
                names = [name for name in opened.schema_arrow.names if not name.startswith("stats/")]
                self._episodes += opened.read(names, use_threads=False).to_pylist()
        self._tasks = _texts(self.path / "meta/tasks.parquet", "task")

    def _is_depth(self, key: str) -> bool:
        """By its mark, or by having more than 8 bits in one channel."""
        info = _info(self._features[key])
        is_marked = bool(info.get("is_depth_map") or info.get("video.is_depth_map"))
        if is_marked or self.manifest or not self.count:
            return is_marked
        if self._features[key]["dtype"] == "video":
            return info.get("video.pix_fmt") in _DEEP_GREYS
        first = next(self._decoded(0, key, cv2.IMREAD_UNCHANGED))
        return first.ndim == 2 and first.dtype != np.uint8

    def _find_indexed(self) -> dict[str, tuple[str, dict[int, str]]]:
        """The columns whose numbers stand for texts, with the name and the content of each one's list."""
        found = {}
        if "subtask_index" in self._features and (file := self.path / "meta/subtasks.parquet").exists():
            found["subtask_index"] = SUBTASKS, _texts(file, "subtask")
        for key, feature in self._features.items():
            if self.manifest:
                is_indexed = key in self.manifest.streams and INDEXES in self.manifest.streams[key].feature
            else:  # As in GR00T's datasets.
                is_whole = key.startswith("annotation.") and "int" in feature["dtype"] and self.count
                is_indexed = bool(is_whole) and {*_values(self._table(0, [key])[key]).ravel()} <= self._tasks.keys()
            found |= {key: (TASKS, self._tasks)} if is_indexed else {}
        return found

    def _shape(self, key: str) -> tuple[int, int]:
        """A camera's height and width. Another tool's video may be stored on its side."""
        if not self.manifest and self._features[key]["dtype"] == "video" and self.count:
            with suppress(OSError, ValueError):  # Reading its images will say what is wrong.
                return _videos.shape_of(self._video(0, key)[0])
        shape = self._features[key]["shape"]
        return (shape[1], shape[2]) if shape[0] in (1, 3) else (shape[0], shape[1])

    def _names(self, modality: dict[str, Any]) -> dict[str, Any]:
        """Of each column's parts. GR00T's modality.json has them where info.json does not."""
        names = {key: self._features[key].get("names") for key in self._numeric}
        sizes = {key: int(np.prod(self._features[key]["shape"])) for key in self._numeric}
        for column, section in {STATE: "state", ACTION: "action"}.items():
            if column in names and len(flat_names(names[column])) != sizes[column]:
                names[column] = _modality_names(modality.get(section, {}), column, sizes[column]) or names[column]
        flat = {key: flat_names(each) for key, each in names.items()}
        return names | {whole: joined_names(parts, sizes, flat) for whole, parts in self._parts.items()}

    def open(self) -> None:
        self.info = self._json("info")
        if missing := [key for key in ("codebase_version", "features", "fps", "data_path") if key not in self.info]:
            raise ValueError(f"its meta/info.json is not LeRobot's, since it has no {missing[0]}")
        self.statistics = self._json("stats")
        self.manifest = read_manifest(ours := self._json("umi"))
        self.meaning = Convention() if ours else None
        self.commanded = not ours
        self.format = "lerobot" if self.info["codebase_version"].startswith("v3") else "lerobot21"
        self._read_lists()
        self.count = len(self._episodes)
        self._period_s = 1 / float(self.info["fps"])
        self._features = features = self.info["features"]
        pictured = [key for key in features if features[key]["dtype"] in ("video", "image")]
        self._depths = list(filter(self._is_depth, pictured))
        self._indexed = self._find_indexed()
        not_cameras = {*self._depths, *(self.manifest.streams if self.manifest else ())}
        self._cameras = [key for key in pictured if key not in not_cameras]
        numbers = (key for key in features if features[key]["dtype"] not in _NOT_NUMBERS)
        self._numeric = [key for key in numbers if key not in self._indexed]
        cameras = {key.removeprefix(IMAGES): self._shape(key) for key in self._cameras}
        self._parts = parts_of(self._numeric)
        modality = self._json("modality")
        native = NativeForm(tuple(self._parts), dict(zip(cameras, self._cameras, strict=True)), modality)
        robot = self.info.get("robot_type") or "none"
        self.layout = Layout(cameras, float(self.info["fps"]), 0, robot, names=self._names(modality), native=native)
        if self.manifest:
            self._has_row_tasks = ROW_TASK in self.manifest.streams
        else:
            self._has_row_tasks = any(len(self.tasks(index)) > 1 for index in range(self.count))
        self._check_totals()
        self._check_spans()
        self._check_videos()

    def _check_totals(self) -> None:
        rows = sum(each["length"] for each in self._episodes)
        for name, count in {"episodes": self.count, "frames": rows, "tasks": len(self._tasks)}.items():
            if (stated := self.info.get(f"total_{name}", count)) != count:
                message = f"info.json has total_{name} {stated}, and there are {count}."
                self.faults.append(Finding("schema", message, _AGAIN))

    def _check_spans(self) -> None:
        """LeRobot takes each chunk of actions from within these, and pads whatever lies outside."""
        start = 0
        for listed in self._episodes:
            span = start, start + listed["length"]
            stated = listed.get("dataset_from_index", span[0]), listed.get("dataset_to_index", span[1])
            if stated != span:
                message = (
                    f"Episode {listed['episode_index']} is rows {span[0]} to {span[1]}, and its dataset_from_index and"
                    f" dataset_to_index say {stated[0]} to {stated[1]}, so LeRobot would give wrong actions."
                )
                self.faults.append(Finding("episode_spans", message, "`umi export` numbers them afresh."))
                return
            start = span[1]

    def _check_videos(self) -> None:
        for key in (key for key, feature in self._features.items() if feature["dtype"] == "video"):
            places = (
                [each.get(f"videos/{key}/{name}_index", index) for name in ("chunk", "file")]
                for index, each in enumerate(self._episodes)
            )
            one_of_each = {tuple(place): index for index, place in enumerate(places)}
            files = {self._video(index, key)[0] for index in one_of_each.values()}
            if missing := sorted(file for file in files if not file.is_file()):
                message = f"{len(missing)} video(s) of {key} are missing, such as {missing[0].relative_to(self.path)}."
                remedy = "Download them, or leave the images out with --no-images."
                self.faults.append(Finding("missing_video", message, remedy))
                if key not in self._cameras:
                    self.unread.append(key)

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
        """Its file, where it starts and ends there, and the period."""
        listed = self._episodes[episode]
        part = f"videos/{key}"
        span = listed.get(f"{part}/from_timestamp", 0), listed.get(f"{part}/to_timestamp", np.inf)
        return self._file("video_path", episode, part, video_key=key), *span, self._period_s

    def _table(self, episode: int, names: list[str]) -> pa.Table:
        file = fetch(self._file("data_path", episode, "data"))
        with file.open("rb") as opened:  # So that an error names the file.
            present = pq.read_schema(opened).names
        if missing := [name for name in names if name not in present]:
            raise KeyError(missing[0])
        own_rows = [("episode_index", "=", self._episodes[episode]["episode_index"])]
        return pq.read_table(file, columns=names, filters=own_rows, use_threads=False)

    def columns(self, episode: int) -> Columns:
        """Every numeric one, since each is `umi check`'s to look at."""
        table = self._table(episode, self._numeric)
        if len(table) != (length := self._episodes[episode]["length"]):
            raise ValueError(f"episode {episode} has {len(table)} rows, and its metadata says {length}")
        columns = {name: _values(table[name]) for name in self._numeric}
        for name, values in columns.items():
            if (size := values[0].size) != np.prod(shape := self._features[name]["shape"]):
                raise ValueError(f"{name} has {size} values a row, and info.json says {shape}")
        if "task_index" in columns and not set(columns["task_index"]) <= self._tasks.keys():
            raise ValueError(f"episode {episode} has a task_index that is in no list of tasks")
        return columns | joined(columns, self._parts) | {"timestamp": columns["timestamp"].astype(float)}

    def _decoded(self, episode: int, key: str, flags: int) -> Iterator[np.ndarray]:
        fault = f"in episode {episode}, an image of {key} is missing or cannot be decoded"
        for each in self._table(episode, [key])[key]:
            yield decode_image(each["bytes"].as_py(), flags, fault)

    def _depth(self, episode: int, key: str) -> Stream:
        """With every value as it is stored. LeRobot's own 12-bit codes stay a video."""
        feature = self._features[key]
        info = _info(feature)
        if feature["dtype"] == "image":
            maps = np.array(list(self._decoded(episode, key, cv2.IMREAD_UNCHANGED)))
        else:
            frames = list(_videos.frames(*self._video(episode, key)))
            pixels = frames[0].pixel_format if frames[0].pixel_format in _DEEP_GREYS else "gray"
            maps = np.array([frame.whole(pixels) for frame in frames])
            if pixels == DEPTH_PIXELS:
                marked = {"dtype": "video", "shape": [*maps.shape[1:], 1], "info": info | {"is_depth_map": True}}
                return Stream(maps[..., None], DEPTH_CODE, feature={"names": feature.get("names")} | marked)
        maps = maps.reshape(*maps.shape[:3], -1)
        return replace(image_stream(maps, info.get("depth_unit", ""), is_depth=True), observed=False)

    def _stream(self, episode: int, key: str) -> Stream:
        feature = self._features[key]
        if key in self._depths:
            return self._depth(episode, key)
        if feature["dtype"] == "image":
            return Stream(np.array(list(self._decoded(episode, key, cv2.IMREAD_COLOR_RGB))), feature=feature)
        table = self._table(episode, [key, "timestamp"])
        if feature["dtype"] == "language":
            return _language.as_stream(key, table[key], _values(table["timestamp"]))
        values = _values(table[key])
        if key in self._indexed:
            name, texts = self._indexed[key]
            if unknown := {*values.tolist()} - {-1, *texts}:
                raise ValueError(f"in episode {episode}, {key} has {min(unknown)}, which is in no list of {name}")
            return Stream(np.array([texts.get(index, "") for index in values.tolist()]), feature={INDEXES: name})
        values = values.astype(str) if feature["dtype"] == "string" else values
        shape = () if list(feature["shape"]) == [1] else feature["shape"]
        return Stream(values.reshape(-1, *shape), feature={"names": feature.get("names")})

    def streams(self, episode: int) -> dict[str, Stream]:
        others = (key for key in self._features if key not in (*OWN_COLUMNS, *self._cameras, *self.unread))
        streams = {key: self._stream(episode, key) for key in others}
        if "subtask_index" in self._indexed and "subtask" not in streams:
            streams["subtask"] = streams.pop("subtask_index")
        return streams | {ROW_TASK: Stream(np.array(self._row_tasks(episode)))} if self._has_row_tasks else streams

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        key = self._cameras[camera]
        if self._features[key]["dtype"] == "video":
            return _videos.images(*self._video(episode, key))
        return self._decoded(episode, key, cv2.IMREAD_COLOR_RGB)

    def packets(self, episode: int, camera: int) -> Iterator[bytes]:
        return _videos.packets(*self._video(episode, self._cameras[camera]))

    def _row_tasks(self, episode: int) -> list[str]:
        return [self._tasks[index] for index in _values(self._table(episode, ["task_index"])["task_index"])]

    def tasks(self, episode: int) -> tuple[str, ...]:
        """Its rows' own, which are what a trainer sees, and then whatever else is listed for it."""
        listed = self._episodes[episode].get("tasks") or ()
        of_rows = []
        with suppress(OSError, KeyError, ValueError):  # Reading its columns will say what is wrong.
            of_rows = self._row_tasks(episode)
        listed = [listed] if isinstance(listed, str) else listed
        verdicts = [self._stream(episode, key).values[0] for key in self._indexed if key.endswith(".validity")]
        return tuple(dict.fromkeys([*of_rows, *(task for task in listed if task not in verdicts)]))

    def splits(self, episode: int) -> list[str]:
        spans = {name: list(map(int, span.split(":"))) for name, span in (self.info.get("splits") or {}).items()}
        return [name for name, (start, end) in spans.items() if start <= self._episodes[episode]["episode_index"] < end]


def reader(path: Path, settings: Settings) -> Reader | None:
    return LeRobotReader(path, settings) if (path / "meta/info.json").is_file() else None
