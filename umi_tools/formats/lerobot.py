"""LeRobot v3.0."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from umi_tools.core.episode import Episode

from .dataset import Dataset, rotation_vectors
from .lerobot_video import video_feature, write_video

SCHEMA = 1
_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _VIDEO = f"data/{_FILE}.parquet", f"videos/{{video_key}}/{_FILE}.mp4"
_STATE = ["x", "y", "z", "rx", "ry", "rz", "width"]
_Columns = dict[str, np.ndarray]


def _file(folder: Path, template: str, camera: str = "") -> Path:
    path = folder / template.format(video_key=camera, chunk_index=0, file_index=0)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _side_by_side(parts: Iterable[Any]) -> np.ndarray:
    """LeRobot stores a vector of one as a scalar."""
    values = np.column_stack(list(parts))
    return values[:, 0] if values.shape[1] == 1 else values


def _columns(episode: Episode, number: int, start: int, fps: int) -> _Columns:
    tools, rows = episode.tools, np.arange(len(episode))
    state = _side_by_side(np.c_[tool.T_world_tool[:, :3, 3], rotation_vectors(tool), tool.width] for tool in tools)
    columns = {"observation.state": state, "action": np.r_[state[1:], state[-1:]], "timestamp": rows / fps}
    for name in ("position_sigma", "pose_bridged", "width_bridged", "feasible", "joints"):
        if getattr(tools[0], name) is not None:
            columns["observation.joint_pos" if name == "joints" else name] = _side_by_side(
                getattr(t, name) for t in tools
            )
    columns["source_frame"] = _side_by_side(view.frames for view in episode.views)
    columns |= {"frame_index": rows, "episode_index": 0 * rows + number, "index": start + rows, "task_index": 0 * rows}
    return {name: values.astype(np.float32) if values.dtype == float else values for name, values in columns.items()}


def _table(columns: _Columns) -> pa.Table:
    return pa.table({
        name: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]) if values.ndim > 1 else values
        for name, values in columns.items()
    })  # fmt: skip


def _statistics(columns: _Columns, pixels: _Columns) -> dict[str, dict[str, list]]:
    count, statistics = len(columns["index"]), {}
    shaped = {name: values.reshape(count, -1).astype(float) for name, values in columns.items()}
    for name, values in (shaped | {camera: rgb[..., None, None] / 255 for camera, rgb in pixels.items()}).items():
        found = {"min": values.min(0), "max": values.max(0), "mean": values.mean(0), "std": values.std(0)}
        found |= {f"q{share:02}": np.percentile(values, share, axis=0) for share in (1, 10, 50, 90, 99)}
        statistics[name] = {key: value.tolist() for key, value in found.items()} | {"count": [count]}
    return statistics


def _episode_row(columns: _Columns, pixels: _Columns, task: str, fps: int) -> dict[str, Any]:
    start, length = int(columns["index"][0]), len(columns["index"])
    row = {"episode_index": int(columns["episode_index"][0]), "tasks": [task], "length": length}
    row |= {"dataset_from_index": start, "dataset_to_index": start + length}
    videos = [f"videos/{camera}" for camera in pixels]
    row |= {f"{part}/{which}_index": 0 for part in ("data", *videos, "meta/episodes") for which in ("chunk", "file")}
    for video in videos:
        row |= {f"{video}/from_timestamp": start / fps, f"{video}/to_timestamp": (start + length) / fps}
    statistics = _statistics(columns, pixels)
    return row | {f"stats/{name}/{key}": value for name, each in statistics.items() for key, value in each.items()}


def _tasks(task: str) -> pa.Table:
    """LeRobot reads this with pandas, and takes the task from the index."""
    kinds = {"task_index": ("int64", "int64"), "task": ("unicode", "object")}
    columns = [
        {"name": n, "field_name": n, "pandas_type": a, "numpy_type": b, "metadata": None} for n, (a, b) in kinds.items()
    ]
    pandas = {"index_columns": ["task"], "column_indexes": [], "columns": columns}
    return pa.table({"task_index": [0], "task": [task]}, metadata={"pandas": json.dumps(pandas)})


def _info(dataset: Dataset, whole: _Columns, cameras: list[str], fps: int) -> dict[str, Any]:
    names = {"observation.state": _STATE, "action": _STATE, "observation.joint_pos": dataset.joint_names}
    if (robots := len(dataset.episodes[0].tools)) > 1:
        names = {
            key: [f"robot{robot}_{name}" for robot in range(robots) for name in each] for key, each in names.items()
        }
    features = {
        name: {"dtype": v.dtype.name, "shape": v.shape[1:] or [1], "names": names.get(name)}
        for name, v in whole.items()
    }
    return {
        "codebase_version": "v3.0",
        "robot_type": dataset.robot,
        "total_episodes": len(dataset.episodes),
        "total_frames": len(whole["index"]),
        "total_tasks": 1,
        "chunks_size": 1000,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "fps": fps,
        "splits": {"train": f"0:{len(dataset.episodes)}"},
        "data_path": _DATA,
        "video_path": _VIDEO,
        "features": features
        | {key: video_feature(shape, fps) for key, shape in zip(cameras, dataset.image_shapes, strict=True)},
    }


def write(folder: Path, dataset: Dataset) -> None:
    assert dataset.fps
    fps, starts = round(dataset.fps), np.cumsum([0, *map(len, dataset.episodes)])
    columns = [_columns(episode, number, starts[number], fps) for number, episode in enumerate(dataset.episodes)]
    with pq.ParquetWriter(_file(folder, _DATA), _table(columns[0]).schema) as writer:
        for episode in columns:
            writer.write_table(_table(episode))
    cameras = [f"observation.images.camera{index}" for index in range(len(dataset.image_shapes))]
    pixels = {key: write_video(_file(folder, _VIDEO, key), dataset, index, fps) for index, key in enumerate(cameras)}
    rows = [
        _episode_row(each, {key: pixels[key][n] for key in cameras}, dataset.task, fps)
        for n, each in enumerate(columns)
    ]
    pq.write_table(pa.Table.from_pylist(rows), _file(folder, f"meta/episodes/{_FILE}.parquet"))
    pq.write_table(_tasks(dataset.task), folder / "meta/tasks.parquet")
    whole = {name: np.concatenate([episode[name] for episode in columns]) for name in columns[0]}
    statistics = _statistics(whole, {key: np.concatenate(samples) for key, samples in pixels.items()})
    for name, content in {
        "info": _info(dataset, whole, cameras, fps),
        "stats": statistics,
        "umi": {"schema": SCHEMA},
    }.items():
        (folder / f"meta/{name}.json").write_text(json.dumps(content, indent=1))
