"""A long video is worked on in sections: side by side, each in the same memory, and each kept once it is done."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.clip import Clip
from umi_tools.core.findings import UmiError

from .probe import File
from .telemetry.gopro_imu import NO_TELEMETRY
from .video import COPY_AGAIN, frame_times

_LONGEST_VIDEO_S = 4 * 3600
_OVERLAP_S = 5.0  # So that an action which crosses into the next section can end in its own.
_SAME_RATE = 0.05


@dataclass(frozen=True)
class Section:
    first: int  # Its first frame's number, counted through all chapters.
    frames: int
    start_s: float


def _split(times: np.ndarray, length_s: float) -> tuple[Section, ...]:
    """Of a video whose frames are at these times. None is over one and a half times `length_s`, and the overlap."""
    count = max(round(times[-1] / length_s), 1)
    edges = np.linspace(0, times[-1], count + 1)
    starts = np.searchsorted(times, edges[:-1])
    stops = np.searchsorted(times, edges[1:] + _OVERLAP_S, "right")
    spans = zip(starts.tolist(), stops.tolist(), strict=True)
    return tuple(Section(start, stop - start, float(times[start])) for start, stop in spans if stop - start > 1)


def _steady_rate(times: np.ndarray, stated_fps: float) -> float:
    """The rate to give a video's rows. A phone varies its rate with the light, and its header may say anything."""
    average = (len(times) - 1) / times[-1]
    if any(abs(rate / stated_fps - 1) < _SAME_RATE for rate in (average, 1 / np.median(np.diff(times)))):
        return stated_fps
    return float(max(round(average), 1))


def split_into_sections(file: File, clip: Clip, length_s: float) -> tuple[Clip, tuple[Section, ...]]:
    """The clip with the rate that its frames really have, and its sections."""
    times = np.concatenate([start_s + frame_times(chapter.path) for start_s, chapter in file.parts])
    if len(times) < 2 or times[-1] <= 0:
        raise UmiError("unreadable", "Its frames have no times.", COPY_AGAIN)
    if times[-1] > _LONGEST_VIDEO_S:
        message = f"It is {times[-1] / 3600:.1f} hours long, and the limit is {_LONGEST_VIDEO_S // 3600}."
        raise UmiError("too_long", message, "Split it into several files.")
    fps = _steady_rate(times, clip.fps)
    findings = tuple(each for each in clip.findings if each != NO_TELEMETRY)
    return replace(clip, fps=fps, frames=round(times[-1] * fps) + 1, findings=findings), _split(times, length_s)
