"""Gyroscope and accelerometer samples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import percentile_filter

from .geometry import interpolate

_GAP_PERIODS = 4
_KNOCK_OVER_USUAL = 25  # In squared roughness, against the upper quartile of the surrounding second.
_LEAST_KNOCK = np.array([0.05, 1.0])  # Roughness, in rad/s and m/s^2.


@dataclass(frozen=True)
class Imu:
    times: np.ndarray  # Seconds from the clip's first frame, before the camera's delay is allowed for.
    readings: np.ndarray  # Gyroscope (rad/s), then accelerometer (m/s^2).
    # Noise densities: a few times a data sheet's, for vibration and what the model leaves out.
    gyroscope_noise: float = 3e-4  # rad/s/√Hz
    accelerometer_noise: float = 4e-3  # m/s²/√Hz
    may_be_negated: bool = False  # The accelerometer of another logger: an iPhone's reads gravity as down.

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
        areas = (self.readings[1:] + self.readings[:-1]) / 2 * np.diff(self.times)[:, None]
        return np.pad(areas.cumsum(0), ((1, 0), (0, 0)))

    @cached_property
    def _running_knocks(self) -> np.ndarray:
        """A knock rings faster than the IMU samples, so each reading that it roughens is wrong by about as much."""
        kinks = np.pad(np.diff(self.readings, 2, axis=0), ((1, 1), (0, 0)))
        roughness = np.square(kinks).reshape(-1, 2, 3).mean(2) / 6
        usual = np.stack([percentile_filter(each, 75, round(1 / self.period_s) + 3) for each in roughness.T], 1)
        knocked = roughness > np.maximum(_KNOCK_OVER_USUAL * usual, _LEAST_KNOCK**2)
        return np.cumsum(roughness * knocked.any(1, keepdims=True), 0) * self.period_s**2

    def knock_variance(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """What knocks add to the variance of each interval's turn, and of its change of velocity, along any axis."""
        running = self._running_knocks
        before = running[np.maximum(np.searchsorted(self.times, start) - 2, 0)]
        return running[np.minimum(np.searchsorted(self.times, end) + 1, len(running) - 1)] - before

    def integral(self, t: np.ndarray) -> np.ndarray:
        """The readings' integral up to each time, with the first and last readings held beyond the ends."""
        early = np.minimum(t - self.times[0], 0)
        late = np.maximum(t - self.times[-1], 0)
        held = early[..., None] * self.readings[0] + late[..., None] * self.readings[-1]
        return interpolate(t, self.times, self._running_sum) + held

    def mean(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return (self.integral(end) - self.integral(start)) / (end - start)[..., None]

    def turn(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The rotation vector over each interval; good for short ones."""
        return (self.integral(end) - self.integral(start))[..., :3]
