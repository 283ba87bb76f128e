"""Finds the takes whose fingerprints are alike, by an index and not pair by pair."""

import base64
import math
from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter, itemgetter

import cv2
import numpy as np
from scipy.spatial import KDTree

from umi_tools.core.episode import Fingerprint
from umi_tools.core.geometry import dot

from .fingerprints import CHANNELS, HZ, MOTION

Prints = Sequence[tuple[str, Fingerprint]]  # Each with its take's id.
_SMOOTHING = 1.2  # In samples, as the next three are.
_WINDOW = np.arange(-9, 10, 3)
_LONGEST_GAP = 4
_SHORTEST_OVERLAP = 1.5 * HZ
_NEIGHBOURS = 6
_FARTHEST = 0.6  # Between two windows, each of length 1.
# A short overlap is often alike by chance, and a long one seldom: this asks for a correlation of 0.9 over 1.5 s, and
# of 0.3 over 35 s. Slow footage needs that, since from frame to frame it is mostly a codec's noise.
_LEAST_EVIDENCE = 7.0
# Nothing scales a copy's motion, so one channel at least is this near, in a fingerprint's steps. Copies that are
# resampled to 10 Hz, with 1 mm of noise, are within 1.5.
_SAME_MOTION = 2.0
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

    @property
    def evidence(self) -> float:
        """Fisher's z of the correlation, for so many samples."""
        return math.atanh(min(max(self.correlation, 0), 0.999)) * math.sqrt((self.end_s - self.start_s) * HZ + 1)


def _evenly(prints: Sequence[Fingerprint], zero_s: float) -> tuple[np.ndarray, np.ndarray]:
    """One take's signal at each sample from `zero_s` on, and whether it is known there."""
    pieces = [np.frombuffer(base64.b64decode(each.signal), np.int8).reshape(-1, CHANNELS) for each in prints]
    if len(pieces) == 1:
        return pieces[0], np.ones(len(pieces[0]), bool)
    places = np.concatenate(
        [(each.start_s - zero_s) * HZ + np.arange(len(piece)) for each, piece in zip(prints, pieces, strict=True)]
    )
    places, order = np.unique(places, return_index=True)
    grid = np.arange(np.ceil(places[-1]) + 1)
    after = np.searchsorted(places, grid).clip(max=len(places) - 1)
    gaps = places[after] - places[np.maximum(after - 1, 0)]
    is_known = (places[after] == grid) | ((gaps <= _LONGEST_GAP) & (places[after] > grid))
    values = np.stack([np.interp(grid, places, each) for each in np.concatenate(pieces)[order].T], 1)
    return values, is_known


