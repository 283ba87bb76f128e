"""Streams at other times than their rows'."""

import math
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, Slerp

from umi_tools.core.geometry import interpolate, pose
from umi_tools.core.maths.spans import nearest
from umi_tools.core.streams import Resampling, Stream, Streams

_WHOLE_RATIO = 0.002  # As between 59.94 and 30.


def _poses_at(times: np.ndarray, poses: np.ndarray, t: np.ndarray) -> np.ndarray:
    turns = [Slerp(times, Rotation.from_matrix(T[:, :3, :3]))(t).as_matrix() for T in poses.swapaxes(0, 1)]
    return pose(np.stack(turns, 1), CubicSpline(times, poses[..., :3, 3])(t))


def _values_at(times: np.ndarray, stream: Stream, t: np.ndarray) -> np.ndarray:
    values = stream.values
    match stream.resampling:
        case Resampling.POSE:
            return _poses_at(times, values, t)
        case Resampling.CUBIC:
            return CubicSpline(times, values)(t)
        case Resampling.LINEAR:
            return interpolate(t, times, values.reshape(len(times), -1)).reshape(len(t), *values.shape[1:])
        case Resampling.EVENT:
            rows = np.where(values != "", nearest(t, times), -1)
            return np.array(["\n".join(values[rows == row]) for row in range(len(t))])
    return values[nearest(times, t)]


def at_times(streams: Streams, t: np.ndarray) -> Streams:
    """Each stream by its own rule: the nearest images, with the tool as it was at exactly these times."""
    within = np.clip(t, streams.times[0], streams.times[-1])
    named = {
        name: replace(each, values=_values_at(streams.times, each, within)) for name, each in streams.named.items()
    }
    return Streams(t, named)


def _rewindowed(times: np.ndarray, stream: Stream, t: np.ndarray, ratio: float) -> Stream:
    """Rows that are `ratio` times as far apart have that many more samples, so that none is lost."""
    rows, samples, *rest = stream.values.shape
    ends = np.rint(np.interp(t, times, samples * np.arange(1, rows + 1))).astype(int)
    taken = ends[:, None] + np.arange(-math.ceil(samples * ratio - 0.01), 0)
    return replace(stream, values=stream.values.reshape(-1, *rest)[taken.clip(0)])


def at_rate(streams: Streams, fps: float) -> Streams:
    """Where the rate divides the video's, each row is a frame with its own pose. Otherwise poses are interpolated."""
    ratio = streams.fps / fps
    ticks = streams.times[0] + np.arange(max(int(streams.seconds * fps + 0.25 / ratio), 1) + 1) / fps
    is_whole = abs(round(ratio) / ratio - 1) < _WHOLE_RATIO
    found = streams.rows(nearest(streams.times, ticks)) if is_whole else at_times(streams, ticks)
    events = {name: each for name, each in streams.named.items() if each.resampling == Resampling.EVENT}
    found = found.with_streams(at_times(Streams(streams.times, events), found.times).named)
    windowed = {name: each for name, each in streams.named.items() if each.resampling == Resampling.WINDOW}
    return found.with_streams(
        {name: _rewindowed(streams.times, each, found.times, ratio) for name, each in windowed.items()}
    )
