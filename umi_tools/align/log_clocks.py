"""Where each clip lies on the clocks of a session's logs, and what showed it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .clocks import ClockMap
from .log_search import Place


@dataclass(frozen=True)
class Alignment:
    clock: ClockMap  # From the clip's time to the log's.
    by: str


@dataclass(frozen=True)
class LogClocks:
    """The alignments that are known, by a clock's name and then by a recording's id."""

    found: dict[str, dict[str, Alignment]] = field(default_factory=dict)

    def of(self, clock: str) -> dict[str, Alignment]:
        return self.found.get(clock, {})

    def with_places(self, clock: str, by: str, places: Mapping[str, Place]) -> "LogClocks":
        """Adds recordings' places on one clock. Of two alignments of one clip, the surer stands."""
        known = self.of(clock)
        surer = {
            id: Alignment(place.clock, by if place.matched else "the camera's clock")
            for id, place in places.items()
            if id not in known or place.sigma_s < known[id].clock.sigma_s
        }
        return LogClocks(self.found | {clock: known | surer})
