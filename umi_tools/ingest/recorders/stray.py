"""The Stray Scanner app: a folder with rgb.mp4, odometry.csv, camera_matrix.csv and depth/."""

from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.core.geometry import pose
from umi_tools.core.sheets import read_sheet
from umi_tools.ingest import video
from umi_tools.ingest.capture import T_Z_UP_Y_UP, Capture, Depths, pinhole, video_pictures

from . import gopro

_COLUMNS = ["timestamp", "x", "y", "z", "qx", "qy", "qz", "qw"]


def holds(path: Path) -> bool:
    return (path / "odometry.csv").is_file() and (path / "camera_matrix.csv").is_file()


def files(path: Path) -> list[Path]:
    return [path / "odometry.csv", path / "camera_matrix.csv", path / "rgb.mp4"]


def read(path: Path) -> list[Capture]:
    odometry, matrix, film = files(path)
    rows = read_sheet(odometry, lambda names: names >= {*_COLUMNS}, ", ".join(_COLUMNS)).numbers(_COLUMNS)
    clip = gopro.read_clip(film)
    if clip.frames != len(rows):
        raise ValueError(f"it has {len(rows)} poses, and its video has {clip.frames} frames")
    T = T_Z_UP_Y_UP @ pose(Rotation.from_quat(rows[:, 4:]).as_matrix(), rows[:, 1:4])  # Its camera has OpenCV's axes.
    size = clip.size[:: -1 if video.quarter_turns(film) % 2 else 1]
    lens = pinhole((size[0], size[1]), np.loadtxt(matrix, delimiter=","))
    return [Capture(rows[:, 0] - rows[0, 0], T, lens, has_depth=(path / "depth/000000.png").is_file()).upright()]


def pictures(path: Path, capture: Capture) -> Iterator[video.Frame]:
    return video_pictures(path / "rgb.mp4", capture)


def depths(path: Path, capture: Capture, frames: np.ndarray) -> Depths:
    def maps(folder: str) -> np.ndarray:
        return np.array([imagecodecs.png_decode((path / folder / f"{frame:06}.png").read_bytes()) for frame in frames])

    return Depths(maps("depth"), "mm", maps("confidence") if (path / "confidence/000000.png").is_file() else None)
