"""A path that has run away. A tracker that loses its view goes on by its IMU, whose bias speeds it up without end.

A walker reaches their pace in two or three seconds, and sooner or later slows down.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .findings import Finding
from .geometry import dot, interpolate, norm, unit

CODE = "tracking_diverged"
# For a quick drift and a slow one: the seconds over which speed is measured, and the m/s that it must gain.
_DRIFTS = (1.5, 1.5), (4.0, 0.6)
_STEPS = 6
_EVENNESS = 0.05, 0.4  # Each step's least and greatest share of the gain.
_SAME_WAY = 0.9  # The cosine between one step's direction and the next's.
_SLOWED = 0.8  # Of its speed. A walker slows again, and a tracker does not,
_JUMP = 2.0  # until it finds its place and jumps back at this many times that speed.
_FASTEST_M_S = 4.0  # Nobody carries a tool so fast for three steps.
_REMEDY = "Give the tracker a textured view. If somebody really moved so, accept it in `umi review`."


def _onsets(times: np.ndarray, positions: np.ndarray, step_s: float, least_gain: float) -> Iterator[float]:
    ticks = np.arange(times[0], times[-1], step_s)
    if len(ticks) < 4:
        return
    velocities = np.diff(interpolate(ticks, times, positions), axis=0) / step_s
    speeds = norm(velocities)
    goes_on = dot(unit(velocities[1:]), unit(velocities[:-1])) > _SAME_WAY
    is_fast = sliding_window_view(speeds > _FASTEST_M_S, 3).all(1) & sliding_window_view(goes_on, 2).all(1)
    yield from ticks[np.flatnonzero(is_fast)]
    if len(speeds) >= _STEPS:
        rises = sliding_window_view(np.diff(speeds), _STEPS - 1)
        gain = rises.sum(1, keepdims=True)
        is_even = (gain > least_gain) & (rises > _EVENNESS[0] * gain) & (rises < _EVENNESS[1] * gain)
        for first in np.flatnonzero((is_even & sliding_window_view(goes_on, _STEPS - 1)).all(1)):
            later = speeds[first + _STEPS - 1 :]
            until_found_again = np.cumsum(later > _JUMP * np.r_[later[0], later[:-1]]) == 0
            if later[until_found_again].min() > _SLOWED * later[0]:
                yield ticks[first]


def find_divergence(times: np.ndarray, positions: np.ndarray) -> Finding | None:
    """The finding for one tool's path in metres, if it runs away."""
    onsets = [onset for drift in _DRIFTS for onset in _onsets(times, positions, *drift)]
    if not onsets:
        return None
    start_s = float(min(onsets))
    far_m = norm(positions[times >= start_s] - positions[np.searchsorted(times, start_s)]).max()
    message = f"The path runs away by {far_m:.0f} m, as a tracker's does when it has lost its view."
    return Finding(CODE, message, _REMEDY, start_s, float(times[-1]))
