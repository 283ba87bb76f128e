"""What other recorders saved, as clips with poses and depth."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from umi_tools.core.clip import Clip, Picture, Role
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.gripper import Gripper
from umi_tools.core.streams import Stream
from umi_tools.runtime.cache import Job
from umi_tools.runtime.workers import Workers

from . import finger_tags
from .devices import DEVICES
from .devices.capture import Capture
from .probing import File, Probe, digest_of_files, file_state
from .recordings import Recording, Unusable, copy_of
from .sensors.sensor import image_stream
from .session import Footage, named_role

_LOOKS = 10
_FRAMES_LOOKED_IN = 300


def read_captures(device: str, path: Path, state: list[tuple[int, ...]]) -> tuple[str, list[Capture]]:
    """And their files' digest. `state` is only for the cache's key."""
    try:
        captures = DEVICES[device].read(path)
        if not all(
            len(c.times) > 1 and np.isfinite(c.T_world_cam).all() and (np.diff(c.times) > 0).all() for c in captures
        ):
            raise ValueError("it needs two or more poses, all numbers, at times that increase")
    except (OSError, KeyError, ValueError, TypeError, zipfile.BadZipFile) as error:
        message = f"It is not a whole {device} recording: {' '.join(str(error).split()).rstrip('.')}."
        raise UmiError(
            "unreadable", message, "Export it again; docs/recorders.md lists the files that are read."
        ) from error
    return digest_of_files(DEVICES[device].files(path)), captures


def name_of(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix() if path != folder else folder.resolve().name


def clip_of(capture: Capture, size: tuple[int, int], device: str) -> Clip:
    fps = 1 / float(np.median(np.diff(capture.times)))
    return Clip(size, fps, len(capture.times), None, device, findings=capture.findings)


def finger_pictures(device: str, path: Path, capture: Capture) -> Iterator[Picture | None]:
    """For each frame: the picture in which the finger tags are looked for."""
    return DEVICES[device].finger_pictures(path) if capture.finger_lens else DEVICES[device].pictures(path, capture)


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


def probe_phone(device: str, path: Path, state: list[tuple[int, ...]], gripper: Gripper) -> tuple[Probe, str]:
    digest, (capture,) = read_captures(device, path, state)
    looks = _looks(device, path, capture)
    if not capture.finger_lens and (turns := _turns_by_fingers(looks, gripper)):
        capture = capture.turned(turns)
        looks = _looks(device, path, capture)
    assert capture.lens
    fingers = finger_tags.spot(looks, gripper, (capture.finger_lens or capture.lens).size, upright=True)
    clip = clip_of(capture, capture.lens.size, device)
    return Probe(clip, fingers, tuple(sorted(set().union(*looks))), device=device, capture=capture), digest


def phone_recording(folder: Path, path: Path, probe: Probe, digest: str, gripper: Gripper) -> Recording:
    name = name_of(path, folder)
    calibrates = probe.capture and probe.capture.calibrates_gripper
    role = Role.GRIPPER_CALIBRATION if calibrates or named_role(Path(name)) == Role.GRIPPER_CALIBRATION else None
    return Recording.of(Footage(path, name, role, False), probe, digest, gripper)


def identify_phones(
    folder: Path, found: list[tuple[str, Path]], gripper: Gripper, workers: Workers
) -> tuple[list[Recording], list[Unusable], list[Finding]]:
    jobs = {
        path: Job(probe_phone, device, path.absolute(), list(map(file_state, DEVICES[device].files(path))), gripper)
        for device, path in found
    }
    workers.run("Reading captures", jobs.values())
    recordings: dict[str, Recording] = {}
    unusable = []
    findings = []
    for path, job in jobs.items():
        if isinstance(outcome := workers.outcome(job), Finding):
            unusable.append(Unusable.named(name_of(path, folder), outcome))
            continue
        recording = phone_recording(folder, path, *outcome, gripper)
        if (first := recordings.setdefault(recording.id, recording)) is not recording:
            findings.append(copy_of(first.name).about(recording.name))
    return list(recordings.values()), unusable, findings


def depth_streams(device: str, file: File, capture: Capture, frames: np.ndarray) -> dict[str, Stream]:
    """Of the whole frames, upright, with every value as it was stored."""
    try:
        found = DEVICES[device].depths(file.path, capture, frames)
    except (OSError, KeyError, ValueError, IndexError, RuntimeError, zipfile.BadZipFile) as error:
        message = "Its depth is missing or spoilt in some frames."
        raise UmiError(
            "unreadable", message, "Export it again, or add --set streams.depth=false.", file.path
        ) from error
    maps = {"depth": (found.depth, found.unit), "depth_confidence": (found.confidence, "")}
    turned = {
        name: (np.rot90(values, capture.quarter_turns, (1, 2)), unit)
        for name, (values, unit) in maps.items()
        if values is not None
    }
    streams = {
        name: image_stream(np.ascontiguousarray(values)[..., None], unit) for name, (values, unit) in turned.items()
    }
    return {name: replace(each, observed=name == "depth") for name, each in streams.items()}
