"""When tools are at rest."""

import numpy as np

from .episode import Episode
from .geometry import angle_between, norm

_SPAN_S = 0.3  # Speeds are taken over this, so that a hand's tremor does not count.
_STILL_M_S, _STILL_RAD_S, _STILL_FINGERS_M_S = 0.03, 0.2, 0.01


def stillness(episode: Episode, slack: float = 1.0) -> np.ndarray:
    """For each row, whether every tool is still. `slack` is for paths that are noisier than a gripper's."""
    times, allowed_s = episode.times, slack * _SPAN_S
    before, after = (np.searchsorted(times, times + side * _SPAN_S / 2).clip(max=len(times) - 1) for side in (-1, 1))
    still = np.ones(len(times), bool)
    for tool in episode.tools:
        a, b = tool.T_world_tool[before], tool.T_world_tool[after]
        still &= norm(a[:, :3, 3] - b[:, :3, 3]) < _STILL_M_S * allowed_s
        still &= angle_between(a[:, :3, :3], b[:, :3, :3]) < _STILL_RAD_S * allowed_s
        still &= np.abs(tool.width[before] - tool.width[after]) < _STILL_FINGERS_M_S * allowed_s
    return still
