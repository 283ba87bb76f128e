"""Where a body stands to do its work upright and at ease: near the person, and facing as the person did."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from umi_tools.core.geometry import base_pose, base_poses, inverse, rotate
from umi_tools.core.maths.spans import spread
from umi_tools.core.streams import POSE, Streams
from umi_tools.retarget.kinematics.ik import Solver
from umi_tools.retarget.kinematics.stance import Anchor, Stance, fit_stance, fit_turned

from .outline import telling_rows
from .person import facing, shoulders, stays_put

_MOST_ROWS = 160
_MOST_PIECES = 24
# In the solver's discomfort, for a metre or a radian squared. A robot is not built as a person is, so these are weak.
_TO_THE_PERSON = np.array([30.0, 30, 30, 10])
_TO_THE_TOOLS = np.array([1.0, 1, 1, 2])


def _placed(solver: Solver, streams: Sequence[Streams], own: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The base that faces as the person did, and has its `own` point at the middle of those."""
    x, y = np.concatenate(list(map(facing, streams))).mean(0)
    ahead = np.mean([arm.home_pose[:2, 3] for arm in solver.arms], axis=0)
    yaw = np.arctan2(y, x) - (0 if solver.arms[0].robot.shared else np.arctan2(ahead[1], ahead[0]))
    return np.r_[np.median(points, axis=0) - rotate(base_pose([0, 0, 0, yaw])[:3, :3], own), yaw]


def _guess(solver: Solver, episodes: Sequence[Streams]) -> tuple[Stance, Anchor]:
    """With the work at its tools' home."""
    home = np.mean([arm.skeleton(arm.home[None])[0] for arm in solver.arms], axis=0)
    base = _placed(solver, episodes, home[-1], np.concatenate([each[POSE][..., :3, 3].mean(1) for each in episodes]))
    seen = [points for each in episodes if (points := shoulders(each)) is not None]
    if not seen:
        return Stance.at_rest(solver, base), Anchor(base, _TO_THE_TOOLS)
    person = _placed(solver, episodes, home[solver.arms[0].robot.shared + 1], np.concatenate(seen))
    return Stance.at_rest(solver, base), Anchor(person, _TO_THE_PERSON)


def _some(poses: Sequence[np.ndarray]) -> np.ndarray:
    every = np.concatenate([each[telling_rows(each)] for each in poses])
    return every[spread(len(every), _MOST_ROWS)]


def stand_body(solver: Solver, episodes: Sequence[Streams], height: float | None, may_turn: bool) -> Stance:
    """One base for episodes in one world."""
    first, anchor = _guess(solver, episodes)
    if height is not None:
        first = replace(first, base=np.r_[first.base[:2], height, first.base[3]])
        anchor = replace(anchor, pull=anchor.pull * [1, 1, np.inf, 1])
    fit = fit_turned if may_turn else fit_stance
    return fit(solver, _some([each[POSE] for each in episodes]), first, anchor)


def _from_the_person(solver: Solver, piece: Streams) -> np.ndarray:
    """The tools' poses, from a first guess at the base that walks where the person does."""
    base = _guess(solver, [piece])[0].base
    points = shoulders(piece)
    if points is None or stays_put(piece):
        return inverse(base_pose(base)) @ piece[POSE]
    x, y = facing(piece).T
    return inverse(base_poses(np.c_[points[:, :2], np.arctan2(y, x)], base[2]))[:, None] @ piece[POSE]


def stand_in_the_persons_place(solver: Solver, pieces: Sequence[Streams], may_turn: bool) -> list[Stance]:
    """A stance for each piece of a take, since a person moves between actions. They all turn the tools alike."""
    common = Stance.at_rest(solver, np.zeros(4))
    if may_turn:
        some = [_from_the_person(solver, pieces[index]) for index in spread(len(pieces), _MOST_PIECES)]
        common = fit_turned(solver, _some(some), common, Anchor(common.base, _TO_THE_PERSON))
    stances = []
    for piece in pieces:
        first, anchor = _guess(solver, [piece])
        stances.append(fit_stance(solver, _some([piece[POSE]]), replace(common, base=first.base), anchor))
    return stances


def fit_turns(solver: Solver, poses: Sequence[np.ndarray], T_world_base: np.ndarray) -> np.ndarray:
    """T_filmed_tool for each of the solver's tools, where its base is given."""
    local = inverse(T_world_base) @ _some(poses)
    return fit_turned(solver, local, Stance.at_rest(solver, np.zeros(4))).T_filmed_tool
