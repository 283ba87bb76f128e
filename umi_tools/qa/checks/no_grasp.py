"""The fingers hold nothing, in a task in which they usually do."""

from collections.abc import Iterator

from umi_tools.core.findings import Finding
from umi_tools.qa.peers import WATCH_IT, Demonstration

_EMPTY_SHARE = 0.2
_THINNEST_OBJECT_M = 0.012


def check(take: Demonstration) -> Iterator[Finding]:
    held = take.measures.held
    usual = take.usual
    by_width = take.trace.grasping is None
    if take.measures.has_widths and usual.grasps and not len(held):
        yield Finding("no_grasp", "The fingers never close." if by_width else "Nothing is seen to be held.", WATCH_IT)
    elif by_width and len(held) and usual.held > _THINNEST_OBJECT_M and held.max() < _EMPTY_SHARE * usual.held:
        usually = f"{1e3 * usual.held:.0f} mm" if take.trace.has_units else "something"
        yield Finding("no_grasp", f"The fingers close on nothing; they usually hold {usually}.", WATCH_IT)
