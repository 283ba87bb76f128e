"""Damped least squares on a tree of joints with one tool or two, row after row."""

from typing import NamedTuple

import numpy as np

from umi_tools.core.maths.compiled import inline, kernel

_REACHED = 2e-6  # Metres.
_POSITION_REACHED = 5e-5
_LONGEST_STEP = 0.4
_EASING_S = 0.5  # The least time in which spare joints come to their ease.
_STIFFER = 30  # How much, beyond the range that is easy.
_CROWDING = 3e4  # The stiffness with which the torso keeps an elbow away, for a metre squared.
_ITERATIONS = 60


class Linkage(NamedTuple):
    parents: np.ndarray
    placements: np.ndarray
    axes: np.ndarray
    slides: np.ndarray
    last_joints: np.ndarray  # For each tool.
    tips: np.ndarray  # Each tool on its last joint.
    turn_m: float  # What a radian of a tool's counts as.
    position_first: bool  # For an arm with too few joints.
    low: np.ndarray  # What the solver keeps within, which may be wider than the joints' ranges.
    high: np.ndarray
    middle: np.ndarray  # Of the ranges.
    half: np.ndarray
    home: np.ndarray
    easing_speeds: np.ndarray  # How fast each joint may move for the posture's sake alone.
    mobility: np.ndarray  # How readily each joint is moved.
    stiffness: np.ndarray  # Of the spring that draws it home, in 1/s.
    easy: np.ndarray  # How far from home that spring stays soft.
    barrier: float  # The push away from a stop, when at it, in rad/s.
    torso: int  # The last joint that carries both arms, or -1.
    spine: np.ndarray  # Its up, in its own axes.
    clearance: np.ndarray  # How far each joint likes to be from that line.
    bounded: bool  # Whether `low` and `high` are the joints' ranges.


@inline
def _compose(A: np.ndarray, B: np.ndarray, out: np.ndarray) -> None:
    for i in range(3):
        for j in range(4):
            out[i, j] = A[i, 0] * B[0, j] + A[i, 1] * B[1, j] + A[i, 2] * B[2, j]
        out[i, 3] += A[i, 3]


@inline
def _joint_motion(axis: np.ndarray, slides: bool, value: float, out: np.ndarray) -> None:
    sine = 0.0 if slides else np.sin(value)
    cosine = 1.0 if slides else np.cos(value)
    for i in range(3):
        j = (i + 1) % 3
        k = (i + 2) % 3
        out[i, i] = cosine + (1 - cosine) * axis[i] * axis[i]
        out[i, j] = (1 - cosine) * axis[i] * axis[j] - sine * axis[k]
        out[i, k] = (1 - cosine) * axis[i] * axis[k] + sine * axis[j]
        out[i, 3] = axis[i] * value if slides else 0.0


@inline
def _relative(A: np.ndarray, B: np.ndarray, out: np.ndarray) -> None:
    """B in the frame of A."""
    for i in range(3):
        for j in range(4):
            out[i, j] = A[0, i] * B[0, j] + A[1, i] * B[1, j] + A[2, i] * B[2, j]
        out[i, 3] -= A[0, i] * A[0, 3] + A[1, i] * A[1, 3] + A[2, i] * A[2, 3]


@inline
def _twist_to(T: np.ndarray, turn_m: float, out: np.ndarray) -> None:
    for i in range(3):
        out[i] = T[i, 3]
        out[3 + i] = (T[(i + 2) % 3, (i + 1) % 3] - T[(i + 1) % 3, (i + 2) % 3]) / 2
    sine = np.sqrt(out[3] ** 2 + out[4] ** 2 + out[5] ** 2)
    cosine = (T[0, 0] + T[1, 1] + T[2, 2] - 1) / 2
    if sine < 1e-9 and cosine < 0:  # Half a turn leaves no skew part, so the axis comes from the diagonal.
        for i in range(3):
            out[3 + i] = np.sqrt(max(T[i, i] + 1, 0) / 2) * np.pi * turn_m
    else:
        for i in range(3):
            out[3 + i] *= turn_m * np.arctan2(sine, cosine) / max(sine, 1e-300)


@inline
def _linearise(
    linkage: Linkage, joints: np.ndarray, targets: np.ndarray, frames: np.ndarray, error: np.ndarray, J: np.ndarray
) -> None:
    """Each tool's error and Jacobian, in its own axes, with turns as metres. The last two frames are scratch."""
    first = frames[-1]
    second = frames[-2]
    for joint in range(len(joints)):
        _joint_motion(linkage.axes[joint], linkage.slides[joint], joints[joint], first)
        parent = linkage.parents[joint]
        _compose(linkage.placements[joint], first, frames[joint] if parent < 0 else second)
        if parent >= 0:
            _compose(frames[parent], second, frames[joint])
    for tool in range(len(targets)):
        joint = linkage.last_joints[tool]
        _compose(frames[joint], linkage.tips[tool], first)
        _relative(first, targets[tool], second)
        _twist_to(second, linkage.turn_m, error[6 * tool :])
        while joint >= 0:
            _relative(first, frames[joint], second)
            own = linkage.axes[joint]
            for i in range(3):  # Its axis, in place of the first column.
                second[i, 0] = second[i, 0] * own[0] + second[i, 1] * own[1] + second[i, 2] * own[2]
            for i in range(3):
                j = (i + 1) % 3
                k = (i + 2) % 3
                swept = second[j, 3] * second[k, 0] - second[k, 3] * second[j, 0]
                J[6 * tool + i, joint] = second[i, 0] if linkage.slides[joint] else swept
                J[6 * tool + 3 + i, joint] = 0.0 if linkage.slides[joint] else linkage.turn_m * second[i, 0]
            joint = linkage.parents[joint]


