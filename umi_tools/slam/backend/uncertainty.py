"""How sure an adjusted scene is: by its covariance, and by how well independent parts of the evidence agree.

A covariance takes every error to be independent, so it cannot see a door that creeps or a table that has moved. Those
show as a group of points that pulls the poses its own way, which is what the cluster-robust "sandwich" measures.
"""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import rotate, skew, unit
from umi_tools.core.vision.camera import DELAY, LEVER, ROTATION

from .bundle_adjustment import in_use
from .equations import Equations, Problem
from .normal_equations import NormalEquations
from .scene import Scene
from .schur import Reduced

_CAMERA_UNDERSTATED = 1.4
_DISAGREEMENT = 1.0
_HALVINGS = 3  # Of the points, into regions.
_DAMPINGS = 1e-4, 1e-2, 1.0
_SAMPLES = 128


@dataclass(frozen=True)
class Uncertainty:
    poses: np.ndarray  # Of the camera: a turn in the world's axes, then a shift.
    camera: np.ndarray


def _factored(equations: Equations) -> tuple[NormalEquations, Reduced]:
    """Rounding can spoil equations that leave something open, as a camera at rest leaves the ranges."""
    for damping in _DAMPINGS:
        try:
            return equations.normal(damping)
        except np.linalg.LinAlgError:
            continue
    message = "The poses were found, but their error bars could not be computed. The footage is not at fault."
    raise UmiError("solver_failed", message, "Please report this, with the clip.")


def _groups(scene: Scene) -> np.ndarray:
    """For each point: the region of the view that it is in, with a map's points apart from the clip's own."""
    directions = unit(scene.offsets(scene.seen.rows(scene.seen.first_rows())))
    regions = np.zeros(len(directions), int)
    for _ in range(_HALVINGS):
        regions *= 2
        for region in np.unique(regions):
            rows = np.flatnonzero(regions == region)
            widest = directions[rows, directions[rows].var(0).argmax()]
            regions[rows] += widest > np.median(widest)
    return 2 * regions + scene.points.known


def _disagreements(equations: Equations, normal: NormalEquations, reduced: Reduced) -> np.ndarray:
    """(unknowns, groups): how far each group of points moves the solution. The IMU and the priors are the last."""
    steps = normal.steps_for(equations.pulls(_groups(equations.scene), reduced))
    return _DISAGREEMENT * np.c_[steps, normal.step() - steps.sum(1)]


def _camera_pose_by_unknowns(scene: Scene) -> np.ndarray:
    """By the IMU's turn and shift, the camera's rotation and lever arm, and the delay."""
    R_cam = scene.T_world_cam[:, :3, :3]
    R_imu = scene.states.R
    by = np.tile(np.eye(6, 13), (len(R_imu), 1, 1))
    by[:, 3:, :3] = -skew(scene.centres - scene.states.position)
    by[:, :3, 6:9] = R_cam
    by[:, 3:, 9:12] = R_imu
    by[:, :3, 12] = rotate(R_imu, scene.motion[:, 0])
    by[:, 3:, 12] = scene.motion[:, 2]
    if not scene.points.known.any():  # The frame starts at the first camera, wherever on the IMU that really is.
        first = by[0, :, 6:].copy()
        by[:, :, 6:] -= first
        by[:, 3:, 6:] += skew(scene.centres - scene.centres[0]) @ first[:3]
    return by


def uncertainty(scene: Scene, problem: Problem) -> Uncertainty:
    equations = Equations(in_use(scene)[0], problem)
    normal, reduced = _factored(equations)
    unknowns = equations.unknowns
    mount = np.tile(unknowns.camera[np.r_[ROTATION, LEVER, DELAY]], (len(scene.states), 1))
    involved = np.c_[unknowns.poses, mount]
    disagreements = _disagreements(equations, normal, reduced)[involved]
    covariance, camera = normal.into_covariances(involved, unknowns.camera)
    by = _camera_pose_by_unknowns(scene)
    return Uncertainty(by @ (covariance + disagreements @ disagreements.mT) @ by.mT, camera * _CAMERA_UNDERSTATED**2)


def shared_errors(scene: Scene, problem: Problem) -> np.ndarray:
    """(points, 3, cases): a square root of the covariance that the points have in common, through the poses."""
    part, used = in_use(scene)
    equations = Equations(part, problem)
    normal, reduced = _factored(equations)
    steps = np.c_[normal.samples(_SAMPLES) / np.sqrt(_SAMPLES), _disagreements(equations, normal, reduced)]
    errors = scene.points.modes @ steps[equations.unknowns.map_error]
    for cases in np.array_split(np.arange(steps.shape[1]), 8):  # To spare memory.
        errors[np.ix_(used, np.arange(3), cases)] = equations.points_following(steps[:, cases], reduced)
    return errors


def map_error(scene: Scene, problem: Problem, modes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The next step's estimate along these modes of the map, and its covariance among those in each row of them."""
    equations = Equations(in_use(scene)[0], problem)
    normal, _ = _factored(equations)
    unknowns = equations.unknowns.map_error[modes]
    estimate = scene.map_error[modes] + normal.step()[unknowns]
    return estimate, normal.into_covariances(unknowns)[0]
