"""Statistics of columns, gathered episode by episode in bounded memory."""

import numpy as np
from scipy.special import ndtr, ndtri

from .actions.columns import Columns

Figures = dict[str, list]
MOST_SAMPLES = 20_000  # For quantiles. The other figures are exact.
_SHARES = 1, 10, 50, 90, 99
_RAREST = 1e-4  # The share that a least or a greatest value is taken to stand for.


class Running:
    def __init__(self) -> None:
        self.count = 0
        self._random = np.random.default_rng(0)
        self._mean = self._squares = self._low = self._high = np.zeros(())
        self._keys, self._samples = np.zeros(0), np.zeros(0)

    def add(self, values: np.ndarray) -> "Running":
        values = (values[:, None] if values.ndim == 1 else values).astype(float)
        if not self.count:
            self._low = values[0]
            self._high = values[0]
            self._samples = values[:0]
        total = self.count + len(values)
        gap = values.mean(0) - self._mean
        self._squares = self._squares + values.var(0) * len(values) + gap**2 * self.count * len(values) / total
        self._mean = self._mean + gap * len(values) / total
        self.count = total
        self._low, self._high = np.minimum(self._low, values.min(0)), np.maximum(self._high, values.max(0))
        keys = self._random.random(len(values))
        wanted = keys < MOST_SAMPLES / total
        if wanted.any():
            kept = self._keys < MOST_SAMPLES / total
            self._keys, self._samples = (
                np.r_[self._keys[kept], keys[wanted]],
                np.r_[self._samples[kept], values[wanted]],
            )
        return self

    def summary(self) -> Figures:
        found = {"min": self._low, "max": self._high, "mean": self._mean, "std": np.sqrt(self._squares / self.count)}
        found |= {
            f"q{share:02}": q for share, q in zip(_SHARES, np.percentile(self._samples, _SHARES, axis=0), strict=True)
        }
        return {key: value.tolist() for key, value in found.items()} | {"count": [self.count]}


def _merged(old: Figures, new: Figures) -> Figures:
    """The figures of two sets of rows together. Quantiles take each set to fall off as a normal's between its own."""
    shape = np.shape(new["mean"])
    a, b = ({key: np.ravel(value).astype(float) for key, value in each.items()} for each in (old, new))
    total = a["count"] + b["count"]
    weight = a["count"] / total
    mean = weight * a["mean"] + (1 - weight) * b["mean"]
    variance = weight * (a["std"] ** 2 + (a["mean"] - mean) ** 2) + (1 - weight) * (
        b["std"] ** 2 + (b["mean"] - mean) ** 2
    )
    found = {
        "min": np.minimum(a["min"], b["min"]),
        "max": np.maximum(a["max"], b["max"]),
        "mean": mean,
        "std": np.sqrt(variance),
    }
    keys = [f"q{share:02}" for share in _SHARES]
    scores = ndtri([_RAREST, *np.divide(_SHARES, 100), 1 - _RAREST])
    quantiles = []
    for first, second in zip(
        *(np.stack([each[key] for key in ("min", *keys, "max")], 1) for each in (a, b)), strict=True
    ):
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
        self._columns: dict[str, Running] = {}

    def add(self, columns: Columns) -> "Statistics":
        for name, values in columns.items():
            self._columns.setdefault(name, Running()).add(values)
        return self

    def summary(self) -> dict[str, Figures]:
        own = {name: running.summary() for name, running in self._columns.items()}
        both = {name: _merged(self._earlier[name], own[name]) for name in own if name in self._earlier}
        return self._earlier | own | both
