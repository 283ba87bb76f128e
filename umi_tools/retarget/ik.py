"""Inverse kinematics along a path. Each row starts from the one before, so the arm keeps to one branch."""

from dataclasses import dataclass, replace

import numpy as np
import pinocchio as pin
from scipy.linalg.lapack import dposv

from umi_tools.core.table import Table

from .arm import TURN_M, Arm

_REACHED = 2e-6  # Metres.
# What a radian counts as on an arm with too few joints.
_POSITION_FIRST_M = 0.002
_POSITION_REACHED = 5e-5
_LONGEST_STEP = 0.4
_SELF_MOTION = 0.12  # The share of a joint's speed that a spare joint may use to get clear of limits.
_SETTLING_STEPS = 25


@dataclass(frozen=True)
class Solved(Table):
    joints: np.ndarray
    miss: np.ndarray  # In metres; 0 where the pose is reached.
    jacobians: np.ndarray


class Solver:
    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._count = len(arm.home)
        self._weights = np.repeat([1, TURN_M if self._count >= 6 else _POSITION_FIRST_M], 3)
        limited = np.isfinite(arm.low)
        self._middle = np.where(limited, np.nan_to_num(arm.low) / 2 + np.nan_to_num(arm.high) / 2, 0)
        self._half = np.where(limited, np.nan_to_num(arm.high) / 2 - np.nan_to_num(arm.low) / 2, np.inf)
        self._speeds = np.minimum(arm.speeds, 3.0)
        self._identity = np.eye(self._count)

    def solve(self, target: pin.SE3, joints: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        """The joints nearest the target on this branch, the miss, and the Jacobian there."""
        before = np.inf
        short = self._count < 6
        for iteration in range(60):
            here, J = self._arm.kinematics(joints)
            relative = here.actInv(target)
            error = self._weights * np.concatenate([relative.translation, pin.log3(relative.rotation)])
            size = float(error @ error) ** 0.5
            weighted = self._weights[:, None] * J
            miss = float(error[:3] @ error[:3]) ** 0.5 if short else size
            if size < _REACHED / (100 if short else 1) or (iteration > 8 and size > 0.995 * before) or iteration == 59:
                break
            # The second term keeps an arm at full stretch from flapping about straight.
            damping = 0.3 * miss * miss + (0.2 if iteration > 5 else 0.01) * miss + 1e-10
            damping += short * 0.002 * size * _POSITION_FIRST_M
            step = dposv(weighted.T @ weighted + damping * self._identity, weighted.T @ error)[1]
            longest = np.abs(step).max()
            before = size
            if short and longest < 1e-5:
                break
            joints = joints + (step if longest < _LONGEST_STEP else step * (_LONGEST_STEP / longest))
        return joints, miss if miss > (_POSITION_REACHED if short else 10 * _REACHED) else 0.0, J

    def _self_motion(self, joints: np.ndarray, J: np.ndarray) -> np.ndarray:
        """Joint speeds that leave the tool where it is, away from limits and gently towards home."""
        share = (joints - self._middle) / self._half
        wish = -6 * share**7 - 0.1 * np.sin(joints - self._arm.home)
        spare = wish - J.T @ dposv(J @ J.T + 1e-6 * self._identity[:6, :6], J @ wish)[1]
        return spare / (1 + np.abs(spare / self._speeds).max() / _SELF_MOTION)

    def settle(self, target: np.ndarray, joints: np.ndarray) -> np.ndarray:
        """A start on the seed's branch, with any spare joint at ease."""
        goal = pin.SE3(target)
        joints, miss, J = self.solve(goal, joints)
        for _ in range(_SETTLING_STEPS if self._count > 6 and not miss else 0):
            joints, _, J = self.solve(goal, joints + 0.5 * self._self_motion(joints, J))
        return joints

    def follow(self, times: np.ndarray, targets: np.ndarray, start: np.ndarray) -> Solved:
        """For an arm that can be brought to wherever the path begins."""
        solved = self.follow_from(times, targets, start)
        return replace(solved, joints=self._within_range(solved.joints))

    def follow_from(self, times: np.ndarray, targets: np.ndarray, start: np.ndarray) -> Solved:
        """For an arm that is at `start`."""
        rows = []
        last = start
        J = None
        for step_s, target in zip(np.diff(times, prepend=times[0]).tolist(), targets, strict=True):
            guess = last if J is None or self._count <= 6 else last + min(step_s, 0.5) * self._self_motion(last, J)
            joints, miss, found = self.solve(pin.SE3(target), guess)
            rows.append((joints, miss, found))
            # Beyond its reach an arm is straight, and from there its elbow could bend either way.
            last, J = (last, J) if miss else (joints, found)
        joints, misses, jacobians = map(np.array, zip(*rows, strict=True))
        return Solved(joints, misses, jacobians)

    def _within_range(self, joints: np.ndarray) -> np.ndarray:
        """Whole turns, for the whole path, that bring each joint within its range or nearest to home."""
        arm = self._arm
        nearest = np.round((arm.home - joints[0]) / (2 * np.pi))
        turns = 2 * np.pi * (nearest + np.array([[0], [-1], [1]])) * ~arm.slides
        beyond = np.maximum(np.maximum(arm.low - joints.min(0) - turns, joints.max(0) + turns - arm.high), 0)
        return joints + turns[np.where(beyond.min(0) > 0, 0, beyond.argmin(0)), np.arange(self._count)]
