"""Cuts hands' paths into the stretches in which they are at work."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.align.cutting import unbroken
from umi_tools.align.stillness import stillness
from umi_tools.core.findings import Finding
from umi_tools.core.grasps import holds
from umi_tools.core.spans import runs, seconds
from umi_tools.core.streams import GRASPING, POSE, WIDTH, Streams

_SHORTEST_REPORTED_S = 0.1
_AROUND_WORK_S = 0.5
_HANDS_JITTER = 2.5  # How much more than a gripper's a still hand's path moves.
_LEAST_CLOSING_M = 0.015
_STEADYING_S = 0.12
_SHORTEST_HOLD_S = 0.3
_IN_VIEW = "Keep the whole hand in view and well lit. If one hand does the work, name it: --set hands.use=right."


def _with_grasps(streams: Streams) -> Streams:
    grasping = np.zeros(streams[WIDTH].shape, bool)
    steadied = gaussian_filter1d(streams[WIDTH], _STEADYING_S * streams.fps, axis=0, mode="nearest")
    for hand, width in enumerate(steadied.T):
        for hold in holds(width, _LEAST_CLOSING_M, 0.55):
            grasping[hold, hand] = hold.stop - hold.start > _SHORTEST_HOLD_S * streams.fps
    return streams.with_values({GRASPING: grasping})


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


def at_work(
    hands: Streams, sides: tuple[str, ...], usable: np.ndarray, idle_s: float
) -> tuple[tuple[Streams, ...], list[Finding]]:
    """`hands` has a row for every frame, with NaN where a hand is not known."""
    times = hands.times
    known = np.isfinite(hands[POSE]).all((2, 3))
    findings = []
    for side, seen in zip(sides, known.T, strict=True):
        message = f"The {side} hand is not seen, so this stretch is cut."
        lost = (run for run in runs(usable & ~seen) if np.ptp(times[run]) > _SHORTEST_REPORTED_S)
        findings += [Finding("hand_lost", message, _IN_VIEW, *seconds(times, run)) for run in lost]
    kept = usable & known.all(1)
    for piece in unbroken(hands, kept):
        for start_s, end_s in _idle_spans(piece, idle_s):
            kept[(times >= start_s) & (times <= end_s)] = False
            message = "No hand is at work, so this stretch is cut."
            findings.append(Finding("idle", message, "To keep it, raise hands.idle_s.", start_s, end_s))
    return tuple(map(_with_grasps, unbroken(hands, kept))), findings
