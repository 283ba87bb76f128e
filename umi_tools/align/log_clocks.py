"""Where each clip lies on the clocks of a session's logs, and what showed it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from .clocks import ClockMap
from .log_search import Place


@dataclass(frozen=True)
class Alignment:
    clock: ClockMap  # From the clip's time to the log's.
    by: str


class LogClocks:
    """Of two alignments of one clip, the surer stands."""

    def __init__(self) -> None:
        self._found = defaultdict[str, dict[str, Alignment]](dict)

    def add(self, clock: str, by: str, places: Mapping[str, Place]) -> None:
        """`places` are by the recordings' ids."""
        for id, place in places.items():
            before = self._found[clock].get(id)
            if not before or place.sigma_s < before.clock.sigma_s:
                self._found[clock][id] = Alignment(place.clock, by if place.matched else "the camera's clock")

    def of(self, clock: str) -> dict[str, Alignment]:
        return self._found[clock]
