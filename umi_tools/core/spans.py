"""Stretches of consecutive rows."""

import numpy as np


def runs(flags: np.ndarray) -> list[slice]:
    """The stretches in which `flags` is true."""
    edges = np.flatnonzero(np.diff(flags.astype(np.int8), prepend=0, append=0))
    return [slice(int(start), int(stop)) for start, stop in edges.reshape(-1, 2)]


def seconds(times: np.ndarray, run: slice) -> tuple[float, float]:
    return float(times[run.start]), float(times[run.stop - 1])


def spread(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced indices below `count`."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))
