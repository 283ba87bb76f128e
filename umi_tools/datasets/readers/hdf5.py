"""HDF5 as ALOHA, RDT, FastUMI, robomimic and LIBERO store it."""

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import h5py
import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.config import Settings
from umi_tools.core.convention import parse
from umi_tools.core.episode import Layout
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import norm, pose, pose_from_xyzw
from umi_tools.core.streams import Stream
from umi_tools.core.text.documents import parse_json
from umi_tools.core.vision.images import Image
from umi_tools.datasets.actions.columns import ACTION, STATE, Columns
from umi_tools.datasets.manifest import parse_manifest
from umi_tools.datasets.reader import NO_WIDTH, Reader, decode_image, is_or_holds
from umi_tools.datasets.writers._hdf5 import EXTRA, stream_path

_ALOHA_BASES = [(0.469, 0.0, 0.0, np.pi), (-0.469, 0.0, 0.0, 0.0)]  # As in ACT's model of the table.
_ALOHA_NAMES = ["waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate", "gripper"] * 2
_RDT_PHRASINGS = "instruction", "simplified_instruction", "expanded_instruction"
_LARGEST_ARRAY = 300_000_000
_MOST_LISTED = 8
_SUFFIXES = ".hdf5", ".h5"
_LAYOUTS = (
    "Store it as ALOHA does, with observations/qpos and action in a file for each episode,"
    " or as robomimic does, with data/demo_N/obs/NAME and data/demo_N/actions."
)
_VIPERX = Finding(
    "robot_assumed",
    "Its 14 joints are taken to be those of ALOHA's two ViperX arms, facing each other, at 50 Hz.",
    "For other arms, set source.robot, source.bases and source.fps.",
)
_FROM_T265 = Finding(
    "tool_assumed",
    "Its poses are its T265's own. They are moved to the fingertips of FastUMI's handle, 146 mm ahead and 159 mm down.",
    "For another handle, convert it with FastUMI's data_processing_to_tcp.py first.",
)
# From FastUMI's config.json and data_processing_to_tcp.py.
# A T265 has x ahead and z up. Their tool has z ahead and x up.
_T_T265_TOOL = pose(np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]), np.array([0.14565, 0, -0.1586]))
_T_THEIRS_TOOL = pose(np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]), np.zeros(3))


def _fastumi_tool(qpos: np.ndarray) -> np.ndarray:
    """With our tool's position, quaternion and opening. Only a processed file has an opening."""
    is_processed = qpos.shape[1] == 8
    T = pose_from_xyzw(qpos[:, 3:7], qpos[:, :3])
    T = T @ (_T_THEIRS_TOOL if is_processed else _T_T265_TOOL)
    opening = qpos[:, 7] if is_processed else np.zeros(len(qpos))
    return np.c_[T[:, :3, 3], Rotation.from_matrix(T[:, :3, :3]).as_quat(), opening]


def _in_order(name: str) -> list[str | int]:
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _is_encoded(array: h5py.Dataset) -> bool:
    """Whether each row is a JPEG or a PNG: as a string, as bytes of any length, or padded to one length."""
    is_bytes = (array.ndim == 1 and array.dtype.kind in "SOV") or (array.ndim == 2 and array.dtype == np.uint8)
    return bool(is_bytes and len(array)) and bytes(array[0]).startswith((b"\xff\xd8\xff", b"\x89PNG"))


def _decode(stored: bytes | np.ndarray, flags: int) -> np.ndarray:
    """ALOHA and RDT hand their RGB frames to OpenCV's encoder as they are, so they decode as they are."""
    # NumPy takes the zeros off a string's end, and a PNG's may be its own.
    return decode_image(bytes(stored) + bytes(4), flags)


def _read(array: h5py.Dataset, rows: int | None = None) -> np.ndarray:
    if array.size > _LARGEST_ARRAY:
        raise ValueError(f"{array.name} is beyond the limit of {_LARGEST_ARRAY} numbers")
    if _is_encoded(array):
        return np.array([_decode(row, cv2.IMREAD_UNCHANGED) for row in array[:rows]])
    return array.asstr()[:rows].astype(str) if h5py.check_string_dtype(array.dtype) else array[:rows]


def _require(group: h5py.Group, *paths: str) -> None:
    """h5py's own error does not always say what is missing."""
    if missing := [path for path in paths if path not in group]:
        held = ", ".join(list(group)[:_MOST_LISTED]) + (" and more" if len(group) > _MOST_LISTED else "")
        message = f"It has no {group.name.rstrip('/')}/{missing[0]}. In {group.name} it has: {held or 'nothing'}."
        raise UmiError("bad_dataset", message, _LAYOUTS, group.file.filename)


def _extras(group: h5py.Group) -> Columns:
    return {name: _read(array) for name, array in group.get(EXTRA, {}).items()}


