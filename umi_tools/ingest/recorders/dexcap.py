"""DexCap: a folder of frame_N folders, with a chest camera and two gloves that each carry a T265 tracker.

The rig's figures are those of the authors' own visualiser (j96w/DexCap).
"""

from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import pose, transform
from umi_tools.core.vision.lens import from_pinhole
from umi_tools.ingest.capture import T_Z_UP_Y_UP, Capture, Still

_FPS = 30
_LENS = (1280, 720), (898.20, 897.87), (657.50, 364.31)
_T_CHEST_CAM = pose(np.diag([1.0, -1, -1]), np.array([0, 0.076, 0]))
# The gloves' axes are left-handed.
_TRACKER_FROM_GLOVE = Rotation.from_euler("yxz", [-90, 90, -90], degrees=True).as_matrix() * [1, 1, -1]
_GLOVES = {  # The tracker's file, its place in the rack, its calibration's suffix, and the usual shift and turn.
    "right": ("pose_3.txt", -0.064, "", (0.0345, 0.0595, 0.136), (-0.750, 0.207, -0.146)),
    "left": ("pose_2.txt", -0.032, "_left", (0.0413, 0.0578, 0.137), (-0.660, -0.247, -0.064)),
}
_UNTIMED = Finding(
    "rate_assumed", f"DexCap stores no times, so it is taken to run at {_FPS} fps.", "Nothing need be done if it did."
)
_UNCALIBRATED = Finding(
    "glove_offset_assumed",
    "It has no calib_offset.txt, so the gloves are taken to sit on their trackers as usual, and may be 2 cm off.",
    "Run DexCap's own calibration on the folder.",
)


def holds(path: Path) -> bool:
    return (path / "frame_0/pose.txt").is_file()


def _frames(folder: Path) -> list[Path]:
    frames = list(takewhile(Path.is_dir, (folder / f"frame_{index}" for index in count())))
    if sum(each.is_dir() for each in folder.glob("frame_*")) > len(frames):
        raise ValueError(f"frame_{len(frames)} is missing")
    return frames


def files(path: Path) -> list[Path]:
    return sorted([*path.glob("calib_*.txt"), *path.glob("frame_*/*.txt"), *path.glob("frame_*/color_image.jpg")])


def _stack(frames: list[Path], name: str, shape: tuple[int, int]) -> np.ndarray:
    return np.array([np.loadtxt(frame / name).reshape(shape) for frame in frames])


def _hand(folder: Path, frames: list[Path], side: str) -> np.ndarray:
    tracker, in_rack, suffix, *usual = _GLOVES[side]
    filed = (folder / f"calib_{name}{suffix}.txt" for name in ("offset", "ori_offset"))
    shift, turn = (
        np.loadtxt(file) if file.exists() else np.array(value) for file, value in zip(filed, usual, strict=True)
    )
    joints = _stack(frames, f"{side}_hand_joint.txt", (21, 3))
    joints = joints - joints[:, :1]
    if (frames[0] / f"{side}_hand_joint_ori.txt").exists():
        joints = joints @ Rotation.from_quat(_stack(frames, f"{side}_hand_joint_ori.txt", (21, 4))[:, 0]).as_matrix()
    joints = joints @ (Rotation.from_euler("xyz", turn).as_matrix() @ _TRACKER_FROM_GLOVE).T + shift + [0, in_rack, 0]
    return transform((T_Z_UP_Y_UP @ _stack(frames, tracker, (4, 4)))[:, None], joints)


def read(path: Path) -> list[Capture]:
    frames = _frames(path)
    T = T_Z_UP_Y_UP @ _stack(frames, "pose.txt", (4, 4)) @ _T_CHEST_CAM
    lens = from_pinhole(*_LENS, [])
    gloved = (frames[0] / "right_hand_joint.txt").exists()
    joints = np.array([_hand(path, frames, side) for side in _GLOVES]) if gloved else None
    uncalibrated = gloved and not (path / "calib_offset.txt").exists()
    findings = (_UNTIMED, _UNCALIBRATED) if uncalibrated else (_UNTIMED,)
    return [Capture(np.arange(len(frames)) / _FPS, T, lens, joints, findings=findings)]


def pictures(path: Path, capture: Capture) -> Iterator[Still]:
    for index, time_s in enumerate(capture.times):
        image = path / f"frame_{index}/color_image.jpg"
        yield Still(index, time_s, image.read_bytes() if image.is_file() else b"", capture)
