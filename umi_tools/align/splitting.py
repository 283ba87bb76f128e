"""Splits a long recording where the user asked, and drops pieces that are too short to use."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d

from umi_tools.config import Cutting
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import norm
from umi_tools.core.grasps import grasps_and_releases
from umi_tools.core.maths.spans import runs, seconds
from umi_tools.core.streams import GRASPING, POSE, Streams

from .cutting import Cut
from .stillness import stillness

_SAME_MARK_S = 1.0  # Each camera or gripper may be marked for the same boundary.
_LETTING_GO_S = 0.5
_SHORTEST_ACTION_S = 1.5
_LONGEST_ACTION_S = 12.0
_LEAD_IN_S = 1.0  # A section's first moments are its least sure.
_SHORTEST_REPORTED_S = 0.1
_UNSPLIT = Finding(
    "no_marks",
    "Rests are found by speed, and its positions are not metres, so it was not split.",
    "Mark each take while filming, and set episodes.split_at to highlights or button.",
)


def rests(streams: Streams, shortest_s: float) -> list[float]:
    """The middle of each stretch between two movements in which every tool is still."""
    inner = (streams.times[run] for run in runs(stillness(streams)) if run.start > 0 and run.stop < len(streams))
    return [float(rest.mean()) for rest in inner if np.ptp(rest) >= shortest_s]


def _slow_moments(streams: Streams, start_s: float, end_s: float) -> list[float]:
    """Halves a long stretch of work again and again, each time where the tools are slowest."""
    if end_s - start_s <= _LONGEST_ACTION_S:
        return []
    margin_s = _LONGEST_ACTION_S / 4
    inner = streams.rows((streams.times > start_s + margin_s) & (streams.times < end_s - margin_s))
    speeds = norm(np.gradient(inner[POSE][..., :3, 3], axis=0)).sum(1)
    mark = float(inner.times[uniform_filter1d(speeds, round(_LETTING_GO_S * streams.fps) or 1).argmin()])
    return [*_slow_moments(streams, start_s, mark), mark, *_slow_moments(streams, mark, end_s)]


def between_actions(streams: Streams) -> list[float]:
    """An action reaches, grasps, carries and lets go. It ends just after a release, if another grasp follows.

    A bare hand may work for minutes with one tool in it, so that is split at its slowest moments.
    """
    grasps, releases = grasps_and_releases(streams)
    first_s, last_s = streams.times[[0, -1]].tolist()
    marks = [first_s]
    for release in releases[releases < grasps.max(initial=-np.inf)]:
        mark = float(min(release + _LETTING_GO_S, (release + grasps[grasps > release][0]) / 2))
        if marks[-1] + _SHORTEST_ACTION_S <= mark <= last_s - _SHORTEST_ACTION_S:
            marks.append(mark)
    spans = pairwise([*marks, last_s]) if GRASPING in streams else ()
    return sorted([*marks[1:], *(mark for span in spans for mark in _slow_moments(streams, *span))])


def _split(cut: Cut, marks_s: Sequence[float]) -> Cut:
    marks = np.sort(marks_s)
    marks = marks[np.diff(marks, prepend=-np.inf) > _SAME_MARK_S]
    pieces = []
    for piece in cut.pieces:
        parts = np.split(np.arange(len(piece)), np.searchsorted(piece.times, marks))
        pieces += [piece.rows(rows) for rows in parts if len(rows) > 1]
    return replace(cut, pieces=tuple(pieces))


def _without_short(cut: Cut, shortest_s: float) -> Cut:
    findings = list(cut.findings)
    for piece in cut.pieces:
        if piece.seconds < shortest_s and (piece.seconds > _SHORTEST_REPORTED_S or not findings):
            message = f"This piece is under {shortest_s:g} s long, so it is left out."
            span = seconds(piece.times, slice(0, len(piece)))
            findings.append(Finding("too_short", message, "To keep it, lower episodes.shortest_s.", *span))
    kept = tuple(piece for piece in cut.pieces if piece.seconds >= shortest_s)
    return replace(cut, pieces=kept, findings=tuple(findings))


def split_as_asked(cut: Cut, cutting: Cutting) -> Cut:
    marks = cut.marks_s
    if cutting.split_at == "rests" and cut.metric:
        marks = tuple(mark for piece in cut.pieces for mark in rests(piece, cutting.rest_s))
    if cutting.split_at == "grasps":
        marks = tuple(mark for piece in cut.pieces for mark in between_actions(piece))
    return _without_short(_split(cut, marks), cutting.shortest_s)


def _after(cut: Cut, time_s: float) -> Cut:
    pieces = (piece.rows(piece.times > time_s) if piece.times[0] <= time_s else piece for piece in cut.pieces)
    findings = tuple(each for each in cut.findings if each.end_s is None or each.end_s > time_s)
    return replace(cut, pieces=tuple(piece for piece in pieces if len(piece) > 1), findings=findings)


def split_sections(sections: Iterable[Cut], cutting: Cutting) -> Iterator[Cut]:
    """Splits each section of a clip as asked. Where two overlap, the later takes over at the end of a piece."""
    taken_until_s = -np.inf
    for section, following in pairwise(chain(sections, [None])):
        assert section
        cut = split_as_asked(_after(section, taken_until_s), cutting)
        if following:
            pieces = tuple(piece for piece in cut.pieces if piece.times[0] < following.start_s + _LEAD_IN_S)
            taken_until_s = max([following.start_s, *(piece.times[-1] + 0.5 / piece.fps for piece in pieces)])
            findings = tuple(each for each in cut.findings if each.start_s is None or each.start_s < taken_until_s)
            cut = replace(cut, pieces=pieces, findings=findings)
        yield cut


def explain_unsplit(cuts: Iterable[tuple[str, Cut]], cutting: Cutting) -> list[Finding]:
    """Where splitting was asked for and came to nothing. `cuts` come with their clips' names."""
    if cutting.split_at == "rests":
        return [_UNSPLIT.about(name) for name, cut in cuts if not cut.metric]
    if cutting.split_at in ("none", "grasps") or any(cut.marks_s for _, cut in cuts):
        return []
    message = f"No demonstration has a mark from the {cutting.split_at}, so none was split."
    return [Finding("no_marks", message, "Mark each take while filming, or set episodes.split_at=rests.")]
