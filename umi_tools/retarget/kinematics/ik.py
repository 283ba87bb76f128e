"""Inverse kinematics along a path. Each row starts from the one before, so the arm keeps to one branch."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.maths.table import Table

from .arm import TURN_M, Arm
from .ik_kernels import Linkage, follow_rows, linearise_rows

_POSITION_FIRST_M = 0.002  # What a radian counts as on an arm with too few joints.
_TORSO_MOBILITY = 0.6
_SLOW = 0.15  # Metres or radians a second. A slower joint is set for a whole episode, and then hardly moves.
_EASY_WAIST_RAD = np.radians(12)
_ELBOW_ROOM_M = 0.02  # An arm likes to be further from the spine than its shoulder is, by its thickness and this.
_RETRY_ROWS = 3
_SETTLING_TIMES = np.arange(26) / 2


@dataclass(frozen=True)
class _Temper:
    """How much the posture matters. A body's figures were tuned on people who work at tables."""

    waist: float  # Stiffnesses, in 1/s.
    shoulder: float  # Of an arm's first three joints.
    beyond: float
    barrier: float
    self_motion: float  # The share of a joint's speed that it may use for the posture.


_OF_AN_ARM = _Temper(waist=0.1, shoulder=0.1, beyond=0.1, barrier=6, self_motion=0.12)
_OF_A_BODY = _Temper(waist=200, shoulder=8, beyond=2, barrier=40, self_motion=0.25)


@dataclass(frozen=True)
class Solved(Table):
    joints: np.ndarray
    miss: np.ndarray  # In metres; 0 where the pose is reached.
    jacobians: np.ndarray

    @property
    def reached(self) -> np.ndarray:
        return self.miss == 0


