"""The Stray Scanner app: a folder with rgb.mp4, odometry.csv, camera_matrix.csv and depth/."""

from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np

from umi_tools.core.geometry import pose_from_xyzw
from umi_tools.core.text.sheets import read_sheet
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
    times = video.frame_times(film)
    # The app stamps its first frame before zero, so that frame is hidden, or lost when the file is copied.
    first = video.hidden_frames(film) or int(len(times) == len(rows) - 1)
    frames = first + np.rint(times / np.median(np.diff(times))).astype(int)
    if frames[-1] != len(rows) - 1:
        raise ValueError(f"it has {len(rows)} poses, and its video runs for {frames[-1] + 1} frames")
    rows = rows[frames]
    T = T_Z_UP_Y_UP @ pose_from_xyzw(rows[:, 4:], rows[:, 1:4])  # Its camera has OpenCV's axes.
    size = clip.size[:: -1 if video.quarter_turns(film) % 2 else 1]
    lens = pinhole((size[0], size[1]), np.loadtxt(matrix, delimiter=","))
    has_depth = (path / "depth/000000.png").is_file()
    return [Capture(rows[:, 0] - rows[0, 0], T, lens, has_depth=has_depth, frames=frames).upright()]


def pictures(path: Path, capture: Capture) -> Iterator[video.Frame]:
    return video_pictures(path / "rgb.mp4", capture)


def depths(path: Path, capture: Capture, frames: np.ndarray) -> Depths:
    def maps(folder: str) -> np.ndarray:
        assert capture.frames is not None
        files = (path / folder / f"{frame:06}.png" for frame in capture.frames[frames])
        return np.array([imagecodecs.png_decode(file.read_bytes()) for file in files])

    return Depths(maps("depth"), "mm", maps("confidence") if (path / "confidence/000000.png").is_file() else None)
