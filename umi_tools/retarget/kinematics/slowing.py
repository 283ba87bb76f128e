"""The least slowing that keeps a path within the arms' speeds, accelerations and torques.

As in TOPP-RA, with s the filmed time, x = (ds/dt)^2 and u = d2s/dt2, every limit is linear in x and u. A backward
pass finds the largest x from which the rest can be done, and a forward pass goes as fast as that allows.
"""

import numpy as np

from .arm import Arm
from .ik import Solved
from .motion import motion

_SLOWEST = 50.0
_BRISKEST = 4.0  # The most u, so that the pace never changes in a jolt.


def _limits(arm: Arm, times: np.ndarray, solved: Solved, margin: float) -> np.ndarray:
    """(a, b, c), each with a row for each time and a column for each limit, such that a u + b x <= c."""
    joints = solved.joints
    speeds, bends = motion(times, joints, solved.reached)
    zeros = np.zeros_like(joints)
    weight = arm.torque(joints, zeros, zeros)
    a = np.c_[speeds, arm.torque(joints, zeros, speeds) - weight]
    b = np.c_[bends, arm.torque(joints, speeds, bends) - weight]
    still = np.c_[zeros, weight]
    most = np.r_[arm.accelerations, arm.torques]
    # Where the arm cannot even hold its own weight, no slowing helps.
    room = [np.where(np.abs(still) < most, margin * (most - sign * still), np.inf) for sign in (1, -1)]
    return np.stack(
        [np.c_[a, -a, zeros], np.c_[b, -b, speeds**2], np.c_[room[0], room[1], zeros + (margin * arm.speeds) ** 2]]
    )


def _largest(b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """The largest x with b x <= c in every last-axis entry."""
    return np.where(b > 1e-12, c / np.maximum(b, 1e-12), np.inf).min(-1)


def slowed_times(arm: Arm, times: np.ndarray, paths: list[Solved], margin: float) -> np.ndarray:
    """When each row is reached, with every arm using at most `margin` of what it has. Nothing is sped up."""
    jolt = np.tile(np.array([[1.0, -1], [0, 0], [_BRISKEST, _BRISKEST]])[:, None], (1, len(times), 1))
    every = zip(arm.for_tools(len(paths)), paths, strict=True)
    a, b, c = np.concatenate([jolt, *(_limits(own, times, path, margin) for own, path in every)], -1)
    c = np.minimum(c, 1e9)
    twice = 2 * np.diff(times)
    x = np.ones(len(times))
    for row in reversed(range(len(times))):
        A, B, C = a[row], b[row], c[row]
        if row < len(twice):  # It must be able to brake to the next row's x.
            A = np.r_[A, twice[row]]
            B = np.r_[B, 1]
            C = np.r_[C, x[row + 1]]
        up = A > 1e-9
        down = A < -1e-9
        # Some u must lie between every lower bound and every upper one.
        slopes, values = (np.add.outer(v[up] / A[up], v[down] / -A[down]).ravel() for v in (B, C))
        x[row] = np.clip(_largest(np.r_[slopes, B[~up & ~down]], np.r_[values, C[~up & ~down]]), _SLOWEST**-2, 1)
    for row, step in enumerate(twice):
        x[row + 1] = np.clip(x[row] + step * _largest(a[row], c[row] - b[row] * x[row]), _SLOWEST**-2, x[row + 1])
    pace = np.sqrt(x)
    return times[0] + np.r_[0, (twice / (pace[1:] + pace[:-1])).cumsum()]
