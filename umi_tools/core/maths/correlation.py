"""Where in a long recording a short one fits."""

import numpy as np

_LEAST_OVERLAP = 0.5


def unexplained(short: np.ndarray, long: np.ndarray, least_spread: float) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `long` at which `short` may start, and for each the share of its variance that no linear map explains.

    Both have a column for each quantity, are at one rate, and are NaN where they are unknown. They may overhang.
    A stretch of `long` that varies by less than `least_spread` explains little.
    """
    from scipy.signal import oaconvolve  # Slow to load, and needed only with a log.

    long = np.pad(long, ((len(short) // 2, len(short) // 2 + 1), (0, 0)), constant_values=np.nan)
    a_known, b_known = (np.isfinite(each).all(1, keepdims=True) for each in (short, long))
    a = np.where(a_known, short, 0)
    b = np.where(b_known, long, 0)

    def sums(of_short: np.ndarray, of_long: np.ndarray) -> np.ndarray:
        return oaconvolve(of_long.astype(float), of_short[::-1].astype(float), "valid", axes=0)

    count = np.maximum(sums(a_known, b_known), 1)[..., None]
    a_sum = sums(a, b_known)[:, None]
    b_sum = sums(a_known, b)[..., None]
    a_variance = sums(np.square(a).sum(1, keepdims=True), b_known)[:, 0] - (np.square(a_sum) / count).sum((1, 2))
    shared = sums(a[:, None], b[..., None]) - b_sum * a_sum / count
    b_covariance = sums(a_known[..., None], b[:, None] * b[..., None]) - b_sum * b_sum.mT / count
    b_covariance += count * least_spread**2 * np.eye(b.shape[1])
    explained = (shared * np.linalg.solve(b_covariance, shared)).sum((1, 2))
    whole = np.nanvar(short, axis=0).sum() * a_known.sum()
    enough = (count[:, 0, 0] >= _LEAST_OVERLAP * a_known.sum()) & (a_variance > _LEAST_OVERLAP**2 * whole)
    shares = np.where(enough, 1 - explained / np.maximum(a_variance, 1e-30), 1)
    return np.arange(len(shares)) - len(short) // 2, shares.clip(1e-4, 1)


def dips(shares: np.ndarray, below: float, apart: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The lowest few, the best first: where each is, to a part of a row, and its value."""
    from scipy.signal import find_peaks

    rows = find_peaks(-shares, height=-below, distance=apart)[0]
    rows = rows[np.argsort(shares[rows])[:most]]
    before, at, after = shares[rows - 1], shares[rows], shares[rows + 1]
    return rows + (before - after) / np.maximum(2 * (before - 2 * at + after), 1e-12), at
