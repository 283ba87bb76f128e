"""What one demonstration shows by itself: pauses, jolts, grasps and retries, and how its images look."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import interpolate, norm
from umi_tools.core.grasps import holds
from umi_tools.core.spans import runs, seconds

from .traces import Trace
from .verdict import Quality

_SPAN_S, _STILL_M_S, _STILL_FINGERS_M_S = 0.3, 0.03, 0.01
_JERK_STEP_S, _ABOVE_USUAL = 1 / 30, 7.0
_LEAST_CLOSING_M, _CARRIED_M, _LONGEST_MISS_S, _RETRY_WITHIN_S = 0.008, 0.04, 2.5, 10.0
_SHAPE_POINTS = 12


@dataclass(frozen=True)
class Signals:
    seconds: float
    findings: tuple[Finding, ...]
    jolt: float  # The largest jerk, as a share of what would be a spike.
    measured: bool  # Whether it has widths.
    held: np.ndarray  # The width of each closing.
    ends_holding: bool
    grasps: np.ndarray  # Places. These and the rest are empty where there are no poses in metres.
    releases: np.ndarray
    ends: np.ndarray  # (2, robots, 3): the first place and the last.
    shape: np.ndarray  # The motion at evenly spaced times.
    way: np.ndarray  # How the longest carry bends, and how the tool is turned for it.
    brightness: float = np.nan
    sharpness: float = np.nan


def _pauses(trace: Trace, rules: Quality) -> list[Finding]:
    """Waiting at either end is no pause."""
    times, slack = trace.times, 1 if trace.grasping is None else 2.5  # A bare hand's path is noisier.
    before, after = (np.searchsorted(times, times + side * _SPAN_S / 2).clip(max=len(times) - 1) for side in (-1, 1))
    moved = norm(trace.motion[after] - trace.motion[before]).max(1) / _STILL_M_S
    opened = np.nan_to_num(np.abs(trace.widths[after] - trace.widths[before])).max(1) / _STILL_FINGERS_M_S
    still = (np.maximum(moved, opened) < slack * _SPAN_S) & (trace.piece[before] == trace.piece[after])
    rests = [seconds(times, run) for run in runs(still) if run.start > 0 and run.stop < len(times)]
    remedy = "Move without stopping: a policy that has seen pauses learns to stall."
    return [
        Finding("pause", f"Nothing moves for {end - start:.1f} s.", remedy, start, end)
        for start, end in rests
        if end - start >= rules.pause_s
    ]


def _jolts(trace: Trace, rules: Quality) -> tuple[float, list[Finding]]:
    """A spike is large in itself, and far above the rest: fast, even motion is none."""
    worst, findings = 0.0, []
    for part in (trace.rows(trace.piece == piece) for piece in np.unique(trace.piece)):
        lag = max(round(_JERK_STEP_S / np.median(np.diff(part.times))), 1)
        if len(part) < 3 * lag + 4:
            continue
        step_s = lag * float(np.median(np.diff(part.times)))
        change = interpolate(
            np.linspace(part.times[0], part.times[-1], len(part)), part.times, part.motion.reshape(len(part), -1)
        )
        for _ in range(3):
            change = change[lag:] - change[:-lag]
        jerk = norm(change.reshape(len(change), *part.motion.shape[1:])).max(1) / step_s**3
        # Slower rows smooth a jolt, so less is asked of them.
        limit = max(rules.jerk * min(_JERK_STEP_S / step_s, 1) ** 1.5, _ABOVE_USUAL * float(np.percentile(jerk, 90)))
        worst = max(worst, float(jerk.max() / limit))
        for run in runs(np.convolve(jerk > limit, np.ones(3 * lag + 1)) > 0):
            message = f"The tool jolts, at {jerk[run].max():.0f} m/s³: a knock, or a jump in its tracking."
            findings.append(
                Finding(
                    "jerk_spike",
                    message,
                    "Watch this moment, and reject it if nothing moved so.",
                    *seconds(part.times, run),
                )
            )
    return worst, findings


def _holds(trace: Trace, robot: int) -> list[slice]:
    if np.isnan(trace.widths[:, robot]).any():
        return []
    return (
        holds(trace.widths[:, robot], _LEAST_CLOSING_M, 0.2)
        if trace.grasping is None
        else runs(trace.grasping[:, robot])
    )


def _retries(trace: Trace, robot: int, found: list[slice], rules: Quality) -> list[Finding]:
    """The fingers close, carry nothing, and close again nearby."""
    where = trace.motion[:, robot] if trace.places is None else trace.places[:, robot]
    findings, times = [], trace.times
    for miss, again in pairwise(found):
        brief = (
            miss.start > 0
            and np.ptp(times[miss]) < _LONGEST_MISS_S
            and norm(where[miss] - where[miss.start]).max() < _CARRIED_M
        )
        near = (
            norm(where[again.start] - where[miss.start]) < rules.retry_within
            and times[again.start] - times[miss.stop - 1] < _RETRY_WITHIN_S
        )
        if brief and near:
            message = "The fingers close, carry nothing, and close again nearby: a possible recovery."
            remedy = "Keep it if the second try works, and mark it as a recovery in `umi review`."
            findings.append(Finding("retry", message, remedy, float(times[miss.start]), float(times[again.start])))
    return findings


def _faults_of_motion(trace: Trace, found: list[list[slice]], rules: Quality) -> tuple[float, list[Finding]]:
    """The largest jerk; and the jolts, pauses and retries, given each robot's holds. All are judged in metres."""
    if trace.unscaled:
        return np.nan, []
    jolt, findings = _jolts(trace, rules)
    findings += _pauses(trace, rules)
    for robot, each in enumerate(found):
        findings += _retries(trace, robot, each, rules)
    return jolt, findings


