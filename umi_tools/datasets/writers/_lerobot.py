"""What LeRobot's two versions share."""

import json
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from umi_tools.core.findings import UmiError
from umi_tools.core.maths.spans import spread
from umi_tools.core.streams import ROW_TASK, Stream
from umi_tools.datasets.actions.columns import ACTION, STATE, Columns
from umi_tools.datasets.manifest import Manifest
from umi_tools.datasets.statistics import MOST_SAMPLES, Statistics
from umi_tools.datasets.writer import Record, Writer
from umi_tools.runtime.atomic import link_tree
from umi_tools.runtime.storage.stand_ins import fetch

from . import _language, _trainer_files
from ._language import INDEXES, SUBTASKS, TASKS
from ._videos import PIXELS_A_ROW, DepthVideoFile, VideoFile, depths_of, encoded, video_feature

IMAGES = "observation.images."
_MODALITY = "meta/modality.json"
_MOST_VALUES_WITH_STATISTICS = 1024  # In a row.
_DEPTH_SAMPLES = 1000


def _arrow(values: np.ndarray) -> pa.Array:
    """As the datasets library stores them: a vector as a list of fixed size, and more axes as nested lists."""
    if values[0].size == 1 and values.ndim < 3:
        return pa.array(values.ravel())
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    array = pa.array(values.ravel())
    for size in reversed(values.shape[1:]):
        array = pa.ListArray.from_arrays(np.arange(0, len(array) + 1, size, dtype=np.int32), array)
    return array


def _tiff(image: np.ndarray) -> bytes:
    return cv2.imencode(".tiff", image)[1].tobytes()


def _images(values: np.ndarray) -> pa.Array:
    """PNG holds no floats, so those are TIFF, as LeRobot's own are."""
    encode = _tiff if values.dtype.kind == "f" else imagecodecs.png_encode
    images = [{"bytes": bytes(encode(image)), "path": None} for image in values]
    return pa.array(images, pa.struct({"bytes": pa.binary(), "path": pa.string()}))


def _stored_as(stream: Stream) -> str | None:
    """`image` or `video` for a depth map or a sensor's image, which stays in the form that it came in."""
    kind = stream.feature.get("dtype")
    return kind if kind in ("image", "video") else None


def _languages(record: Record) -> list[str]:
    return [name for name, stream in record.streams.items() if stream.feature.get("dtype") == "language"]


def text_table(name: str, indices: dict[str, int]) -> pa.Table:
    """A list of tasks or subtasks. LeRobot reads it with pandas, and takes the text from the index."""
    kinds = {f"{name}_index": ("int64", "int64"), name: ("unicode", "object")}
    columns = [
        {"name": n, "field_name": n, "pandas_type": a, "numpy_type": b, "metadata": None} for n, (a, b) in kinds.items()
    ]
    pandas = {"index_columns": [name], "column_indexes": [], "columns": columns}
    content = {f"{name}_index": list(indices.values()), name: list(indices)}
    return pa.table(content, metadata={"pandas": json.dumps(pandas)})


def read_text_table(file: Path, name: str) -> dict[str, int]:
    table = pq.read_table(file).to_pydict()
    return dict(zip(table[name], table[f"{name}_index"], strict=True))


def _feature(values: np.ndarray, names: Any) -> dict[str, Any]:
    dtype = "string" if values.dtype.kind == "U" else values.dtype.name
    return {"dtype": dtype, "shape": values.shape[1:] or [1], "names": names}


def _training_rows(dataset: Path, episodes: int) -> Columns:
    """The states and actions of a small dataset are read again, since merged quantiles are only estimates."""
    files = [fetch(each) for each in sorted(dataset.glob("data/*/*.parquet"))]
    names = [name for name in (STATE, ACTION) if name in pq.read_schema(files[0]).names]
    table = pq.read_table(files, columns=names, filters=[("episode_index", "<", episodes)])
    return {name: np.array(table[name].to_pylist()) for name in names}