class _Signals:
    """All the takes' signals, end to end on one axis of samples."""

    def __init__(self, prints: Prints) -> None:
        self.ids: list[str] = []
        self.of = prints[0][1].of
        values, is_known, self.zeros_s, starts = array("f"), array("b"), array("d"), [0]
        for id, own in groupby(sorted(prints, key=itemgetter(0)), itemgetter(0)):
            parts = [each for _, each in own]
            self.ids.append(id)
            self.zeros_s.append(min(each.start_s for each in parts))
            signal, known = _evenly(parts, self.zeros_s[-1])
            smooth = cv2.GaussianBlur(signal.astype("f4"), (1, 11), _SMOOTHING, borderType=cv2.BORDER_REPLICATE)
            values.frombytes(smooth.tobytes())
            is_known.frombytes(known.tobytes())
            starts.append(len(is_known))
        self.values = np.frombuffer(values, np.float32).reshape(-1, CHANNELS)
        self.is_known = np.frombuffer(is_known, bool)
        self.starts = np.array(starts)

    def take_of(self, samples: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, samples, "right") - 1

    def landmarks(self) -> tuple[np.ndarray, np.ndarray]:
        """The samples at which the last channel turns, as a copy's does too, and the signals' shape round each."""
        slopes = np.sign(np.diff(self.values[:, -1])).astype(np.int8)
        samples = np.flatnonzero(slopes[1:] * slopes[:-1] < 0) + 1
        samples = samples[self.take_of(samples + _WINDOW[0]) == self.take_of(samples + _WINDOW[-1])]
        samples = samples[np.all([self.is_known[samples + step] for step in _WINDOW], axis=0)]
        windows = self.values[samples[:, None] + _WINDOW].astype(float)  # As the index needs them.
        windows -= windows.mean(1, keepdims=True)
        windows = windows.reshape(len(windows), len(_WINDOW) * CHANNELS)
        windows /= np.maximum(np.sqrt(dot(windows, windows)), 1e-6)[:, None]
        return samples, windows

    def overlap(self, first: int, second: int, shift: int) -> Overlap | None:
        """`shift` is from a sample of the first take to its match, each counted from its own take's start."""
        (start_a, end_a), (start_b, end_b) = self.starts[first : first + 2], self.starts[second : second + 2]
        own = np.arange(max(-shift, 0), min(end_a - start_a, end_b - start_b - shift))
        own = own[self.is_known[start_a + own] & self.is_known[start_b + shift + own]]
        if len(own) < _SHORTEST_OVERLAP:
            return None
        a, b = self.values[start_a + own], self.values[start_b + shift + own]
        if self.of == MOTION and np.abs(a - b).mean(0).min() > _SAME_MOTION:
            return None
        x, y = (a[1:] - a[:-1]).ravel(), (b[1:] - b[:-1]).ravel()
        correlation = float(x @ y / np.sqrt(max((x @ x) * (y @ y), 1e-9)))
        start_s, end_s = (self.zeros_s[first] + own[[0, -1]] / HZ).tolist()
        offset_s = self.zeros_s[second] - self.zeros_s[first] + shift / HZ
        return Overlap(self.ids[first], self.ids[second], offset_s, start_s, end_s, correlation)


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
    edges = np.searchsorted(takes, np.arange(len(signals.ids) + 1))
    index = KDTree(windows, balanced_tree=False)
    for first in (take for take, id in enumerate(signals.ids) if id in wanted):
        own = np.arange(edges[first], edges[first + 1])
        distances, found = index.query(windows[own], _NEIGHBOURS, eps=1, distance_upper_bound=_FARTHEST)
        a, b = np.repeat(own, _NEIGHBOURS)[np.isfinite(distances.ravel())], found[np.isfinite(distances)]
        votes = zip(takes[b].tolist(), (within[b] - within[a]).tolist(), strict=True)
        counts = Counter(vote for vote in votes if vote[0] != first)
        tried = {
            (second, shift + slip) for (second, shift), _ in counts.most_common(2 * _NEIGHBOURS) for slip in (-1, 0, 1)
        }
        overlaps = filter(None, (signals.overlap(first, *each) for each in sorted(tried)))
        likely = (each for each in overlaps if each.evidence >= _LEAST_EVIDENCE)
        best = {each.second: each for each in sorted(likely, key=attrgetter("evidence"))}
        yield from sorted(best.values(), key=attrgetter("evidence"), reverse=True)[:_MOST_PROPOSALS]


def find_repeats(prints: Prints, wanted: Collection[str]) -> Iterator[tuple[str, str]]:
    """Pairs of takes whose tools go the same way through the same places. The first of each is a wanted one."""
    for size in sorted({len(each.outline) for id, each in prints if id in wanted} - {0}):
        own = [each for each in prints if len(each[1].outline) == size]
        points = np.array([each.outline for _, each in own], float)
        index = KDTree(points)
        farthest = _REPEAT_MM * np.sqrt(size / 3)
        for (id, _), point in zip(own, points, strict=True):
            if id in wanted:
                distances, found = index.query(point, _NEIGHBOURS, distance_upper_bound=farthest)
                others = (own[place][0] for place in found[np.isfinite(distances)])
                yield from ((id, other) for other in others if other != id)
