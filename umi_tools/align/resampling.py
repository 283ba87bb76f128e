"""Views at other times than their frames'."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, Slerp

from umi_tools.core.episode import Episode, ToolPath, View
from umi_tools.core.geometry import pose

_WHOLE_RATIO = 0.002  # As between 59.94 and 30.


def nearest(times: np.ndarray, t: np.ndarray) -> np.ndarray:
    return np.searchsorted((times[1:] + times[:-1]) / 2, t)


def at_times(view: View, t: np.ndarray) -> View:
    """The nearest images, with the tool as it was at exactly these times."""
    near = replace(view.rows(nearest(view.times, t)), times=t)
    if not (isinstance(view, ToolPath) and isinstance(near, ToolPath)):
        return near
    t, T = np.clip(t, view.times[0], view.times[-1]), view.T_world_tool
    R = Slerp(view.times, Rotation.from_matrix(T[:, :3, :3]))(t).as_matrix()
    joints = None if view.joints is None else CubicSpline(view.times, view.joints)(t)
    position, width = CubicSpline(view.times, T[:, :3, 3])(t), np.interp(t, view.times, view.width)
    hand = None if view.hand_joints is None else CubicSpline(view.times, view.hand_joints)(t)
    return replace(near, T_world_tool=pose(R, position), width=width, joints=joints, hand_joints=hand)


def at_rate(episode: Episode, fps: float) -> Episode:
    """Where the rate divides the video's, each row is a frame with its own pose. Otherwise poses are interpolated."""
    ratio = 1 / (fps * np.median(np.diff(episode.times)))
    ticks = episode.times[0] + np.arange(max(int(episode.seconds * fps + 0.25 / ratio), 1) + 1) / fps
    if abs(round(ratio) / ratio - 1) < _WHOLE_RATIO:
        return episode.rows(nearest(episode.times, ticks))
    return Episode(tuple(at_times(view, ticks) for view in episode.views))
