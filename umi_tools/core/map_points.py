"""The points of a session's map, as a dataset keeps them: whole millimetres, in one short text."""

import numpy as np

from .maths.spans import spread

_CELL_M = 0.015
_MOST = 4000


def as_text(points: np.ndarray) -> str:
    """One for each small cell of space."""
    kept = points[np.unique(np.floor(points / _CELL_M), axis=0, return_index=True)[1]]
    kept = kept[spread(len(kept), _MOST)]
    return " ".join(map(str, (1e3 * kept).round().astype(int).ravel()))


def from_text(text: str) -> np.ndarray:
    return np.array(text.split(), float).reshape(-1, 3) / 1e3
