"""What stays the same through a take: where a robot stands, how its tools are turned, and its slowest joints.

They are fitted together with the joints of some of its rows, by Gauss-Newton, to reach those in the greatest comfort.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from umi_tools.core.geometry import base_pose, cross, exp, inverse, norm, pose, rotate

from .arm import TURN_M
from .ik import Solver

MOST_TURN_RAD = np.radians(25)  # A hand's pose is not known better than this.
# Costs are in the solver's units of discomfort, and were tuned on people who work at tables.
_MISS = 1500.0  # For each metre, so that reaching comes before comfort.
_NEGLIGIBLE_M = 0.002
_TURN = 4.0  # For a radian squared.
_HALF_TURN = 0.5
_DAMPING = 3.0  # For a radian squared of a step.
_BASE_DAMPING = np.array([30, 30, 30, 3])
_AT_A_STOP = 300.0
_LONGEST_STEP = 0.35  # Radians or metres.
_LONGEST_SHARED_STEP = 0.1
_ITERATIONS = 40
_SETTLED = 2e-3


@dataclass(frozen=True)
class Stance:
    base: np.ndarray  # x, y, z and yaw.
    start: np.ndarray  # The home posture, with the slow joints where they should stay.
    halves: tuple[bool, ...]  # For each tool, whether it is turned half way round its approach.
    turns: np.ndarray  # Then, for each tool, a rotation vector in its own axes.
    cost: float = np.inf

    @classmethod
    def at_rest(cls, solver: Solver, base: np.ndarray) -> "Stance":
        tools = len(solver.arms)
        return cls(base, solver.home, (False,) * tools, np.zeros((tools, 3)))

    @property
    def T_filmed_tool(self) -> np.ndarray:
        """For each tool."""
        return pose(exp(np.outer(self.halves, [0, 0, np.pi])) @ exp(self.turns), np.zeros(3))


@dataclass(frozen=True)
class Anchor:
    """Where the base should be. `pull` is what each of its numbers costs, squared. Infinity keeps one as it is."""

    base: np.ndarray
    pull: np.ndarray


HELD = Anchor(np.zeros(4), np.full(4, np.inf))


def _by_the_base(base: np.ndarray, T_world_tool: np.ndarray) -> np.ndarray:
    """How each tool's error grows with the base's numbers, by row, then tool and axis, and then number."""
    R_tool_world = T_world_tool[..., :3, :3].mT
    up = np.array([0.0, 0, 1])
    A = np.zeros((*T_world_tool.shape[:2], 6, 4))
    A[..., :3, :3] = -R_tool_world
    A[..., :3, 3] = -rotate(R_tool_world, cross(up, T_world_tool[..., :3, 3] - base[:3]))
    A[..., 3:, 3] = -TURN_M * R_tool_world[..., 2]
    return A.reshape(len(A), -1, 4)


def _step(
    J: np.ndarray, A: np.ndarray, errors: np.ndarray, own: np.ndarray, shared: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The steps of each row's joints and of what the rows share, for errors that become errors - J q + A s.

    `own` and `shared` are the slopes and curvatures of their other costs. An infinite curvature holds one still.
    """
    sizes = np.hypot(norm(errors.reshape(len(errors), -1, 6)), _NEGLIGIBLE_M)
    yielding = J / own[1][:, None]
    compliance = yielding @ J.mT + np.eye(J.shape[1]) * np.repeat(sizes / _MISS, 6, 1)[:, None]
    left = errors + rotate(yielding, own[0])
    forces = np.linalg.solve(compliance, np.concatenate([A, left[..., None]], 2))
    free = np.isfinite(shared[1])
    system = (A.mT @ forces).mean(0)[free]
    step = np.zeros(len(free))
    curvature = system[:, :-1][:, free] + np.diag(shared[1][free])
    step[free] = -np.linalg.solve(curvature, system[:, -1] + shared[0][free])
    return (rotate(J.mT, forces @ np.r_[step, 1]) - own[0]) / own[1], step


def _bounded(turns: np.ndarray) -> np.ndarray:
    return turns * (MOST_TURN_RAD / np.maximum(norm(turns), MOST_TURN_RAD))[:, None]


def _cost_of_turns(turns: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """With its slopes and curvatures. It rises steeply at the limit."""
    steep = np.repeat((norm(turns) / MOST_TURN_RAD) ** 12, 3)
    flat = turns.ravel()
    return _TURN * (1 + steep) @ flat**2 / 2, _TURN * (1 + 7 * steep) * flat, _TURN * (1 + 91 * steep)


def fit_stance(
    solver: Solver, T_world_filmed: np.ndarray, first: Stance, anchor: Anchor = HELD, may_turn: bool = False
) -> Stance:
    """The poses are by row and tool. The half turns stay as they are."""
    rows, tools = T_world_filmed.shape[:2]
    slow = solver.slow
    by_turns = np.broadcast_to(np.kron(np.eye(tools), TURN_M * np.eye(6, 3, -3)), (rows, 6 * tools, 3 * tools))
    joints = np.tile(first.start, (rows, 1))
    now = best = replace(first, cost=np.inf)
    for _ in range(_ITERATIONS):
        wanted = T_world_filmed @ now.T_filmed_tool
        errors, J, (discomfort, slope, curvature) = solver.linearise(inverse(base_pose(now.base)) @ wanted, joints)
        drawn = np.where(np.isfinite(anchor.pull), anchor.pull, 0) * (now.base - anchor.base)
        turning, turns_slope, turns_curvature = _cost_of_turns(now.turns)
        of_rows = discomfort.sum(1) + _MISS * norm(errors.reshape(rows, tools, 6)).sum(1)
        if (cost := of_rows.mean() + drawn @ (now.base - anchor.base) / 2 + turning) < best.cost:
            best = replace(now, start=np.where(slow, joints[0], first.start), cost=float(cost))

        A = np.concatenate([_by_the_base(now.base, wanted), by_turns, -J[..., slow]], 2)
        is_stopped = (joints <= solver.low) | (joints >= solver.high)
        own = slope, np.where(slow, np.inf, curvature + _DAMPING + _AT_A_STOP * is_stopped)
        shared = (
            np.r_[drawn, turns_slope, slope[0, slow]],
            np.r_[
                anchor.pull + _BASE_DAMPING, turns_curvature + (_DAMPING if may_turn else np.inf), curvature[0, slow]
            ],
        )
        steps, step = _step(J, A, errors, np.array(own), np.array(shared))
        steps *= _LONGEST_STEP / np.maximum(np.abs(steps).max(1, keepdims=True), _LONGEST_STEP)
        step *= _LONGEST_SHARED_STEP / max(np.abs(step).max(), _LONGEST_SHARED_STEP)
        of_the_base, of_turns, steps[:, slow] = np.split(step, [4, 4 + 3 * tools])
        now = replace(now, base=now.base + of_the_base, turns=_bounded(now.turns + of_turns.reshape(tools, 3)))
        joints = (joints + steps).clip(solver.low, solver.high)
        if max(np.abs(step).max(), np.abs(steps).mean()) < _SETTLED:
            break
    return best


def fit_turned(solver: Solver, T_world_filmed: np.ndarray, first: Stance, anchor: Anchor = HELD) -> Stance:
    """For parallel jaws that take a bare hand's grasps. Either jaw may be the thumb."""
    every = product((False, True), repeat=len(solver.arms))
    fits = [fit_stance(solver, T_world_filmed, replace(first, halves=each), anchor, may_turn=True) for each in every]
    return min(fits, key=lambda each: each.cost + _HALF_TURN * sum(each.halves))
