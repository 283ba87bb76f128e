"""Fits the filmed widths to a gripper that opens less far."""

import numpy as np

_CLOSING_M = 0.005


def fitted(width: np.ndarray, stroke: float) -> np.ndarray:
    """Only what is wider than every grasp is narrowed, so the fingers meet each object at the same moment."""
    if width.max() <= stroke:
        return width
    from scipy.signal import find_peaks  # Slow to load, and seldom needed.

    padded = np.pad(width, 1, constant_values=width.max())
    grasps = padded[find_peaks(-padded, prominence=_CLOSING_M)[0]]
    contact = grasps.max() + _CLOSING_M / 2 if len(grasps) else np.inf
    return np.interp(width, [0, contact, width.max()], [0, contact, stroke]) if contact < stroke else width
