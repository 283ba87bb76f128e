"""Gyroscope and accelerometer samples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.integrate import cumulative_trapezoid

from .geometry import interpolate

_GAP_PERIODS = 4


@dataclass(frozen=True)
class Imu:
    times: np.ndarray  # Seconds from the clip's first frame, before the camera's delay is allowed for.
    readings: np.ndarray  # Gyroscope (rad/s), then accelerometer (m/s^2).

    @cached_property
    def period_s(self) -> float:
        return float(np.median(np.diff(self.times)))

    @cached_property
    def gaps(self) -> np.ndarray:
        """Start and end of each stretch with no samples, counting all time before the first and after the last."""
        times = np.r_[-np.inf, self.times, np.inf]
        before = np.flatnonzero(np.diff(times) > _GAP_PERIODS * self.period_s)
        return np.column_stack([times[before], times[before + 1]])

    def missing_s(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """How much of each interval has no samples."""
        overlap = np.minimum(end[..., None], self.gaps[:, 1]) - np.maximum(start[..., None], self.gaps[:, 0])
        return np.maximum(overlap, 0).sum(-1)

    @cached_property
    def _running_sum(self) -> np.ndarray:
        return cumulative_trapezoid(self.readings, self.times, axis=0, initial=0)

    def integral(self, t: np.ndarray) -> np.ndarray:
        """The readings' integral up to each time, with the first and last readings held beyond the ends."""
        early, late = np.minimum(t - self.times[0], 0), np.maximum(t - self.times[-1], 0)
        held = early[..., None] * self.readings[0] + late[..., None] * self.readings[-1]
        return interpolate(t, self.times, self._running_sum) + held

    def mean(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return (self.integral(end) - self.integral(start)) / (end - start)[..., None]

    def turn(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The rotation vector over each interval; good for short ones."""
        return (self.integral(end) - self.integral(start))[..., :3]
