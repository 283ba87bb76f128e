"""Finds each of one camera's clips in a log that has a clock of its own: an encoder's, a tracker's or a force's.

Takes look alike, so each clip only proposes places. The right ones agree on one offset between the clocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.maths.correlation import dips, unexplained

from .clocks import DRIFT_SIGMA, TIMECODE_SIGMA_S, WHOLE_SECONDS_SIGMA_S, ClockMap

HZ = 50
_PROPOSALS = 40
_AGREE_S = 0.15
_MOST_DRIFT = 2e-4
_LONGEST_GAP_S = 5.0


@dataclass(frozen=True)
class Place:
    run: int  # A log has one for each time that its logger was started.
    start_s: float  # Of the clip, on the run's clock.
    rate: float = 1.0
    matched: bool = True  # By its own movements, rather than from its neighbours'.
    sigma_s: float = 0.0

    @property
    def clock(self) -> ClockMap:
        return ClockMap(self.start_s, self.rate, self.sigma_s)


@dataclass(frozen=True)
class Trace:
    """Something that a clip or a run shows, at `HZ`. NaN where it is unknown."""

    times: np.ndarray
    values: np.ndarray


def ticks_of(times: np.ndarray) -> np.ndarray:
    """At `HZ`, with long silences shortened."""
    starts = np.r_[0, np.flatnonzero(np.diff(times) > _LONGEST_GAP_S) + 1]
    ends = np.r_[times[starts[1:] - 1] + _LONGEST_GAP_S, times[-1]]
    return np.concatenate([np.arange(start, end, 1 / HZ) for start, end in zip(times[starts], ends, strict=True)])


def _proposals(clip: Trace, run: Trace, most_unexplained: float, least_spread: float) -> np.ndarray:
    """Rows of a start in the run, and the doubt of it, which is under 1."""
    if min(np.isfinite(each.values).all(1).sum() for each in (clip, run)) <= HZ / 2:
        return np.zeros((0, 2))
    rows, shares = unexplained(clip.values, run.values, least_spread)
    found, shares = dips(shares, most_unexplained, HZ // 4, _PROPOSALS)
    middle = len(clip.times) // 2  # Which never overhangs the run.
    starts = np.interp(rows[0] + found + middle, np.arange(len(run.times)), run.times) - clip.times[middle]
    return np.c_[starts, shares / most_unexplained]


def _best_group(proposals: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of rows (clip, start, doubt), one for each clip that agrees on the best-supported offset."""
    clips = proposals[:, 0].astype(int)
    camera_s = starts[clips]
    worth = 1 - np.log(proposals[:, 2])
    offsets = proposals[:, 1] - camera_s
    best = np.zeros(0, int)
    most = 0.0
    ranked = np.argsort(-worth)
    for row in ranked[:500]:
        agree = np.abs(offsets - offsets[row]) < _AGREE_S + _MOST_DRIFT * np.abs(camera_s - camera_s[row])
        agree[row] = True  # Also where the camera has no clock.
        rows = ranked[agree[ranked]]
        rows = rows[np.unique(clips[rows], return_index=True)[1]]
        if worth[rows].sum() > most:
            best = rows
            most = worth[rows].sum()
    return proposals[best]


def _stands_alone(proposal: np.ndarray, every: list[np.ndarray]) -> bool:
    rivals = np.sort(np.concatenate([rows[rows[:, 0] == proposal[0], 2] for rows in every]))
    return bool(proposal[2] == rivals[0] < 0.2 and (len(rivals) == 1 or rivals[1] > 4 * rivals[0]))


def _has_timecodes(starts: np.ndarray) -> bool:
    """Some cameras give a clip's start only to the second, and some not at all."""
    return bool(np.isfinite(starts).all() and (starts % 1).any())


def locate(
    clips: Sequence[Trace | None],
    starts: np.ndarray,
    runs: Sequence[Trace],
    most_unexplained: float,
    least_spread: float,
) -> dict[int, Place]:
    """Roughly where each clip that can be recognised lies. `starts` are on the camera's clock, or NaN."""
    every = []
    for run in runs:
        proposed = {n: _proposals(clip, run, most_unexplained, least_spread) for n, clip in enumerate(clips) if clip}
        every.append(np.array([(n, *row) for n, rows in proposed.items() for row in rows]).reshape(-1, 3))
    left = dict(enumerate(every))
    places = dict[int, Place]()
    while left := {number: rows for number, rows in left.items() if len(rows)}:
        groups = {number: _best_group(rows, starts) for number, rows in left.items()}
        number, group = max(groups.items(), key=lambda item: (len(item[1]), -item[1][:, 2].mean()))
        if len(group) > 1 or _stands_alone(group[0], every):
            places |= {int(clip): Place(number, start) for clip, start, _ in group}
        left = {other: rows[~np.isin(rows[:, 0], group[:, 0])] for other, rows in left.items()}
        if _has_timecodes(starts):  # A run has one offset.
            del left[number]
    return places


def place_neighbours(
    places: dict[int, Place], starts: np.ndarray, spans: Sequence[tuple[float, float]]
) -> dict[int, Place]:
    """Fits each run's offset and drift, and by them places the clips that were not recognised."""
    places = dict(places)
    for number, (first_s, last_s) in enumerate(spans):
        clips = [clip for clip, place in places.items() if place.run == number and np.isfinite(starts[clip])]
        if not clips:
            continue
        since = starts - starts[clips].mean()
        offsets = np.array([places[clip].start_s for clip in clips]) - since[clips]
        own_sigma_s = max(places[clip].sigma_s for clip in clips)
        stamp_sigma_s = np.hypot(TIMECODE_SIGMA_S if _has_timecodes(starts) else WHOLE_SECONDS_SIGMA_S, own_sigma_s)
        leverage = since[clips] @ since[clips] + (stamp_sigma_s / DRIFT_SIGMA) ** 2
        drift = since[clips] @ (offsets - offsets.mean()) / leverage
        scatter_s = max(np.std(offsets - drift * since[clips]), stamp_sigma_s)
        for clip, start in enumerate(offsets.mean() + since * (1 + drift)):
            if clip in clips:
                places[clip] = replace(places[clip], rate=1 + drift)
            elif clip not in places and first_s - 60 < start < last_s:
                sigma_s = scatter_s * np.sqrt(1 + 1 / len(clips) + since[clip] ** 2 / leverage)
                places[clip] = Place(number, start, 1 + drift, matched=False, sigma_s=float(sigma_s))
    return places
