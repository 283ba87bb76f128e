"""The Record3D app's .r3d, which Dobb-E renames to .zip. It has the phone's poses and no hands."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.core.geometry import exp, pose
from umi_tools.core.lens import from_pinhole

from .capture import T_OPENGL_OPENCV, T_Z_UP_Y_UP, Capture, Still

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
    return pose(Rotation.from_quat(poses[:, :4]).as_matrix(), poses[:, 4:])


def read(path: Path) -> list[Capture]:
    with zipfile.ZipFile(path) as archive:
        facts = json.loads(_member(archive, "metadata"))
    poses = np.array(facts["poses"], float).reshape(-1, 7)
    K = np.reshape(facts["K"], (3, 3)).T
    T = _matrices(poses)
    if "initPose" in facts and np.allclose(T[0], np.eye(4), atol=1e-4):  # Older files count from the first pose.
        T = _matrices(np.array([facts["initPose"]], float)) @ T
    T = T_Z_UP_Y_UP @ T @ T_OPENGL_OPENCV
    size = (int(facts["w"]), int(facts["h"]))
    focal = (K[0, 0], K[1, 1])
    centre = (K[0, 2], K[1, 2])
    # However the phone was held, its images are stored one way round. Turn them until down is down.
    down = -T[:, 2, :2].mean(0)
    turns = round(-np.arctan2(down[0], down[1]) / (np.pi / 2)) % 4
    for _ in range(turns):
        size, focal, centre = size[::-1], focal[::-1], (centre[1], size[0] - 1 - centre[0])
    T = T @ pose(exp(np.array([0, 0, turns * np.pi / 2])), np.zeros(3))
    times = np.array(facts.get("frameTimestamps") or np.arange(len(T)) / facts["fps"], float).reshape(len(T))
    return [Capture(times - times[0], T, from_pinhole(size, focal, centre, []), quarter_turns=turns)]


def pictures(path: Path, capture: Capture) -> Iterator[Still]:
    with zipfile.ZipFile(path) as archive:
        names = set(archive.namelist())
        for index, time_s in enumerate(capture.times):
            name = f"rgbd/{index}.jpg"
            yield Still(index, time_s, _member(archive, name) if name in names else b"", capture)
