"""Where the arm should stand."""

from itertools import product

import numpy as np

from umi_tools.core.episode import Episode
from umi_tools.core.geometry import exp, inverse, log, pose, rotate
from umi_tools.core.spans import spread

from .arm import Arm

_SAMPLES = 60
_DISTANCES = np.linspace(0.6, 1.4, 5)  # As shares of the home pose's.
_BEARINGS = np.radians([0, -20, 20, -45, 45, -75, 75])
_COMFORTABLE_DEXTERITY = 0.08


def _samples(episodes: list[Episode]) -> tuple[np.ndarray, np.ndarray]:
    """Poses from all over the session, and the tool's motion at each in its own axes."""
    first = np.concatenate([episode.T_world_tool[:-1] for episode in episodes])
    second = np.concatenate([episode.T_world_tool[1:] for episode in episodes])
    chosen = spread(len(first), _SAMPLES)
    steps, spans = inverse(first[chosen]) @ second[chosen], np.concatenate([np.diff(e.times) for e in episodes])
    return first[chosen], np.c_[steps[:, :3, 3], log(steps[:, :3, :3])] / spans[chosen, None]


def _strain(arm: Arm, T_base_tool: np.ndarray, twists: np.ndarray, enough: float) -> float:
    """Large for each pose out of reach, and else for joint speed and nearness to a singularity."""
    strain = 0.0
    for target, twist in zip(T_base_tool, twists, strict=True):
        joints, miss = arm.solve(target, arm.home)
        if miss:
            strain += 20
        else:
            speed = np.abs(np.linalg.lstsq(arm.jacobian(joints), twist)[0] / arm.speeds).max()
            strain += min(speed, 2) ** 2 + min(_COMFORTABLE_DEXTERITY / arm.dexterity(joints), 3) ** 2
        if strain > enough:
            break
    return strain


def place_base(arm: Arm, episodes: list[Episode], height: float | None) -> np.ndarray:
    """T_world_base, upright and behind the gripper. With no height given, level with the lowest pose."""
    poses, twists = _samples(episodes)
    middle, home = np.median(poses[:, :3, 3], axis=0), arm.pose(arm.home)
    middle[2] = poses[:, 2, 3].min() if height is None else height
    ahead = (poses[:, :2, 2] - poses[:, :2, 1]).mean(0)  # The tool's up also says where ahead is when it points down.
    facing = np.arctan2(ahead[1], ahead[0]) - np.arctan2(home[1, 3], home[0, 3])
    best, least = np.eye(4), np.inf
    for bearing, distance in product(_BEARINGS, _DISTANCES):
        R = exp(np.array([0, 0, facing + bearing]))
        base = pose(R, middle - distance * rotate(R, home[:3, 3] * [1, 1, 0]))
        if (strain := _strain(arm, inverse(base) @ poses, twists, least)) < least:
            best, least = base, strain
    return best
