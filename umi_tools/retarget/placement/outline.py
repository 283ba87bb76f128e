"""The few rows of an episode by which a place for the robot is judged."""

import numpy as np
from scipy.spatial.distance import cdist

from umi_tools.core.maths.spans import spread
from umi_tools.retarget.kinematics.arm import TURN_M

_POSES = 20


def outline(T_world_tool: np.ndarray) -> np.ndarray:
    """A few rows, in order: some evenly spaced, and then those least like any so far, where an arm is tried most."""
    poses = T_world_tool[:, :, :3]
    places = poses[..., 3].reshape(len(poses), -1)
    shapes = (poses * [TURN_M / 2, 0, TURN_M, 1]).reshape(len(poses), -1)
    rows = [*spread(len(poses), _POSES // 3), *places.argmin(0), *places.argmax(0)]
    while len(rows) < _POSES:
        rows.append(cdist(shapes, shapes[rows]).min(1).argmax())
    return np.unique(rows)


def telling_rows(T_world_tool: np.ndarray) -> np.ndarray:
    """The outline, and as many rows again that show where the time is spent."""
    return np.union1d(outline(T_world_tool), spread(len(T_world_tool), _POSES))
