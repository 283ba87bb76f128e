"""Streams at other times than their rows'."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, Slerp

from umi_tools.core.geometry import interpolate, pose
from umi_tools.core.streams import Resampling, Stream, Streams

_WHOLE_RATIO = 0.002  # As between 59.94 and 30.


def nearest(times: np.ndarray, t: np.ndarray) -> np.ndarray:
    return np.searchsorted((times[1:] + times[:-1]) / 2, t)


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
    return values[nearest(times, t)]


def at_times(streams: Streams, t: np.ndarray) -> Streams:
    """Each stream by its own rule: the nearest images, with the tool as it was at exactly these times."""
    within = np.clip(t, streams.times[0], streams.times[-1])
    named = {
        name: replace(each, values=_values_at(streams.times, each, within)) for name, each in streams.named.items()
    }
    return Streams(t, named)


def at_rate(streams: Streams, fps: float) -> Streams:
    """Where the rate divides the video's, each row is a frame with its own pose. Otherwise poses are interpolated."""
    ratio = streams.fps / fps
    ticks = streams.times[0] + np.arange(max(int(streams.seconds * fps + 0.25 / ratio), 1) + 1) / fps
    if abs(round(ratio) / ratio - 1) < _WHOLE_RATIO:
        return streams.rows(nearest(streams.times, ticks))
    return at_times(streams, ticks)
