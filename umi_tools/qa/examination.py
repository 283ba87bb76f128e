"""One look at each demonstration's rows and images, which everything that judges or compares them then uses."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.episode import Episode, by_demonstration, read_take
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.maths.spans import spread
from umi_tools.core.streams import FRAME
from umi_tools.core.tracks import World
from umi_tools.core.vision.images import as_rgb
from umi_tools.runtime.workers import Progress

from .measures import Measures, measure
from .previews import Curves, curves_of, film_strip
from .traces import Trace, trace_of

_IMAGES = 10
_CURVE_POINTS = 100


@dataclass(frozen=True)
class Examined:
    episodes: list[Episode]  # Of one demonstration.
    measures: Measures
    curves: Curves
    strip: bytes

    @property
    def first(self) -> Episode:
        """It has the whole demonstration's notes, findings and score."""
        return self.episodes[0]

    @property
    def name(self) -> str:
        return self.first.name

    @property
    def task(self) -> str:
        return self.first.tasks[0].casefold()

    @property
    def length_s(self) -> float:
        """A recording that was cut into episodes on purpose is as long as they are."""
        provenance = self.first.provenance
        if provenance.split_on_purpose:
            return self.measures.seconds / len(self.episodes)
        return provenance.filmed_s or self.measures.seconds

    @property
    def shared_world(self) -> bool:
        return self.first.world != World.OWN

    @property
    def is_recovery(self) -> bool:
        return self.first.review.get("decision") == "recovery" or "retry" in self.first.codes


def _some_images(episodes: list[Episode], trace: Trace) -> list[np.ndarray]:
    rows = spread(len(trace), _IMAGES)
    images: list[np.ndarray] = []
    for piece in np.unique(trace.piece[rows]):
        own = rows[trace.piece[rows] == piece] - np.searchsorted(trace.piece, piece)
        images += map(as_rgb, episodes[piece].pictures(0, episodes[piece].streams()[FRAME][own, 0]))
    return images


def examine_take(episodes: list[Episode], images: bool = True) -> Examined:
    trace = trace_of(read_take(episodes))
    pictures = _some_images(episodes, trace) if images and episodes[0].layout.cameras else []
    measures = measure(trace, pictures, episodes[0].metric)
    return Examined(episodes, measures, curves_of(trace, _CURVE_POINTS), film_strip(pictures))


def examine(episodes: Iterable[Episode], progress: Progress) -> tuple[list[Examined], dict[str, Finding]]:
    """Also gives why each demonstration that cannot be read cannot, by its id."""
    takes = by_demonstration(each for each in episodes if each.has_rows)
    examined = []
    unreadable = {}
    for done, (id, take) in enumerate(takes.items(), 1):
        try:
            examined.append(examine_take(take))
        except UmiError as error:
            unreadable[id] = error.finding
        progress("Checking quality", done, len(takes))
    return examined, unreadable


def refresh_examined(examined: Iterable[Examined], episodes: Iterable[Episode]) -> list[Examined]:
    """With the findings and scores that these episodes have now, and with curves on the same clock as those."""
    takes = by_demonstration(episodes)
    found = []
    for each in examined:
        take = takes[each.first.demonstration]
        may_be_slowed = take[0].has_rows and take[0].arm and take[0].arm.slowing != 1
        curves = curves_of(trace_of(read_take(take)), _CURVE_POINTS) if may_be_slowed else each.curves
        found.append(replace(each, episodes=take, curves=curves))
    return found
