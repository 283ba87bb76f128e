"""When a gripper or a hand is closed on something, from its width alone."""

import numpy as np

from .streams import GRASPING, VISIBLE, WIDTH, Streams

_LEAST_CLOSING_M = 0.008  # A guess: well above a width's noise, and under what fingers close by on a wide thing.
_LEAST_CLOSING = 0.25  # Of the widths' whole range.
# A hold starts and ends where this share of the fingers' travel is left.
_CLOSED = 0.2
TOUCHING = 0.03  # For the moment at which a force sensor feels it.
HALF_WAY = 0.5  # For a command that is only open or shut.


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
            turns.append(high)
            low = row
            closing = True
        elif closing is not False and value - values[low] >= least:
            turns.append(low)
            high = row
            closing = False
    return turns if closing is None else [*turns, low if closing else high]


def holds(width: np.ndarray, settled: float = _CLOSED) -> list[slice]:
    """The rows from each closing of the fingers to their next opening. One may run to an end of the clip."""
    turns = _turns(width, max(_LEAST_CLOSING_M, _LEAST_CLOSING * np.ptp(width)))
    found = []
    for before, shut, after in zip([None, *turns], turns, [*turns[1:], None], strict=False):
        if width[after if before is None else before] < width[shut]:
            continue
        start = 0
        stop = len(width)
        if before is not None:
            is_closed = width[before : shut + 1] <= width[shut] + settled * (width[before] - width[shut])
            start = before + int(is_closed.argmax())
        if after is not None:
            is_closed = width[shut:after] <= width[shut] + settled * (width[after] - width[shut])
            stop = shut + 1 + int(np.flatnonzero(is_closed)[-1])
        found.append(slice(start, stop))
    return found


def is_holding(width: np.ndarray, settled: float = _CLOSED) -> np.ndarray:
    found = np.zeros(len(width), bool)
    for hold in holds(width, settled):
        found[hold] = True
    return found


def holding(streams: Streams) -> np.ndarray:
    """For each row and tool: whether it holds something."""
    if GRASPING in streams:
        return streams[GRASPING].astype(bool)
    return np.stack([is_holding(width) for width in streams[WIDTH].T], 1)


def grasps_and_releases(streams: Streams) -> tuple[np.ndarray, np.ndarray]:
    """The times of each, by any tool."""
    changes = np.diff(holding(streams).astype(int), axis=0)
    if VISIBLE in streams:  # A hand that leaves the view with a thing has not let it go.
        changes *= streams[VISIBLE][1:] & streams[VISIBLE][:-1]
    return streams.times[1:][(changes > 0).any(1)], streams.times[1:][(changes < 0).any(1)]
