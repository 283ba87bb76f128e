"""Images from HDR video, as an ordinary camera would have shown the same scene."""

import cv2
import numpy as np

_PQ = 16  # FFmpeg's numbers for the two transfer functions of BT.2100.
_HLG = 18
_WHITE_NITS = 203  # A sheet of paper, by BT.2408.
_KNEE = 0.75  # Of white. Brighter things are pressed into the room that is left.
# From BT.2087.
_BT_2020_TO_709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_LUMINANCE = np.array([0.2627, 0.678, 0.0593], np.float32)
_DISPLAY_GAMMA = 2.4  # BT.1886.


def _nits(rgb: np.ndarray, transfer: int) -> np.ndarray:
    """The light that a reference display of 1000 nits gives."""
    signal = np.linspace(0, 1, 256, dtype=np.float32)
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        return 10_000 * ((np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.15930176))[rgb]
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)[rgb]
    return 1000 * scene * (scene @ _LUMINANCE)[..., None] ** 0.2


def tone_map(rgb: np.ndarray, transfer: int) -> np.ndarray:
    """Brings an image to the ordinary range and colours, unless its transfer function is of those already."""
    if transfer not in (_PQ, _HLG):
        return rgb
    light = cv2.transform(_nits(rgb, transfer) / _WHITE_NITS, _BT_2020_TO_709).clip(0)
    light = np.minimum(light, _KNEE + (1 - _KNEE) * np.tanh(np.maximum(light - _KNEE, 0) / (1 - _KNEE)))
    return np.rint(255 * light ** (1 / _DISPLAY_GAMMA)).astype(np.uint8)
