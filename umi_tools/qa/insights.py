"""What a set of demonstrations shows as a whole."""

from collections import Counter
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from umi_tools.core.geometry import norm

from .examination import Examined
from .groups import group_figures, grouped, zone_name, zones_of
from .operators import by_operator, fatigue, operator_differences

_NEXT_ZONES = 3
_MOST_ZONES = 2500
_DUPLICATE_M = 0.008


def _coverage(members: list[Examined], kind: str, size: float) -> dict[str, Any] | None:
    """Over the rectangle that holds nearly all of them."""
    counts = Counter(zone for member in members for zone in zones_of(member, kind, size))
    if not counts:
        return None
    low, high = np.percentile(list(counts.elements()), [2, 98], axis=0, method="nearest").astype(int)
    if np.prod(high - low + 1) > _MOST_ZONES:
        return None
    xs, ys = (range(start, end + 1) for start, end in zip(low, high, strict=True))
    usual = np.median(list(counts.values()))
    thin = sorted(
        (z for z in product(xs, ys) if counts[z] < usual / 2), key=lambda z: (counts[z], norm(z - (low + high) / 2))
    )
    return {
        "zone": size,
        "x": [round((x + 0.5) * size, 4) for x in xs],
        "y": [round((y + 0.5) * size, 4) for y in ys],
        "counts": [[counts[x, y] for x in xs] for y in ys],
        "covered": round(float(np.mean([counts[zone] > 0 for zone in product(xs, ys)])), 3),
        "film_next": [zone_name(zone, size) for zone in thin[:_NEXT_ZONES]],
    }


def _near_duplicates(members: list[Examined]) -> list[list[str]]:
    pairs = []
    scaled = [member for member in members if member.measures.shape.size]
    for group in grouped(scaled, lambda member: [member.measures.shape.shape]).values():
        shapes = np.array([member.measures.shape.ravel() for member in group]) / len(group[0].measures.shape) ** 0.5
        distances, nearest = KDTree(shapes).query(shapes, 2, distance_upper_bound=_DUPLICATE_M)
        pairs += [
            tuple(sorted(row))
            for row in ([group[i].name for i in two] for two in nearest[np.isfinite(distances).all(1)])
        ]
    return list(map(list, sorted(set(pairs))))


def insights(members: list[Examined], zone: float) -> dict[str, Any]:
    if not members:
        return {}
    ranked = sorted(members, key=lambda member: member.score)
    tenth = max(len(members) // 10, 1)
    starts = [member.measures.ends[0, 0] for member in members if member.shared_world and member.measures.ends.size]
    light = [member.measures.brightness for member in members if np.isfinite(member.measures.brightness)]
    return {
        "coverage": {kind: _coverage(members, kind, zone) for kind in ("grasps", "releases")},
        "start_spread_m": round(float(norm(np.std(starts, axis=0))), 4) if starts else None,
        "brightness_range": np.percentile(light, [10, 90]).round(3).tolist() if light else None,
        "near_duplicates": _near_duplicates(members),
        "worst_tenth": group_figures(ranked[:tenth]),
        "best_tenth": group_figures(ranked[-tenth:]),
        "operators": {name: group_figures(own) for name, own in by_operator(members).items()},
        "operator_differences": list(operator_differences(members)),
        "fatigue": list(fatigue(members)),
    }
