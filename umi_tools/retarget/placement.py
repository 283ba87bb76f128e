"""Where the arm should stand."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from umi_tools.core.episode import ToolPath
from umi_tools.core.geometry import exp, inverse, log, norm, pose, rotate
from umi_tools.core.spans import spread

from .arm import Arm

_POSES = 20
_LEAST_APART_M = 0.35
_OUT_OF_REACH = 4.0
_DISTANCES = 1, 0.85, 1.15, 0.7, 1.3  # As shares of the home pose's.
_BEARINGS = np.radians([0, -20, 20, -45, 45, -75, 75])
_COMFORTABLE_DEXTERITY = 0.04


def _sampled(tool: ToolPath) -> tuple[np.ndarray, np.ndarray]:
    """A few poses, and the tool's motion at each in its own axes."""
    rows, poses = spread(len(tool) - 1, _POSES), tool.T_world_tool
    steps = inverse(poses[rows]) @ poses[rows + 1]
    return poses[rows], np.c_[steps[:, :3, 3], log(steps[:, :3, :3])] / np.diff(tool.times)[rows, None]


def _strain(arm: Arm, T_base_tool: np.ndarray, twists: np.ndarray) -> float:
    """That of the episode's hardest pose, since one such pose spoils it. Bounded, so no episode outvotes the rest."""
    joints, worst = arm.home, 0.0
    for target, twist in zip(T_base_tool, twists, strict=True):
        joints, miss = arm.solve(target, joints)
        if miss:
            return _OUT_OF_REACH
        speed = np.abs(np.linalg.lstsq(arm.jacobian(joints), twist)[0] / arm.speeds).max()
        worst = max(worst, min(speed, 1.2) ** 2 + min(_COMFORTABLE_DEXTERITY / arm.dexterity(joints), 1.2) ** 2)
    return worst


def place_base(arm: Arm, tools: list[ToolPath], height: float | None, others: Sequence[np.ndarray] = ()) -> np.ndarray:
    """T_world_base, upright, behind the gripper and clear of other bases. With no height, at the lowest pose's."""
    samples = list(map(_sampled, tools))
    poses = np.concatenate([poses for poses, _ in samples])
    middle, home = np.median(poses[:, :3, 3], axis=0), arm.pose(arm.home)
    middle[2] = poses[:, 2, 3].min() if height is None else height
    ahead = (poses[:, :2, 2] - poses[:, :2, 1]).mean(0)  # The tool's up also says where ahead is when it points down.
    facing = np.arctan2(ahead[1], ahead[0]) - np.arctan2(home[1, 3], home[0, 3])
    best, least = np.eye(4), np.inf
    for bearing, distance in product(_BEARINGS, _DISTANCES):
        R = exp(np.array([0, 0, facing + bearing]))
        base = pose(R, middle - distance * rotate(R, home[:3, 3] * [1, 1, 0]))
        crowded = any(norm(base[:2, 3] - other[:2, 3]) < _LEAST_APART_M for other in others)
        strain = np.inf if crowded else 0.0
        for path, twists in samples:
            strain += _strain(arm, inverse(base) @ path, twists) if strain < least else 0
        if strain < least:
            best, least = base, strain
    return best
