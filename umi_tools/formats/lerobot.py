"""LeRobot v3.0."""

import json
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from umi_tools.core.episode import Episode
from umi_tools.core.images import decompress

from .dataset import Dataset, rotation_vectors

SCHEMA = 1
_CAMERA = "observation.images.camera0"
_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _VIDEO = f"data/{_FILE}.parquet", f"videos/{{video_key}}/{_FILE}.mp4"
_STATE = ["x", "y", "z", "rx", "ry", "rz", "width"]
_Columns = dict[str, np.ndarray]


def _file(folder: Path, template: str) -> Path:
    path = folder / template.format(video_key=_CAMERA, chunk_index=0, file_index=0)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _columns(episode: Episode, number: int, start: int, fps: int) -> _Columns:
    state, rows = (
        np.c_[episode.T_world_tool[:, :3, 3], rotation_vectors(episode), episode.width],
        np.arange(len(episode)),
    )
    measured = {"observation.state": state, "action": np.r_[state[1:], state[-1:]], "timestamp": rows / fps}
    measured |= {"position_sigma": episode.position_sigma}
    marks = {
        "pose_bridged": episode.pose_bridged,
        "width_bridged": episode.width_bridged,
        "source_frame": episode.frames,
    }
    if episode.joints is not None and episode.feasible is not None:
        measured["observation.joint_pos"], marks["feasible"] = episode.joints, episode.feasible
    indices = {"frame_index": rows, "episode_index": 0 * rows + number, "index": start + rows, "task_index": 0 * rows}
    return {name: values.astype(np.float32) for name, values in measured.items()} | marks | indices


def _table(columns: _Columns) -> pa.Table:
    return pa.table({
        name: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]) if values.ndim > 1 else values
        for name, values in columns.items()
    })  # fmt: skip


def _write_video(path: Path, dataset: Dataset, fps: int) -> list[np.ndarray]:
    """Gives a sample of each episode's pixels, for the statistics."""
    images, samples, random = dataset.images(), [], np.random.default_rng(0)
    with av.open(str(path.absolute()), "w") as container:
        stream = container.add_stream("libx264", fps, {"g": "2", "bf": "0", "crf": "15", "preset": "fast"})
        stream.width = stream.height = dataset.image_side
        stream.pix_fmt, row = "yuv420p", 0
        for episode in dataset.episodes:
            pixels = []
            for rgb in map(decompress, islice(images, len(episode))):
                frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
                frame.pts, frame.time_base, row = row, Fraction(1, fps), row + 1
                container.mux(stream.encode(frame))
                pixels.append(random.choice(rgb.reshape(-1, 3), 32))
            samples.append(np.concatenate(pixels))
        container.mux(stream.encode())
    return samples


def _statistics(columns: _Columns, pixels: np.ndarray) -> dict[str, dict[str, list]]:
    count, statistics = len(columns["index"]), {}
    shaped = {name: values.reshape(count, -1).astype(float) for name, values in columns.items()}
    for name, values in (shaped | {_CAMERA: pixels[..., None, None] / 255}).items():
        found = {"min": values.min(0), "max": values.max(0), "mean": values.mean(0), "std": values.std(0)}
        found |= {f"q{share:02}": np.percentile(values, share, axis=0) for share in (1, 10, 50, 90, 99)}
        statistics[name] = {key: value.tolist() for key, value in found.items()} | {"count": [count]}
    return statistics


def _episode_row(columns: _Columns, pixels: np.ndarray, task: str, fps: int) -> dict[str, Any]:
    start, length = int(columns["index"][0]), len(columns["index"])
    row = {"episode_index": int(columns["episode_index"][0]), "tasks": [task], "length": length}
    row |= {"dataset_from_index": start, "dataset_to_index": start + length}
    row |= {
        f"{part}/{which}_index": 0
        for part in ("data", f"videos/{_CAMERA}", "meta/episodes")
        for which in ("chunk", "file")
    }
    row |= {f"videos/{_CAMERA}/from_timestamp": start / fps, f"videos/{_CAMERA}/to_timestamp": (start + length) / fps}
    return row | {
        f"stats/{name}/{key}": value
        for name, each in _statistics(columns, pixels).items()
        for key, value in each.items()
    }


def _tasks(task: str) -> pa.Table:
    """LeRobot reads this with pandas, and takes the task from the index."""
    kinds = {"task_index": ("int64", "int64"), "task": ("unicode", "object")}
    columns = [
        {"name": n, "field_name": n, "pandas_type": a, "numpy_type": b, "metadata": None} for n, (a, b) in kinds.items()
    ]
    pandas = {"index_columns": ["task"], "column_indexes": [], "columns": columns}
    return pa.table({"task_index": [0], "task": [task]}, metadata={"pandas": json.dumps(pandas)})


def _info(dataset: Dataset, whole: _Columns, fps: int) -> dict[str, Any]:
    names, side = (
        {"observation.state": _STATE, "action": _STATE, "observation.joint_pos": dataset.joint_names},
        dataset.image_side,
    )
    features: dict[str, Any] = {
        name: {"dtype": values.dtype.name, "shape": values.shape[1:] or [1], "names": names.get(name)}
        for name, values in whole.items()
    }
    video = {
        "height": side,
        "width": side,
        "codec": "h264",
        "pix_fmt": "yuv420p",
        "is_depth_map": False,
        "fps": fps,
        "channels": 3,
    }
    details = {f"video.{key}": value for key, value in video.items()} | {"has_audio": False}
    features[_CAMERA] = {
        "dtype": "video",
        "shape": [side, side, 3],
        "names": ["height", "width", "channels"],
        "info": details,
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
        "features": features,
    }


def write(folder: Path, dataset: Dataset) -> None:
    assert dataset.fps
    fps, starts = round(dataset.fps), np.cumsum([0, *map(len, dataset.episodes)])
    columns = [_columns(episode, number, starts[number], fps) for number, episode in enumerate(dataset.episodes)]
    with pq.ParquetWriter(_file(folder, _DATA), _table(columns[0]).schema) as writer:
        for episode in columns:
            writer.write_table(_table(episode))
    pixels = _write_video(_file(folder, _VIDEO), dataset, fps)
    rows = [_episode_row(*episode, dataset.task, fps) for episode in zip(columns, pixels, strict=True)]
    pq.write_table(pa.Table.from_pylist(rows), _file(folder, f"meta/episodes/{_FILE}.parquet"))
    pq.write_table(_tasks(dataset.task), folder / "meta/tasks.parquet")
    whole = {name: np.concatenate([episode[name] for episode in columns]) for name in columns[0]}
    documents = {
        "info": _info(dataset, whole, fps),
        "stats": _statistics(whole, np.concatenate(pixels)),
        "umi": {"schema": SCHEMA},
    }
    for name, content in documents.items():
        (folder / f"meta/{name}.json").write_text(json.dumps(content, indent=1))