def _evenly(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    return interpolate(np.linspace(times[0], times[-1], _SHAPE_POINTS), times, values.reshape(len(times), -1))


def _way(trace: Trace, robot: int, carry: slice) -> np.ndarray:
    path = _evenly(trace.times[carry], trace.motion[carry, robot])
    if trace.places is None:
        return (path - np.linspace(path[0], path[-1], len(path))).ravel() / len(path) ** 0.5
    along = np.linspace(path[0, :3], path[-1, :3], len(path))
    direction = (along[-1] - along[0]) / max(norm(along[-1] - along[0]), 0.05)
    bend = path[:, :3] - along
    bend -= np.outer(bend @ direction, direction)
    return np.r_[bend.ravel() / len(path) ** 0.5, path[0, 3:] / 1.5, 0.2 * robot]


def look_of(images: Iterable[np.ndarray]) -> tuple[float, float]:
    """Brightness, and fine detail as a share of all contrast, above where a gripper is."""
    found = []
    for rgb in images:
        grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (224, 224), interpolation=cv2.INTER_AREA)[
            30:140, 30:-30
        ].astype(np.float32)
        found.append((grey.mean() / 255, (grey - cv2.GaussianBlur(grey, (0, 0), 1.5)).std() / max(grey.std(), 1)))
    brightness, sharpness = np.median(found, axis=0).tolist() if found else (np.nan, np.nan)
    return brightness, sharpness


def signals(trace: Trace, rules: Quality, look: tuple[float, float] = (np.nan, np.nan)) -> Signals:
    found = [_holds(trace, robot) for robot in range(trace.widths.shape[1])]
    jolt, findings = _faults_of_motion(trace, found, rules)
    every = [(robot, hold) for robot, each in enumerate(found) for hold in each]
    carries = [(norm(np.ptp(trace.motion[hold, robot], axis=0)), robot, hold) for robot, hold in every]
    _, robot, carry = max(carries, key=lambda each: each[0], default=(0, 0, slice(None)))
    places = (
        np.zeros((len(trace), trace.widths.shape[1], 0)) if trace.places is None or trace.unscaled else trace.places
    )
    grasps, releases = (
        np.reshape(points, (len(points), places.shape[2]))
        for points in (
            [places[hold.start, robot] for robot, hold in every if hold.start],
            [places[hold.stop, robot] for robot, hold in every if hold.stop < len(trace)],
        )
    )
    return Signals(
        float(sum(np.ptp(trace.times[trace.piece == piece]) for piece in np.unique(trace.piece))),
        tuple(sorted(findings, key=lambda finding: finding.start_s or 0)),
        jolt,
        bool(np.isfinite(trace.widths).any()),
        np.array([np.median(trace.widths[hold, robot]) for robot, hold in every if hold.start]),
        any(hold.stop == len(trace) for _, hold in every),
        grasps,
        releases,
        places[[0, -1]],
        np.zeros(0) if trace.unscaled else _evenly(trace.times, trace.motion),
        _way(trace, robot, carry),
        *look,
    )
