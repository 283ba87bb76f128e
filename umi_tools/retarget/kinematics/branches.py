"""Chooses the branch for a whole path: the usual one, unless only another can do it.

Each function takes the solver of one arm or of a body's two, and targets with rows and then tools.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.geometry import norm
from umi_tools.core.maths.spans import spread
from umi_tools.retarget import checks
from umi_tools.retarget.checks import Breach, Stand

from .ik import Solved, Solver
from .stance import Stance, fit_stance

_SEEDS = 120
_SCREENED_POSES = 30
_TRIED_WHOLE = 6
_ANOTHER_BRANCH = 1.0  # In some joint, from the usual one's start.
_MOST_DISCOMFORT = 1.5  # As a multiple of the usual branch's.


@dataclass(frozen=True)
class Attempt:
    solved: Solved
    postures: list[Breach]
    dynamics: list[Breach]
    usual: bool = True


def postures_of(solver: Solver, stand: Stand, solved: list[Solved], targets: np.ndarray) -> list[list[Breach]]:
    """For each arm."""
    every = enumerate(zip(solver.arms, solved, strict=True))
    found = [checks.postures(arm, stand, each, targets[:, tool]) for tool, (arm, each) in every]
    if len(solved) == 1:
        return found
    right, left = (stand.links(arm, each.joints) for arm, each in zip(solver.arms, solved, strict=True))
    breach = checks.between(right, left, solved[0].reached & solved[1].reached)
    return [[*own, breach] for own in found] if breach.rows.any() else found


def attempt(solver: Solver, stand: Stand, times: np.ndarray, targets: np.ndarray, start: np.ndarray) -> list[Attempt]:
    solved = solver.follow_each(times, targets, start)
    every = zip(solver.arms, solved, postures_of(solver, stand, solved, targets), strict=True)
    return [Attempt(each, postures, checks.dynamics(arm, times, each)) for arm, each, postures in every]


def start_of(solver: Solver, attempts: list[Attempt]) -> np.ndarray:
    return solver.merged([each.solved.joints[0] for each in attempts])


def _apart(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs((a - b + np.pi) % (2 * np.pi) - np.pi).max(-1)


def _starts(solver: Solver, target: np.ndarray) -> list[np.ndarray]:
    """The different ways, within the joints' ranges, of reaching a pose."""
    random = np.random.default_rng(0)
    starts = list[np.ndarray]()
    low = np.maximum(solver.low, solver.home - np.pi)
    high = np.minimum(solver.high, solver.home + np.pi)
    for seed in random.uniform(low, high, (_SEEDS, len(low))):
        joints = solver.reach(target, seed)
        is_allowed = joints is not None and ((joints - low) % (2 * np.pi) <= high - low).all()
        if joints is not None and is_allowed and (not starts or _apart(joints, np.array(starts)).min() > 0.25):
            starts.append(joints)
    return starts


def _is_too_far(solver: Solver, targets: np.ndarray) -> bool:
    arm = solver.arms[0]
    furthest = norm(targets[..., :3, 3] - arm.skeleton(arm.home[None])[0, 1]).max()
    return bool(furthest > arm.reach and not arm.slides.any())


def _promising(solver: Solver, stand: Stand, times: np.ndarray, targets: np.ndarray) -> Iterator[np.ndarray]:
    """Starts from which a sample of the path can be followed, those with the least strain first."""
    rows = spread(len(times), _SCREENED_POSES)
    ranked = []
    for start in () if _is_too_far(solver, targets) else _starts(solver, targets[0]):
        solved = solver.follow_each(times[rows], targets[rows], start)
        if any(each.miss.any() for each in solved) or any(postures_of(solver, stand.rows(rows), solved, targets[rows])):
            continue
        strain = 0.0
        for tool, (arm, each) in enumerate(zip(solver.arms, solved, strict=True)):
            speed = np.abs(np.diff(each.joints, axis=0) / np.diff(times[rows])[:, None] / arm.speeds).max()
            turn = checks.turn_given_up(arm, each, targets[rows, tool]).max()
            strain += max(speed, 0.5) + 0.02 * np.abs(each.joints[0] - arm.home).sum() + turn
        ranked.append((strain, start))
    yield from (start for _, start in sorted(ranked, key=lambda item: item[0])[:_TRIED_WHOLE])


def _trouble(attempts: list[Attempt]) -> int:
    """0 for none, 1 for what slowing may cure, and 2 for what it cannot."""
    return max(2 if each.postures else int(bool(each.dynamics)) for each in attempts)


def _is_contorted(solver: Solver, targets: np.ndarray, other: list[Attempt], usual: list[Attempt]) -> bool:
    """It is better for a body to miss some rows than to be twisted in all."""
    if not solver.arms[0].robot.is_a_body:
        return False
    strained, at_ease = (solver.discomfort(targets, [each.solved for each in own]) for own in (other, usual))
    return strained > _MOST_DISCOMFORT * at_ease


def usual_start(solver: Solver, targets: np.ndarray) -> np.ndarray:
    """The first row's joints, reached from home. Slow joints are where they suit the whole path."""
    home = solver.home
    if solver.slow.any():
        some = targets[spread(len(targets), _SCREENED_POSES)]
        home = fit_stance(solver, some, Stance.at_rest(solver, np.zeros(4))).start
    return solver.settle(targets[0], home)


def choose(solver: Solver, stand: Stand, times: np.ndarray, targets: np.ndarray) -> list[Attempt]:
    best = usual = attempt(solver, stand, times, targets, usual_start(solver, targets))
    for start in _promising(solver, stand, times, targets) if _trouble(usual) else ():
        other = attempt(solver, stand, times, targets, start)
        if _trouble(other) < _trouble(best) and not _is_contorted(solver, targets, other, usual):
            near = bool(_apart(start, start_of(solver, usual)) < _ANOTHER_BRANCH)
            best = [replace(each, usual=near) for each in other]
        if not _trouble(best):
            break
    return best
