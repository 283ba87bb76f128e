"""HDF5 as ALOHA, FastUMI and robomimic store it."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import h5py
import numpy as np

from umi_tools.core.convention import parse
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import norm
from umi_tools.core.images import Image
from umi_tools.core.records import Columns, Layout

from ..columns import ACTION, STATE
from ..hdf5 import EXTRA
from ..manifest import checked
from .base import NO_WIDTH, Hints, Reader

_ALOHA_BASES = [(0.469, 0.0, 0.0, np.pi), (-0.469, 0.0, 0.0, 0.0)]  # As in ACT's model of the table.
_LARGEST_ARRAY = 300_000_000
_VIPERX = Finding(
    "robot_assumed",
    "Its 14 joints are taken to be those of ALOHA's two ViperX arms, facing each other, at 50 Hz.",
    "For other arms, set source.robot, source.bases and source.fps.",
)


def _in_order(name: str) -> list[str | int]:
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _read(array: h5py.Dataset, rows: int | None = None) -> np.ndarray:
    if array.size > _LARGEST_ARRAY:
        raise ValueError(f"{array.name} is beyond the limit of {_LARGEST_ARRAY} numbers")
    return array[:rows]


def _extras(group: h5py.Group) -> Columns:
    return {name: _read(array) for name, array in group.get(EXTRA, {}).items()}


def _image(stored: np.ndarray, bgr: bool) -> np.ndarray:
    """ALOHA hands its RGB frames to OpenCV's encoder as they are, so they decode as they are."""
    image = cv2.imdecode(stored, cv2.IMREAD_COLOR) if stored.ndim == 1 else stored
    if image is None:
        raise ValueError("an image cannot be decoded")
    return np.ascontiguousarray(image[..., ::-1]) if bgr else image


class EpisodeFiles(Reader):
    """A file for each episode."""

    format = "aloha"

    def open(self) -> None:
        found = (
            (f for f in self.path.iterdir() if f.suffix.lower() in (".hdf5", ".h5") and f.name[0] != ".")
            if self.path.is_dir()
            else [self.path]
        )
        self._files, ours = sorted(found, key=lambda file: _in_order(file.name)), self.path / "umi.json"
        self.manifest = checked(json.loads(ours.read_bytes())) if ours.is_file() else {}
        with h5py.File(self._files[0], "r") as file:
            qpos, images, self._ours = (
                _read(file["observations/qpos"]),
                file.get("observations/images", {}),
                EXTRA in file,
            )
            order = self.manifest.get("cameras", images)
            cameras = {name: _image(images[name][0], False).shape[:2] for name in order}
        posed = (
            qpos.shape[1] in (7, 8)
            and np.allclose(np.nanmedian(norm(qpos[:, 3:7])), 1, atol=0.01)
            and "front" in cameras
        )
        self.count, self.commanded, self._fastumi = len(self._files), not self._ours, posed and not self._ours
        self.layout = Layout(cameras, self.hints.fps or (20 if self._fastumi else 50), 0)
        if self._fastumi:  # Its actions are a copy of its states.
            self.format, self.meaning, self.commanded = "fastumi", parse("quaternion,normalised"), False
            self.remarks += [NO_WIDTH] * (qpos.shape[1] == 7)
        elif qpos.shape[1] == 14 and not self._ours:
            self.meaning, self.bases = parse("act"), self.bases or [*_ALOHA_BASES]
            self.layout = Layout(cameras, self.layout.fps, 2, "viperx300")
            self.remarks += [_VIPERX] * (not self.hints.robot)

    def columns(self, episode: int) -> Columns:
        with h5py.File(self._files[episode], "r") as file:
            rows = int(file.attrs["rows"]) if self._ours else None  # The rest is padding.
            state, action = (_read(file[name], rows) for name in ("observations/qpos", "action"))
            if self._fastumi:
                return {
                    STATE: np.pad(state, [(0, 0), (0, 8 - state.shape[1])]),
                    "timestamp": np.arange(len(state)) / self.layout.fps,
                }
            return {STATE: state, ACTION: action, "timestamp": np.arange(len(state)) / self.layout.fps} | _extras(file)

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        with h5py.File(self._files[episode], "r") as file:
            array = file[f"observations/images/{list(self.layout.cameras)[camera]}"]
            for row in range(min(int(file.attrs["rows"]), len(array)) if self._ours else len(array)):
                yield _image(array[row], self._fastumi)

    def name(self, episode: int) -> str:
        return self._files[episode].name


class Demos(Reader):
    """robomimic's one file. What its observations mean is known only for ours."""

    format = "robomimic"

    @contextmanager
    def _demo(self, episode: int) -> Iterator[h5py.Group]:
        with h5py.File(self.path, "r") as file:
            yield file["data"][self._names[episode]]

    def open(self) -> None:
        with h5py.File(self.path, "r") as file:
            self._names = sorted(file["data"], key=_in_order)
            self.manifest = checked(json.loads(file["umi_manifest"][()])) if "umi_manifest" in file else {}
            self._masks = {
                name: set(np.array(file[f"mask/{name}"][:], str))
                for name in ("train", "valid")
                if f"mask/{name}" in file
            }
            seen = file["data"][self._names[0]]["obs"]
            self._cameras = [f"{name}_image" for name in self.manifest.get("cameras", ())] or [
                k for k in seen if seen[k].ndim == 4
            ]
            self._states = [key for key in seen if seen[key].ndim <= 2]
            cameras = {key.removesuffix("_image"): seen[key].shape[1:3] for key in self._cameras}
        self.count, self.layout = len(self._names), Layout(cameras, self.hints.fps or 20, 0)

    def columns(self, episode: int) -> Columns:
        with self._demo(episode) as demo:
            state = np.column_stack([_read(demo["obs"][key]) for key in self._states])
            return {
                STATE: state,
                ACTION: _read(demo["actions"]),
                "timestamp": np.arange(len(state)) / self.layout.fps,
            } | _extras(demo)

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        with self._demo(episode) as demo:
            yield from demo["obs"][self._cameras[camera]]

    def splits(self, episode: int) -> list[str]:
        return [name for name, members in self._masks.items() if self._names[episode] in members]

    def name(self, episode: int) -> str:
        return self._names[episode]


def reader(path: Path, hints: Hints) -> Reader:
    file = path / "robomimic.hdf5" if (path / "robomimic.hdf5").is_file() else path
    if file.is_file():
        with h5py.File(file, "r") as opened:
            if "data" in opened:
                return Demos(file, hints)
    return EpisodeFiles(path, hints)
