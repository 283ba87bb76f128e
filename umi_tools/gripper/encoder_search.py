"""Finds each clip in an encoder's log, by the fingers' movements alone.

Takes look alike, so each clip only proposes places. The right ones agree on one offset between the clocks.
"""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.encoder import EncoderRun
from umi_tools.core.tracks import WidthTrack

_HZ = 50
_LEAST_TRAVEL_M = 0.004
_LEAST_TRAVEL_TURNS = 0.002
_MOST_UNEXPLAINED = 0.1
_PROPOSALS = 40
_AGREE_S = 0.15
_MOST_DRIFT = 2e-4
_LONGEST_GAP_S = 5.0


@dataclass(frozen=True)
class Place:
    run: int
    start_s: float  # Of the clip, on the run's clock.
    rate: float = 1.0
    matched: bool = True  # By its own movements, rather than from its neighbours'.


@dataclass(frozen=True)
class _Even:
    """A run at an even rate, with long silences shortened."""

    times: np.ndarray
    turns: np.ndarray

    @classmethod
    def of(cls, run: EncoderRun) -> "_Even":
        shortened = np.r_[0, np.minimum(np.diff(run.times), _LONGEST_GAP_S).cumsum()]
        ticks = np.arange(0, shortened[-1], 1 / _HZ)
        return cls(np.interp(ticks, shortened, run.times), np.interp(ticks, shortened, run.turns - run.turns.mean()))


def _proposals(track: WidthTrack, run: _Even) -> np.ndarray:
    """Rows of a start in the run, and the share of the width's variance that the angle there does not explain."""
    from scipy.signal import find_peaks, oaconvolve  # Slow to load, and needed only with an encoder.

    seen = np.isfinite(track.width)
    if not seen.any() or np.ptp(track.width[seen]) < _LEAST_TRAVEL_M:
        return np.zeros((0, 2))
    ticks = np.arange(track.times[seen][0], track.times[seen][-1], 1 / _HZ)
    mask = (np.interp(ticks, track.times, seen) > 0.99).astype(float)
    if not _HZ / 2 < mask.sum() <= len(ticks) <= len(run.times):
        return np.zeros((0, 2))
    width = np.interp(ticks, track.times[seen], track.width[seen])
    width = (width - np.average(width, weights=mask)) * mask
    shared, total, squares = (
        oaconvolve(a, b[::-1], "valid") for a, b in ((run.turns, width), (run.turns, mask), (run.turns**2, mask))
    )
    variance = np.maximum(squares - total**2 / mask.sum(), mask.sum() * _LEAST_TRAVEL_TURNS**2)
    explained = shared**2 / (variance * (width @ width + 1e-12))
    peaks = find_peaks(np.pad(explained, 1), height=1 - _MOST_UNEXPLAINED, distance=_HZ // 4)[0] - 1
    peaks = peaks[np.argsort(-explained[peaks])[:_PROPOSALS]]
    return np.c_[run.times[peaks] - ticks[0], np.maximum(1 - explained[peaks], 1e-4)]


def _best_group(proposals: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of rows (clip, start, unexplained), one for each clip that agrees on the best-supported offset."""
    clips = proposals[:, 0].astype(int)
    camera_s = starts[clips]
    worth = -np.log(proposals[:, 2] / _MOST_UNEXPLAINED) + 1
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
    return bool(proposal[2] == rivals[0] < _MOST_UNEXPLAINED / 5 and (len(rivals) == 1 or rivals[1] > 4 * rivals[0]))


def locate(tracks: list[WidthTrack], starts: np.ndarray, runs: list[EncoderRun]) -> dict[int, Place]:
    """Roughly where each clip that can be recognised lies. `starts` are on the camera's clock, or NaN."""
    every = []
    for run in map(_Even.of, runs):
        rows = [(clip, *row) for clip, track in enumerate(tracks) for row in _proposals(track, run)]
        every.append(np.array(rows).reshape(-1, 3))
    left = dict(enumerate(every))
    places = dict[int, Place]()
    while left := {number: rows for number, rows in left.items() if len(rows)}:
        groups = {number: _best_group(rows, starts) for number, rows in left.items()}
        number, group = max(groups.items(), key=lambda item: (len(item[1]), -item[1][:, 2].mean()))
        if len(group) > 1 or _stands_alone(group[0], every):
            places |= {int(clip): Place(number, start) for clip, start, _ in group}
        left = {other: rows[~np.isin(rows[:, 0], group[:, 0])] for other, rows in left.items()}
        if np.isfinite(starts).all():  # A run has one offset.
            del left[number]
    return places


def with_neighbours(places: dict[int, Place], starts: np.ndarray, runs: list[EncoderRun]) -> dict[int, Place]:
    """Fits each run's offset and drift, and by them places the clips in which the fingers were not seen to move."""
    places = dict(places)
    for number, run in enumerate(runs):
        clips = [clip for clip, place in places.items() if place.run == number and np.isfinite(starts[clip])]
        if not clips:
            continue
        since = starts - starts[clips].mean()
        offsets = np.array([places[clip].start_s for clip in clips]) - since[clips]
        drift = since[clips] @ (offsets - offsets.mean()) / (since[clips] @ since[clips] + (0.005 / 4e-5) ** 2)
        for clip, start in enumerate(offsets.mean() + since * (1 + drift)):
            if clip in clips:
                places[clip] = Place(number, places[clip].start_s, 1 + drift)
            elif clip not in places and run.times[0] - 60 < start < run.times[-1]:
                places[clip] = Place(number, start, 1 + drift, matched=False)
    return places
