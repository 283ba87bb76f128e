"""The original UMI's dataset: Zarr v2 in a ZIP file. Its trainer makes the actions itself."""

import json
from typing import Any

import numpy as np
from numcodecs import Blosc

from umi_tools.core.images import EFFORT, as_jpeg_xl, as_rgb
from umi_tools.core.records import Columns

from .big_zip import ZipWriter
from .columns import FIELDS, GOAL, JOINT_GOAL, JOINTS, STATE, UNKNOWN_SIGMA, apart
from .writer import Item, Manifest, Writer

SCHEMA = 1
JPEG_XL = "imagecodecs_jpegxl"
# Each robot's arrays, by the column that they are side by side in.
ARRAYS = {name: name for name in FIELDS} | {JOINTS: "joint_pos", GOAL: "goal", JOINT_GOAL: "joint_goal"}
_CHUNK_ROWS = 4096
_BLOSC = Blosc("zstd", 3, Blosc.NOSHUFFLE)


def _arrays(item: Item, robots: int) -> Columns:
    columns, frames = item.columns, item.columns["source_frame"].reshape(len(item.times), -1)
    arrays = {"timestamp": item.times} | {f"camera{index}_frame": each for index, each in enumerate(frames.T)}
    for robot, state in enumerate(apart(columns[STATE], robots)):
        own = {"eef_pos": state[:, :3], "eef_rot_axis_angle": state[:, 3:6], "gripper_width": state[:, 6:]}
        own |= {
            f"demo_{end}_pose": np.tile(state[row, :6], (len(state), 1)) for end, row in (("start", 0), ("end", -1))
        }
        own |= {array: apart(columns[name], robots)[robot] for name, array in ARRAYS.items() if name in columns}
        own["position_sigma"] = np.where(own["position_sigma"] == UNKNOWN_SIGMA, np.nan, own["position_sigma"])
        if "hand_joints" in own:
            own["hand_joints"] = own["hand_joints"].reshape(-1, 21, 3)
        arrays |= {f"robot{robot}_{name}": values for name, values in own.items()}
    return arrays


class FormatWriter(Writer):
    def start(self) -> None:
        self._zip, self._ends, self._waiting, self._chunks = ZipWriter(self.path), [0], Columns(), 0

    def _describe(self, name: str, chunk: np.ndarray, rows: int, compressor: dict[str, Any] | None = None) -> None:
        layout: dict[str, Any] = {
            "shape": [rows, *chunk.shape[1:]],
            "chunks": chunk.shape,
            "dtype": chunk.dtype.str,
            "order": "C",
        }
        layout |= {
            "compressor": compressor,
            "filters": None,
            "fill_value": chunk.dtype.type(0).item(),
            "zarr_format": 2,
        }
        self._zip.add(f"{name}/.zarray", json.dumps(layout).encode())

    def _flush(self, rows: int) -> None:
        for name, values in self._waiting.items():
            chunk = np.resize(values[:rows], (rows, *values.shape[1:]))
            self._zip.add(f"data/{name}/{self._chunks}" + ".0" * (values.ndim - 1), chunk.tobytes())
        self._waiting, self._chunks = {name: values[rows:] for name, values in self._waiting.items()}, self._chunks + 1

    def add(self, item: Item) -> None:
        for camera in range(len(self.layout.cameras)):
            for row, image in enumerate(item.images(camera), self._ends[-1]):
                plain = self.encoding.codec == "blosc"
                data = (
                    _BLOSC.encode(np.ascontiguousarray(as_rgb(image)))
                    if plain
                    else as_jpeg_xl(image, self.encoding.level)
                )
                self._zip.add(f"data/camera{camera}_rgb/{row}.0.0.0", data)
        arrays = _arrays(item, self.layout.robots)
        self._waiting = {name: np.concatenate([self._waiting.get(name, new[:0]), new]) for name, new in arrays.items()}
        self._ends.append(self._ends[-1] + len(item.times))
        while len(self._waiting["timestamp"]) > _CHUNK_ROWS:
            self._flush(_CHUNK_ROWS)

    def finish(self, manifest: Manifest) -> None:
        rows, ends = self._ends[-1], np.array(self._ends[1:])
        for name, values in self._waiting.items():
            self._describe(f"data/{name}", np.resize(values, (min(rows, _CHUNK_ROWS), *values.shape[1:])), rows)
        self._flush(min(rows, _CHUNK_ROWS))
        # With more keys than these, the original's trainer cannot read it.
        jpeg_xl = {"id": JPEG_XL, "level": self.encoding.level, "effort": EFFORT, "numthreads": 1}
        for camera, shape in enumerate(self.layout.cameras.values()):
            codec = _BLOSC.get_config() if self.encoding.codec == "blosc" else jpeg_xl
            self._describe(f"data/camera{camera}_rgb", np.zeros((1, *shape, 3), np.uint8), rows, codec)
        self._describe("meta/episode_ends", ends, len(ends))
        self._zip.add("meta/episode_ends/0", ends.tobytes())
        for group in ("", "data/", "meta/"):
            self._zip.add(f"{group}.zgroup", b'{"zarr_format": 2}')
        attributes = {"umi_schema": SCHEMA, "task": manifest["episodes"][0]["tasks"][0], "umi_manifest": manifest}
        self._zip.add(".zattrs", json.dumps(attributes).encode())
        self._zip.finish()

    def close(self) -> None:
        self._zip.close()
