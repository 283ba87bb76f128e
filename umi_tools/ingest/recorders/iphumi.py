"""The iPhUMI app: NAME.json with NAME_rgb.mp4, NAME_depth.raw and NAME_ultrawidergb.mp4, which sees the finger tags."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import exp, pose
from umi_tools.core.text.documents import parse_json
from umi_tools.ingest import video
from umi_tools.ingest.capture import T_OPENGL_OPENCV, T_Z_UP_Y_UP, Capture, Depths, pinhole, video_pictures

from . import gopro

_DEPTH_SHAPE = 192, 256
# Its makers' mount for the iPhone 15 Pro, which tilts the phone down (real-stanford/iPhUMI).
_THEIR_MOUNT = {"gripperID": "default", "deviceIdentifier": "iPhone16,1"}
_T_CAM_TOOL = pose(exp(np.array([np.radians(15), 0, 0])), np.array([0, 0.06441, 0.211397]))
_ONE_OF_TWO = Finding(
    "not_paired",
    "It is one side of a take with two grippers. Two phones are not paired, so it is an episode by itself.",
    "Reject it in the review, unless one arm's half of the task is of use.",
)


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(f"{path.stem}_{ending}")


def holds(path: Path) -> bool:
    return path.suffix == ".json" and _beside(path, "ultrawidergb.mp4").is_file()


def files(path: Path) -> list[Path]:
    endings = "ultrawidergb.mp4", "rgb.mp4", "depth.raw", "depthpreview.mp4"
    return [path, *(file for ending in endings if (file := _beside(path, ending)).is_file())]


def _check_count(film: Path, frames: int, listed: int) -> None:
    if frames != listed:
        raise ValueError(f"it lists {listed} frames of {film.name}, which has {frames}")


def read(path: Path) -> list[Capture]:
    facts = parse_json(path.read_bytes())
    if facts.get("side") == "head":
        raise UmiError("unused", "This phone was on the head, and not on a gripper.", "Nothing need be done.")
    wide = _beside(path, "ultrawidergb.mp4")
    wide_times = video.frame_times(wide)
    finger_lens = pinhole(gopro.read_clip(wide).size, np.array(facts["ultrawideCameraIntrinsics"], float))
    if facts["type"] == "gripper_calibration":
        still = np.tile(np.eye(4), (len(wide_times), 1, 1))
        return [Capture(wide_times, still, finger_lens, calibrates_gripper=True)]
    film = _beside(path, "rgb.mp4")
    times = video.frame_times(film)
    T = T_Z_UP_Y_UP @ np.reshape(facts["poseTransforms"], (-1, 4, 4)) @ T_OPENGL_OPENCV
    _check_count(film, len(times), len(T))
    _check_count(wide, len(wide_times), sum(map(bool, facts["ultrawideRGBTimes"])))
    lens = pinhole(gopro.read_clip(film).size, np.array(facts["mainCameraIntrinsics"], float))
    capture = Capture(times, T, lens, task=", then ".join(facts.get("taskNames") or ()))
    capture = replace(capture, has_depth=_beside(path, "depth.raw").is_file(), finger_lens=finger_lens)
    has_their_mount = all(facts.get(key, value) == value for key, value in _THEIR_MOUNT.items())
    findings = (_ONE_OF_TWO,) if {"left", "right"} <= {*facts.get("sidesPresent", ())} else ()
    return [replace(capture, T_cam_tool=_T_CAM_TOOL if has_their_mount else None, findings=findings)]


def pictures(path: Path, capture: Capture) -> Iterator[video.Frame]:
    return video_pictures(_beside(path, "ultrawidergb.mp4" if capture.calibrates_gripper else "rgb.mp4"), capture)


def finger_pictures(path: Path) -> Iterator[video.Frame | None]:
    """For each frame of the main camera. The ultra wide one has only some of them."""
    frames = video.turned_frames(_beside(path, "ultrawidergb.mp4"), 0)
    return (next(frames, None) if stamp else None for stamp in parse_json(path.read_bytes())["ultrawideRGBTimes"])


def depths(path: Path, capture: Capture, frames: np.ndarray) -> Depths:
    """It may start a few frames late. Those are zeros, as is any place with no depth."""
    stored = np.memmap(_beside(path, "depth.raw"), "<f2", "r").reshape(-1, *_DEPTH_SHAPE)
    rows = frames - (len(capture.times) - len(stored))
    return Depths(np.where(rows[:, None, None] >= 0, stored[rows.clip(0)], 0).astype(np.float32), "m")
