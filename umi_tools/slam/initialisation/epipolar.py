"""The same points in pairs of keyframes. Given the turn between the two, they show the direction of travel."""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.geometry import dot, norm
from umi_tools.core.maths.spans import spread
from umi_tools.core.maths.table import Table
from umi_tools.core.vision.feature_tracks import Sightings

_POINTS = 48
_FEWEST_POINTS = 12
NOISE_RAD = 0.002


@dataclass(frozen=True)
class Pairs(Table):
    keyframes: np.ndarray  # (pairs, 2)
    pixels: np.ndarray  # (pairs, 2, points, 2); points repeat where there are few.


def pairs(seen: Sightings, apart: int) -> Pairs:
    rows = np.flatnonzero(
        (seen.point[apart:] == seen.point[:-apart]) & (seen.keyframe[apart:] - seen.keyframe[:-apart] == apart)
    )
    keyframes = np.flatnonzero(np.bincount(seen.keyframe[rows]) >= _FEWEST_POINTS)
    each = (rows[seen.keyframe[rows] == k] for k in keyframes)
    chosen = np.array([np.resize(r[spread(len(r), _POINTS)], _POINTS) for r in each], int).reshape(-1, _POINTS)
    return Pairs(np.c_[keyframes, keyframes + apart], seen.pixels[np.stack([chosen, chosen + apart], 1)])


@dataclass(frozen=True)
class Travel:
    direction: np.ndarray  # Its sign is unknown.
    parallax: np.ndarray  # Of the nearer points, in radians.
    errors: np.ndarray  # Each point's angle from its epipolar plane.


def travel(first: np.ndarray, second: np.ndarray) -> Travel:
    """From both keyframes' rays, (pairs, points, 3), in the same axes."""
    normals = np.cross(first, second)
    weights = 1 / (norm(normals) + 5 * NOISE_RAD) ** 2
    for _ in range(4):
        direction = np.linalg.eigh((normals.mT * weights[:, None]) @ normals)[1][:, None, :, 0]
        leverage = np.sqrt(np.maximum(1 - dot(direction, first) ** 2, 0.04))
        errors = dot(normals, direction) / leverage
        weights = 1 / (leverage**2 * (1 + (errors / (2 * NOISE_RAD)) ** 2))
    return Travel(direction[:, 0], np.quantile(norm(normals), 0.75, axis=1), np.abs(errors))
