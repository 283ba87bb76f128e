"""When a gripper or a hand is closed on something, from its width alone."""

import numpy as np


def _turns(width: np.ndarray, least: float) -> list[int]:
    """The rows at which the fingers are widest and narrowest by turns."""
    turns, low, high, closing = list[int](), 0, 0, None
    for row, value in enumerate(values := width.tolist()):
        low, high = (row if value < values[low] else low), (row if value > values[high] else high)
        if closing is not True and values[high] - value >= least:
            turns, low, closing = [*turns, high], row, True
        elif closing is not False and value - values[low] >= least:
            turns, high, closing = [*turns, low], row, False
    return turns if closing is None else [*turns, low if closing else high]


def holds(width: np.ndarray, least_m: float, settled: float) -> list[slice]:
    """From each closing to the next opening, while `settled` of their travel or less is left. One may run to an end."""
    turns, found = _turns(width, max(least_m, 0.25 * np.ptp(width))), []
    for before, shut, after in zip([None, *turns], turns, [*turns[1:], None], strict=False):
        if width[after if before is None else before] < width[shut]:
            continue
        start, stop = 0, len(width)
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
