"""Forward kinematics of many rows at once. It shares no code with the solver, so a replay checks that too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.core.geometry import pose, skew
from umi_tools.retarget.models.robot import Vector

_BLOCK_ROWS = 4096


def blocks(rows: np.ndarray) -> list[slice]:
    """So that a long episode's working arrays stay small."""
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, max(len(rows), 1), _BLOCK_ROWS)]


def placed(xyz: Vector, rpy: Vector) -> np.ndarray:
    return pose(Rotation.from_euler("xyz", rpy, degrees=True).as_matrix(), np.array(xyz, float))


def placement(T: np.ndarray) -> tuple[Vector, Vector]:
    """The inverse of `placed`."""
    return vector(T[:3, 3]), vector(Rotation.from_matrix(T[:3, :3]).as_euler("xyz", True, suppress_warnings=True))


def vector(values: np.ndarray) -> Vector:
    x, y, z = values.tolist()
    return x, y, z


@dataclass(frozen=True)
class Tree:
    parents: Sequence[int]  # -1 for the base.
    placements: np.ndarray  # Each joint on its parent.
    axes: np.ndarray
    slides: np.ndarray

    def frames(self, joints: np.ndarray) -> np.ndarray:
        """(rows, joints, 4, 4), from the base."""
        frames = np.empty((len(self.parents), len(joints), 4, 4))
        for index, (parent, values) in enumerate(zip(self.parents, joints.T, strict=True)):
            generator = np.zeros((4, 4))
            if self.slides[index]:
                generator[:3, 3] = self.axes[index]
                shares = np.column_stack([np.ones(len(values)), values, values])
            else:  # Rodrigues' formula.
                generator[:3, :3] = skew(self.axes[index])
                shares = np.column_stack([np.ones(len(values)), np.sin(values), 1 - np.cos(values)])
            terms = self.placements[index] @ np.array([np.eye(4), generator, generator @ generator])
            moved = (shares @ terms.reshape(3, 16)).reshape(-1, 4, 4)
            frames[index] = moved if parent < 0 else frames[parent] @ moved
        return frames.swapaxes(0, 1)
