"""What a set of demonstrations shows as a whole, and what leaving some out would cost."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import norm

from .peers import Peer

_NEXT_ZONES, _MOST_ZONES = 3, 2500
_DUPLICATE_M, _SAME_WAY_M = 0.008, 0.08
_FEWEST_TO_COMPARE, _FEWEST_FOR_FATIGUE = 5, 12
_WIPED_OUT = 0.9


@dataclass(frozen=True)
class Member:
    name: str
    peer: Peer
    score: float
    passed: bool
    recovery: bool
    metadata: dict[str, str]
    shared_world: bool


def _grouped(members: Iterable[Member], keys: Callable[[Member], Iterable[Hashable]]) -> dict[Any, list[Member]]:
    groups = defaultdict(list)
    for member in members:
        for key in keys(member):
            groups[key].append(member)
    return groups


def _zones(member: Member, kind: str, size: float) -> set[tuple[int, int]]:
    places = getattr(member.peer.signals, kind)
    return (
        {(x, y) for x, y in np.floor(places[:, :2] / size).astype(int).tolist()}
        if member.shared_world and places.size
        else set()
    )


def _where(zone: tuple[int, int], size: float) -> str:
    return f"x {100 * (zone[0] + 0.5) * size:.0f} cm, y {100 * (zone[1] + 0.5) * size:.0f} cm"


def _coverage(members: list[Member], kind: str, size: float) -> dict[str, Any] | None:
    """Over the rectangle that holds nearly all of them."""
    counts = Counter(zone for member in members for zone in _zones(member, kind, size))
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
        "film_next": [_where(zone, size) for zone in thin[:_NEXT_ZONES]],
    }


def _near_duplicates(members: list[Member]) -> list[list[str]]:
    pairs = []
    for group in _grouped(members, lambda member: [member.peer.signals.shape.shape]).values():
        shapes = (
            np.array([member.peer.signals.shape.ravel() for member in group]) / len(group[0].peer.signals.shape) ** 0.5
        )
        distances, nearest = KDTree(shapes).query(shapes, 2, distance_upper_bound=_DUPLICATE_M)
        pairs += [
            tuple(sorted(row))
            for row in ([group[i].name for i in two] for two in nearest[np.isfinite(distances).all(1)])
        ]
    return list(map(list, sorted(set(pairs))))


def _figures(members: list[Member]) -> dict[str, Any]:
    return {
        "episodes": len(members),
        "pass_rate": round(float(np.mean([member.passed for member in members])), 3),
        "median_score": round(float(np.median([member.score for member in members])), 3),
        "median_seconds": round(float(np.median([member.peer.length_s for member in members])), 2),
    }


def _unlike(members: list[Member], others: list[Member], than: str) -> list[str]:
    """Differences in pace and in passing that are large, and beyond chance."""
    from scipy.stats import fisher_exact, mannwhitneyu  # Slow to load, and seldom needed.

    medians = {
        task: np.median([m.peer.length_s for m in g])
        for task, g in _grouped([*members, *others], lambda m: [m.peer.task]).items()
    }
    a, b = ([member.peer.length_s / medians[member.peer.task] for member in group] for group in (members, others))
    passes = [[sum(m.passed for m in group), sum(not m.passed for m in group)] for group in (members, others)]
    slower, (rate, usual) = np.median(a) / np.median(b) - 1, (passed / (passed + failed) for passed, failed in passes)
    remarks = {
        f"takes {abs(slower):.0%} {'longer' if slower > 0 else 'less time'} than {than}": abs(slower) > 0.15
        and mannwhitneyu(a, b).pvalue < 0.01,
        f"passes {rate:.0%}, against {usual:.0%} for {than}": abs(rate - usual) > 0.15
        and fisher_exact(passes).pvalue < 0.01,
    }
    return [remark for remark, holds in remarks.items() if holds]


def _people(members: list[Member]) -> tuple[dict[str, Any], list[str], list[str]]:
    operators, differences, fatigue = (
        _grouped(members, lambda m: [m.metadata["operator"]] if "operator" in m.metadata else []),
        [],
        [],
    )
    for name, own in operators.items():
        others = [member for other, group in operators.items() if other != name for member in group]
        if min(len(own), len(others)) >= _FEWEST_TO_COMPARE:
            differences += [f"{name} {remark}." for remark in _unlike(own, others, "the others")]
    shifts = _grouped(
        members,
        lambda m: (
            [(m.metadata.get("operator", "The operator"), m.metadata["started"][:10])]
            if "started" in m.metadata
            else []
        ),
    )
    for (name, day), shift in shifts.items():
        shift, third = sorted(shift, key=lambda member: member.metadata["started"]), len(shift) // 3
        if len(shift) >= _FEWEST_FOR_FATIGUE:
            fatigue += [
                f"Late on {day}, {name} {remark}."
                for remark in _unlike(shift[-third:], shift[:third], "the start of the shift")
            ]
    return {name: _figures(group) for name, group in operators.items()}, differences, fatigue


def insights(members: list[Member], zone: float) -> dict[str, Any]:
    if not members:
        return {}
    ranked, tenth = sorted(members, key=lambda member: member.score), max(len(members) // 10, 1)
    starts = [
        member.peer.signals.ends[0, 0] for member in members if member.shared_world and member.peer.signals.ends.size
    ]
    light = [member.peer.signals.brightness for member in members if np.isfinite(member.peer.signals.brightness)]
    operators, differences, fatigue = _people(members)
    return {
        "coverage": {kind: _coverage(members, kind, zone) for kind in ("grasps", "releases")},
        "start_spread_m": round(float(norm(np.std(starts, axis=0))), 4) if starts else None,
        "brightness_range": np.percentile(light, [10, 90]).round(3).tolist() if light else None,
        "near_duplicates": _near_duplicates(members),
        "worst_tenth": _figures(ranked[:tenth]),
        "best_tenth": _figures(ranked[-tenth:]),
        "operators": operators,
        "operator_differences": differences,
        "fatigue": fatigue,
    }


def _ways(members: list[Member]) -> dict[str, list[Member]]:
    """Those of a task that carry along a like curve, with the tool turned alike."""
    ways: dict[str, list[Member]] = {}
    for group in _grouped(members, lambda m: [(m.peer.task, m.peer.signals.way.shape)] * m.shared_world).values():
        middles, own = np.zeros((0, len(group[0].peer.signals.way))), list[list[Member]]()
        for member in group:
            if len(apart := norm(middles - (way := member.peer.signals.way))) and apart.min() < _SAME_WAY_M:
                own[nearest := int(apart.argmin())].append(member)
                middles[nearest] += (way - middles[nearest]) / len(own[nearest])
            else:
                middles, own = np.vstack([middles, way]), [*own, [member]]
        ways |= {f"the way of doing the task that {each[0].name} shows": each for each in own if len(each) >= 3}
    return ways


def cost(members: list[Member], dropped: set[str], zone: float) -> list[Finding]:
    lost_s, all_s = (
        sum(m.peer.signals.seconds for m in members if m.name in names)
        for names in (dropped, {m.name for m in members})
    )
    message = f"The filters leave out {len(dropped)} of {len(members)} episodes, {lost_s:.0f} of {all_s:.0f} s."
    groups = _ways(members) | {"the recoveries": [member for member in members if member.recovery]}
    for kind in ("grasps", "releases"):
        zones = _grouped(members, lambda member, kind=kind: _zones(member, kind, zone))  # type: ignore[misc]
        groups |= {f"the {kind} near {_where(place, zone)}": group for place, group in zones.items() if len(group) >= 2}
    remedy = "Keep the best of them with `umi review`, or film more like them."
    return [
        Finding("filter_cost", message, "The sources keep everything."),
        *(
            Finding("filter_wipes_out", f"They take {gone} of the {len(group)} episodes with {name}.", remedy)
            for name, group in groups.items()
            if (gone := sum(member.name in dropped for member in group)) and gone >= _WIPED_OUT * len(group)
        ),
    ]
