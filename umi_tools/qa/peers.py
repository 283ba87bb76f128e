"""What is usual in a task, and what a quality check is given."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from umi_tools.config import Quality
from umi_tools.core.episode import Episode, load_take
from umi_tools.core.streams import Streams

from .examination import Examined
from .groups import grouped
from .measures import Measures
from .traces import Trace

WATCH_IT = "Watch it, and reject it if the task went wrong."
_FEWEST_PEERS = 4
_FEWEST_FOR_ENDS = 8


@dataclass(frozen=True)
class Usual:
    """Medians over the demonstrations of one task. Each is NaN where there are too few."""

    length_s: float
    brightness: float
    sharpness: float
    held: float  # The widest thing that a take holds.
    grasps: bool  # False in a task of pushing or wiping.
    ends_holding: float  # The share that do.
    end_gaps: dict[str, float]  # For those that end far from where any few others do: how far, by id.


@dataclass(frozen=True)
class Demonstration:
    """What a quality check is given: one whole demonstration, beside the others of its task."""

    id: str
    tasks: tuple[str, ...]
    metadata: dict[str, str]
    metric: bool  # Whether its positions are metres.
    episodes: list[Episode]
    trace: Trace
    measures: Measures
    length_s: float
    usual: Usual
    rules: Quality

    @cached_property
    def streams(self) -> Streams:
        """Its episodes, end to end."""
        return Streams.end_to_end(load_take(self.episodes))


def _median(values: Iterable[float]) -> float:
    known = [value for value in values if np.isfinite(value)]
    return float(np.median(known)) if len(known) >= _FEWEST_PEERS else np.nan


def _end_gaps(peers: list[Examined], rules: Quality) -> dict[str, float]:
    comparable = (peer for peer in peers if peer.shared_world and peer.measures.ends.size)
    worlds = grouped(comparable, lambda peer: [(peer.first.provenance.calibration, peer.measures.ends.shape)])
    gaps = {}
    for members in worlds.values():
        if len(members) < _FEWEST_FOR_ENDS:
            continue
        ends = np.array([member.measures.ends[1].ravel() for member in members])
        apart = KDTree(ends).query(ends, [max(3, len(ends) // 10)])[0][:, 0]
        for index in np.flatnonzero(apart > max(rules.end_within, 4 * np.median(apart))):
            gaps[members[index].first.demonstration] = float(apart[index])
    return gaps


def usual_of(peers: list[Examined], rules: Quality) -> Usual:
    every = [peer.measures for peer in peers]
    with_widths = [each for each in every if each.has_widths]
    grasping = sum(len(each.held) > 0 for each in with_widths)
    ends_holding = [each.ends_holding for each in with_widths]
    return Usual(
        length_s=_median(peer.length_s for peer in peers),
        brightness=_median(each.brightness for each in every),
        sharpness=_median(each.sharpness for each in every),
        held=_median(each.held.max() for each in every if len(each.held)),
        grasps=len(with_widths) < _FEWEST_PEERS or grasping >= len(with_widths) / 2,
        ends_holding=float(np.mean(ends_holding)) if len(with_widths) >= _FEWEST_FOR_ENDS else 0.5,
        end_gaps=_end_gaps(peers, rules),
    )
