"""An episode as a timed joint trajectory that starts and ends at rest."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from umi_tools.align.resampling import at_times
from umi_tools.core.streams import JOINTS, WIDTH, Streams, finger_joints_of

_RAMP_S = 0.5
_SPLINE_MISS_RAD = 0.001


@dataclass(frozen=True)
class Trajectory:
    joint_names: list[str]  # Of every arm in turn, and then of every hand.
    gripper_names: list[str]
    times: np.ndarray
    positions: np.ndarray
    widths: np.ndarray
    finger_counts: tuple[int, ...] = ()  # Of each dexterous hand's joints.

    def parts(self) -> list["Trajectory"]:
        """That of the arms, and then that of each hand. A controller refuses a joint that it does not have."""
        ends = len(self.joint_names) - sum(self.finger_counts) + np.cumsum([0, *self.finger_counts])
        spans = map(slice, [0, *ends], ends)
        return [
            Trajectory(self.joint_names[span], [], self.times, self.positions[:, span], self.widths) for span in spans
        ]

    @property
    def velocities(self) -> np.ndarray:
        found = np.gradient(self.positions, self.times, axis=0)
        found[[0, -1]] = 0
        return found


def _fingers_in(streams: Streams) -> list[str]:
    return [name for name in map(finger_joints_of, range(streams[WIDTH].shape[1])) if name in streams]


def eased(streams: Streams, speed: float) -> Streams:
    """The same path, at this share of its pace and from time 0. A take may begin and end in mid-motion."""
    cruise_s = streams.seconds / speed
    ramp_s = min(_RAMP_S, cruise_s)
    times = np.arange(np.ceil((cruise_s + ramp_s) * streams.fps) + 1) / streams.fps
    pace = np.sin(np.pi / 2 * np.minimum(np.minimum(times, times[-1] - times) / ramp_s, 1)) ** 2
    done = np.r_[0, (pace[1:] + pace[:-1]).cumsum()]
    path = Streams(streams.times, {name: streams.named[name] for name in (JOINTS, *_fingers_in(streams))})
    path = path.with_values({WIDTH: streams.robot_widths})
    return Streams(times, at_times(path, streams.times[0] + streams.seconds * done / done[-1]).named)


def trajectory_of(streams: Streams, joint_names: list[str], lead_in_s: float, shared: int = 0) -> Trajectory:
    """`shared` joints begin every arm's chain, and are given once."""
    robots = streams[WIDTH].shape[1]
    grippers = [f"robot{robot}_gripper_width" if robots > 1 else "gripper_width" for robot in range(robots)]
    first, *others = streams[JOINTS].swapaxes(0, 1)
    fingers = [streams[name] for name in _fingers_in(streams)]
    positions = np.hstack([first, *(each[:, shared:] for each in others), *fingers])
    counts = tuple(each.shape[1] for each in fingers)
    return Trajectory(joint_names, grippers, streams.times + lead_in_s, positions, streams[WIDTH].clip(0), counts)


def needed_rows(trajectory: Trajectory) -> np.ndarray:
    """Few enough rows that the cubic which a controller lays through them still keeps to the path."""
    times, positions, velocities = trajectory.times, trajectory.positions, trajectory.velocities
    rows = np.array([0, len(times) - 1])
    while True:
        misses = np.abs(CubicHermiteSpline(times[rows], positions[rows], velocities[rows])(times) - positions).max(1)
        is_off = np.maximum.reduceat(misses, rows[:-1]) > _SPLINE_MISS_RAD
        if not is_off.any():
            return rows
        rows = np.union1d(rows, (rows[:-1] + rows[1:])[is_off] // 2)
