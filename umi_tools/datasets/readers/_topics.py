"""A bag's topics, which each have their own rate, on one clock."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from umi_tools.core.geometry import interpolate

_LONGEST_GAP_S = 0.15
_LONGEST_GAP_PERIODS = 3.5


@dataclass(frozen=True)
class Topic:
    times: np.ndarray  # Increasing.
    values: np.ndarray
    kind: str  # "pose", "numbers", or "held" for what is published only when it changes.

    @classmethod
    def of(cls, times: np.ndarray, values: np.ndarray, kind: str) -> "Topic":
        times, first = np.unique(times, return_index=True)
        return cls(times, values[first], kind)

    @property
    def period_s(self) -> float:
        return float(np.median(np.diff(self.times)))

    def covers(self, t: np.ndarray) -> np.ndarray:
        """Nothing is interpolated across a gap."""
        if self.kind == "held":
            return t >= self.times[0] - _LONGEST_GAP_S
        gaps = np.diff(self.times)[np.searchsorted(self.times, t).clip(1, len(self.times) - 1) - 1]
        inside = (t >= self.times[0] - 1e-6) & (t <= self.times[-1] + 1e-6)
        return inside & (gaps < max(_LONGEST_GAP_S, _LONGEST_GAP_PERIODS * self.period_s))

    def nearest(self, t: np.ndarray) -> np.ndarray:
        return np.searchsorted((self.times[1:] + self.times[:-1]) / 2, t)

    def at(self, t: np.ndarray) -> np.ndarray:
        if self.kind == "held":
            return self.values[np.maximum(np.searchsorted(self.times, t + 1e-6, "right") - 1, 0)]
        values = interpolate(t, self.times, self.values)
        if self.kind == "pose":
            turns = Slerp(self.times, Rotation.from_quat(self.values[:, 3:]))
            values[:, 3:] = turns(np.clip(t, self.times[0], self.times[-1])).as_quat()
        return values
