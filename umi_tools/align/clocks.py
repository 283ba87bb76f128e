"""Which clips of two cameras were filmed together, and how their clocks relate.

Timecodes give a first guess, the pattern of starts and stops a second, and the sound that both heard the answer.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from umi_tools.core.maths.spans import spread

from . import sound

_HAND_S = 1.5  # How nearly together two cameras are started and stopped.
_REACH_S = 4.0
_CANDIDATES = 8
_PAIRS_A_CANDIDATE = 3
_MOST_CLIPS_COMPARED = 60
_SET_TOGETHER_SIGMA_S = 0.02
_SHORTEST_OVERLAP_S = 1.0
SOUND_SIGMA_S = 0.001
TIMECODE_SIGMA_S = 0.007
WHOLE_SECONDS_SIGMA_S = 0.4  # For a camera that gives a clip's start only to the second.
DRIFT_SIGMA = 4e-5

Spans = np.ndarray  # A row for each clip: its start and end on its camera's clock.
Listen = Callable[[int], np.ndarray]


@dataclass(frozen=True)
class ClockMap:
    """From the time in one clip to the time in another."""

    offset_s: float = 0.0
    rate: float = 1.0
    sigma_s: float = 0.0
    heard: bool = True

    def __call__(self, t: np.ndarray) -> np.ndarray:
        return self.offset_s + self.rate * t

    @property
    def inverse(self) -> "ClockMap":
        return ClockMap(-self.offset_s / self.rate, 1 / self.rate, self.sigma_s, self.heard)

    def then(self, other: "ClockMap") -> "ClockMap":
        sigma = float(np.hypot(self.sigma_s, other.sigma_s))
        return ClockMap(
            other.offset_s + other.rate * self.offset_s, self.rate * other.rate, sigma, self.heard and other.heard
        )

    def after_undoing(self, other: "ClockMap") -> "ClockMap":
        """From the other's clip to this one's, where both map from the same clip."""
        return ClockMap() if other is self else other.inverse.then(self)


@dataclass(frozen=True)
class Link:
    first: int
    second: int
    clock: ClockMap


@dataclass(frozen=True)
class Sync:
    offset_s: float  # How far the second camera's clock is ahead, in the middle of the session.
    drift: float
    links: tuple[Link, ...]


def _closeness(first: Spans, second: Spans, offset: float) -> np.ndarray:
    """For each pair of clips, from 0 to 1."""
    return np.exp(-(((second - offset - first[:, None]) / _HAND_S) ** 2) / 2).mean(-1)


def _overlaps(first: Spans, second: Spans, offset: float) -> np.ndarray:
    return np.minimum(first[:, 1:], second[:, 1] - offset) - np.maximum(first[:, :1], second[:, 0] - offset)


def _candidates(first: Spans, second: Spans) -> list[tuple[float, float]]:
    """Offsets, each with about how many clips it lines up; the best first."""
    some = first[spread(len(first), _MOST_CLIPS_COMPARED)]
    offsets = (second[:, 0] - some[spread(len(some), 8), :1]).ravel()
    scores = np.array([_closeness(some, second, offset).max(1).sum() for offset in offsets]) * len(first) / len(some)
    chosen: list[tuple[float, float]] = []
    for index in np.lexsort((np.abs(offsets), -scores.round(1))):
        if len(chosen) < _CANDIDATES and all(abs(offsets[index] - offset) > _REACH_S / 2 for offset, _ in chosen):
            chosen.append((float(offsets[index]), float(scores[index])))
    return chosen


def _listen(
    first: Spans, second: Spans, ears: tuple[Listen, Listen], offset: float, most: int
) -> dict[tuple[int, int], np.ndarray]:
    """For the pairs of clips that heard the same: rows of a time on the first clock, and the offset then."""
    overlaps = _overlaps(first, second, offset)
    heard = {}
    pairs = np.argwhere(overlaps > _SHORTEST_OVERLAP_S)
    for a, b in pairs[spread(len(pairs), most)].tolist():
        lags = sound.lags(ears[0](a), ears[1](b), first[a, 0] + offset - second[b, 0], _REACH_S)
        if len(lags):
            heard[a, b] = lags + np.array([first[a, 0], second[b, 0] - first[a, 0]])
    return heard


def _drift(points: np.ndarray, sigma_s: float) -> float:
    """The slope, shrunk to none where the points span too little time to show it."""
    from scipy.stats import siegelslopes  # Slow to load, and needed only with several cameras.

    times, offsets = points.T
    leverage = np.sum((times - times.mean()) ** 2) * (DRIFT_SIGMA / sigma_s) ** 2
    return float(siegelslopes(offsets, times - times[0]).slope * leverage / (1 + leverage)) if np.ptp(times) else 0.0


def _by_sound(first: Spans, second: Spans, heard: dict[tuple[int, int], np.ndarray]) -> Sync:
    takes = np.array([np.median(points, axis=0) for points in heard.values()])
    drift = _drift(takes, TIMECODE_SIGMA_S)
    middle = takes[:, 0].mean()
    levelled = takes[:, 1] - drift * (takes[:, 0] - middle)
    offset = float(np.median(levelled))
    links = []
    # A clip's timecode is rounded to a frame, so the line is less exact than a take's own sound.
    scatter = max(float(levelled.std()), TIMECODE_SIGMA_S) * (1 + 1 / len(takes)) ** 0.5
    for a, b in np.argwhere(_overlaps(first, second, offset) > _SHORTEST_OVERLAP_S).tolist():
        start = first[a, 0]
        slope = drift
        unseen_s = np.abs(takes[:, 0] - start).min() * DRIFT_SIGMA / len(takes)
        at_start = offset + drift * (start - middle)
        sigma = float(np.hypot(scatter, unseen_s))
        if (points := heard.get((a, b))) is not None:
            slope += _drift(points - np.outer(points[:, 0] - start, [0, drift]), SOUND_SIGMA_S / 4)
            each = points[:, 1] - slope * (points[:, 0] - start)
            at_start = np.median(each)
            sigma = float(np.hypot(SOUND_SIGMA_S, np.median(np.abs(each - at_start))))
        links.append(Link(a, b, ClockMap(float(start - second[b, 0] + at_start), 1 + slope, sigma, points is not None)))
    return Sync(offset, drift, tuple(links))


def _by_pattern(first: Spans, second: Spans, offset: float, lined_up: float) -> Sync | None:
    fewest = min(len(first), len(second))
    a, b = np.nonzero(_closeness(first, second, offset) > 0.4)
    gaps = (second[b] - first[a]).ravel()
    if lined_up < fewest / 2 or not len(gaps):
        return None
    offset = float(np.median(gaps))
    sigma = max(float(gaps.std()) / len(a) ** 0.5, 0.25)
    if abs(offset) < max(3 * sigma, _HAND_S):  # The clocks were set together, and are better than hands.
        offset, sigma = 0.0, max(_SET_TOGETHER_SIGMA_S, abs(offset) if abs(offset) > 2 * sigma else 0)
    elif len(a) < 3:  # Any two clips can be slid together.
        return None
    pairs = np.argwhere(_overlaps(first, second, offset) > _SHORTEST_OVERLAP_S).tolist()
    links = (Link(i, j, ClockMap(float(first[i, 0] + offset - second[j, 0]), 1.0, sigma, False)) for i, j in pairs)
    return Sync(offset, 0.0, tuple(links))


def synchronise(first: Spans, second: Spans, ears: tuple[Listen, Listen]) -> Sync | None:
    """None if nothing shows that the two filmed together. `ears` give each camera's sound, by the clip's row."""
    candidates = _candidates(first, second)
    for offset in [candidates[0][0], 0.0, *(offset for offset, _ in candidates[1:])]:
        if heard := _listen(first, second, ears, offset, _PAIRS_A_CANDIDATE):
            offset = float(np.median(np.concatenate(list(heard.values()))[:, 1]))
            return _by_sound(first, second, heard | _listen(first, second, ears, offset, len(first) * len(second)))
    return _by_pattern(first, second, *candidates[0])
