"""What other recorders saved, as clips with poses and depth."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from umi_tools.core.clip import Clip, Picture
from umi_tools.core.findings import UmiError, cause_of
from umi_tools.core.gripper import Gripper
from umi_tools.core.streams import Stream, image_stream

from . import finger_tags
from .capture import Capture
from .probe import File, Probe
from .recorders import RECORDERS

_LOOKS = 10
_FRAMES_LOOKED_IN = 300


def _read_captures(device: str, path: Path) -> list[Capture]:
    try:
        captures = RECORDERS[device].read(path)
        for each in captures:
            if not (len(each.times) > 1 and np.isfinite(each.T_world_cam).all() and (np.diff(each.times) > 0).all()):
                raise ValueError("it needs two or more poses, all numbers, at times that increase")
    except (OSError, KeyError, ValueError, TypeError, zipfile.BadZipFile) as error:
        message = f"It is not a whole {device} recording: {cause_of(error)}."
        remedy = "Export it again; docs/recorders.md lists the files that are read."
        raise UmiError("unreadable", message, remedy) from error
    return captures


def finger_pictures(device: str, path: Path, capture: Capture) -> Iterator[Picture | None]:
    """For each frame: the picture in which the finger tags are looked for."""
    recorder = RECORDERS[device]
    return recorder.finger_pictures(path) if capture.finger_lens else recorder.pictures(path, capture)


def _looks(device: str, path: Path, capture: Capture) -> list[dict[int, np.ndarray]]:
    pictures = filter(None, islice(finger_pictures(device, path, capture), _FRAMES_LOOKED_IN))
    stride = 1 if capture.finger_lens else max(min(len(capture.times), _FRAMES_LOOKED_IN) // _LOOKS, 1)
    return [finger_tags.detect(each.luma) for each in islice(pictures, 0, _LOOKS * stride, stride)]


def _turns_by_fingers(looks: list[dict[int, np.ndarray]], gripper: Gripper) -> int:
    """Gravity cannot say which way up a phone is that points at the table."""
    across = [
        look[b].mean(0) - look[a].mean(0) for look in looks for a, b in gripper.tag_pairs if a in look and b in look
    ]
    x, y = np.median(across, axis=0) if across else (1, 0)
    return round(np.arctan2(y, x) / (np.pi / 2)) % 4


def _probe_of(device: str, capture: Capture) -> Probe:
    size = capture.lens.size if capture.lens else (0, 0)
    fps = 1 / float(np.median(np.diff(capture.times)))
    clip = Clip(size, fps, len(capture.times), None, device, findings=capture.findings)
    return Probe(clip, None, (), device=device, capture=capture)


def probe_captures(device: str, path: Path, gripper: Gripper | None) -> list[Probe]:
    """A probe for each take that a device saved here. With a gripper, its finger tags are looked for."""
    captures = _read_captures(device, path)
    if not gripper:
        return [_probe_of(device, each) for each in captures if not each.calibrates_gripper]
    (capture,) = captures
    looks = _looks(device, path, capture)
    if not capture.finger_lens and (turns := _turns_by_fingers(looks, gripper)):
        capture = capture.turned(turns)
        looks = _looks(device, path, capture)
    assert capture.lens
    fingers = finger_tags.spot(looks, gripper, (capture.finger_lens or capture.lens).size, upright=True)
    return [replace(_probe_of(device, capture), fingers=fingers, tags=tuple(sorted(set().union(*looks))))]


def depth_streams(device: str, file: File, capture: Capture, frames: np.ndarray) -> dict[str, Stream]:
    """Of the whole frames, upright, with every value as it was stored."""
    try:
        found = RECORDERS[device].depths(file.path, capture, frames)
    except (OSError, KeyError, ValueError, IndexError, RuntimeError, zipfile.BadZipFile) as error:
        message = "Its depth is missing or spoilt in some frames."
        remedy = "Export it again, or add --set streams.depth=false."
        raise UmiError("unreadable", message, remedy, file.path) from error

    def upright(maps: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.rot90(maps, capture.quarter_turns, (1, 2)))[..., None]

    streams = {"depth": image_stream(upright(found.depth), found.unit)}
    if found.confidence is not None:
        streams["depth_confidence"] = replace(image_stream(upright(found.confidence), ""), observed=False)
    return streams
