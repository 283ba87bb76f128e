"""Forward kinematics of many rows at once. It shares no code with the solver, so a replay checks that too."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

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


def along_z(metres: float) -> np.ndarray:
    """A shift, as from a flange to its tool."""
    return pose(np.eye(3), np.array([0, 0, metres]))


def vector(values: np.ndarray) -> Vector:
    x, y, z = values.tolist()
    return x, y, z


@dataclass(frozen=True)
class Tree:
    parents: Sequence[int]  # -1 for the base.
    placements: np.ndarray  # Each joint on its parent.
    axes: np.ndarray
    slides: np.ndarray

    @cached_property
    def _terms(self) -> np.ndarray:
        """Each joint's motion is a sum of three matrices: by Rodrigues' formula, or for a slide."""
        generators = np.zeros((len(self.parents), 4, 4))
        generators[self.slides, :3, 3] = self.axes[self.slides]
        generators[~self.slides, :3, :3] = skew(self.axes[~self.slides])
        powers = np.stack([np.broadcast_to(np.eye(4), generators.shape), generators, generators @ generators], 1)
        return (self.placements[:, None] @ powers).reshape(-1, 3, 16)

    def frames(self, joints: np.ndarray) -> np.ndarray:
        """(rows, joints, 4, 4), from the base."""
        values = joints.T
        first = np.where(self.slides[:, None], values, np.sin(values))
        frames = (np.stack([np.ones(values.shape), first, 1 - np.cos(values)], 2) @ self._terms).reshape(
            *values.shape, 4, 4
        )
        for index, parent in enumerate(self.parents):
            if parent >= 0:
                frames[index] = frames[parent] @ frames[index]
        return frames.swapaxes(0, 1)
