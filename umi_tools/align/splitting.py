"""Splits a long recording into episodes."""

from dataclasses import replace

import numpy as np

from umi_tools.core.episode import Demonstration, Episode
from umi_tools.core.geometry import angle_between, norm
from umi_tools.core.spans import runs

_SPAN_S = 0.3  # Speeds are taken over this, so that a hand's tremor does not count.
_STILL_M_S, _STILL_RAD_S, _STILL_FINGERS_M_S = 0.03, 0.2, 0.01
_SAME_MARK_S = 1.0  # Each camera or gripper may be marked for the same boundary.


def rests(episode: Episode, shortest_s: float) -> list[float]:
    """The middle of each stretch between two movements in which every tool is still."""
    times = episode.times
    before, after = (np.searchsorted(times, times + side * _SPAN_S / 2).clip(max=len(times) - 1) for side in (-1, 1))
    still = np.ones(len(times), bool)
    for tool in episode.tools:
        a, b = tool.T_world_tool[before], tool.T_world_tool[after]
        still &= norm(a[:, :3, 3] - b[:, :3, 3]) < _STILL_M_S * _SPAN_S
        still &= angle_between(a[:, :3, :3], b[:, :3, :3]) < _STILL_RAD_S * _SPAN_S
        still &= np.abs(tool.width[before] - tool.width[after]) < _STILL_FINGERS_M_S * _SPAN_S
    inner = (times[run] for run in runs(still) if run.start > 0 and run.stop < len(times))
    return [float(rest.mean()) for rest in inner if np.ptp(rest) >= shortest_s]


def split(taken: Demonstration, marks_s: list[float]) -> Demonstration:
    marks = np.sort(marks_s)
    marks = marks[np.diff(marks, prepend=-np.inf) > _SAME_MARK_S]
    pieces = (
        e.rows(rows) for e in taken.episodes for rows in np.split(np.arange(len(e)), np.searchsorted(e.times, marks))
    )
    return replace(taken, episodes=tuple(piece for piece in pieces if len(piece) > 1))