@inline
def _least_squares(J: np.ndarray, error: np.ndarray, damping: float, mobility: np.ndarray, step: np.ndarray) -> None:
    """By Cholesky's factors. A joint with no mobility stays."""
    count = len(step)
    L = np.empty((count, count))
    for i in range(count):
        for j in range(i + 1):
            total = 0.0
            for row in range(len(error)):
                total += J[row, i] * J[row, j] * mobility[i] * mobility[j]
            for k in range(j):
                total -= L[i, k] * L[j, k]
            L[i, j] = np.sqrt(max(total + damping, 1e-14)) if i == j else total / L[j, j]
        total = 0.0
        for row in range(len(error)):
            total += J[row, i] * mobility[i] * error[row]
        for k in range(i):
            total -= L[i, k] * step[k]
        step[i] = total / L[i, i]
    for i in range(count - 1, -1, -1):
        for k in range(i + 1, count):
            step[i] -= L[k, i] * step[k]
        step[i] /= L[i, i]
    for i in range(count):
        step[i] *= mobility[i]


@inline
def _length(values: np.ndarray) -> float:
    total = 0.0
    for value in values:
        total += value * value
    return np.sqrt(total)


@inline
def _step_within_bounds(
    linkage: Linkage, J: np.ndarray, error: np.ndarray, damping: float, mobility: np.ndarray, joints: np.ndarray
) -> float:
    """Moves the joints, and gives the longest move. A joint that is against a bound leaves its part to the others."""
    free = mobility.copy()
    step = np.empty(len(joints))
    settled = False
    while not settled:
        _least_squares(J, error, damping, free, step)
        settled = True
        for i in range(len(joints)):
            if (joints[i] <= linkage.low[i] and step[i] < 0) or (joints[i] >= linkage.high[i] and step[i] > 0):
                free[i] = 0.0
                settled = False
    longest = 1e-300
    for each in step:
        longest = max(longest, abs(each))
    for i in range(len(joints)):
        moved = joints[i] + step[i] * min(1.0, _LONGEST_STEP / longest)
        joints[i] = min(max(moved, linkage.low[i]), linkage.high[i])
    return longest


@inline
def _solve(
    linkage: Linkage,
    targets: np.ndarray,
    mobility: np.ndarray,
    joints: np.ndarray,
    frames: np.ndarray,
    error: np.ndarray,
    J: np.ndarray,
) -> None:
    """Takes the joints to the nearest to the targets on their branch."""
    short = linkage.position_first
    before = longest = np.inf
    for iteration in range(_ITERATIONS):
        _linearise(linkage, joints, targets, frames, error, J)
        size = _length(error)
        miss = _length(error[:3]) if short else size
        is_stuck = (iteration > 8 and size > 0.995 * before) or iteration == _ITERATIONS - 1
        if size < _REACHED / (100 if short else 1) or is_stuck or (short and longest < 1e-5):
            break
        # The second term keeps an arm at full stretch from flapping about straight.
        damping = 0.3 * miss * miss + (0.2 if iteration > 5 else 0.01) * miss + 1e-10
        damping += 0.002 * size * linkage.turn_m if short else 0.0
        longest = _step_within_bounds(linkage, J, error, damping, mobility, joints)
        before = size


@inline
def _add_crowding(linkage: Linkage, frames: np.ndarray, joint: int, out: np.ndarray) -> None:
    """Of a joint that is too near the torso."""
    torso = frames[linkage.torso]
    up = np.empty(3)
    away = np.empty(3)
    along = 0.0
    for i in range(3):
        up[i] = torso[i, 0] * linkage.spine[0] + torso[i, 1] * linkage.spine[1] + torso[i, 2] * linkage.spine[2]
        away[i] = frames[joint, i, 3] - torso[i, 3]
        along += up[i] * away[i]
    for i in range(3):
        away[i] -= along * up[i]
    distance = max(_length(away), 1e-6)
    depth = linkage.clearance[joint] - distance
    mover = linkage.parents[joint]
    while depth > 0 and mover > linkage.torso:
        T = frames[mover]
        own = linkage.axes[mover]
        rate = 0.0
        for i in range(3):
            j = (i + 1) % 3
            k = (i + 2) % 3
            swept = (frames[joint, j, 3] - T[j, 3]) * away[k] - (frames[joint, k, 3] - T[k, 3]) * away[j]
            axis = T[i, 0] * own[0] + T[i, 1] * own[1] + T[i, 2] * own[2]
            rate += axis * (away[i] if linkage.slides[mover] else swept) / distance
        out[1, mover] -= _CROWDING * depth * rate
        out[2, mover] += 2 * _CROWDING * rate**2  # Twice, for the terms between joints that are left out.
        mover = linkage.parents[mover]
    out[0, joint] += _CROWDING * max(depth, 0.0) ** 2 / 2


