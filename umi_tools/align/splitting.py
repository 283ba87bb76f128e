"""Splits a long recording where the user asked, and drops pieces that are too short to use."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from umi_tools.config import Cutting
from umi_tools.core.findings import Finding
from umi_tools.core.grasps import grasps_and_releases
from umi_tools.core.spans import runs, seconds
from umi_tools.core.streams import Streams

from .cutting import Cut
from .stillness import stillness

_SAME_MARK_S = 1.0  # Each camera or gripper may be marked for the same boundary.
_LETTING_GO_S = 0.5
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


def between_actions(streams: Streams) -> list[float]:
    """An action reaches, grasps, carries and lets go. It ends just after a release, if another grasp follows."""
    grasps, releases = grasps_and_releases(streams)
    following = (grasps[grasps > release][:1] for release in releases)
    pairs = ((release, grasp) for release, later in zip(releases, following, strict=True) for grasp in later)
    return [float(min(release + _LETTING_GO_S, (release + grasp) / 2)) for release, grasp in pairs]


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


def unsplit(cuts: Mapping[str, Cut], cutting: Cutting) -> list[Finding]:
    """Where splitting was asked for and came to nothing. `cuts` are by their clips' names."""
    if cutting.split_at == "rests":
        return [_UNSPLIT.about(name) for name, cut in cuts.items() if not cut.metric]
    if cutting.split_at in ("none", "grasps") or any(cut.marks_s for cut in cuts.values()):
        return []
    message = f"No demonstration has a mark from the {cutting.split_at}, so none was split."
    return [Finding("no_marks", message, "Mark each take while filming, or set episodes.split_at=rests.")]
