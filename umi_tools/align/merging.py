"""Several cameras' clips of one take, on the first one's clock."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import inverse, transform
from umi_tools.core.maths.spans import nearest
from umi_tools.core.streams import POSE, Streams

from .clocks import ClockMap
from .cutting import Cut
from .resampling import at_times

_MOST_SKEW_S = 0.01
_SOUND = "Leave the microphones uncovered and clap once in each take, or set both clocks from one QR code."


def _together(pieces: tuple[Streams, ...]) -> tuple[Streams, float] | None:
    """The rows of the first that all the others cover, and the most that their images are then apart."""
    first, *others = pieces
    start_s = max(piece.times[0] for piece in pieces)
    end_s = min(piece.times[-1] for piece in pieces)
    first = first.rows((first.times >= start_s) & (first.times <= end_s))
    if len(first) < 2:
        return None
    t = first.times
    skew = max(np.percentile(np.abs(other.times[nearest(other.times, t)] - t), 95) for other in others)
    return Streams.side_by_side([first, *(at_times(other, t) for other in others)]), float(skew)


def _skew(clocks: list[ClockMap], images_s: float) -> Iterator[Finding]:
    worst = max(clocks, key=lambda clock: clock.sigma_s)
    if worst.sigma_s > _MOST_SKEW_S:
        cause = "The cameras' sound tracks disagree" if worst.heard else "The cameras heard nothing in common"
        message = f"{cause}, so their clocks are matched only to about {1e3 * worst.sigma_s:.0f} ms."
        yield Finding("clock_skew", message, _SOUND)
    if images_s > _MOST_SKEW_S:
        message = (
            f"The images of a row were taken up to {1e3 * images_s:.0f} ms apart. Poses and widths are on one clock."
        )
        yield Finding("clock_skew", message, "Film at 60 fps.")


def merge(cuts: Sequence[Cut], clocks: Sequence[ClockMap], filmed_s: float) -> Cut:
    """What is usable of several clips together. Each one's clock takes the take's common time to its own."""
    to_first = [clocks[0].after_undoing(clock) for clock in clocks]
    pieces = []
    marks = []
    for cut, clock in zip(cuts, to_first, strict=True):
        pieces.append([replace(piece, times=clock(piece.times)) for piece in cut.pieces])
        marks += clock(np.array(cut.marks_s)).tolist()
    merged = [found for found in map(_together, product(*pieces)) if found]
    findings = [finding for cut in cuts for finding in cut.findings]
    findings += _skew(to_first, max((skew for _, skew in merged), default=0))
    if all(pieces) and not merged:
        findings.append(Finding("missed_take", "The cameras' usable stretches do not overlap.", "Film it again."))
    return replace(
        cuts[0],
        pieces=tuple(streams for streams, _ in merged),
        findings=tuple(findings),
        filmed_s=min(filmed_s - cuts[0].start_s, cuts[0].filmed_s or filmed_s),
        metric=all(cut.metric for cut in cuts),
        marks_s=tuple(marks),
        sync_sigma_s=max(clock.sigma_s for clock in to_first),
        traced=next((cut.traced for cut in cuts if cut.traced is not None), None),
    )


def rightness(pieces: Sequence[Streams]) -> np.ndarray:
    """For each tool, how far to the right of the others it mostly is, as they all see it, in metres."""
    T = np.concatenate([piece[POSE] for piece in pieces])
    across = np.median(transform(inverse(T)[:, :, None], T[:, None, :, :3, 3])[..., 0], axis=0)
    return (across.sum(0) - across.sum(1)) / 2