class LeRobotWriter(Writer):
    most_fps = 30
    needs_no_state = True
    can_grow = True
    ignores_splits = True
    own_files = (
        "meta/umi.json",
        "meta/info.json",
        "meta/stats.json",
        *("meta/tasks.parquet", "meta/subtasks.parquet", "meta/episodes/chunk-*/file-*.parquet"),
        *("meta/tasks.jsonl", "meta/episodes.jsonl", "meta/episodes_stats.jsonl"),
        *_trainer_files.FILES,
        *("data/chunk-*/file-*.parquet", "data/chunk-*/episode_*.parquet"),
        *("videos/*/chunk-*/file-*.mp4", "videos/chunk-*/*/episode_*.mp4"),
    )
    loading = """from lerobot.datasets.lerobot_dataset import LeRobotDataset

dataset = LeRobotDataset("local/dataset", root={path!r}, episodes=list(range({trained})))  # The training split.
print(dataset[0]["action"], dataset[0]["task"])"""

    @classmethod
    def wrote(cls, file: Path, dataset: Path) -> bool:
        """A modality.json is ours while it is just the copy of a source's that the manifest has."""
        if file != dataset / _MODALITY:
            return super().wrote(file, dataset)
        with suppress(OSError, ValueError, KeyError):
            copied = json.loads((dataset / "meta/umi.json").read_bytes())["native"]["modality"]
            return bool(copied) and copied == json.loads(file.read_bytes())
        return False

    def is_taken(self, name: str) -> bool:
        return super().is_taken(name) or name in ("task", *self.cameras)

    def start(self) -> None:
        if any(side % 2 for shape in self.layout.cameras.values() for side in shape):
            raise UmiError("bad_setting", "A video needs an even width and height.", "Give --size WIDTHxHEIGHT.")
        self.fps = round(self.layout.fps)
        keys = self.layout.native.camera_keys
        self.cameras = {keys.get(name, IMAGES + name): shape for name, shape in self.layout.cameras.items()}
        self.episodes = self.rows = self._trained = 0
        self.tasks: dict[str, int] = {}
        self._subtasks: dict[str, int] = {}
        self.statistics = Statistics()
        self.features: dict[str, Any] = {}

    def resume(self, dataset: Path, manifest: Manifest) -> None:
        self.path.mkdir(exist_ok=True)
        for name in ("data", "videos", "meta/episodes"):
            link_tree(dataset / name, self.path / name)
        info, figures = (json.loads((dataset / f"meta/{name}.json").read_bytes()) for name in ("info", "stats"))
        self.episodes, self.rows, self.features = info["total_episodes"], info["total_frames"], info["features"]
        self._trained = int(info["splits"].get("train", "0:0").partition(":")[2])
        for name in figures.keys() & self.cameras.keys():  # Their counts are of rows, and their samples of pixels.
            figures[name]["count"] = [figures[name]["count"][0] * PIXELS_A_ROW]
        again = _training_rows(dataset, self._trained) if self._trained and self.rows <= MOST_SAMPLES else {}
        self.statistics = Statistics({name: figures[name] for name in figures if name not in again}).add(again)
        if (subtasks := dataset / "meta/subtasks.parquet").exists():
            self._subtasks = read_text_table(subtasks, "subtask")

    def file(self, name: str) -> Path:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        return self.path / name

    def _column(self, name: str, stream: Stream) -> tuple[str, np.ndarray]:
        """Text that came as indices gets this dataset's own. A row with none has -1."""
        if not (table := stream.feature.get(INDEXES)):
            return name, stream.values
        known = self.tasks if table == TASKS else self._subtasks
        indices = [known.setdefault(text, len(known)) if text else -1 for text in stream.values.tolist()]
        return "subtask_index" if table == SUBTASKS else name, np.array(indices)

    def columns(self, record: Record) -> Columns:
        """Times come from frame counts, since the loader allows a row only 0.1 ms from its frame."""
        rows = np.arange(len(record.times))
        for task in record.listed.tasks:
            self.tasks.setdefault(task, len(self.tasks))
        streams = {name: each for name, each in record.streams.items() if not _stored_as(each) and name != ROW_TASK}
        return {
            **{name: values for name, values in record.columns.items() if name not in self.layout.native.joined},
            **dict(self._column(name, each) for name, each in streams.items()),
            "timestamp": (rows / self.fps).astype(np.float32),
            "frame_index": rows,
            "episode_index": np.full(len(rows), self.episodes),
            "index": rows + self.rows,
            "task_index": np.array([self.tasks[task] for task in record.row_tasks]),
        }

    def table(self, record: Record) -> pa.Table:
        depths = {name: each.values for name, each in record.streams.items() if _stored_as(each) == "image"}
        arrays = {name: _arrow(values) for name, values in self.columns(record).items()}
        arrays |= {name: _language.as_column(name, record.streams[name].values) for name in _languages(record)}
        return pa.table(arrays | {name: _images(values) for name, values in depths.items()})

    def open_videos(self, record: Record, files: ExitStack, path_of: Callable[[str], Path]) -> dict[str, Any]:
        videos: dict[str, Any] = {}
        for key, shape in self.cameras.items():
            videos[key] = files.enter_context(closing(VideoFile(path_of(key), shape, self.fps)))
        for key, stream in record.streams.items():
            if _stored_as(stream) == "video":
                videos[key] = files.enter_context(
                    closing(DepthVideoFile(path_of(key), stream.values.shape[1:3], self.fps))
                )
        return videos

    def add_images(self, record: Record, videos: dict[str, Any]) -> Columns:
        """Gives a sample of each camera's pixels, for the statistics."""
        pixels = {}
        for camera, (key, shape) in enumerate(self.cameras.items()):
            packets = record.packets(camera) or encoded(record.images(camera), shape, self.fps)
            pixels[key] = videos[key].add(packets)
        for key, stream in record.streams.items():
            if key in videos:
                videos[key].add(stream.values)
            if _stored_as(stream):
                flat = stream.values.reshape(-1, stream.values.shape[3])
                some = np.nan_to_num(flat[spread(len(flat), _DEPTH_SAMPLES)])
                pixels[key] = (some / 255 if flat.shape[1] == 3 else depths_of(some, stream.feature))[..., None, None]
        return pixels

    def _note_features(self, record: Record, columns: Columns) -> None:
        names = self.layout.names | {name: stream.feature.get("names") for name, stream in record.streams.items()}
        self.features = {name: _feature(values, names.get(name)) for name, values in columns.items()}
        self.features |= dict.fromkeys(_languages(record), _language.FEATURE)
        self.features |= {key: video_feature(shape, self.fps) for key, shape in self.cameras.items()}
        for name, stream in record.streams.items():
            if _stored_as(stream):
                rate = {"video.fps": self.fps} if _stored_as(stream) == "video" else {}
                self.features[name] = stream.feature | {"info": stream.feature.get("info", {}) | rate}

    def count(self, record: Record, pixels: Columns) -> dict[str, dict[str, list]]:
        """Notes that an episode is written, and gives its statistics."""
        columns = self.columns(record)
        self._note_features(record, columns)
        numbers = {
            name: values
            for name, values in columns.items()
            if values.dtype.kind != "U" and values[0].size <= _MOST_VALUES_WITH_STATISTICS
        }
        self.episodes += 1
        self.rows += len(record.times)
        is_trained = record.listed.split != "eval"
        if is_trained or not self._trained:  # A dataset of only evaluation episodes still needs some.
            self.statistics.add(numbers | pixels)
        self._trained += is_trained
        own = Statistics().add(numbers | pixels).summary()
        return {name: each | {"count": [len(record.times)]} for name, each in own.items()}

    def write_metadata(self, manifest: Manifest, own: dict[str, Any]) -> None:
        splits = {"train": (0, self._trained), "eval": (self._trained, self.episodes)}
        info = own | {
            "robot_type": self.layout.robot,
            "total_episodes": self.episodes,
            "total_frames": self.rows,
            "total_tasks": len(self.tasks),
            "chunks_size": 1000,
            "fps": self.fps,
            "splits": {name: f"{start}:{end}" for name, (start, end) in splits.items() if end > start},
            "features": self.features,
        }
        statistics = self.statistics.summary()
        statistics = {name: each | {"count": statistics["index"]["count"]} for name, each in statistics.items()}
        if (convention := manifest.convention) and convention.chunk > 1:
            # In this shape they stop LeRobot's own policies, which would otherwise chunk the chunks in silence.
            shape = manifest.robots, convention.chunk, -1
            figures = statistics[ACTION].keys() - {"count"}
            statistics[ACTION] |= {name: np.reshape(statistics[ACTION][name], shape).tolist() for name in figures}
        for name, content in {"info": info, "stats": statistics}.items():
            self.file(f"meta/{name}.json").write_text(json.dumps(content, indent=1))
        manifest.write(self.file("meta/umi.json"))
        if self._subtasks:
            pq.write_table(text_table("subtask", self._subtasks), self.file("meta/subtasks.parquet"))
        if modality := self.layout.native.modality:
            self.file(_MODALITY).write_text(json.dumps(modality, indent=1))
