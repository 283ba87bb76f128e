"""Reads a UMI Zarr dataset, ours or the original's, zipped or not."""

import json
import zipfile
from collections.abc import Iterator
from itertools import count, pairwise, takewhile
from pathlib import Path

import imagecodecs.numcodecs
import numpy as np
import zarr

from umi_tools.core.episode import Episode, ToolPath, View
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import exp, pose
from umi_tools.core.images import compress

from .umi_zarr import SCHEMA

_REMEDY = "Give an output folder of `umi process`, or a dataset.zarr.zip from it or from the original UMI."
_MOST_ROWS = 50_000_000


class ZarrSource:
    def __init__(self, path: Path, fps: float) -> None:
        """`fps` is for a dataset with no timestamps."""
        imagecodecs.numcodecs.register_codecs(verbose=False)
        try:
            self._files = path if path.is_dir() else zipfile.Path(path)
            self._root = zarr.open_group(path if path.is_dir() else zarr.storage.ZipStore(path, mode="r"), mode="r")
            if self._root.attrs.get("umi_schema", SCHEMA) != SCHEMA:
                raise UmiError("bad_dataset", "It was written by a later umi.", "Upgrade umi.", path)
            self.task, self._ends = str(self._root.attrs.get("task", "demonstration")), self._array("meta/episode_ends")
            self.cameras = len(
                list(takewhile(lambda i: (self._files / f"data/camera{i}_rgb/.zarray").exists(), count()))
            )
            self.episodes = self._episodes(fps)
        except (KeyError, ValueError, FileNotFoundError, zipfile.BadZipFile) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise UmiError("bad_dataset", f"It is not a whole UMI dataset: {cause}.", _REMEDY, path) from error

    def _array(self, name: str, default: np.ndarray | None = None) -> np.ndarray:
        if default is not None and name not in self._root:
            return default
        array = self._root[name]
        if not isinstance(array, zarr.Array) or not 0 < array.size <= 6 * _MOST_ROWS:
            raise ValueError(f"{name} is empty, or beyond the limit of {_MOST_ROWS} rows")
        if not np.isfinite(values := np.asarray(array[:])).all() and not name.endswith("sigma"):
            raise ValueError(f"{name} has no number in row {np.argwhere(~np.isfinite(values))[0, 0]}")
        if name != "meta/episode_ends" and len(values) != self._ends[-1]:
            raise ValueError(f"{name} has {len(values)} rows, and the episodes have {self._ends[-1]}")
        return values

    def _episodes(self, fps: float) -> list[Episode]:
        starts = np.r_[0, self._ends]
        robots = max(len(list(takewhile(lambda i: f"data/robot{i}_eef_pos" in self._root, count()))), 1)
        if np.diff(starts).min() < 2 or len(self._array("data/robot0_eef_pos")) != starts[-1]:
            raise ValueError("an episode has fewer than two rows")
        within = np.concatenate([np.arange(length) for length in np.diff(starts)])
        times, views, no = self._array("data/timestamp", within / fps).astype(float).ravel(), list[View](), within < 0
        if (np.diff(times)[within[1:] > 0] <= 0).any():
            raise ValueError("its timestamps do not increase")
        for index in range(max(robots, self.cameras)):
            frames, robot = self._array(f"data/camera{index}_frame", within), f"data/robot{index}_"
            if index >= robots:
                views.append(View(times, frames))
                continue
            position, turn, width = (
                self._array(robot + name).astype(float) for name in ("eef_pos", "eef_rot_axis_angle", "gripper_width")
            )
            marks = self._array(robot + "pose_bridged", no), self._array(robot + "width_bridged", no)
            sigma = self._array(robot + "position_sigma", no * np.nan)
            T = pose(exp(turn.reshape(len(no), 3)), position.reshape(len(no), 3))
            views.append(ToolPath(times, frames, T, width.reshape(len(no)), sigma, *marks))
        return [Episode(tuple(views)).rows(slice(*span)) for span in pairwise(starts.tolist())]

    def image_shape(self, camera: int) -> tuple[int, int]:
        _, height, width, _ = json.loads((self._files / f"data/camera{camera}_rgb/.zarray").read_text())["shape"]
        return height, width

    def images(self, camera: int, episode: int, frames: np.ndarray) -> Iterator[bytes]:
        """As JPEG XL. Images that are so already are passed on, which loses nothing."""
        name, own = f"data/camera{camera}_rgb", self.episodes[episode].views[camera].frames
        rows = (np.r_[0, self._ends][episode] + np.searchsorted(own, frames)).tolist()
        layout = json.loads((self._files / name / ".zarray").read_text())
        if (layout["compressor"] or {}).get("id") == "imagecodecs_jpegxl" and layout["chunks"] == [
            1,
            *layout["shape"][1:],
        ]:
            return (
                (self._files / name / layout.get("dimension_separator", ".").join([str(row), *"000"])).read_bytes()
                for row in rows
            )
        array = zarr.open_array(self._root.store, path=name, mode="r")
        return (compress(np.asarray(array[row])) for row in rows)
