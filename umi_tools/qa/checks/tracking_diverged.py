"""Its path runs away. This is a wrong measurement, so the take stays out of datasets until a review accepts it."""

from collections.abc import Iterator

from umi_tools.core.divergence import find_divergence
from umi_tools.core.findings import Finding
from umi_tools.qa.peers import Demonstration


def check(take: Demonstration) -> Iterator[Finding]:
    for piece in take.trace.pieces() if take.metric else ():
        for path in () if piece.places is None else piece.places.swapaxes(0, 1):
            yield from filter(None, [find_divergence(piece.times, path)])
