"""What a camera recorded beside its images: depth, and sound."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np

from umi_tools.config import CameraStreams
from umi_tools.core.streams import FRAME, Stream, Streams
from umi_tools.ingest.capture import Capture
from umi_tools.ingest.capture_probe import depth_streams
from umi_tools.ingest.probe import File
from umi_tools.ingest.recordings import Recording
from umi_tools.ingest.sensors.sensor import sound_windows
from umi_tools.ingest.sound import clip_sound, has_sound

from .clocks import ClockMap

# From a camera's frames, their times in its clip, and the rate of the rows.
Sense = Callable[[np.ndarray, np.ndarray, float], dict[str, Stream]]
_sound_of = lru_cache(2)(clip_sound)


def _depth(
    device: str, file: File, capture: Capture, frames: np.ndarray, times: np.ndarray, fps: float
) -> dict[str, Stream]:
    return depth_streams(device, file, capture, frames)


def _sound(file: File, hz: int, frames: np.ndarray, times: np.ndarray, fps: float) -> dict[str, Stream]:
    return {"sound": sound_windows(_sound_of(file, hz)[:, None], 0.0, hz, times, fps)}


def senses_of(recording: Recording, wanted: CameraStreams) -> dict[str, Sense]:
    file, device, capture = recording.file, recording.probe.device, recording.probe.capture
    senses: dict[str, Sense] = {}
    if wanted.depth and device and capture and capture.has_depth:
        senses["depth"] = partial(_depth, device, file, capture)
    if wanted.sound_hz and not device and has_sound(file):
        senses["sound"] = partial(_sound, file, wanted.sound_hz)
    return senses


def add_senses(piece: Streams, cameras: Sequence[tuple[dict[str, Sense], ClockMap]], fps: float) -> Streams:
    """Each clock takes the piece's times to that camera's."""
    for camera, (senses, clock) in enumerate(cameras):
        for sense in senses.values():
            streams = sense(piece[FRAME][:, camera], clock(piece.times), fps)
            piece = piece.with_streams({f"camera{camera}_{name}": each for name, each in streams.items()})
    return piece
