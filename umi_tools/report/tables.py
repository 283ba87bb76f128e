"""The text that the single-stage commands write."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.core.findings import Finding
from umi_tools.core.tracks import PoseTrack, WidthTrack

_FACTS = {
    "continues": "a chapter of {}",
    "imu_file": "IMU in {}",
    "depth": "with depth",
    "role": "{}",
    "model": "{}",
    "size": "{0[0]}x{0[1]}",
    "fps": "{:g} fps",
    "seconds": "{:g} s",
    "imu_hz": "IMU at {:g} Hz",
    "tags": "tags {}",
}


def pose_lines(poses: PoseTrack) -> Iterator[str]:
    """TUM's trajectory format, without the frames that are lost."""
    if not poses.metric:
        yield "# no_scale: positions are not metres."
    T = poses.T_world_cam
    for row in np.c_[poses.times, T[:, :3, 3], Rotation.from_matrix(T[:, :3, :3]).as_quat()][~poses.lost]:
        yield " ".join(f"{value:.6f}" for value in row)


def width_lines(frames: np.ndarray, widths: WidthTrack) -> Iterator[str]:
    yield "frame,width,tags"
    for frame, width, tags in zip(frames, widths.width, widths.tags, strict=True):
        yield f"{frame},{'' if np.isnan(width) else f'{width:.6f}'},{tags}"


def hand_lines(frames: np.ndarray, sides: np.ndarray, values: np.ndarray, sigma: bool) -> Iterator[str]:
    yield "frame,hand,x,y,z,width,sigma" if sigma else "frame,hand,x,y,z,width"
    for frame, side, row in zip(frames, sides, values if sigma else values[:, :-1], strict=True):
        yield ",".join([str(frame), side, *(f"{value:.4f}" for value in row)])


def inspection_lines(found: dict[str, Any]) -> Iterator[str]:
    for file in found["files"]:
        facts = ", ".join(form.format(file[key]) for key, form in _FACTS.items() if file.get(key))
        yield f"{file['file']}: {facts if file['usable'] else 'cannot be used'}"
        yield from (f"  {finding['code']}: {finding['message']} {finding['remedy']}" for finding in file["findings"])
    for name, camera in found["cameras"].items():
        grippers = "".join(f", on gripper {number}" for number in camera["grippers"])
        clock = " to ".join(camera["clock"])
        yield (
            f"Camera {name}: {camera['clips']} clip(s), {' and '.join(camera['modes'])}{grippers},"
            f" clock {clock or 'unknown'}"
        )
    for each in found["streams"]:
        columns = f", of {', '.join(each['columns'][:12])}" if "columns" in each else ""
        yield f"{each['file']}: {each['kind']}, {each['seconds']:g} s at {each['hz']:g} Hz{columns}"
    yield from (f"{finding['code']}: {Finding(**finding)}" for finding in found["findings"])
    troubles = len(found["findings"]) + sum(bool(file["findings"]) for file in found["files"])
    yield f"{troubles} thing(s) to look at before leaving." if troubles else "Nothing looks wrong."
