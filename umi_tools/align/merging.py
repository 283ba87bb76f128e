"""Several cameras' clips of one take, on the first one's clock."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from umi_tools.core.episode import Demonstration, Episode
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import inverse, transform

from .clocks import ClockMap
from .resampling import at_times, nearest

_MOST_SKEW_S = 0.01
_SOUND = "Leave the microphones uncovered and clap once in each take, or set both clocks from one QR code."


@dataclass(frozen=True)
class Part:
    taken: Demonstration  # From one clip.
    clock: ClockMap  # From the take's common time to the clip's.


def _on_clock_of(first: Part, part: Part) -> tuple[list[Episode], ClockMap]:
    clock = first.clock.after_undoing(part.clock)
    return [
        Episode(tuple(replace(view, times=clock(view.times)) for view in e.views)) for e in part.taken.episodes
    ], clock


def _together(pieces: tuple[Episode, ...]) -> tuple[Episode, float] | None:
    """The rows of the first that all the others cover, and the most that their images are then apart."""
    times, others = pieces[0].times, [piece.views[0] for piece in pieces[1:]]
    rows = np.flatnonzero(
        (times >= max(piece.times[0] for piece in pieces)) & (times <= min(piece.times[-1] for piece in pieces))
    )
    if len(rows) < 2:
        return None
    t = times[rows]
    skew = max(np.percentile(np.abs(view.times[nearest(view.times, t)] - t), 95) for view in others)
    return Episode((pieces[0].views[0].rows(rows), *(at_times(view, t) for view in others))), float(skew)


def _skew(clocks: list[ClockMap], images_s: float) -> list[Finding]:
    worst, findings = max(clocks, key=lambda clock: clock.sigma_s), []
    if worst.sigma_s > _MOST_SKEW_S:
        cause = "The cameras' sound tracks disagree" if worst.heard else "The cameras heard nothing in common"
        message = f"{cause}, so their clocks are matched only to about {1e3 * worst.sigma_s:.0f} ms."
        findings.append(Finding("clock_skew", message, _SOUND))
    if images_s > _MOST_SKEW_S:
        message = (
            f"The images of a row were taken up to {1e3 * images_s:.0f} ms apart. Poses and widths are on one clock."
        )
        findings.append(Finding("clock_skew", message, "Film at 60 fps."))
    return findings


def merge(parts: list[Part], filmed_s: float) -> Demonstration:
    episodes, clocks = zip(*(_on_clock_of(parts[0], part) for part in parts), strict=True)
    merged = [found for found in map(_together, product(*episodes)) if found]
    findings = [finding for part in parts for finding in part.taken.findings]
    findings += _skew(list(clocks), max((skew for _, skew in merged), default=0))
    if all(episodes) and not merged:
        findings.append(Finding("missed_take", "The cameras' usable stretches do not overlap.", "Film it again."))
    marks = [t for part, clock in zip(parts, clocks, strict=True) for t in clock(np.array(part.taken.marks_s)).tolist()]
    kept, sigma = tuple(episode for episode, _ in merged), max(clock.sigma_s for clock in clocks)
    return Demonstration(
        kept, tuple(findings), filmed_s, parts[0].taken.world, marks_s=tuple(marks), sync_sigma_s=sigma
    )


def rightness(episodes: tuple[Episode, ...]) -> np.ndarray:
    """For each tool, how far to the right of the others it mostly is, as they all see it, in metres."""
    T = np.concatenate([np.stack([tool.T_world_tool for tool in episode.tools], 1) for episode in episodes])
    across = np.median(transform(inverse(T)[:, :, None], T[:, None, :, :3, 3])[..., 0], axis=0)
    return (across.sum(0) - across.sum(1)) / 2
