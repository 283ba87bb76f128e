"""Cuts a clip into parts that can each be solved, and puts their poses together again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import exp, log, pose
from umi_tools.core.tracks import PoseTrack

from .backend.solution import Observations, Solution
from .odometry import odometry

_WINDOW = 330  # Keyframes.
_OVERLAP = 25
_SHORTEST_PART = 8


def _windows(count: int) -> list[np.ndarray]:
    """They keep the time linear in the clip's length."""
    if round(count / _WINDOW) < 2:
        return [np.arange(count)]
    parts = np.array_split(np.arange(count - _OVERLAP), round(count / _WINDOW))
    return [np.arange(part[0], part[-1] + _OVERLAP + 1) for part in parts]


def solved_parts(observed: Observations) -> list[Solution]:
    """In order of time, each in its own frame. With no IMU, a new one starts wherever the images lost their way."""
    times = observed.tracks.times
    waiting = _windows(len(times))
    parts = []
    failures = []
    while waiting:
        keyframes = waiting.pop()
        try:
            part = odometry(replace(observed, tracks=observed.tracks.only(keyframes).renumbered()))
        except UmiError as error:
            failures.append(error)
            continue
        parts.append(part)
        before = keyframes[times[keyframes] < part.tracks.times[0]]
        after = keyframes[times[keyframes] > part.tracks.times[-1]]
        waiting += [rest for rest in (before, after) if len(rest) >= _SHORTEST_PART]
    if not parts:
        raise failures[0]
    return sorted(parts, key=lambda part: part.tracks.times[0])


def stitched(parts: Sequence[PoseTrack], times: np.ndarray) -> PoseTrack:
    """With a row for each time, lost where no part has one. All else is the first part's."""
    T = np.tile(np.eye(4), (len(times), 1, 1))
    covariance = np.zeros((len(times), 6, 6))
    bridged = np.zeros(len(times), bool)
    lost = np.ones(len(times), bool)
    for part in parts:
        rows = np.searchsorted(times, part.times)
        # Across an overlap, go over from the earlier part to this one.
        shared = ~lost[rows] & ~part.lost
        old = (shared * (1 - shared.cumsum() / (shared.sum() + 1)))[:, None]
        new = part.T_world_cam
        R = new[:, :3, :3] @ exp(old * log(new[:, :3, :3].mT @ T[rows, :3, :3]))
        blended = pose(R, old * T[rows, :3, 3] + (1 - old) * new[:, :3, 3])
        used = lost[rows] | ~part.lost
        T[rows[used]] = blended[used]
        covariance[rows[used]] = part.covariance[used]
        bridged[rows[used]] = part.bridged[used]
        lost[rows[used]] = part.lost[used]
    return replace(parts[0], times=times, T_world_cam=T, covariance=covariance, bridged=bridged, lost=lost)
