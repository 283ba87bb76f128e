"""Chooses the branch for a whole path: the arm's usual one, unless only another can do it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from umi_tools.core.spans import spread

from . import checks
from .arm import Arm
from .checks import Breach, Stand
from .ik import Solved, Solver

_SEEDS = 120
_SCREENED_POSES = 30
_TRIED_WHOLE = 6
_ANOTHER_BRANCH = 1.0  # In some joint, from the usual one's start.


@dataclass(frozen=True)
class Attempt:
    solved: Solved
    postures: list[Breach]
    dynamics: list[Breach]
    usual: bool = True


def attempt(arm: Arm, stand: Stand, times: np.ndarray, targets: np.ndarray, start: np.ndarray) -> Attempt:
    solved = Solver(arm).follow(times, targets, start)
    return Attempt(solved, checks.postures(arm, stand, solved, targets), checks.dynamics(arm, times, solved))


def _apart(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs((a - b + np.pi) % (2 * np.pi) - np.pi).max(-1)


def _starts(arm: Arm, target: np.ndarray) -> list[np.ndarray]:
    """The different ways, within the joints' ranges, of reaching a pose."""
    solver = Solver(arm)
    random = np.random.default_rng(0)
    starts = list[np.ndarray]()
    low = np.maximum(arm.low, arm.home - np.pi)
    high = np.minimum(arm.high, arm.home + np.pi)
    for seed in random.uniform(low, high, (_SEEDS, len(low))):
        joints, miss, _ = solver.solve(pin.SE3(target), seed)
        inside = ((joints - low) % (2 * np.pi) <= high - low).all()
        if not miss and inside and all(_apart(joints, start) > 0.25 for start in starts):
            starts.append(joints)
    return starts


def _promising(arm: Arm, stand: Stand, times: np.ndarray, targets: np.ndarray) -> Iterator[np.ndarray]:
    """Starts from which a sample of the path can be followed, those with the least strain first."""
    rows = spread(len(times), _SCREENED_POSES)
    solver = Solver(arm)
    ranked = []
    if (
        np.linalg.norm(targets[:, :3, 3] - arm.skeleton(arm.home[None])[0, 1], axis=1).max() > arm.reach
        and not arm.slides.any()
    ):
        return
    for start in _starts(arm, targets[0]):
        solved = solver.follow(times[rows], targets[rows], start)
        if not checks.postures(arm, stand, solved, targets[rows]):
            speed = np.abs(np.diff(solved.joints, axis=0) / np.diff(times[rows])[:, None] / arm.speeds).max()
            turn = checks.turn_given_up(arm, solved, targets[rows]).max()
            ranked.append((max(speed, 0.5) + 0.02 * np.abs(solved.joints[0] - arm.home).sum() + turn, start))
    yield from (start for _, start in sorted(ranked, key=lambda item: item[0])[:_TRIED_WHOLE])


def choose(arm: Arm, stand: Stand, times: np.ndarray, targets: np.ndarray) -> Attempt:
    best = usual = attempt(arm, stand, times, targets, Solver(arm).settle(targets[0], arm.home))
    for start in _promising(arm, stand, times, targets) if usual.postures or usual.dynamics else ():
        other = attempt(arm, stand, times, targets, start)
        if not other.postures and (best.postures or not other.dynamics):
            near = bool(_apart(start, usual.solved.joints[0]) < _ANOTHER_BRANCH)
            best = Attempt(other.solved, [], other.dynamics, near)
            if not other.dynamics:
                break
    return best
