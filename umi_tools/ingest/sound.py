"""A clip's sound track."""

from pathlib import Path

import av
import numpy as np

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
