"""Inverse kinematics along a path. Each row starts from the one before, so the arm keeps to one branch."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.maths.table import Table

from .arm import TURN_M, Arm
from .ik_kernels import Linkage, follow_rows

_POSITION_FIRST_M = 0.002  # What a radian counts as on an arm with too few joints.
_BODY_MOBILITY = 0.6
_SETTLING_TIMES = np.arange(26) / 2


@dataclass(frozen=True)
class Solved(Table):
    joints: np.ndarray
    miss: np.ndarray  # In metres; 0 where the pose is reached.
    jacobians: np.ndarray


class Solver:
    """For one arm, or for the two of a body. Their joints are then the right chain's, and the left arm's own."""

    def __init__(self, *arms: Arm) -> None:
        self.arms = arms
        count = len(arms[0].home)
        shared = arms[0].robot.shared
        self._chains = [np.arange(count), np.r_[:shared, count : 2 * count - shared]][: len(arms)]
        self.home = self.merged([arm.home for arm in arms])
        self.low = self.merged([arm.low for arm in arms])
        self.high = self.merged([arm.high for arm in arms])
        limited = np.isfinite(self.low)
        # A lone arm is let past its limits, so that its finding can say by how much. A body has other ways round.
        margin = 0 if arms[0].robot.is_a_body else np.inf
        speeds = np.minimum(self.merged([arm.speeds for arm in arms]), 3.0)
        self._linkage = Linkage(
            parents=self.merged([np.r_[-1, chain[:-1]] for chain in self._chains]),
            placements=self.merged([arm.tree.placements for arm in arms]),
            axes=self.merged([arm.tree.axes for arm in arms]),
            slides=self.merged([arm.slides for arm in arms]),
            last_joints=np.array([chain[-1] for chain in self._chains]),
            tips=np.array([arm.tip for arm in arms]),
            turn_m=TURN_M if count >= 6 else _POSITION_FIRST_M,
            position_first=count < 6,
            low=self.low - margin + 1e-6,
            high=self.high + margin - 1e-6,
            middle=np.where(limited, np.nan_to_num(self.low) / 2 + np.nan_to_num(self.high) / 2, 0),
            half=np.where(limited, np.nan_to_num(self.high) / 2 - np.nan_to_num(self.low) / 2, np.inf),
            home=self.home,
            speeds=speeds,
            # A torso is heavy or slow, so the arms do what they can first.
            mobility=np.where(np.arange(len(speeds)) < shared, np.minimum(speeds, _BODY_MOBILITY), 1.0),
        )

    def merged(self, each: list[np.ndarray]) -> np.ndarray:
        """From a value for each joint of each chain, one for each joint."""
        return np.concatenate([each[0], *(values[self.arms[0].robot.shared :] for values in each[1:])])

    def _follow(self, times: np.ndarray, targets: np.ndarray, start: np.ndarray) -> list[Solved]:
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

    def reach(self, target: np.ndarray, joints: np.ndarray) -> np.ndarray | None:
        """The joints that reach a pose on the branch of `joints`, if any do."""
        solved = self._follow(np.zeros(1), target, joints)
        return None if any(each.miss[0] for each in solved) else self.merged([each.joints[0] for each in solved])

    def settle(self, target: np.ndarray, joints: np.ndarray) -> np.ndarray:
        """A start on the seed's branch, with any spare joint at ease."""
        eases = len(joints) > 6 * len(self.arms) and self.reach(target, joints) is not None
        times = _SETTLING_TIMES if eases else np.zeros(1)
        solved = self._follow(times, np.broadcast_to(target, (len(times), *target.shape)), joints)
        return self.merged([each.joints[-1] for each in solved])

    def follow_each(self, times: np.ndarray, targets: np.ndarray, start: np.ndarray) -> list[Solved]:
        """For arms that can be brought to wherever the path begins. `targets` have rows, and then tools."""
        every = zip(self.arms, self._follow(times, targets, start), strict=True)
        return [replace(solved, joints=_within_range(arm, solved.joints)) for arm, solved in every]

    def follow(self, times: np.ndarray, targets: np.ndarray, start: np.ndarray) -> Solved:
        """For one arm."""
        return self.follow_each(times, targets, start)[0]

    def follow_each_from(self, times: np.ndarray, targets: np.ndarray, start: np.ndarray) -> list[Solved]:
        """For arms that are at `start`."""
        return self._follow(times, targets, start)

    def follow_from(self, times: np.ndarray, targets: np.ndarray, start: np.ndarray) -> Solved:
        """For one arm."""
        return self.follow_each_from(times, targets, start)[0]


def _within_range(arm: Arm, joints: np.ndarray) -> np.ndarray:
    """Whole turns, for the whole path, that bring each joint within its range or nearest to home."""
    nearest = np.round((arm.home - joints[0]) / (2 * np.pi))
    turns = 2 * np.pi * (nearest + np.array([[0], [-1], [1]])) * ~arm.slides
    beyond = np.maximum(np.maximum(arm.low - joints.min(0) - turns, joints.max(0) + turns - arm.high), 0)
    return joints + turns[np.where(beyond.min(0) > 0, 0, beyond.argmin(0)), np.arange(len(nearest))]
