"""When tools are at rest."""

import numpy as np

from umi_tools.core.geometry import angle_between, norm
from umi_tools.core.streams import POSE, WIDTH, Streams

_SPAN_S = 0.3  # Speeds are taken over this, so that a hand's tremor does not count.
_STILL_M_S = 0.03
_STILL_RAD_S = 0.2
_STILL_FINGERS_M_S = 0.01


def stillness(streams: Streams, slack: float = 1.0) -> np.ndarray:
    """For each row, whether every tool is still. `slack` is for paths that are noisier than a gripper's."""
    times = streams.times
    allowed_s = slack * _SPAN_S
    before, after = (np.searchsorted(times, times + side * _SPAN_S / 2).clip(max=len(times) - 1) for side in (-1, 1))
    a, b = streams[POSE][before], streams[POSE][after]
    still = norm(a[..., :3, 3] - b[..., :3, 3]) < _STILL_M_S * allowed_s
    still &= angle_between(a[..., :3, :3], b[..., :3, :3]) < _STILL_RAD_S * allowed_s
    still &= np.abs(streams[WIDTH][before] - streams[WIDTH][after]) < _STILL_FINGERS_M_S * allowed_s
    return np.all(still | ~streams.visible, axis=1)