def _image(stored: bytes | np.ndarray) -> np.ndarray:
    return stored if isinstance(stored, np.ndarray) and stored.ndim > 1 else _decode(stored, cv2.IMREAD_COLOR)


def _is_colour(array: h5py.Dataset) -> bool:
    first = _decode(array[0], cv2.IMREAD_UNCHANGED) if _is_encoded(array) else array[0]
    return np.shape(first)[2:] == (3,) and first.dtype == np.uint8


def _text(value: object) -> str:
    return (value.decode() if isinstance(value, bytes) else str(value)).strip().strip('"')


class _Hdf5Reader(Reader):
    observations: str  # The group that holds them.

    def _find_streams(self, episode: h5py.Group, rows: int, used: Container[str]) -> None:
        """Notes where each stream is in an episode's group. `used` are the arrays that are read otherwise."""
        if self.manifest:
            self._streams = {name: stream_path(name, self.observations) for name in self.manifest.streams}
            return
        paths: list[str] = []
        episode.visit(paths.append)
        self._streams = {}
        for path in paths:
            if not isinstance(episode[path], h5py.Dataset) or path in used or path.startswith(f"{EXTRA}/"):
                continue
            if episode[path].shape[:1] == (rows,) and not path.startswith("next_obs/"):
                self._streams[re.sub(f"^{self.observations}/", "observation/", path).replace("/", ".")] = path
            else:
                self.unread.append(path)


class EpisodeFiles(_Hdf5Reader):
    """A file for each episode."""

    format = "aloha"
    observations = "observations"

    def open(self) -> None:
        files = self.path.iterdir() if self.path.is_dir() else [self.path]
        files = [file for file in files if file.suffix.lower() in _SUFFIXES and file.name[0] != "."]
        self._files = sorted(files, key=lambda file: _in_order(file.name))
        self.count = len(self._files)
        if (self.path / "umi.json").is_file():
            self.manifest = parse_manifest((self.path / "umi.json").read_bytes())
        with h5py.File(self._files[0], "r") as file:
            self._ours = EXTRA in file
            _require(file, "observations/qpos")
            qpos = _read(file["observations/qpos"])
            images = file.get("observations/images", {})
            names = list(self.manifest.cameras) if self.manifest else [key for key in images if _is_colour(images[key])]
            cameras = {name: _image(images[name][0]).shape[:2] for name in names}
            pictured = (f"observations/images/{name}" for name in names)
            used = "action", "observations/qpos", "compress_len", "instruction", *pictured
            self._find_streams(file, len(qpos), used)
        has_quaternion = qpos.shape[1] in (7, 8) and np.allclose(np.nanmedian(norm(qpos[:, 3:7])), 1, atol=0.01)
        self._fastumi = has_quaternion and "front" in cameras and not self._ours
        self.commanded = not (self._ours or self._fastumi)  # FastUMI's actions are a copy of its states.
        self.layout = Layout(cameras, self.hints.fps or (20 if self._fastumi else 50), 0)
        if self._fastumi:
            self.format = "fastumi"
            self.meaning = parse("quaternion,normalised")
            if qpos.shape[1] == 7:
                self.remarks += [NO_WIDTH, _FROM_T265]
        elif qpos.shape[1] == 14 and not self._ours:
            self.meaning = parse("act")
            self.bases = self.bases or list(_ALOHA_BASES)
            parts = {} if self.hints.robot else {STATE: _ALOHA_NAMES}
            self.layout = Layout(cameras, self.layout.fps, 2, "viperx300", names=parts)
            if not self.hints.robot:
                self.remarks.append(_VIPERX)

    @contextmanager
    def _episode(self, episode: int) -> Iterator[tuple[h5py.File, int | None]]:
        """Its file and, where the rest is padding, its number of rows."""
        with h5py.File(self._files[episode], "r") as file:
            yield file, int(file.attrs["rows"]) if self._ours else None

    def columns(self, episode: int) -> Columns:
        with self._episode(episode) as (file, rows):
            _require(file, "observations/qpos")
            state = _read(file["observations/qpos"], rows)
            times = np.arange(len(state)) / self.layout.fps
            if self._fastumi:
                return {STATE: _fastumi_tool(state), "timestamp": times}
            _require(file, "action")
            columns = {STATE: state, ACTION: _read(file["action"], rows)}
            if self._ours and (padding := file.attrs.get("padding")):
                columns = {name: values[:, :-padding] for name, values in columns.items()}
            return columns | {"timestamp": times} | _extras(file)

    def streams(self, episode: int) -> dict[str, Stream]:
        with self._episode(episode) as (file, rows):
            return {name: Stream(_read(file[path], rows)) for name, path in self._streams.items()}

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        with self._episode(episode) as (file, rows):
            array = file[f"observations/images/{list(self.layout.cameras)[camera]}"]
            for row in range(len(array))[:rows]:
                yield np.ascontiguousarray(_image(array[row])[..., :: -1 if self._fastumi else 1])

    def tasks(self, episode: int) -> tuple[str, ...]:
        """RDT keeps an instruction in each file, or its phrasings in one JSON file for the folder."""
        with self._episode(episode) as (file, _):
            own: list[object] = np.ravel(file["instruction"][()]).tolist() if "instruction" in file else []
        for path in sorted(self._files[episode].parent.glob("expanded_instruction*.json"))[:1]:
            said = parse_json(path.read_bytes())
            own = [*own, *(each for key in _RDT_PHRASINGS for each in np.ravel(said.get(key, [])))]
        return tuple(filter(None, dict.fromkeys(map(_text, own))))

    def name(self, episode: int) -> str:
        return self._files[episode].name


