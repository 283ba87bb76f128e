"""The original UMI's dataset: Zarr v2 in a ZIP file. Its trainer makes the actions itself.

The zarr package does not write it. Its ZIP store keeps every member in memory, and cannot grow an array without
repeating members. `benchmarks.zarr_writer` measures the difference.
"""

import json
import re
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
from numcodecs import Blosc, VLenUTF8

from umi_tools.core.episode import Layout
from umi_tools.core.vision.images import EFFORT, Image, as_jpeg_xl, as_rgb
from umi_tools.datasets.actions.columns import (
    JOINT_STATE,
    METRIC,
    PLAIN_COLUMNS,
    STATE,
    TOOL_GOAL,
    UNKNOWN_SIGMA,
    Columns,
    apart,
)
from umi_tools.datasets.manifest import Manifest
from umi_tools.datasets.writer import Record, Writer

from ._zip import ZipWriter

SCHEMA = 1
JPEG_XL = "imagecodecs_jpegxl"
# Each robot's arrays, by the column that they are side by side in.
ROBOT_ARRAYS = {name: name for name in (*PLAIN_COLUMNS, METRIC)} | {JOINT_STATE: "joint_pos", TOOL_GOAL: "goal"}
_OF_THE_STATE = "eef_pos", "eef_rot_axis_angle", "gripper_width", "demo_start_pose", "demo_end_pose"
_CHUNK_ROWS = 4096
_CHUNK_BYTES = 4 << 20
_BLOSC = Blosc("zstd", 3, Blosc.NOSHUFFLE)


def is_own_array(name: str, layout: Layout) -> bool:
    if robot := re.fullmatch(r"robot(\d+)_(.+)", name):
        return int(robot[1]) < layout.robots and robot[2] in (*_OF_THE_STATE, *ROBOT_ARRAYS.values())
    if camera := re.fullmatch(r"camera(\d+)_(rgb|frame)", name):
        return camera[2] == "frame" or int(camera[1]) <= len(layout.cameras)
    return name == "timestamp"


def _arrays(record: Record, robots: int) -> Columns:
    columns = record.columns
    frames = columns["source_frame"].reshape(len(record.times), -1)
    arrays = {"timestamp": record.times} | {f"camera{index}_frame": each for index, each in enumerate(frames.T)}
    for robot, state in enumerate(apart(columns[STATE], robots)):
        take_ends = np.array(record.listed.end_poses, np.float32).reshape(-1, robots, 6)[:, robot]
        start, end = (np.tile(row, (len(state), 1)) for row in (take_ends if len(take_ends) else state[[0, -1], :6]))
        own = dict(zip(_OF_THE_STATE, (state[:, :3], state[:, 3:6], state[:, 6:], start, end), strict=True))
        own |= {array: apart(columns[name], robots)[robot] for name, array in ROBOT_ARRAYS.items() if name in columns}
        own["position_sigma"] = np.where(own["position_sigma"] == UNKNOWN_SIGMA, np.nan, own["position_sigma"])
        if "hand_joints" in own:
            own["hand_joints"] = own["hand_joints"].reshape(-1, 21, 3)
        arrays |= {f"robot{robot}_{name}": values for name, values in own.items()}
    return arrays | {name: stream.values for name, stream in record.streams.items()}


def _describe(archive: ZipWriter, name: str, chunk: np.ndarray, rows: int, compressor: dict[str, Any] | None) -> None:
    is_text = chunk.dtype.hasobject
    layout = {
        "shape": [rows, *chunk.shape[1:]],
        "chunks": chunk.shape,
        "dtype": chunk.dtype.str,
        "order": "C",
        "compressor": compressor,
        "filters": [VLenUTF8().get_config()] if is_text else None,
        "fill_value": "" if is_text else chunk.dtype.type(0).item(),
        "zarr_format": 2,
    }
    archive.add(f"{name}/.zarray", json.dumps(layout).encode())


