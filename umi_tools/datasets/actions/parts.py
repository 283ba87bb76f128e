"""A state or an action that a source has under another name, or in several columns."""

from collections.abc import Iterable

import numpy as np

from .columns import ACTION, STATE, Columns

_OTHER_NAMES = {STATE: ("state", "observation.robot_state"), ACTION: ("actions",)}


def parts_of(names: Iterable[str]) -> dict[str, list[str]]:
    """For a state or an action that is not among these numeric columns, those that stand for it."""
    present = list(names)
    parts = {}
    for whole, others in _OTHER_NAMES.items():
        named_otherwise = [name for name in others if name in present][:1]
        pieces = [name for name in present if name.startswith((f"{whole}.", f"{whole}s."))]
        if whole not in present and (named_otherwise or pieces):
            parts[whole] = named_otherwise or pieces
    return parts


def joined(columns: Columns, parts: dict[str, list[str]]) -> Columns:
    def side_by_side(names: list[str]) -> np.ndarray:
        return np.hstack([columns[name].reshape(len(columns[name]), -1) for name in names])

    return {whole: side_by_side(names) for whole, names in parts.items()}


def joined_names(parts: list[str], sizes: dict[str, int], names: dict[str, list[str]]) -> list[str]:
    """A part with no names of its own lends its column's."""
    every = []
    for part in parts:
        own = names.get(part, [])
        every += own if len(own) == sizes[part] else [f"{part.rpartition('.')[2]}_{n}" for n in range(sizes[part])]
    return every
