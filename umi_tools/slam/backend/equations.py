"""The least-squares problem of a scene: its cost, its normal equations, and a step along them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from umi_tools.core.geometry import dot, exp, norm, rotate, skew, unit
from umi_tools.core.vision.camera import DELAY, GAINS, PARAMETERS, Camera

from . import imu_preintegration, schur
from .normal_equations import NormalEquations, Term
from .reprojection import SEEN_PARAMETERS, reproject
from .rests import Rests
from .scene import Scene

_KEYFRAMES_A_BIAS = 5
_BIAS_SIGMA = np.repeat([0.1, 0.2], 3)
_BIAS_WALK = np.repeat([5e-5, 2e-3], 3)
_GRAVITY_SIGMA_RAD = 0.002
_GAUGE_SIGMA_M = 1e-4
_NEAREST = 0.03
_FARTHEST = 200.0
_IMU_OUTLIER = 100.0  # A link's squared error, in sigmas, at which its weight is halved.


@dataclass(frozen=True)
class Problem:
    """What may change. With no known point in sight, the first pose holds the world in place."""

    camera: Camera | None = None  # What is believed of the camera beforehand; None holds it as it is.
    gravity: np.ndarray | None = None  # Likewise, but None leaves it free.
    held: tuple[int, ...] = ()  # Keyframes that stay as they are.
    rests: Rests | None = None
    outlier: float = 1.5  # The error, in sigmas, at which a sighting's weight is halved.


class Unknowns:
    """Where each unknown is in a step. Those that the images depend on come first."""

    def __init__(self, scene: Scene) -> None:
        keyframes = len(scene.states)
        self.bias_of_keyframe = np.arange(keyframes) // _KEYFRAMES_A_BIAS
        sizes = [6 * keyframes, len(scene.map_error), PARAMETERS, 3 * keyframes, 6 * (self.bias_of_keyframe[-1] + 1), 3]
        self.count = int(sum(sizes))
        parts = np.split(np.arange(self.count), np.cumsum(sizes[:-1]))
        poses, self.map_error, self.camera, velocities, biases, self.gravity = parts
        self.poses = poses.reshape(-1, 6)
        self.velocities = velocities.reshape(-1, 3)
        self.states = np.c_[self.poses, self.velocities]
        self.biases = biases.reshape(-1, 6)


class Equations:
    """For a scene in which every point is triangulated and seen."""

    def __init__(self, scene: Scene, problem: Problem) -> None:
        self.scene = scene
        self.unknowns = Unknowns(scene)
        self._problem = problem
        points = scene.points
        self._fit = reproject(scene, scene.seen, by_pose=True, by_camera=problem.camera is not None)
        self._misfit = dot(self._fit.errors, self._fit.errors) / (scene.pixel_noise * problem.outlier) ** 2
        strayed = points.position - points.expected - points.modes @ scene.map_error
        self._pull = rotate(points.information, strayed)
        self._terms = self._prior_terms()
        self.cost = problem.outlier**2 * np.log1p(self._misfit).sum() + dot(self._pull, strayed).sum()
        self.cost += sum(np.square(term.errors).sum() for term in self._terms)
        if scene.imu:
            self._add_imu_links()

    @property
    def _floats(self) -> bool:
        return not (self._problem.held or self.scene.points.known.any())

    def _prior_terms(self) -> list[Term]:
        scene = self.scene
        problem = self._problem
        unknowns = self.unknowns
        down = unit(scene.gravity)
        terms = [
            Term(unknowns.gravity[None], np.zeros((1, 1)), down[None, None]),  # Turning it about itself does nothing.
            Term(unknowns.map_error[None], scene.map_error[None], np.eye(len(scene.map_error))[None]),
        ]
        if problem.gravity is not None:
            tilt = np.cross(unit(problem.gravity), down) / _GRAVITY_SIGMA_RAD
            terms.append(Term(unknowns.gravity[None], tilt[None], np.eye(3)[None] / _GRAVITY_SIGMA_RAD))
        if problem.camera is not None:
            whiten = np.linalg.inv(np.linalg.cholesky(problem.camera.covariance))
            errors = whiten @ scene.camera.minus(problem.camera)
            terms.append(Term(unknowns.camera[None], errors[None], whiten[None]))
        if problem.rests is not None:
            terms.append(self._rest_term(problem.rests))
        if scene.imu:
            terms += self._bias_terms()
        elif self._floats:
            terms.append(self._scale_gauge())
        return terms

    def _scale_gauge(self) -> Term:
        """Images alone say nothing of scale, so the distance to the farthest keyframe stays as it is."""
        travel = self.scene.states.position - self.scene.states.position[0]
        farthest = norm(travel).argmax()
        by_shift = unit(travel[farthest]) / _GAUGE_SIGMA_M
        return Term(self.unknowns.poses[None, farthest, 3:], np.zeros((1, 1)), by_shift[None, None])

    def _rest_term(self, rests: Rests) -> Term:
        first, second = rests.keyframes.T
        centres = self.scene.centres
        poses = self.unknowns.poses
        by_pose = np.tile(np.eye(3, 6, 3), (len(centres), 1, 1))
        by_pose[..., :3] = -skew(centres - self.scene.states.position)
        by_pair = np.c_[-by_pose[first], by_pose[second]] / rests.sigma[:, None, None]
        travel = (centres[second] - centres[first]) / rests.sigma[:, None]
        return Term(np.c_[poses[first], poses[second]], travel, by_pair)

    def _bias_terms(self) -> list[Term]:
        biases = self.unknowns.biases
        first = self.scene.states.rows(slice(None, None, _KEYFRAMES_A_BIAS))
        walk = _BIAS_WALK * np.sqrt(np.diff(first.times))[:, None]
        by_pair = np.c_[-np.eye(6), np.eye(6)] / walk[..., None]
        return [
            Term(biases[:1], first.biases[:1] / _BIAS_SIGMA, np.diag(1 / _BIAS_SIGMA)[None]),
            Term(np.c_[biases[:-1], biases[1:]], np.diff(first.biases, axis=0) / walk, by_pair),
        ]

    def _add_imu_links(self) -> None:
        links = imu_preintegration.links(self.scene)
        unknowns = self.unknowns
        shared = np.tile(np.r_[unknowns.camera[GAINS], unknowns.gravity], (len(links.errors), 1))
        biases = unknowns.biases[unknowns.bias_of_keyframe[:-1]]
        involved = np.c_[unknowns.states[:-1], unknowns.states[1:], biases, shared]
        misfit = dot(links.errors, links.errors) / _IMU_OUTLIER
        # Huber's kind of loss: the IMU must keep pulling when images mislead, but a knock may saturate it.
        self.cost += 2 * _IMU_OUTLIER * (np.sqrt(1 + misfit) - 1).sum()
        weight = (1 + misfit[:, None]) ** -0.25
        self._terms.append(Term(involved, links.errors * weight, links.by_step * weight[..., None]))

    def _free(self) -> np.ndarray:
        unknowns = self.unknowns
        free = np.ones(unknowns.count, bool)
        free[unknowns.camera] = self._problem.camera is not None
        free[unknowns.biases] = free[unknowns.gravity] = free[unknowns.velocities] = bool(self.scene.imu)
        free[unknowns.states[list(self._problem.held)]] = False
        if self._floats:
            free[unknowns.poses[0]] = False
        return free

    @cached_property
    def _shared(self) -> np.ndarray:
        """The unknowns besides poses and points that the images depend on."""
        camera = self.unknowns.camera[: 0 if self._problem.camera is None else SEEN_PARAMETERS]
        return np.r_[self.unknowns.map_error, camera]

    @cached_property
    def _by_shared(self) -> np.ndarray:
        """A known point moves with the map's error, and then by a step of its own."""
        seen = self.scene.seen
        points = self.scene.points
        modes = len(self.scene.map_error)
        by = np.zeros((len(seen), 2, len(self._shared)))
        rows = np.flatnonzero(points.known[seen.point])
        by[rows, :, :modes] = -self._fit.by_pose[rows, :, 3:] @ points.modes[seen.point[rows]]
        if self._problem.camera is not None:
            by[..., modes:] = self._fit.by_camera
        return by

    @cached_property
    def _first_keyframes(self) -> np.ndarray:
        return self.scene.seen.keyframe[self.scene.seen.first_rows()]

    @cached_property
    def _offsets(self) -> np.ndarray:
        """To each point, from the first keyframe that sees it."""
        return self.scene.points.position - self.scene.states.position[self._first_keyframes]

    def normal(self, damping: float) -> tuple[NormalEquations, schur.Reduced]:
        scene = self.scene
        free = self._free()
        # Without parallax nothing fixes a point's range: let one step change it by about its own size.
        reluctance = (1e-2 + damping) / dot(self._offsets, self._offsets)
        H_points = scene.points.information + reluctance[:, None, None] * np.eye(3)
        weights = 1 / (scene.pixel_noise * np.sqrt(1 + self._misfit))
        errors = self._fit.errors * weights[:, None]
        by_pose = self._fit.by_pose * weights[:, None, None]
        fit = schur.Linearised(scene.seen, errors, by_pose, self._by_shared * weights[:, None, None])
        reduced = schur.reduce(fit, H_points, self._pull, free[self.unknowns.poses[:, 0]])
        return NormalEquations(free, reduced, self._terms, damping), reduced

    def pulls(self, group_of_point: np.ndarray, reduced: schur.Reduced) -> np.ndarray:
        """(unknowns, groups): each group of points' share of the gradient."""
        seen = self.scene.seen
        fit = reduced.linearised
        group = group_of_point[seen.point]
        errors = reduced.errors_left()
        pulls = np.zeros((self.unknowns.count, group.max() + 1))
        np.add.at(pulls, (self.unknowns.poses[seen.keyframe], group[:, None]), rotate(fit.by_pose.mT, errors))
        pulls[self._shared] = rotate(fit.by_shared.mT, errors).T @ np.eye(pulls.shape[1])[group]
        return pulls

    def points_following(self, steps: np.ndarray, reduced: schur.Reduced) -> np.ndarray:
        """How the points move with each column of `steps`."""
        with_map = self.scene.points.modes @ steps[self.unknowns.map_error]
        return with_map + reduced.points_following(steps[self.unknowns.poses], steps[self._shared])

    def _moved_points(self, shifts: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """A clip's own points ride with their first camera and move in inverse range, which keeps large steps true."""
        points = self.scene.points
        offsets = self._offsets
        turn, travel = np.split(poses[self._first_keyframes], 2, axis=1)
        own = shifts - travel - np.cross(turn, offsets)
        growth = dot(own, offsets) / dot(offsets, offsets)
        scaling = 1 + max(np.median(np.r_[growth, 0]), -0.8)  # What all share is the whole scene's, and linear.
        ratio = scaling / np.clip(1 - (1 + growth - scaling) / scaling, 0.2, 5)
        ratio = np.clip(ratio, _NEAREST / norm(offsets), _FARTHEST / norm(offsets))
        moved = (offsets + (own - growth[:, None] * offsets) / scaling) * ratio[:, None]
        riding = points.position - offsets + travel + rotate(exp(turn), moved)
        return np.where(points.known[:, None], points.position + shifts, riding)

    def stepped(self, step: np.ndarray, reduced: schur.Reduced) -> Scene:
        scene = self.scene
        states = self.scene.states
        unknowns = self.unknowns
        poses, map_step = step[unknowns.poses], step[unknowns.map_error]
        shifts = reduced.point_steps(poses, step[self._shared]) + scene.points.modes @ map_step
        # A new delay makes each keyframe another instant of the same motion.
        spin, _, velocity, acceleration = np.moveaxis(scene.motion, 1, 0) * step[unknowns.camera[DELAY]]
        states = replace(
            states,
            R=exp(poses[:, :3]) @ states.R @ exp(spin),
            position=states.position + poses[:, 3:] + velocity,
            velocity=states.velocity + step[unknowns.velocities] + acceleration,
            biases=states.biases + step[unknowns.biases[unknowns.bias_of_keyframe]],
        )
        return replace(
            scene,
            camera=scene.camera if self._problem.camera is None else scene.camera.plus(step[unknowns.camera]),
            states=states,
            points=replace(scene.points, position=self._moved_points(shifts, poses)),
            gravity=exp(step[unknowns.gravity]) @ scene.gravity,
            map_error=scene.map_error + map_step,
        )
