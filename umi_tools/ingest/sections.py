"""A long video is worked on in sections: side by side, each in the same memory, and each kept once it is done."""

from dataclasses import dataclass

import numpy as np

_OVERLAP_S = 5.0  # So that an action which crosses into the next section can end in its own.
_SAME_RATE = 0.05


@dataclass(frozen=True)
class Section:
    first: int  # Its first frame's number, counted through all chapters.
    frames: int
    start_s: float


def split_into_sections(times: np.ndarray, length_s: float) -> tuple[Section, ...]:
    """Of a video whose frames are at these times. None is over one and a half times `length_s`, and the overlap."""
    count = max(round(times[-1] / length_s), 1)
    edges = np.linspace(0, times[-1], count + 1)
    starts = np.searchsorted(times, edges[:-1])
    stops = np.searchsorted(times, edges[1:] + _OVERLAP_S, "right")
    spans = zip(starts.tolist(), stops.tolist(), strict=True)
    return tuple(Section(start, stop - start, float(times[start])) for start, stop in spans if stop - start > 1)


def steady_rate(times: np.ndarray, stated_fps: float) -> float:
    """The rate to give a video's rows. A phone varies its rate with the light, and its header may say anything."""
    average = (len(times) - 1) / times[-1]
    if any(abs(rate / stated_fps - 1) < _SAME_RATE for rate in (average, 1 / np.median(np.diff(times)))):
        return stated_fps
    return float(max(round(average), 1))
