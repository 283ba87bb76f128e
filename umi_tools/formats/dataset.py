"""What every format is written from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from umi_tools.core.episode import Episode, ToolPath
from umi_tools.core.geometry import log, norm


@dataclass(frozen=True)
class Dataset:
    episodes: list[Episode]
    images: Callable[[int], Iterator[bytes]]  # One camera's JPEG XL, for every row. They do not all fit in memory.
    image_shapes: list[tuple[int, int]]  # Height and width, for each camera. A dataset may have none.
    fps: float | None
    task: str
    robot: str
    joint_names: list[str]


def rotation_vectors(tool: ToolPath) -> np.ndarray:
    """Without the jump at half a turn, which a gripper that points down is always near."""
    vectors = log(tool.T_world_tool[:, :3, :3])
    others = vectors * (1 - 2 * np.pi / np.maximum(norm(vectors), 1e-9))[:, None]
    for row in range(1, len(vectors)):
        if norm(others[row] - vectors[row - 1]) < norm(vectors[row] - vectors[row - 1]):
            vectors[row] = others[row]
    return vectors
