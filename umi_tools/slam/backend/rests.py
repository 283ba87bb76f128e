"""Zero-velocity updates. With no parallax there are no ranges, so the points would recede and let the IMU drift."""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.geometry import norm
from umi_tools.core.maths.table import Table
from umi_tools.core.vision.feature_tracks import Tracks
from umi_tools.core.vision.lens import Lens
from umi_tools.slam.initialisation import epipolar

_APART = 1, 8  # Keyframes.
_MOST_PARALLAX_RAD = 0.001
_LEAST_PARALLAX_RAD = 5e-5
_NEAR_M = 2.0  # The nearest tenth of the points is taken to be about this near, or nearer.


@dataclass(frozen=True)
class Rests(Table):
    keyframes: np.ndarray  # (rests, 2)
    sigma: np.ndarray  # Of the travel between them.


def find_rests(tracks: Tracks, lens: Lens) -> Rests:
    pairs = epipolar.Pairs.joined([epipolar.pairs(tracks.seen, apart) for apart in _APART])
    first, second = np.moveaxis(lens.rays(pairs.pixels), 1, 0)
    U, _, Vh = np.linalg.svd(first.mT @ second)
    parallax = np.quantile(norm(first @ U @ Vh - second), 0.9, axis=1)  # What no turn explains.
    rests = Rests(pairs.keyframes, _NEAR_M * (parallax + _LEAST_PARALLAX_RAD))
    return rests.rows(parallax < _MOST_PARALLAX_RAD)
