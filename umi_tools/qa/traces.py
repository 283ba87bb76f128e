"""A demonstration's motion as quality control sees it, whether it has poses or only numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np

from umi_tools.core.grasps import holds
from umi_tools.core.maths.spans import runs
from umi_tools.core.maths.table import Table
from umi_tools.core.streams import GRASPING, POSE, SIGMA, VISIBLE, WIDTH, WIDTH_BRIDGED, Streams
from umi_tools.datasets.actions.columns import ACTION, STATE, flat_names

_LEVER_M = 0.1  # A turn counts as the movement of a point this far from the tool.
_USUAL_TRAVEL_M = 0.4
_USUAL_STROKE_M = 0.08


@dataclass(frozen=True)
class Trace(Table):
    times: np.ndarray
    piece: np.ndarray  # Which of the demonstration's episodes each row is in.
    motion: np.ndarray  # (rows, robots, any), in metres or like them.
    widths: np.ndarray  # (rows, robots); NaN where nothing measures them.
    places: np.ndarray | None = None  # (rows, robots, 3)
    sigma: np.ndarray | None = None
    grasping: np.ndarray | None = None  # Where the source knows.
    visible: np.ndarray | None = None  # Where a tool's rows may have been filled in.

    @property
    def has_units(self) -> bool:
        return self.places is not None

    def pieces(self) -> Iterator["Trace"]:
        return map(self.rows, starmap(slice, pairwise([0, *np.flatnonzero(np.diff(self.piece)) + 1, len(self)])))

    def holds(self, robot: int) -> list[slice]:
        """The stretches in which this robot's fingers are closed on something, or on nothing."""
        if np.isnan(self.widths[:, robot]).any():
            return []
        if self.grasping is None:
            return holds(self.widths[:, robot])
        return runs(self.grasping[:, robot])


def _of_poses(streams: Streams, piece: np.ndarray) -> Trace:
    T = streams[POSE]
    motion = np.concatenate([T[..., :3, 3], _LEVER_M * T[..., :3, 0], _LEVER_M * T[..., :3, 2]], -1)
    widths = np.where(streams[WIDTH_BRIDGED].all(0), np.nan, streams[WIDTH])
    sigma = np.where(streams.visible, streams[SIGMA], 0).max(1)
    marks = streams.get(GRASPING), streams.get(VISIBLE)
    return Trace(streams.times, piece, motion, widths, motion[..., :3], sigma, *marks)


def _of_numbers(streams: Streams, piece: np.ndarray) -> Trace:
    """Units are unknown, so each kind of part is scaled to what is usual. A part named gripper grows as it opens."""
    stream = streams.named[STATE if STATE in streams else ACTION]
    state = stream.values.reshape(len(streams), -1).astype(float)
    names = flat_names(stream.feature.get("names"))
    grips = np.array(
        ["grip" in name.lower() for name in names] if len(names) == state.shape[1] else [False] * state.shape[1]
    )
    motion = state[:, ~grips]
    motion = motion * _USUAL_TRAVEL_M / max(np.ptp(motion, axis=0).max(initial=0), 1e-9)
    widths = state[:, grips] if grips.any() else np.full((len(streams), 1), np.nan)
    widths = widths * _USUAL_STROKE_M / max(np.abs(widths).max(), 1e-9)
    return Trace(streams.times, piece, np.repeat(motion[:, None], widths.shape[1], 1), widths)


def trace_of(pieces: Iterable[Streams]) -> Trace:
    return Trace.joined(
        [(_of_poses if POSE in each else _of_numbers)(each, np.full(len(each), n)) for n, each in enumerate(pieces)]
    )
