"""Which of a map's points a robot must keep out of."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree

from umi_tools.core.streams import POSE, Streams

_ABOVE_THE_TABLE_M = 0.03
_HANDLED_M = 0.12
_COMPANY = 3
_NEARBY_M = 0.08


def surfaces(points: np.ndarray, pieces: Iterable[Streams], table: float | None) -> np.ndarray:
    """Without the table, which has its own check; what a tool came near, and may have moved; and strays."""
    if table is not None:
        points = points[points[:, 2] > table + _ABOVE_THE_TABLE_M]
    if not len(points):
        return points
    tools = np.concatenate([piece[POSE][..., :3, 3].reshape(-1, 3) for piece in pieces])
    is_untouched = np.isinf(KDTree(tools).query(points, distance_upper_bound=_HANDLED_M)[0])
    has_company = KDTree(points).query_ball_point(points, _NEARBY_M, return_length=True) > _COMPANY
    return points[is_untouched & has_company]
