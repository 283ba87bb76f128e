"""A clip's sound track."""

from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from umi_tools.core.findings import UmiError

from .probe import File
from .video import open_video


def read_sound(path: Path, hz: int) -> np.ndarray:
    """Mono, from the first video frame on, as far as it decodes. Empty if the clip has none."""
    with open_video(path) as container:
        if not container.streams.audio:
            return np.zeros(0, np.float32)
        video = container.streams.video[0]
        resampler = av.AudioResampler("flt", "mono", hz)
        parts = []
        first_s = None
        video_start_s = float((video.start_time or 0) * (video.time_base or 0))
        try:
            for frame in container.decode(audio=0):
                first_s = (frame.time or 0) - video_start_s if first_s is None else first_s
                parts += [part.to_ndarray()[0] for part in resampler.resample(frame)]
        except av.InvalidDataError:
            parts = parts[:-1]
    late = round((first_s or 0) * hz)
    return np.concatenate([np.zeros(min(max(late, 0), 60 * hz), np.float32), *parts])[max(-late, 0) :]


def clip_sound(file: File, hz: int) -> np.ndarray:
    """Through all its chapters. Empty where it cannot be read."""
    sound = np.zeros(0, np.float32)
    for start_s, chapter in file.parts:
        with suppress(UmiError):
            start = round(start_s * hz)
            sound = np.r_[np.pad(sound[:start], (0, max(start - len(sound), 0))), read_sound(chapter.path, hz)]
    return sound


def has_sound(file: File) -> bool:
    with suppress(UmiError), open_video(file.path) as container:
        return bool(container.streams.audio)
    return False