@inline
def _discomfort(linkage: Linkage, joints: np.ndarray, frames: np.ndarray, out: np.ndarray) -> None:
    """What the posture costs: three rows, of each joint's part, slope and curvature."""
    for i in range(len(joints)):
        off = (joints[i] - linkage.home[i] + np.pi) % (2 * np.pi) - np.pi
        beyond = np.sign(off) * max(abs(off) - linkage.easy[i], 0.0)
        spring = linkage.stiffness[i]
        share = (joints[i] - linkage.middle[i]) / linkage.half[i]
        push = linkage.barrier * share**7
        out[0, i] = spring * (off**2 + _STIFFER * beyond**2) / 2 + push * (joints[i] - linkage.middle[i]) / 8
        out[1, i] = spring * (off + _STIFFER * beyond) + push
        out[2, i] = spring * (1 + _STIFFER * (beyond != 0)) + 7 * linkage.barrier * share**6 / linkage.half[i]
        if linkage.clearance[i] > 0:
            _add_crowding(linkage, frames, i, out)


@inline
def _ease(
    linkage: Linkage, J: np.ndarray, frames: np.ndarray, seconds: float, joints: np.ndarray, mobility: np.ndarray
) -> None:
    """Moves the joints towards comfort so that the tools stay. A joint that is less at ease gets less mobility."""
    count = len(joints)
    discomfort = np.empty((3, count))
    _discomfort(linkage, joints, frames, discomfort)
    wish = np.empty(count)
    twist = np.zeros(len(J))
    for i in range(count):
        mobility[i] = 1 / np.sqrt(linkage.mobility[i] ** -2 + _EASING_S * discomfort[2, i])
        wish[i] = -discomfort[1, i] * mobility[i] ** 2
        for row in range(len(J)):
            twist[row] += J[row, i] * wish[i]
    undoing = np.empty(count)
    _least_squares(J, twist, 1e-8, mobility, undoing)
    fastest = 0.0
    for i in range(count):
        fastest = max(fastest, abs(wish[i] - undoing[i]) / linkage.easing_speeds[i])
    for i in range(count):
        moved = joints[i] + min(seconds, _EASING_S) * (wish[i] - undoing[i]) / (1 + fastest)
        joints[i] = min(max(moved, linkage.low[i]), linkage.high[i])
    mobility /= mobility.max()  # The solver's damping is for mobilities of about 1.


@kernel
def follow_rows(
    linkage: Linkage, steps_s: np.ndarray, targets: np.ndarray, joints: np.ndarray, miss: np.ndarray, J: np.ndarray
) -> None:
    """Fills in the last three. The first row of `joints` comes with the start, and J with zeros."""
    count = joints.shape[1]
    error = np.empty(J.shape[1])
    frames = np.empty((count + 2, 3, 4))
    mobility = linkage.mobility.copy()
    short = linkage.position_first
    # Beyond its reach an arm is straight, and from there its elbow could bend either way, unless it is eased.
    before = -1
    start = joints[0].copy()
    for row in range(len(targets)):
        for i in range(count):
            joints[row, i] = start[i] if before < 0 else joints[before, i]
        if before >= 0 and count > len(error):
            _ease(linkage, J[before], frames, steps_s[row], joints[row], mobility)
        _solve(linkage, targets[row], mobility, joints[row], frames, error, J[row])
        is_reached = True
        for tool in range(targets.shape[1]):
            off = _length(error[6 * tool : 6 * tool + (3 if short else 6)])
            miss[row, tool] = off if off > (_POSITION_REACHED if short else 10 * _REACHED) else 0.0
            is_reached = is_reached and miss[row, tool] == 0
        if is_reached or (linkage.bounded and count > len(error)):
            before = row


@kernel
def linearise_rows(
    linkage: Linkage, targets: np.ndarray, joints: np.ndarray, errors: np.ndarray, J: np.ndarray, discomfort: np.ndarray
) -> None:
    """Fills in the last three, for rows that have nothing to do with each other. J comes with zeros."""
    frames = np.empty((joints.shape[1] + 2, 3, 4))
    for row in range(len(targets)):
        _linearise(linkage, joints[row], targets[row], frames, errors[row], J[row])
        _discomfort(linkage, joints[row], frames, discomfort[row])
