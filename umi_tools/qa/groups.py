"""Ways to group demonstrations, and a group's figures."""

from collections import defaultdict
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
