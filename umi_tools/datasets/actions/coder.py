"""One arm's motion as states and actions in any convention, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.convention import Convention
from umi_tools.core.geometry import inverse, pose
from umi_tools.core.grasps import HALF_WAY, holds
from umi_tools.core.maths.table import Table
from umi_tools.core.streams import BASE_SPEEDS

from . import rotations

_SHUT_SHARE = 0.25


@dataclass(frozen=True)
class Motion(Table):
    """Has the poses or the joints, whichever the convention is of."""

    width: np.ndarray
    T_world_tool: np.ndarray | None = None
    joints: np.ndarray | None = None  # The arm's, and then any fingers'.
    base_speeds: np.ndarray | None = None  # That lead from each row to the next.
    T_world_camera: np.ndarray | None = None  # Where the convention's frame is the camera's.

    @property
    def camera_alone(self) -> "Motion":
        return Motion(self.width, T_world_camera=self.T_world_camera)


def targets_of(motion: Motion, goals: Motion | None = None) -> tuple[Motion, np.ndarray]:
    """A path that starts as the state does, and the row of it that each action leads to: its goal, or the next."""
    following = np.arange(len(motion)) + 1
    if goals:
        return Motion.joined([motion.rows(slice(1)), goals]), following
    return motion, np.minimum(following, len(motion) - 1)


@dataclass(frozen=True)
class Coder:
    convention: Convention
    stroke: float
    T_world_base: np.ndarray
    is_mobile: bool = False

    @property
    def _drives(self) -> bool:
        """Joints alone do not say where a mobile robot's tool goes, so each step has the base's speeds too."""
        return self.is_mobile and self.convention.space == "joints"

    def names(self, joint_names: tuple[str, ...]) -> list[str]:
        c = self.convention
        one = [*(joint_names if c.space == "joints" else [*"xyz", *rotations.NAMES[c.rotation]])]
        one = [
            *(name if c.mode == "absolute" else f"d_{name}" for name in one),
            *(f"base_{name}" for name in BASE_SPEEDS if self._drives),
            "width" if c.width == "metres" else c.one_is,
        ]
        return [f"t{ahead}_{name}" for ahead in c.rows_ahead for name in one] if c.mode == "relative" else one

    def state_names(self, joint_names: tuple[str, ...], others: int) -> list[str]:
        *numbers, opening = self.absolute.names(joint_names)
        if not self.convention.history:
            return [*numbers, opening]
        one = [*(f"d_{name}" for name in numbers), opening]
        earlier = [f"t-{ago}_{name}" for ago in self.convention.rows_behind for name in one]
        return [*earlier, opening, *(f"other{other}_{name}" for other in range(others) for name in numbers)]

    @property
    def absolute(self) -> "Coder":
        return replace(self, convention=self.convention.of_state, is_mobile=False)

    def opening(self, width: np.ndarray) -> np.ndarray:
        """A gripper counts as closed while it holds something, however wide that is."""
        c = self.convention
        share = width / self.stroke
        if c.width == "binary":
            found = holds(width, HALF_WAY)
            share = np.ones(len(width)) if found else (share > _SHUT_SHARE).astype(float)
            for hold in found:
                share[hold] = 0
        return width if c.width == "metres" else (1 - share if c.one_is == "closed" else share) * self._full

    def width(self, opening: np.ndarray) -> np.ndarray:
        c = self.convention
        share = opening / self._full
        return opening if c.width == "metres" else (1 - share if c.one_is == "closed" else share) * self.stroke

    @property
    def _full(self) -> float:
        return 100 if self.convention.width == "percent" else 1

    @property
    def _unit(self) -> float:
        return np.pi / 180 if self.convention.angles == "degrees" else 1

    def _frame(self, seen_from: Motion | None) -> np.ndarray:
        """T_world_frame. A camera's is that of the row which the numbers belong to."""
        if self.convention.frame == "camera":
            assert seen_from is not None and seen_from.T_world_camera is not None
            return seen_from.T_world_camera
        return self.T_world_base if self.convention.frame == "base" else np.eye(4)

    def _numbers(self, to: Motion, start: Motion | None) -> np.ndarray:
        if to.T_world_tool is None:
            assert to.joints is not None
            return (to.joints - (0 if start is None or start.joints is None else start.joints)) / self._unit
        T_world_frame = self._frame(start or to)
        T = inverse(T_world_frame) @ to.T_world_tool
        if start is not None and start.T_world_tool is not None:
            S = inverse(T_world_frame) @ start.T_world_tool
            in_frame = pose(T[:, :3, :3] @ S[:, :3, :3].mT, T[:, :3, 3] - S[:, :3, 3])
            T = inverse(S) @ T if self.convention.frame == "tool" else in_frame
        return np.c_[T[:, :3, 3], rotations.as_numbers(T[:, :3, :3], self.convention.rotation) / self._unit]

    def decode(self, numbers: np.ndarray, start: Motion | None = None) -> Motion:
        """Where each row's numbers lead: from that row of `start`. For absolute ones, it has at most a camera."""
        values = numbers[:, :-1].astype(float)
        width = self.width(numbers[:, -1].astype(float))
        if self.convention.space == "joints":
            angles, speeds = np.hsplit(values, [-len(BASE_SPEEDS)]) if self._drives else (values, None)
            before = 0 if start is None or start.joints is None else start.joints
            return Motion(width, joints=before + angles * self._unit, base_speeds=speeds)
        T = pose(rotations.as_matrices(values[:, 3:] * self._unit, self.convention.rotation), values[:, :3])
        T_world_frame = self._frame(start)
        if start is not None and start.T_world_tool is not None:
            S = inverse(T_world_frame) @ start.T_world_tool
            T = (
                S @ T
                if self.convention.frame == "tool"
                else pose(T[:, :3, :3] @ S[:, :3, :3], S[:, :3, 3] + T[:, :3, 3])
            )
        return Motion(width, T_world_frame @ T, T_world_camera=start.T_world_camera if start else None)

    def states(self, motion: Motion, others: Sequence[Motion] = ()) -> np.ndarray:
        """With a history: the earlier rows, the opening, and the other tools. Before its first row it stood still."""
        opening = self.absolute.opening(motion.width)
        if not self.convention.history:
            return np.c_[self.absolute._numbers(motion, None), opening]
        behind = [np.maximum(np.arange(len(motion)) - ago, 0) for ago in self.convention.rows_behind]
        earlier = [np.c_[self._numbers(motion.rows(then), motion), opening[then]] for then in behind]
        return np.column_stack([*earlier, opening, *(self._numbers(other, motion) for other in others)])

    def _speeds(self, motion: Motion, ahead: int) -> np.ndarray:
        """Those with which the base arrives so many rows ahead."""
        if not self._drives or motion.base_speeds is None:
            return np.zeros((len(motion), 0))
        return motion.base_speeds[(np.arange(len(motion)) + ahead - 1).clip(0, len(motion) - 1)]

    def actions(self, motion: Motion, goals: Motion | None = None) -> np.ndarray:
        """Each leads to the next row, and the last stays put. An absolute one is the goal, if one was commanded."""
        c = self.convention
        if c.mode == "absolute" and c.frame == "camera":
            path, to = targets_of(motion)
            seen_from_here = replace(path.rows(to), T_world_camera=motion.T_world_camera)
            return np.c_[self._numbers(seen_from_here, None), self.opening(path.width)[to]]
        if c.mode == "absolute":
            path, to = targets_of(motion, goals)
            return np.c_[self._numbers(path, None)[to], self._speeds(motion, 1), self.opening(path.width)[to]]
        rows = np.arange(len(motion))
        opening = self.opening(motion.width)
        steps = []
        for ahead in c.rows_ahead:
            to = np.minimum(rows + ahead, rows[-1])
            steps.append(np.c_[self._numbers(motion.rows(to), motion), self._speeds(motion, ahead), opening[to]])
        return np.hstack(steps)

    def replay(self, first_state: np.ndarray, actions: np.ndarray) -> Motion:
        """Where the tool is after each action, run open loop from the first state. Chunks are run to their ends."""
        if self.convention.mode == "absolute":
            return self.decode(actions)
        return self.run(self.absolute.decode(first_state[None]), actions)

    def run(self, at: Motion, actions: np.ndarray) -> Motion:
        """For actions that are not absolute, from the one row of `at`."""
        c = self.convention
        reached = []
        for row in range(0, len(actions), c.chunk):
            reached.append(self.decode(actions[row].reshape(c.chunk, -1), at))
            at = reached[-1].rows(slice(-1, None))
        return Motion.joined(reached).rows(slice(len(actions)))
