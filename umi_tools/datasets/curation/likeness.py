"""Finds the takes whose fingerprints are alike, by an index and not pair by pair."""

import base64
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from umi_tools.core.episode import Fingerprint

from .fingerprints import CHANNELS, HZ

Prints = Sequence[tuple[str, Fingerprint]]  # Each with its take's id.
_SMOOTHING = 1.2  # In samples, as the next three are.
_WINDOW = np.arange(-9, 10, 3)
_LONGEST_GAP = 4
_SHORTEST_OVERLAP = 1.5 * HZ
_NEIGHBOURS = 6
_FARTHEST = 0.6  # Between two windows, each of length 1.
_LEAST_CORRELATION = 0.8
_MOST_PROPOSALS = 3  # For each take.
_REPEAT_MM = 8  # RMS, between two outlines. People who try to do the same twice are further apart.


@dataclass(frozen=True)
class Overlap:
    """From `start_s` to `end_s`, the first take may show what the second does `offset_s` later on its own clock."""

    first: str
    second: str
    offset_s: float
    start_s: float
    end_s: float
    correlation: float


class _Signals:
    """All the takes' signals, end to end on one axis of samples."""

    def __init__(self, prints: Prints) -> None:
        data = [base64.b64decode(each.signal) for _, each in prints]
        counts = np.array([len(each) // CHANNELS for each in data])
        self.ids, takes = np.unique([id for id, _ in prints], return_inverse=True)
        starts_s = np.array([each.start_s for _, each in prints])
        self.zeros_s = np.full(len(self.ids), np.inf)
        np.minimum.at(self.zeros_s, takes, starts_s)
        firsts = (starts_s - self.zeros_s[takes]) * HZ
        self.lengths = np.zeros(len(self.ids), int)
        np.maximum.at(self.lengths, takes, np.ceil(firsts).astype(int) + counts)
        self.starts = np.r_[0, np.cumsum(self.lengths + 2 * _LONGEST_GAP)]
        places = np.repeat(self.starts[takes] + firsts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        places, order = np.unique(places, return_index=True)
        stored = np.frombuffer(b"".join(data), np.int8).reshape(-1, CHANNELS)[order]
        grid = np.arange(self.starts[-1])
        after = np.searchsorted(places, grid).clip(max=len(places) - 1)
        gaps = places[after] - places[np.maximum(after - 1, 0)]
        self.is_known = (places[after] == grid) | ((gaps <= _LONGEST_GAP) & (places[after] > grid))
        values = np.stack([np.interp(grid, places, each).astype(np.float32) for each in stored.T], 1)
        self.values = gaussian_filter1d(values, _SMOOTHING, axis=0)

    def take_of(self, samples: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, samples, "right") - 1

    def landmarks(self) -> tuple[np.ndarray, np.ndarray]:
        """The samples at which the last channel turns, as a copy's does too, and the signals' shape round each."""
        slopes = np.sign(np.diff(self.values[:, -1]))
        samples = np.flatnonzero(slopes[1:] * slopes[:-1] < 0) + 1
        around = (samples[:, None] + _WINDOW).clip(0, len(self.values) - 1)
        is_whole = self.is_known[around].all(1) & (self.take_of(around[:, 0]) == self.take_of(around[:, -1]))
        windows = self.values[around[is_whole]]
        windows = (windows - windows.mean(1, keepdims=True)).reshape(len(windows), len(_WINDOW) * CHANNELS)
        return samples[is_whole], windows / np.maximum(np.linalg.norm(windows, axis=1, keepdims=True), 1e-6)

    def overlap(self, first: int, second: int, shift: int) -> Overlap | None:
        """`shift` is from a sample of the first take to its match, each counted from its own take's start."""
        own = np.arange(max(-shift, 0), min(self.lengths[first], self.lengths[second] - shift))
        a, b = self.starts[first] + own, self.starts[second] + own + shift
        is_known = self.is_known[a] & self.is_known[b]
        if is_known.sum() < _SHORTEST_OVERLAP:
            return None
        x, y = (np.diff(self.values[each[is_known]], axis=0).ravel() for each in (a, b))
        correlation = float(x @ y / np.sqrt(max((x @ x) * (y @ y), 1e-9)))
        start_s, end_s = (self.zeros_s[first] + own[is_known][[0, -1]] / HZ).tolist()
        offset_s = float(self.zeros_s[second] - self.zeros_s[first] + shift / HZ)
        return Overlap(str(self.ids[first]), str(self.ids[second]), offset_s, start_s, end_s, correlation)


def find_overlaps(prints: Prints, wanted: Collection[str]) -> Iterator[Overlap]:
    """The likeliest few for each of the wanted takes. They are only proposals."""
    for kind in sorted({each.of for id, each in prints if id in wanted}):
        own = [(id, each) for id, each in prints if each.of == kind and each.signal]
        if len({id for id, _ in own}) > 1:
            yield from _overlaps(_Signals(own), wanted)


def _overlaps(signals: _Signals, wanted: Collection[str]) -> Iterator[Overlap]:
    samples, windows = signals.landmarks()
    takes = signals.take_of(samples)
    within = samples - signals.starts[takes]
    asked = np.flatnonzero(np.isin(signals.ids, list(wanted))[takes])
    if not len(asked):
        return
    index = KDTree(windows, balanced_tree=False)
    distances, found = index.query(windows[asked], _NEIGHBOURS, eps=1, distance_upper_bound=_FARTHEST)
    a, b = np.repeat(asked, _NEIGHBOURS)[np.isfinite(distances.ravel())], found[np.isfinite(distances)]
    votes: dict[int, Counter[tuple[int, int]]] = {}
    for first, second, shift in zip(
        takes[a].tolist(), takes[b].tolist(), (within[b] - within[a]).tolist(), strict=True
    ):
        if first != second:
            votes.setdefault(first, Counter())[second, shift] += 1
    for first, counts in votes.items():
        tried = {
            (second, shift + slip) for (second, shift), _ in counts.most_common(2 * _NEIGHBOURS) for slip in (-1, 0, 1)
        }
        overlaps = sorted(
            filter(None, (signals.overlap(first, *each) for each in sorted(tried))), key=lambda each: each.correlation
        )
        best = {each.second: each for each in overlaps if each.correlation >= _LEAST_CORRELATION}
        yield from sorted(best.values(), key=lambda each: -each.correlation)[:_MOST_PROPOSALS]


def find_repeats(prints: Prints, wanted: Collection[str]) -> Iterator[tuple[str, str]]:
    """Pairs of takes whose tools go the same way through the same places. The first of each is a wanted one."""
    for size in sorted({len(each.outline) for id, each in prints if id in wanted} - {0}):
        ids, outlines = zip(*((id, each.outline) for id, each in prints if len(each.outline) == size), strict=True)
        points = np.array(outlines) / np.sqrt(size / 3)
        asked = [place for place, id in enumerate(ids) if id in wanted]
        distances, found = KDTree(points).query(points[asked], _NEIGHBOURS, distance_upper_bound=_REPEAT_MM)
        pairs = ((ids[asked[row]], ids[found[row, column]]) for row, column in np.argwhere(np.isfinite(distances)))
        yield from (pair for pair in pairs if pair[0] != pair[1])
