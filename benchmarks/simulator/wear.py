"""What a real camera does that no simple model has. The sizes are plausible, not measured."""

import cv2
import numpy as np
from scipy.signal import lfilter

_FLICKER_HZ = 100
_RINGING_DECAY_S = 0.03


def rattle(
    rng: np.random.Generator, serial: str, t: np.ndarray, gyro: np.ndarray, accel: np.ndarray, contacts: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    """The readings with skewed axes, a filtered accelerometer, a warming bias, more noise, and ringing at contacts."""
    chip = np.random.default_rng(int(serial[1:]))  # A camera's skew is the same in every clip.
    gyro = gyro @ (np.eye(3) + chip.normal(0, 0.004, (3, 3)))
    accel = accel @ (np.eye(3) + chip.normal(0, 0.004, (3, 3)))
    accel = lfilter([0.7], [1, -0.3], accel - accel[0], axis=0) + accel[0]
    warming = (t - t[0])[:, None] * rng.normal(0, 3e-5, 3)
    gyro += warming + rng.normal(0, 0.006, gyro.shape)
    accel += rng.normal(0, 0.08, accel.shape)
    for contact in contacts:
        since = np.maximum(t - contact, 0)[:, None]
        ringing = np.exp(-since / _RINGING_DECAY_S) * np.sin(2 * np.pi * rng.uniform(70, 190, 3) * since)
        gyro += ringing * rng.normal(0, 0.4, 3)
        accel += ringing * rng.normal(0, 15, 3)
    return gyro, accel


class Lighting:
    """Bands from mains flicker, the operator's shadow, a glare spot, and exposure that hunts."""

    def __init__(self, rng: np.random.Generator, size: tuple[int, int], readout_s: float) -> None:
        self.size = size
        self.readout_s = readout_s
        self.phases = rng.uniform(0, 6, 3)
        self.y, self.x = np.meshgrid(
            np.linspace(0, 1, 96, dtype=np.float32), np.linspace(0, 1, 128, dtype=np.float32), indexing="ij"
        )

    def _spot(self, x: float, y: float, radius: float) -> np.ndarray:
        """A soft-edged disc of ones, placed in shares of the image's width and height."""
        return np.exp(-((((self.x - x) ** 2 + (self.y - y) ** 2) / radius**2) ** 3))

    def apply(self, image: np.ndarray, t: float) -> np.ndarray:
        """The image as it is lit at time t."""
        a, b, c = self.phases
        row_times = t + (self.y - 0.5) * self.readout_s
        flicker = 1 + 0.07 * np.sin(2 * np.pi * _FLICKER_HZ * row_times)
        shadow = 1 - 0.45 * self._spot(0.45 + 0.15 * np.sin(0.8 * t + a), 0.55 + 0.08 * np.sin(1.1 * t + b), 0.13)
        glare = 1 + 0.9 * self._spot(0.62 + 0.05 * np.sin(0.6 * t + c), 0.42, 0.04)
        exposure = 1 + 0.25 * np.tanh(4 * np.sin(1.3 * t + c))
        gain = (flicker * shadow * glare * exposure).astype(np.float32)
        return cv2.multiply(image, cv2.resize(np.dstack([gain] * 3), self.size), dtype=cv2.CV_8U)