class Demos(_Hdf5Reader):
    """robomimic's one file. What its observations mean is known only for ours."""

    format = "robomimic"
    observations = "obs"

    @contextmanager
    def _demo(self, episode: int) -> Iterator[h5py.Group]:
        with h5py.File(self.path, "r") as file:
            yield file["data"][self._names[episode]]

    def open(self) -> None:
        with h5py.File(self.path, "r") as file:
            self._names = sorted(file["data"], key=_in_order)
            masks = (name for name in ("train", "valid") if f"mask/{name}" in file)
            self._masks = {name: set(np.array(file[f"mask/{name}"][:], str)) for name in masks}
            first = file["data"][self._names[0]]
            said = file["data"].attrs
            rate = parse_json(said.get("env_args", "{}")).get("env_kwargs", {}).get("control_freq")
            self._instruction = "".join(parse_json(said.get("problem_info", "{}")).get("language_instruction", ""))
            self._is_bottom_up = _text(said.get("macros_image_convention", "")) == "opengl"  # As LIBERO's are.
            _require(first, "obs", "actions")
            # Isaac Lab has groups among its observations. What they hold is carried as streams.
            seen = {key: each for key, each in first["obs"].items() if isinstance(each, h5py.Dataset)}
            self._cameras = [key for key in seen if seen[key].shape[3:] == (3,)]
            self._states = [key for key in seen if seen[key].ndim <= 2]
            if "umi_manifest" in file:
                self.manifest = parse_manifest(file["umi_manifest"][()])
            if self.manifest:
                self._cameras = [f"{name}_image" for name in self.manifest.cameras]
                self._states = ["state"]
            cameras = {key.removesuffix("_image"): seen[key].shape[1:3] for key in self._cameras}
            used = "actions", "obs/state", *(f"obs/{key}" for key in self._cameras)
            self._find_streams(first, len(first["actions"]), used)
        self.count = len(self._names)
        self.layout = Layout(cameras, self.hints.fps or rate or 20, 0)
        if not rate:
            self.assume_rate()

    def columns(self, episode: int) -> Columns:
        with self._demo(episode) as demo:
            state = np.column_stack([_read(demo["obs"][key]) for key in self._states])
            times = np.arange(len(state)) / self.layout.fps
            actions = _read(demo["actions"])
            if self.manifest:
                actions = (actions * demo.parent.attrs.get("action_scale", 1)).astype(self.manifest.columns[ACTION])
            return {STATE: state, ACTION: actions, "timestamp": times} | _extras(demo)

    def streams(self, episode: int) -> dict[str, Stream]:
        with self._demo(episode) as demo:
            found = {name: _read(demo[path]) for name, path in self._streams.items()}
        maps = [name for name in found if self._is_bottom_up and re.search("depth|segmentation", name)]
        return {name: Stream(values[:, ::-1] if name in maps else values) for name, values in found.items()}

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        with self._demo(episode) as demo:
            for image in demo["obs"][self._cameras[camera]]:
                yield np.ascontiguousarray(image[::-1]) if self._is_bottom_up else image

    def tasks(self, episode: int) -> tuple[str, ...]:
        with self._demo(episode) as demo:
            language = parse_json(demo.attrs.get("ep_meta", "{}")).get("lang") or self._instruction
        return (_text(language),) if language else ()

    def splits(self, episode: int) -> list[str]:
        return [name for name, members in self._masks.items() if self._names[episode] in members]

    def name(self, episode: int) -> str:
        return self._names[episode]


def reader(path: Path, settings: Settings) -> Reader | None:
    if not is_or_holds(path, _SUFFIXES, ("*.[hH][dD][fF]5", "*.[hH]5")):
        return None
    file = path / "robomimic.hdf5" if (path / "robomimic.hdf5").is_file() else path
    if file.is_file():
        with h5py.File(file, "r") as opened:
            if "data" in opened:
                return Demos(file, settings)
    return EpisodeFiles(path, settings)
