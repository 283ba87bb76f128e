"""Joins what two reviewers have said of one take, from what both began with."""

from collections.abc import Mapping
from typing import Any

_ENDS = "first", "last"


def _entries(key: str, value: Any) -> dict[Any, Any]:
    """A value as the things in it that can be changed apart."""
    if key == "subtask_frames":
        return dict(value or ())
    if key in ("split_frames", "accepted_frames"):
        return dict.fromkeys(value or (), True)
    if key == "kept_frames":
        return dict(zip(_ENDS, value or (), strict=False))
    return {} if value is None else {key: value}


def _value(key: str, entries: Mapping[Any, Any]) -> Any:
    if key == "subtask_frames":
        return sorted(entries.items()) or [(0, "")]  # An empty list would bring a model's steps back.
    if key in ("split_frames", "accepted_frames"):
        return sorted(entries)
    if key == "kept_frames":
        return [entries[end] for end in _ENDS] if len(entries) == len(_ENDS) else []
    return entries.get(key)


def merge(key: str, base: Any, ours: Any, theirs: Any) -> tuple[Any, bool]:
    """Theirs with our changes made to it, and whether both have changed one thing unalike. There theirs stays."""
    before, mine, other = (_entries(key, each) for each in (base, ours, theirs))
    if other == before:
        return ours, False
    merged = dict(other)
    clashes = False
    for name in (each for each in before.keys() | mine.keys() if before.get(each) != mine.get(each)):
        if other.get(name) not in (before.get(name), mine.get(name)):
            clashes = True
        elif name in mine:
            merged[name] = mine[name]
        else:
            merged.pop(name, None)
    return _value(key, merged), clashes
