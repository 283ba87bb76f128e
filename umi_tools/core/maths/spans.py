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


def ranks(groups: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows are in its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), int)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def nearest(times: np.ndarray, t: np.ndarray) -> np.ndarray:
    """For each of `t`, the row of `times` that is nearest to it."""
    return np.searchsorted((times[1:] + times[:-1]) / 2, t)
