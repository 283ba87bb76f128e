"""What a set of demonstrations shows as a whole."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from umi_tools.core.episode import Status
from umi_tools.core.geometry import norm
from umi_tools.datasets.outputs.summary import Summary, TakeSummary

from .examination import Examined
from .groups import grouped, zone_name, zones_of
from .operators import by_operator, fatigue, group_figures, operator_differences

_KINDS = "grasps", "releases"
_NEXT_ZONES = 3
_MOST_ZONES = 2500
_DUPLICATE_M = 0.008


def _coverage(takes: Sequence[TakeSummary], kind: str, size: float) -> dict[str, Any] | None:
    """Of the takes that are not lost, over the rectangle that holds nearly all of them."""
    counts = Counter(zone for take in takes if not take.loss for zone in take.zones.get(kind, ()))
    if not counts:
        return None
    low, high = np.percentile(list(counts.elements()), [2, 98], axis=0, method="nearest").astype(int)
    if np.prod(high - low + 1) > _MOST_ZONES:
        return None
    xs, ys = (range(start, end + 1) for start, end in zip(low, high, strict=True))
    wider = product(range(low[0] - 1, high[0] + 2), range(low[1] - 1, high[1] + 2))
    empty = [zone for zone in wider if not counts[zone]]
    wanted = sorted(empty, key=lambda zone: (zone[0] not in xs or zone[1] not in ys, norm(zone - (low + high) / 2)))
    wanted = wanted[:_NEXT_ZONES]
    return {
        "zone": size,
        "x": [round((x + 0.5) * size, 4) for x in xs],
        "y": [round((y + 0.5) * size, 4) for y in ys],
        "counts": [[counts[x, y] for x in xs] for y in ys],
        "covered": round(float(np.mean([counts[zone] > 0 for zone in product(xs, ys)])), 3),
        "film_next": [zone_name(zone, size) for zone in wanted],
        "next_places": [[round((index + 0.5) * size, 4) for index in zone] for zone in wanted],
    }


def _near_duplicates(members: list[Examined]) -> list[list[str]]:
    pairs = set[tuple[str, ...]]()
    scaled = [member for member in members if member.measures.shape.size]
    for group in grouped(scaled, lambda member: [member.measures.shape.shape]).values():
        shapes = np.array([member.measures.shape.ravel() for member in group]) / len(group[0].measures.shape) ** 0.5
        distances, nearest = KDTree(shapes).query(shapes, 2, distance_upper_bound=_DUPLICATE_M)
        pairs |= {tuple(sorted(group[i].name for i in two)) for two in nearest[np.isfinite(distances).all(1)]}
    return list(map(list, sorted(pairs)))


def _of_the_footage(members: list[Examined]) -> dict[str, Any]:
    if not members:
        return {}
    starts = [member.measures.ends[0, 0] for member in members if member.shared_world and member.measures.ends.size]
    light = [member.measures.brightness for member in members if np.isfinite(member.measures.brightness)]
    return {
        "start_spread_m": round(float(norm(np.std(starts, axis=0))), 4) if starts else None,
        "brightness_range": np.percentile(light, [10, 90]).round(3).tolist() if light else None,
        "near_duplicates": _near_duplicates(members),
    }


def as_reviewed(summary: Summary) -> Summary:
    """With those of its insights that a review can change worked out afresh."""
    found = summary.insights
    if "zone" not in found:
        return summary
    found = found | {"coverage": {kind: _coverage(summary.episodes, kind, found["zone"]) for kind in _KINDS}}
    found["operators"] = {name: group_figures(own) for name, own in by_operator(list(summary.episodes)).items()}
    measured = [take for take in summary.episodes if take.status != Status.FAILED and take.filmed_s]
    if ranked := sorted(measured, key=lambda take: take.score):
        tenth = max(len(ranked) // 10, 1)
        found |= {"worst_tenth": group_figures(ranked[:tenth]), "best_tenth": group_figures(ranked[-tenth:])}
        found |= {"operator_differences": list(operator_differences(measured)), "fatigue": list(fatigue(measured))}
    return replace(summary, insights=found)


def add_insights(summary: Summary, members: list[Examined], zone: float) -> Summary:
    zones = {
        member.first.demonstration: {kind: tuple(sorted(zones_of(member, kind, zone))) for kind in _KINDS}
        for member in members
    }
    takes = tuple(replace(take, zones=zones.get(take.id, {})) for take in summary.episodes)
    return as_reviewed(replace(summary, episodes=takes, insights=_of_the_footage(members) | {"zone": zone}))
