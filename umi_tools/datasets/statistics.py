"""Statistics of columns, gathered episode by episode in bounded memory."""

from collections import defaultdict

import numpy as np
from scipy.special import ndtr, ndtri

from .actions.columns import Columns

Figures = dict[str, list]
MOST_SAMPLES = 20_000  # For quantiles. The other figures are exact.
_THINNED_AFTER = 2000  # New samples. Thinning copies all the others.
_SHARES = 1, 10, 50, 90, 99
_RAREST = 1e-4  # The share that a least or a greatest value is taken to stand for.


class Running:
    def __init__(self) -> None:
        self.count = 0
        self._random = np.random.default_rng(0)
        self._mean = self._squares = np.zeros(())
        self._low, self._high = np.array(np.inf), np.array(-np.inf)
        self._samples: list[tuple[np.ndarray, np.ndarray]] = []  # Rows, after their random keys.
        self._drawn = 0

    def add(self, values: np.ndarray) -> None:
        values = (values[:, None] if values.ndim == 1 else values).astype(float)
        total = self.count + len(values)
        gap = values.mean(0) - self._mean
        self._squares = self._squares + values.var(0) * len(values) + gap**2 * self.count * len(values) / total
        self._mean = self._mean + gap * len(values) / total
        self.count = total
        self._low, self._high = np.minimum(self._low, values.min(0)), np.maximum(self._high, values.max(0))
        keys = self._random.random(len(values))
        wanted = keys < MOST_SAMPLES / total
        self._samples.append((keys[wanted], values[wanted]))
        self._drawn += wanted.sum() + 1  # An episode that gave none still lengthens the list.
        if self._drawn > _THINNED_AFTER:
            self._thin()

    def _thin(self) -> None:
        keys, rows = map(np.concatenate, zip(*self._samples, strict=True))
        kept = keys < MOST_SAMPLES / self.count
        self._samples, self._drawn = [(keys[kept], rows[kept])], 0

    def summary(self) -> Figures:
        self._thin()
        samples = self._samples[0][1]
        found = {"min": self._low, "max": self._high, "mean": self._mean, "std": np.sqrt(self._squares / self.count)}
        found |= {f"q{share:02}": q for share, q in zip(_SHARES, np.percentile(samples, _SHARES, axis=0), strict=True)}
        return {key: value.tolist() for key, value in found.items()} | {"count": [self.count]}


def _merged(old: Figures, new: Figures) -> Figures:
    """The figures of two sets of rows together. Quantiles take each set to fall off as a normal's between its own."""
    shape = np.shape(new["mean"])
    a, b = ({key: np.ravel(value).astype(float) for key, value in each.items()} for each in (old, new))
    total = a["count"] + b["count"]
    weight = a["count"] / total
    mean = weight * a["mean"] + (1 - weight) * b["mean"]
    spread_a, spread_b = (each["std"] ** 2 + (each["mean"] - mean) ** 2 for each in (a, b))
    std = np.sqrt(weight * spread_a + (1 - weight) * spread_b)
    found = {"min": np.minimum(a["min"], b["min"]), "max": np.maximum(a["max"], b["max"]), "mean": mean, "std": std}
    keys = [f"q{share:02}" for share in _SHARES]
    scores = ndtri([_RAREST, *np.divide(_SHARES, 100), 1 - _RAREST])
    ladders = (np.stack([each[key] for key in ("min", *keys, "max")], 1) for each in (a, b))
    quantiles = []
    for first, second in zip(*ladders, strict=True):
        knots = np.unique(np.r_[first, second])
        knots = np.sort(np.r_[knots, np.nextafter(knots, -np.inf)])  # A value that many rows share is a step.
        below = weight * ndtr(np.interp(knots, first, scores)) + (1 - weight) * ndtr(np.interp(knots, second, scores))
        quantiles.append(np.interp(scores[1:-1], ndtri(below), knots).clip(knots[1], knots[-1]))
    found |= dict(zip(keys, np.transpose(quantiles), strict=True))
    return {key: value.reshape(shape).tolist() for key, value in found.items()} | {"count": [round(total[0])]}


class Statistics:
    def __init__(self, earlier: dict[str, Figures] | None = None) -> None:
        """`earlier` is the summary of rows that are not added again."""
        self._earlier = earlier or {}
        self._columns = defaultdict[str, Running](Running)

    def add(self, columns: Columns) -> "Statistics":
        for name, values in columns.items():
            self._columns[name].add(values)
        return self

    def summary(self) -> dict[str, Figures]:
        own = {name: running.summary() for name, running in self._columns.items()}
        both = {name: _merged(self._earlier[name], own[name]) for name in own if name in self._earlier}
        return self._earlier | own | both
