"""Joint speeds and accelerations, smoothed so that pose noise does not pass for either."""

import math

import numpy as np
from scipy.ndimage import convolve1d

from umi_tools.core.geometry import interpolate
from umi_tools.core.maths.spans import runs

_WINDOWS_S = 0.2, 0.3
_SIGMAS = 3.5


def _savitzky_golay(window: int, order: int, period: float) -> np.ndarray:
    """The weights to convolve with, for that derivative of a cubic. scipy.signal has them, but is slow to load."""
    offsets = np.arange(window // 2, -(window // 2) - 1, -1.0)
    powers = np.vander(offsets, min(4, window), increasing=True)
    return np.linalg.pinv(powers)[order] * math.factorial(order) / period**order


def _derivative(values: np.ndarray, period: float, order: int) -> np.ndarray:
    """Savitzky-Golay, less what the noise alone could give."""
    window = min(max(round(_WINDOWS_S[order - 1] / period) | 1, 5), len(values) - 1 + len(values) % 2)
    weights = _savitzky_golay(window, order, period)
    edge = window // 2
    found = np.pad(convolve1d(values, weights, axis=0)[edge : len(values) - edge], ((edge, edge), (0, 0)), "edge")
    noise = 1.483 * np.median(np.abs(np.diff(values, 4, axis=0)), axis=0) / np.sqrt(70) if len(values) > 20 else 0
    return np.sign(found) * np.maximum(np.abs(found) - _SIGMAS * noise * np.linalg.norm(weights), 0)


def motion(times: np.ndarray, joints: np.ndarray, reached: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The speeds and the accelerations, which are zero where the path is not reached."""
    period = np.median(np.diff(times))
    found = np.zeros((2, *joints.shape))
    for run in runs(reached):
        even = np.arange(times[run][0], times[run][-1] + period / 2, period)  # Frames may have been dropped.
        values = interpolate(even, times[run], joints[run])
        for order in (1, 2) if len(values) >= 3 else ():
            found[order - 1, run] = interpolate(times[run], even, _derivative(values, period, order))
    return found[0], found[1]
