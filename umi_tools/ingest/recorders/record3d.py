"""The Record3D app's .r3d, which Dobb-E renames to .zip. It has the phone's poses and depth, and no hands."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np

from umi_tools.core.geometry import pose_from_xyzw
from umi_tools.core.text.documents import parse_json
from umi_tools.ingest.capture import T_OPENGL_OPENCV, T_Z_UP_Y_UP, Capture, Depths, Still, pinhole

_LARGEST_MEMBER = 64 << 20


def holds(path: Path) -> bool:
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        return zipfile.Path(path, "metadata").exists()
    return path.suffix.lower() == ".r3d"


def files(path: Path) -> list[Path]:
    return [path]


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > _LARGEST_MEMBER:
        raise ValueError(f"{name} is beyond the limit of {_LARGEST_MEMBER >> 20} MB")
    return archive.read(name)


def _matrices(poses: np.ndarray) -> np.ndarray:
    return pose_from_xyzw(poses[:, :4], poses[:, 4:])


def read(path: Path) -> list[Capture]:
    with zipfile.ZipFile(path) as archive:
        facts = parse_json(_member(archive, "metadata"))
    poses = np.array(facts["poses"], float).reshape(-1, 7)
    K = np.reshape(facts["K"], (3, 3)).T
    T = _matrices(poses)
    if "initPose" in facts and np.allclose(T[0], np.eye(4), atol=1e-4):  # Older files count from the first pose.
        T = _matrices(np.array([facts["initPose"]], float)) @ T
    T = T_Z_UP_Y_UP @ T @ T_OPENGL_OPENCV
    times = np.array(facts.get("frameTimestamps") or np.arange(len(T)) / facts["fps"], float).reshape(len(T))
    lens = pinhole((int(facts["w"]), int(facts["h"])), K)
    return [Capture(times - times[0], T, lens, has_depth=zipfile.Path(path, "rgbd/0.depth").exists()).upright()]


def pictures(path: Path, capture: Capture) -> Iterator[Still]:
    with zipfile.ZipFile(path) as archive:
        names = set(archive.namelist())
        for index, time_s in enumerate(capture.times):
            name = f"rgbd/{index}.jpg"
            yield Still(index, time_s, _member(archive, name) if name in names else b"", capture)


def depths(path: Path, capture: Capture, frames: np.ndarray) -> Depths:
    assert capture.lens
    width, height = capture.lens.size[:: -1 if capture.quarter_turns % 2 else 1]
    with zipfile.ZipFile(path) as archive:

        def maps(suffix: str, dtype: str) -> np.ndarray:
            stored = (_member(archive, f"rgbd/{frame}.{suffix}") for frame in frames)
            flat = np.array([np.frombuffer(imagecodecs.lzfse_decode(each), dtype) for each in stored])
            return flat.reshape(len(frames), round(np.sqrt(flat.shape[1] * height / width)), -1)

        return Depths(maps("depth", "<f4"), "m", maps("conf", "u1") if "rgbd/0.conf" in archive.namelist() else None)
