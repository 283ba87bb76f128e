"""How sure an adjusted scene is."""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.camera import DELAY, LEVER, ROTATION
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import rotate, skew

from .bundle_adjustment import in_use
from .equations import Equations, Problem
from .scene import Scene

# The equations take a track's errors to be independent, and they are not. docs/figures.md checks the poses' factor.
_UNDERSTATED = 1.4
_POSES_UNDERSTATED = 1.2


@dataclass(frozen=True)
class Uncertainty:
    poses: np.ndarray  # Of the camera: a turn in the world's axes, then a shift.
    camera: np.ndarray
    points: np.ndarray  # With the poses held; infinite for those that are not in use.


def _camera_pose_by_unknowns(scene: Scene) -> np.ndarray:
    """By the IMU's turn and shift, the camera's rotation and lever arm, and the delay."""
    R_cam, R_imu = scene.T_world_cam[:, :3, :3], scene.states.R
    by = np.tile(np.eye(6, 13), (len(R_imu), 1, 1))
    by[:, 3:, :3] = -skew(scene.T_world_cam[:, :3, 3] - scene.states.position)
    by[:, :3, 6:9], by[:, 3:, 9:12] = R_cam, R_imu
    by[:, :3, 12], by[:, 3:, 12] = rotate(R_imu, scene.motion[:, 0]), scene.motion[:, 2]
    if not scene.points.known.any():  # The frame starts at the first camera, wherever on the IMU that really is.
        first = by[0, :, 6:].copy()
        by[:, :, 6:] -= first
        by[:, 3:, 6:] += skew(scene.T_world_cam[:, :3, 3] - scene.T_world_cam[0, :3, 3]) @ first[:3]
    return by


def uncertainty(scene: Scene, problem: Problem) -> Uncertainty:
    part, used = in_use(scene)
    equations = Equations(part, problem)
    try:
        normal, reduced = equations.normal(1e-4)
    except np.linalg.LinAlgError as error:
        message = "Too little was tracked to fix the camera's motion."
        raise UmiError("tracking_lost", message, "Add light, and put still, textured things in view.") from error
    mount = np.tile(equations.camera[np.r_[ROTATION, LEVER, DELAY]], (len(scene.states), 1))
    unknowns, by = np.c_[equations.states[:, :6], mount], _camera_pose_by_unknowns(scene)
    covariance, camera = normal.into_covariances(unknowns, equations.camera)
    points = np.full((len(scene.points), 3, 3), np.inf)
    points[used] = reduced.point_covariance * _UNDERSTATED**2
    return Uncertainty(by @ covariance @ by.mT * _POSES_UNDERSTATED**2, camera * _UNDERSTATED**2, points)
