"""The lag between two recordings of the same sound."""

import numpy as np
from scipy import fft

HZ = 8000
_WINDOW_S = 10.0
_SHORTEST_S = 0.8
_MOST_WINDOWS = 6
_NEAR_S = 2.0
_BLOCK_S = 60
_BAND_HZ = 80, 3500
_LEAST_PEAK = 9.0  # In sigmas of the correlation. Unrelated sounds reach about five.


def _lag(window: np.ndarray, around: np.ndarray) -> float | None:
    """Where in `around` the window starts, in samples. Whitening (GCC-PHAT) makes the peak sharp, and hum harmless."""
    from scipy.signal.windows import tukey  # Slow to load, and needed only with several cameras.

    if min(len(window), len(around)) < _SHORTEST_S * HZ or not (window.any() and around.any()):
        return None
    size = fft.next_fast_len(len(window) + len(around), real=True)
    first, second = (fft.rfft(part * tukey(len(part), 0.2 * HZ / len(part)), size) for part in (window, around))
    cross = first.conj() * second
    hz = fft.rfftfreq(size, 1 / HZ)
    # Bins far below the rest hold only the codec's and the taper's own traces, which both recordings share.
    whitened = cross / (np.abs(cross) + 1e-6 * np.abs(cross).mean() + 1e-30) * ((hz > _BAND_HZ[0]) & (hz < _BAND_HZ[1]))
    correlation = np.abs(fft.irfft(whitened, size))
    peak = int(correlation.argmax())
    nearby = np.take(correlation, np.arange(peak - HZ // 10, peak + HZ // 10), mode="wrap")
    if correlation[peak] < _LEAST_PEAK * 1.483 * max(np.median(nearby), np.median(correlation)):
        return None
    return float(peak if peak < len(around) else peak - size)


def lags(first: np.ndarray, second: np.ndarray, guess_s: float, reach_s: float) -> np.ndarray:
    """Rows of a time in the first, and what to add to it for the second's, wherever both clearly heard the same."""
    start = max(0, -guess_s - reach_s)
    end = min(len(first) / HZ, len(second) / HZ - guess_s + reach_s)
    count = int(np.clip((end - start) // _WINDOW_S, 1, _MOST_WINDOWS))
    found = []
    length = (end - start) if end - start < 2 * _WINDOW_S else _WINDOW_S
    for begin in np.linspace(start, end - length, count) if length > 0 else ():
        a = round(begin * HZ)
        b = max(round((begin + guess_s - reach_s) * HZ), 0)
        around = second[b : max(round((begin + length + guess_s + reach_s) * HZ), b)]
        lag = _lag(first[a : a + round(length * HZ)], around)
        if lag is not None and abs((b + lag - a) / HZ - guess_s) <= reach_s:
            found.append((begin + length / 2, (b + lag - a) / HZ))
    return np.array(found).reshape(-1, 2)


def find(clip: np.ndarray, long: np.ndarray, near_s: float | None = None) -> np.ndarray:
    """As `lags`, for a clip that may be anywhere in a long recording. It is looked for near `near_s` first."""
    if near_s is not None and len(found := lags(clip, long, near_s, _NEAR_S)):
        return found
    length = min(len(clip), round(_WINDOW_S * HZ))
    start = (len(clip) - length) // 2
    for block in range(0, len(long), _BLOCK_S * HZ):
        lag = _lag(clip[start : start + length], long[block : block + _BLOCK_S * HZ + length])
        if lag is not None and len(found := lags(clip, long, (block + lag - start) / HZ, _NEAR_S)):
            return found
    return np.zeros((0, 2))
