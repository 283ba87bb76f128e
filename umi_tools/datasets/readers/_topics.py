"""A bag's topics, which each have their own rate, on one clock."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from umi_tools.core.geometry import interpolate

_LONGEST_GAP_S = 0.15
_LONGEST_GAP_PERIODS = 3.5
_ON_THE_BEAT_PERIODS = 0.25
_STEADY_SHARE = 0.8


@dataclass(frozen=True)
class Topic:
    times: np.ndarray  # Increasing.
    values: np.ndarray
    kind: str  # "pose", "numbers", "trajectory" for goals, or "held" for what is published only when it changes.

    @classmethod
    def of(cls, times: np.ndarray, values: np.ndarray, kind: str) -> "Topic":
        times, first = np.unique(times, return_index=True)
        return cls(times, values[first], kind)

    @property
    def period_s(self) -> float:
        return float(np.median(np.diff(self.times)))

    @property
    def rate_hz(self) -> float:
        """The median gap ignores dropped messages, but is biased where stamps are uneven, as times of arrival are."""
        gaps = np.diff(self.times)
        periods = gaps / self.period_s
        is_steady = np.mean(np.abs(periods - periods.round().clip(1)) < _ON_THE_BEAT_PERIODS) > _STEADY_SHARE
        return 1 / (self.period_s if is_steady else float(gaps[gaps < self._silence_s].mean()))

    @property
    def _silence_s(self) -> float:
        return max(_LONGEST_GAP_S, _LONGEST_GAP_PERIODS * self.period_s)

    def covers(self, t: np.ndarray) -> np.ndarray:
        """Nothing is interpolated across a gap."""
        if self.kind in ("held", "trajectory"):
            return t >= self.times[0] - _LONGEST_GAP_S
        gaps = np.diff(self.times)[np.searchsorted(self.times, t).clip(1, len(self.times) - 1) - 1]
        inside = (t >= self.times[0] - 1e-6) & (t <= self.times[-1] + 1e-6)
        return inside & (gaps < self._silence_s)

    def at(self, t: np.ndarray) -> np.ndarray:
        if self.kind == "held":
            return self.values[np.maximum(np.searchsorted(self.times, t + 1e-6, "right") - 1, 0)]
        values = interpolate(t, self.times, self.values)
        if self.kind == "pose":
            turns = Slerp(self.times, Rotation.from_quat(self.values[:, 3:]))
            values[:, 3:] = turns(np.clip(t, self.times[0], self.times[-1])).as_quat()
        return values
