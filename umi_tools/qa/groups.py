"""Ways to group demonstrations: by any key, by zone of the table, and by a name however it was typed."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import numpy as np

from .examination import Examined

T = TypeVar("T")


def grouped(members: Iterable[T], keys: Callable[[T], Iterable[Hashable]]) -> dict[Any, list[T]]:
    groups = defaultdict(list)
    for member in members:
        for key in keys(member):
            groups[key].append(member)
    return groups


def zones_of(member: Examined, kind: str, size: float) -> set[tuple[int, int]]:
    """The zones of the table in which it has `grasps`, or `releases`."""
    places = getattr(member.measures, kind)
    if not (member.shared_world and places.size):
        return set()
    return {(x, y) for x, y in np.floor(places[:, :2] / size).astype(int).tolist()}


def zone_name(zone: tuple[int, int], size: float) -> str:
    return f"x {100 * (zone[0] + 0.5) * size:.0f} cm, y {100 * (zone[1] + 0.5) * size:.0f} cm"


def _normalised(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of those that differ from it only in case, spacing or how an accent is encoded."""
    counts = Counter(names)
    usual = {_normalised(name): name for name in sorted(counts, key=lambda name: (-counts[name], name), reverse=True)}
    return {name: usual[_normalised(name)] for name in counts}
