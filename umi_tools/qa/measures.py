"""The few figures by which a demonstration is compared with others."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from umi_tools.core.geometry import interpolate, norm

from .traces import Trace

_SHAPE_POINTS = 12


@dataclass(frozen=True)
class Measures:
    seconds: float
    has_widths: bool
    held: np.ndarray  # The width of each closing.
    ends_holding: bool
    grasps: np.ndarray  # Places. These and the next three are empty where there are no poses in metres.
    releases: np.ndarray
    ends: np.ndarray  # (2, robots, 3): the first place and the last.
    shape: np.ndarray  # The motion at evenly spaced times.
    way: np.ndarray  # How the longest carry bends, and how the tool is turned for it.
    brightness: float  # NaN with no images, as is the sharpness.
    sharpness: float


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


def _look(rgb: np.ndarray) -> tuple[float, float]:
    """Brightness, and fine detail as a share of all contrast, above where a gripper is."""
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (224, 224), interpolation=cv2.INTER_AREA)
    above = grey[30:140, 30:-30].astype(np.float32)
    detail = above - cv2.GaussianBlur(above, (0, 0), 1.5)
    return above.mean() / 255, detail.std() / max(above.std(), 1)


def measure(trace: Trace, images: Sequence[np.ndarray], metric: bool) -> Measures:
    robots = trace.widths.shape[1]
    every = [(robot, hold) for robot in range(robots) for hold in trace.holds(robot)]
    longest_carry = max(
        every, key=lambda each: norm(np.ptp(trace.motion[each[1], each[0]], axis=0)), default=(0, slice(None))
    )
    places = trace.places if metric and trace.places is not None else np.zeros((len(trace), robots, 0))
    grasps = [places[hold.start, robot] for robot, hold in every if hold.start]
    releases = [places[hold.stop, robot] for robot, hold in every if hold.stop < len(trace)]
    brightness, sharpness = np.median(list(map(_look, images)), axis=0).tolist() if images else (np.nan, np.nan)
    return Measures(
        seconds=float(sum(np.ptp(piece.times) for piece in trace.pieces())),
        has_widths=bool(np.isfinite(trace.widths).any()),
        held=np.array([np.median(trace.widths[hold, robot]) for robot, hold in every]),
        ends_holding=any(hold.stop == len(trace) for _, hold in every),
        grasps=np.reshape(grasps, (len(grasps), places.shape[2])),
        releases=np.reshape(releases, (len(releases), places.shape[2])),
        ends=places[[0, -1]],
        shape=_evenly(trace.times, trace.motion) if metric else np.zeros(0),
        way=_way(trace, *longest_carry),
        brightness=brightness,
        sharpness=sharpness,
    )
