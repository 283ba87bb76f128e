"""The chunks in a dataset that umi exported with relative actions. A row has each robot's whole chunk in turn."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_NAME = re.compile(r"(robot\d+_)?t(\d+)_.+")
# A millimetre, or a milliradian. Some parts of a small rotation hardly vary, and would be blown up to noise.
_LEAST_SPREAD = 1e-3
Figures = Mapping[str, Any]


def shape_of(names: Sequence[str] | None) -> tuple[int, int, int]:
    """Robots, steps and the columns of one robot's step, from the names of an action's parts."""
    parts = [part for name in names or () if (part := _NAME.fullmatch(name))]
    if not names or len(parts) != len(names):
        raise ValueError("This dataset's actions are not relative chunks. Make it with `umi export --preset lerobot`.")
    robots = len({part[1] for part in parts})
    steps = len({part[2] for part in parts})
    return robots, steps, len(parts) // (robots * steps)


def as_steps(rows: Any, robots: int, steps: int) -> Any:
    """From (..., a stored row) to (..., steps, every robot's columns). For arrays and tensors alike."""
    batch = rows.shape[:-1]
    return rows.reshape(*batch, robots, steps, -1).swapaxes(-3, -2).reshape(*batch, steps, -1)


def _spread_out(mean: np.ndarray, std: np.ndarray, low: np.ndarray, high: np.ndarray) -> dict[str, np.ndarray]:
    lacking = np.maximum(2 * _LEAST_SPREAD - (high - low), 0) / 2
    return {"mean": mean, "std": np.maximum(std, _LEAST_SPREAD), "min": low - lacking, "max": high + lacking}


def _figures(stored: Figures) -> list[np.ndarray]:
    return [np.asarray(stored[name], float).ravel() for name in ("mean", "std", "min", "max")]


def rows_ahead(names: Sequence[str]) -> list[int]:
    """How far ahead each step of a stored chunk is. Empty where a row has one action."""
    return sorted({int(part[2]) for name in names if (part := _NAME.fullmatch(name))})


def state_statistics(stored: Figures) -> dict[str, np.ndarray]:
    return _spread_out(*_figures(stored))


def step_statistics(stored: Figures, robots: int, steps: int) -> dict[str, np.ndarray]:
    """Of every step of every chunk together, from those of the stored rows."""
    mean, std, low, high = (as_steps(each, robots, steps) for each in _figures(stored))
    return _spread_out(mean.mean(0), np.sqrt((std**2).mean(0) + mean.var(0)), low.min(0), high.max(0))
