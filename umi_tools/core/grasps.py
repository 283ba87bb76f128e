"""When a gripper or a hand is closed on something, from its width alone."""

import numpy as np

from .streams import GRASPING, VISIBLE, WIDTH, Streams

_LEAST_CLOSING_M = 0.01
_SETTLED = 0.2


def _turns(width: np.ndarray, least: float) -> list[int]:
    """The rows at which the fingers are widest and narrowest by turns."""
    turns = list[int]()
    low = 0
    high = 0
    closing = None
    for row, value in enumerate(values := width.tolist()):
        low = row if value < values[low] else low
        high = row if value > values[high] else high
        if closing is not True and values[high] - value >= least:
            turns = [*turns, high]
            low = row
            closing = True
        elif closing is not False and value - values[low] >= least:
            turns = [*turns, low]
            high = row
            closing = False
    return turns if closing is None else [*turns, low if closing else high]


def holds(width: np.ndarray, least_m: float, settled: float) -> list[slice]:
    """From each closing to the next opening, while `settled` of their travel or less is left. One may run to an end."""
    turns = _turns(width, max(least_m, 0.25 * np.ptp(width)))
    found = []
    for before, shut, after in zip([None, *turns], turns, [*turns[1:], None], strict=False):
        if width[after if before is None else before] < width[shut]:
            continue
        start = 0
        stop = len(width)
        if before is not None:
            start = before + int(
                np.argmax(width[before : shut + 1] <= width[shut] + settled * (width[before] - width[shut]))
            )
        if after is not None:
            stop = (
                shut
                + 1
                + int(np.flatnonzero(width[shut:after] <= width[shut] + settled * (width[after] - width[shut]))[-1])
            )
        found.append(slice(start, stop))
    return found


def holding(streams: Streams) -> np.ndarray:
    """For each row and tool."""
    if GRASPING in streams:
        return streams[GRASPING].astype(bool)
    found = np.zeros(streams[WIDTH].shape, bool)
    for tool, width in enumerate(streams[WIDTH].T):
        for hold in holds(width, _LEAST_CLOSING_M, _SETTLED):
            found[hold, tool] = True
    return found


def grasps_and_releases(streams: Streams) -> tuple[np.ndarray, np.ndarray]:
    """The times of each, by any tool."""
    changes = np.diff(holding(streams).astype(int), axis=0)
    if VISIBLE in streams:  # A hand that leaves the view with a thing has not let it go.
        changes *= streams[VISIBLE][1:] & streams[VISIBLE][:-1]
    return streams.times[1:][(changes > 0).any(1)], streams.times[1:][(changes < 0).any(1)]
