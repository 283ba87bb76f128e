"""A demonstration as one of a set, and ways to group them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .peers import Peer


@dataclass(frozen=True)
class Member:
    name: str
    peer: Peer
    score: float
    passed: bool
    recovery: bool
    metadata: dict[str, str]
    shared_world: bool


def grouped(members: Iterable[Member], keys: Callable[[Member], Iterable[Hashable]]) -> dict[Any, list[Member]]:
    groups = defaultdict(list)
    for member in members:
        for key in keys(member):
            groups[key].append(member)
    return groups


def zones_of(member: Member, kind: str, size: float) -> set[tuple[int, int]]:
    places = getattr(member.peer.signals, kind)
    return (
        {(x, y) for x, y in np.floor(places[:, :2] / size).astype(int).tolist()}
        if member.shared_world and places.size
        else set()
    )


def zone_name(zone: tuple[int, int], size: float) -> str:
    return f"x {100 * (zone[0] + 0.5) * size:.0f} cm, y {100 * (zone[1] + 0.5) * size:.0f} cm"


def figures(members: list[Member]) -> dict[str, Any]:
    return {
        "episodes": len(members),
        "pass_rate": round(float(np.mean([member.passed for member in members])), 3),
        "median_score": round(float(np.median([member.score for member in members])), 3),
        "median_seconds": round(float(np.median([member.peer.length_s for member in members])), 2),
    }