class _GrowingArray:
    def __init__(self, archive: ZipWriter, name: str, first: np.ndarray) -> None:
        self._archive = archive
        self._name = name
        self._waiting = first[:0].astype(object) if first.dtype.kind == "U" else first[:0]
        self._chunk_rows = int(np.clip(_CHUNK_BYTES // max(first[:1].nbytes, 1), 1, _CHUNK_ROWS))
        self._chunks = 0
        self._rows = 0

    def _flush(self) -> np.ndarray:
        chunk = np.resize(self._waiting[: self._chunk_rows], (self._chunk_rows, *self._waiting.shape[1:]))
        data = VLenUTF8().encode(chunk) if chunk.dtype.hasobject else chunk.tobytes()
        self._archive.add(f"{self._name}/{self._chunks}" + ".0" * (chunk.ndim - 1), bytes(data))
        self._waiting = self._waiting[self._chunk_rows :]
        self._chunks += 1
        return chunk

    def add(self, values: np.ndarray) -> None:
        self._waiting = np.concatenate([self._waiting, values])
        self._rows += len(values)
        while len(self._waiting) > self._chunk_rows:
            self._flush()

    def finish(self) -> None:
        self._chunk_rows = min(self._chunk_rows, self._rows)
        _describe(self._archive, self._name, self._flush(), self._rows, None)


class ZarrWriter(Writer):
    file_name = "dataset.zarr.zip"
    ignores_splits = True
    suffixes = (".zip",)
    observations = ""
    loading = """import imagecodecs.numcodecs, zarr

imagecodecs.numcodecs.register_codecs()
root = zarr.open_group(zarr.storage.ZipStore({path!r}, mode="r"), mode="r")
ends = root["meta/episode_ends"][:{trained}]  # The training split.
print(root["data/robot0_eef_pos"][: ends[0]])"""

    def is_taken(self, name: str) -> bool:
        return is_own_array(name, self.layout) or name.startswith(".")

    def start(self) -> None:
        self._zip = ZipWriter(self.path)
        self._ends = [0]
        self._arrays: dict[str, _GrowingArray] = {}
        self._is_blosc = self.settings.export.codec == "blosc"

    def _encoded(self, image: Image) -> bytes:
        if self._is_blosc:
            return _BLOSC.encode(np.ascontiguousarray(as_rgb(image)))
        return as_jpeg_xl(image, self.settings.images.level)

    def add(self, record: Record) -> None:
        for camera in range(len(self.layout.cameras)):
            for row, image in enumerate(record.images(camera), self._ends[-1]):
                self._zip.add(f"data/camera{camera}_rgb/{row}.0.0.0", self._encoded(image))
        for name, values in _arrays(record, self.layout.robots).items():
            if name not in self._arrays:
                self._arrays[name] = _GrowingArray(self._zip, f"data/{name}", values)
            self._arrays[name].add(values)
        self._ends.append(self._ends[-1] + len(record.times))

    def finish(self, manifest: Manifest) -> None:
        task = json.dumps(manifest.episodes[0].tasks[0])
        self.finish_with(chain([f', "task": {task}, "umi_manifest": '], manifest.json_parts()))

    def finish_with(self, attributes: Iterable[str] = ()) -> None:
        """`attributes` is the JSON of any that follow the schema's, in parts."""
        for array in self._arrays.values():
            array.finish()
        # With more keys than these, the original's trainer cannot read it.
        jpeg_xl = {"id": JPEG_XL, "level": self.settings.images.level, "effort": EFFORT, "numthreads": 1}
        codec = _BLOSC.get_config() if self._is_blosc else jpeg_xl
        for camera, shape in enumerate(self.layout.cameras.values()):
            _describe(self._zip, f"data/camera{camera}_rgb", np.zeros((1, *shape, 3), np.uint8), self._ends[-1], codec)
        ends = np.array(self._ends[1:])
        _describe(self._zip, "meta/episode_ends", ends, len(ends), None)
        self._zip.add("meta/episode_ends/0", ends.tobytes())
        for group in ("", "data/", "meta/"):
            self._zip.add(f"{group}.zgroup", b'{"zarr_format": 2}')
        self._zip.add_parts(".zattrs", map(str.encode, chain([f'{{"umi_schema": {SCHEMA}'], attributes, "}")))
        self._zip.finish()

    def close(self) -> None:
        self._zip.close()


writer = ZarrWriter
