"""Statistics of columns, gathered episode by episode in bounded memory."""

import numpy as np

from .actions.columns import Columns

Figures = dict[str, list]
_MOST_SAMPLES = 20_000  # For quantiles. The other figures are exact.
_SHARES = 1, 10, 50, 90, 99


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
        wanted = keys < _MOST_SAMPLES / total
        if wanted.any():
            kept = self._keys < _MOST_SAMPLES / total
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


class Statistics:
    def __init__(self) -> None:
        self._columns: dict[str, Running] = {}

    def add(self, columns: Columns) -> "Statistics":
        for name, values in columns.items():
            self._columns.setdefault(name, Running()).add(values)
        return self

    def summary(self) -> dict[str, Figures]:
        return {name: running.summary() for name, running in self._columns.items()}
