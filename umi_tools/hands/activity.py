"""Cuts hands' paths into the stretches in which they are at work."""

from collections.abc import Iterator

import numpy as np

from umi_tools.align.resampling import at_times
from umi_tools.align.stillness import stillness
from umi_tools.core.findings import Finding
from umi_tools.core.maths.spans import runs, seconds
from umi_tools.core.streams import VISIBLE, Streams

from .absence import fill_absences

_SHORTEST_REPORTED_S = 0.1
_AROUND_WORK_S = 0.5
_HANDS_JITTER = 2.5  # How much more than a gripper's a still hand's path moves.
_LONGEST_STEP_S = 0.25  # Between two frames. A phone in dim light slows to about 10 a second.
_UNEVEN = 0.25  # Of a row's period.
_IN_VIEW = "Keep the hands in view and well lit."
_CARD = "Use the camera's original file, and a fast card."


def _idle_spans(piece: Streams, idle_s: float) -> Iterator[tuple[float, float]]:
    for run in runs(stillness(piece, _HANDS_JITTER)):
        start_s, end_s = seconds(piece.times, run)
        if end_s - start_s <= idle_s:
            continue
        if run.start > 0:
            start_s += _AROUND_WORK_S
        if run.stop < len(piece):
            end_s -= _AROUND_WORK_S
        yield start_s, end_s


def _at_an_even_rate(piece: Streams, fps: float) -> Streams:
    """Trainers count rows as time. So where frames came unevenly, each row takes the nearest frame."""
    ticks = piece.times[0] + np.arange(round(piece.seconds * fps) + 1) / fps
    is_even = len(ticks) == len(piece) and np.abs(ticks - piece.times).max() < _UNEVEN / fps
    return piece if is_even else at_times(piece, ticks)


def cut_to_work(
    hands: Streams, sides: tuple[str, ...], T_world_cam: np.ndarray, usable: np.ndarray, fps: float, idle_s: float
) -> tuple[tuple[Streams, ...], list[Finding]]:
    """The stretches in which any hand is seen and is not idle. `hands` has a row for every frame."""
    times = hands.times
    seen = hands[VISIBLE].any(1)
    lost = (run for run in runs(usable & ~seen) if np.ptp(times[run]) > _SHORTEST_REPORTED_S)
    message = "No hand is seen well enough, so this stretch is cut."
    findings = [Finding("hand_lost", message, _IN_VIEW, *seconds(times, run)) for run in lost]
    follows_a_gap = np.diff(times, prepend=times[0]) > max(_LONGEST_STEP_S, 2.5 / fps)
    for row in np.flatnonzero(follows_a_gap):
        findings.append(Finding("dropped_frames", "It has no frames here.", _CARD, *times[row - 1 : row + 1].tolist()))
    pieces = []
    for run in runs(usable & seen & ~follows_a_gap):
        if (times[run.stop - 1] - times[run.start]) * fps < 1:
            continue
        stretch = _at_an_even_rate(fill_absences(hands.rows(run), T_world_cam[run], sides), fps)
        working = np.ones(len(stretch), bool)
        for start_s, end_s in _idle_spans(stretch, idle_s):
            working &= (stretch.times < start_s) | (stretch.times > end_s)
            message = "No hand is at work, so this stretch is cut."
            findings.append(Finding("idle", message, "To keep it, raise hands.idle_s.", start_s, end_s))
        pieces += [stretch.rows(work) for work in runs(working) if work.stop - work.start > 1]
    return tuple(pieces), findings
