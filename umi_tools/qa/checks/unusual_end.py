"""It ends far from where the others do, or with the fingers otherwise."""

from collections.abc import Iterator

from umi_tools.core.findings import Finding
from umi_tools.qa.peers import WATCH_IT, Demonstration

_NEARLY_ALL = 0.85


def check(take: Demonstration) -> Iterator[Finding]:
    own = take.measures
    if gap := take.usual.end_gaps.get(take.id):
        yield Finding("unusual_end", f"It ends {100 * gap:.0f} cm from where others do.", WATCH_IT)
    elif len(own.held) and abs(own.ends_holding - take.usual.ends_holding) > _NEARLY_ALL:
        fingers = "closed" if own.ends_holding else "open"
        yield Finding("unusual_end", f"It ends with the fingers {fingers}, unlike the rest.", WATCH_IT)