class Solver:
    """For one arm, or for the two of a body. Their joints are then the right chain's, and the left arm's own."""

    def __init__(self, *arms: Arm) -> None:
        self.arms = arms
        count = len(arms[0].home)
        shared = arms[0].robot.shared
        self._chains = [np.arange(count), np.r_[:shared, count : 2 * count - shared]][: len(arms)]
        self.home = self.merged([arm.home for arm in arms])
        self.low = self.merged([arm.clear_low for arm in arms])
        self.high = self.merged([arm.clear_high for arm in arms])
        limited = np.isfinite(self.low)
        # A lone arm is let past its limits, so that its finding can say by how much. A body has other ways round.
        is_a_body = arms[0].robot.is_a_body
        margin = 0 if is_a_body else np.inf
        temper = _OF_A_BODY if is_a_body else _OF_AN_ARM
        speeds = np.minimum(self.merged([arm.speeds for arm in arms]), 3.0)
        slides = self.merged([arm.slides for arm in arms])
        depth = self.merged([np.arange(count) - shared] * len(arms))  # From the shoulder.
        self.slow = (depth < 0) & (speeds < _SLOW)
        stiffness = np.select([self.slow, depth < 0, depth < 3], [0, temper.waist, temper.shoulder], temper.beyond)
        at_home = arms[0].tree.frames(arms[0].home[None])[0]
        shoulder_m = float(np.hypot(*at_home[shared, :2, 3] - at_home[shared - 1, :2, 3]))
        self._linkage = Linkage(
            parents=self.merged([np.r_[-1, chain[:-1]] for chain in self._chains]),
            placements=self.merged([arm.tree.placements for arm in arms]),
            axes=self.merged([arm.tree.axes for arm in arms]),
            slides=slides,
            last_joints=np.array([chain[-1] for chain in self._chains]),
            tips=np.array([arm.tip for arm in arms]),
            turn_m=TURN_M if count >= 6 else _POSITION_FIRST_M,
            position_first=count < 6,
            low=self.low - margin + 1e-6,
            high=self.high + margin - 1e-6,
            middle=np.where(limited, np.nan_to_num(self.low) / 2 + np.nan_to_num(self.high) / 2, 0),
            half=np.where(limited, np.nan_to_num(self.high) / 2 - np.nan_to_num(self.low) / 2, np.inf),
            home=self.home,
            easing_speeds=temper.self_motion * speeds,
            # A torso is heavy or slow, so the arms do what they can first.
            mobility=np.select([self.slow, depth < 0], [speeds / 4, np.minimum(speeds, _TORSO_MOBILITY)], 1.0),
            stiffness=stiffness.astype(float),
            easy=np.where((depth < 0) & ~slides, _EASY_WAIST_RAD, np.inf),
            barrier=float(temper.barrier),
            torso=shared - 1,
            spine=at_home[shared - 1, 2, :3].copy(),
            clearance=(depth >= 3)
            * (shoulder_m + 2 * arms[0].radii[shared + 1] + _ELBOW_ROOM_M)
            * (is_a_body and shared > 0),
            bounded=is_a_body,
        )

    def merged(self, each: list[np.ndarray]) -> np.ndarray:
        """From a value for each joint of each chain, one for each joint."""
        return np.concatenate([each[0], *(values[self.arms[0].robot.shared :] for values in each[1:])])

    def follow_each_from(self, times: np.ndarray, targets: np.ndarray, start: np.ndarray) -> list[Solved]:
        """For arms that are at `start`."""
        tools = len(self.arms)
        joints = np.tile(np.asarray(start, float), (len(times), 1))
        miss = np.empty((len(times), tools))
        J = np.zeros((len(times), 6 * tools, len(start)))
        steps_s = np.diff(times, prepend=times[0]).astype(float)
        follow_rows(
            self._linkage, steps_s, np.array(targets, float, order="C").reshape(-1, tools, 4, 4), joints, miss, J
        )
        by_tool = J.reshape(len(times), tools, 6, -1)
        by_tool[:, :, 3:] /= self._linkage.turn_m
        return [
            Solved(joints[:, chain], miss[:, tool], by_tool[:, tool][..., chain if tool else slice(len(chain))])
            for tool, chain in enumerate(self._chains)
        ]

    def linearise(self, targets: np.ndarray, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row, the tools' errors and Jacobians, with turns as metres. And the joints' discomfort: its cost,
        slope and curvature, each by row and joint.
        """
        errors = np.empty((len(joints), 6 * len(self.arms)))
        J = np.zeros((*errors.shape, joints.shape[1]))
        discomfort = np.empty((len(joints), 3, joints.shape[1]))
        linearise_rows(self._linkage, np.ascontiguousarray(targets), joints, errors, J, discomfort)
        return errors, J, discomfort.swapaxes(0, 1)

    def reach(self, target: np.ndarray, joints: np.ndarray) -> np.ndarray | None:
        """The joints that reach a pose on the branch of `joints`, if any do."""
        solved = self.follow_each_from(np.zeros(1), target, joints)
        return None if any(each.miss[0] for each in solved) else self.merged([each.joints[0] for each in solved])

    def settle(self, target: np.ndarray, joints: np.ndarray) -> np.ndarray:
        """A start on the seed's branch, with any spare joint at ease."""
        eases = len(joints) > 6 * len(self.arms) and self.reach(target, joints) is not None
        times = _SETTLING_TIMES if eases else np.zeros(1)
        solved = self.follow_each_from(times, np.broadcast_to(target, (len(times), *target.shape)), joints)
        return self.merged([each.joints[-1] for each in solved])

    def _unwind(self, times: np.ndarray, targets: np.ndarray, solved: list[Solved]) -> None:
        """A body that has wound itself against its stops starts afresh from home, as soon as that reaches the path."""
        row = 1
        while len(missed := np.flatnonzero(sum(each.miss[row - 1 :] for each in solved)) + row - 1) > 1:
            rest = np.where(self.slow, self.merged([each.joints[row - 1] for each in solved]), self.home)
            later = missed[1:][np.diff(missed) == 1][::_RETRY_ROWS]  # A missed row stays, to mark the jump.
            row = next((each for each in later if self.reach(targets[each], rest) is not None), 0)
            if not row:
                return
            again = self.follow_each_from(times[row:], targets[row:], self.settle(targets[row], rest))
            for old, new in zip(solved, again, strict=True):
                old.joints[row:], old.miss[row:], old.jacobians[row:] = new.joints, new.miss, new.jacobians
            row += 1

    def discomfort(self, targets: np.ndarray, solved: list[Solved]) -> float:
        joints = self.merged([each.joints.T for each in solved]).T.copy()
        return float(self.linearise(targets, joints)[2][0].sum(1).mean())

    def follow_each(self, times: np.ndarray, targets: np.ndarray, start: np.ndarray) -> list[Solved]:
        """For arms that can be brought to wherever the path begins. `targets` have rows, and then tools."""
        solved = self.follow_each_from(times, targets, start)
        if self._linkage.bounded:
            self._unwind(times, targets, solved)
        every = zip(self.arms, solved, strict=True)
        return [replace(solved, joints=_within_range(arm, solved.joints)) for arm, solved in every]

    def follow(self, times: np.ndarray, targets: np.ndarray, start: np.ndarray) -> Solved:
        """For one arm."""
        return self.follow_each(times, targets, start)[0]


def _within_range(arm: Arm, joints: np.ndarray) -> np.ndarray:
    """Whole turns, for the whole path, that bring each joint within its range or nearest to home."""
    nearest = np.round((arm.home - joints[0]) / (2 * np.pi))
    turns = 2 * np.pi * (nearest + np.array([[0], [-1], [1]])) * ~arm.slides
    beyond = np.maximum(np.maximum(arm.low - joints.min(0) - turns, joints.max(0) + turns - arm.high), 0)
    return joints + turns[np.where(beyond.min(0) > 0, 0, beyond.argmin(0)), np.arange(len(nearest))]
