"""Splits a long recording into episodes."""

from dataclasses import replace

import numpy as np

from umi_tools.core.episode import Demonstration, Episode
from umi_tools.core.spans import runs
from umi_tools.core.stillness import stillness

_SAME_MARK_S = 1.0  # Each camera or gripper may be marked for the same boundary.


def rests(episode: Episode, shortest_s: float) -> list[float]:
    """The middle of each stretch between two movements in which every tool is still."""
    times, still = episode.times, stillness(episode)
    inner = (times[run] for run in runs(still) if run.start > 0 and run.stop < len(times))
    return [float(rest.mean()) for rest in inner if np.ptp(rest) >= shortest_s]


def split(taken: Demonstration, marks_s: list[float]) -> Demonstration:
    marks = np.sort(marks_s)
    marks = marks[np.diff(marks, prepend=-np.inf) > _SAME_MARK_S]
    pieces = (
        e.rows(rows) for e in taken.episodes for rows in np.split(np.arange(len(e)), np.searchsorted(e.times, marks))
    )
    return replace(taken, episodes=tuple(piece for piece in pieces if len(piece) > 1))
