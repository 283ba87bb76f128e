"""Cuts hands' paths into the stretches in which they are at work."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.align.cutting import unbroken
from umi_tools.align.stillness import stillness
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import norm
from umi_tools.core.grasps import holds
from umi_tools.core.spans import runs, seconds
from umi_tools.core.streams import GRASPING, POSE, WIDTH, Streams

_SHORTEST_REPORTED_S = 0.1
_AROUND_WORK_S = 0.5
_HANDS_JITTER = 2.5  # How much more than a gripper's a still hand's path moves.
_LEAST_CLOSING_M = 0.008
_SETTLED = 0.4
_SLOW_M_S = 0.1
_STILL_M_S = 0.025
_IN_FLIGHT = 0.15
_NEAR_S = 0.4
_STEADYING_S = 0.1
_SHORTEST_HOLD_S = 0.3
_IN_VIEW = "Keep the whole hand in view and well lit. If one hand does the work, name it: --set hands.use=right."


def _rest_near(row: int, speed: np.ndarray, fps: float) -> slice:
    """The rows about the hand's slowest moment. Just this row, if it does not slow down near here."""
    near = np.abs(np.arange(len(speed)) - row) <= _NEAR_S * fps
    slowest = speed[near].min()
    if slowest > _SLOW_M_S or not 0 < row < len(speed):
        return slice(row, row)
    still = np.flatnonzero(near & (speed < slowest + _STILL_M_S))
    return slice(int(still[0]), int(still[-1]))


def _grasping(width: np.ndarray, position: np.ndarray, fps: float) -> np.ndarray:
    """Things are taken and put down at rest. A change of width in flight is mostly the network's, and counts less."""
    speed = fps * norm(gaussian_filter1d(position, _STEADYING_S * fps, axis=0, order=1, mode="nearest"))
    weights = np.maximum(np.exp(-((speed / _SLOW_M_S) ** 2) / 2), _IN_FLIGHT)
    at_rest = np.cumsum(weights * gaussian_filter1d(width, _STEADYING_S * fps / 2, order=1, mode="nearest"))
    grasping = np.zeros(len(width), bool)
    for hold in holds(at_rest, _LEAST_CLOSING_M, _SETTLED):
        # What is held moves with the hand, from the end of one rest to the start of another.
        start = _rest_near(hold.start, speed, fps).stop
        stop = _rest_near(hold.stop, speed, fps).start
        grasping[start:stop] = stop - start > _SHORTEST_HOLD_S * fps
    return grasping


def _with_grasps(streams: Streams) -> Streams:
    hands = zip(streams[WIDTH].T, streams[POSE][..., :3, 3].swapaxes(0, 1), strict=True)
    return streams.with_values({GRASPING: np.stack([_grasping(*hand, streams.fps) for hand in hands], 1)})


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
        message = f"The {side} hand is not seen well enough, so this stretch is cut."
        lost = (run for run in runs(usable & ~seen) if np.ptp(times[run]) > _SHORTEST_REPORTED_S)
        findings += [Finding("hand_lost", message, _IN_VIEW, *seconds(times, run)) for run in lost]
    kept = usable & known.all(1)
    for piece in unbroken(hands, kept):
        for start_s, end_s in _idle_spans(piece, idle_s):
            kept[(times >= start_s) & (times <= end_s)] = False
            message = "No hand is at work, so this stretch is cut."
            findings.append(Finding("idle", message, "To keep it, raise hands.idle_s.", start_s, end_s))
    return tuple(map(_with_grasps, unbroken(hands, kept))), findings
