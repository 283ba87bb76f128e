"""How deep an arm of capsules is in its body's torso, head or legs, where the robot's file has hulls for those."""

from functools import lru_cache

import numpy as np

from umi_tools.core.geometry import inverse, transform
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.forward import blocks

from .hulls import APART_M, Solid, solids_of

_SHOULDER_JOINTS = 2  # Their links always touch the torso.
_LEFT_OUT_M = 0.018  # A hull of a few corners misses up to this much of its mesh.
_ALONG = np.array([0, 1 / 3, 2 / 3])[:, None]


@lru_cache(maxsize=8)
def _solids(arm: Arm) -> list[Solid]:
    return solids_of(arm.robot, arm.robot.shared)


def into_trunk(arm: Arm, joints: np.ndarray) -> np.ndarray:
    """For each row. Near a hull's corner it is more than the truth."""
    deepest = np.full(len(joints), -APART_M)
    if arm.has_meshes or not arm.robot.is_a_body or not _solids(arm):
        return deepest
    first = arm.robot.shared + 1 + _SHOULDER_JOINTS
    radii = np.repeat(arm.radii[first:], len(_ALONG)) + _LEFT_OUT_M
    for rows in blocks(joints):
        skeleton = arm.skeleton(joints[rows])[:, first:, None]
        points = (skeleton[:, :-1] + _ALONG * np.diff(skeleton, axis=1)).reshape(len(skeleton), -1, 3)
        frames = arm.tree.frames(joints[rows])
        for solid in _solids(arm):
            local = points if solid.joint < 0 else transform(inverse(frames[:, solid.joint, None]), points)
            outside = ((local - solid.centre) @ solid.planes[:, :3].T + solid.planes[:, 3]).max(2)
            deepest[rows] = np.maximum(deepest[rows], (radii - outside).max(1))
    return deepest
