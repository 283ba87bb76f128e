"""The least-squares problem of a scene: its cost, its normal equations, and a step along them."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.camera import DELAY, GAINS, PARAMETERS, Camera
from umi_tools.core.geometry import dot, exp, norm, rotate, unit

from . import imu_preintegration, schur
from .normal_equations import Normal, Term
from .reprojection import SEEN_PARAMETERS, reproject
from .scene import Scene

_KEYFRAMES_A_BIAS = 5
_BIAS_SIGMA = np.repeat([0.1, 0.2], 3)
_BIAS_WALK = np.repeat([5e-5, 2e-3], 3)
_GRAVITY_SIGMA_RAD = 0.002
_NEAREST, _FARTHEST = 0.03, 200.0
_IMU_OUTLIER = 100.0  # A link's squared error, in sigmas, at which its weight is halved.


@dataclass(frozen=True)
class Problem:
    """What may change. With no known point in sight, the first pose holds the world in place."""

    camera: Camera | None = None  # What is believed of the camera beforehand; None holds it as it is.
    gravity: np.ndarray | None = None  # Likewise, but None leaves it free.
    held: int = 0  # So many keyframes stay as they are, and with them the biases and gravity.
    outlier: float = 2.5  # The error, in sigmas, at which a sighting's weight is halved.


class Equations:
    """For a scene in which every point is triangulated and seen."""

    def __init__(self, scene: Scene, problem: Problem) -> None:
        self.scene, self._problem, count = scene, problem, len(scene.states)
        self._group = np.arange(count) // _KEYFRAMES_A_BIAS
        sizes = np.cumsum([6 * count, PARAMETERS, 3 * count, 6 * (self._group[-1] + 1), 3])
        poses, self.camera, velocities, biases, self._gravity, _ = np.split(np.arange(sizes[-1]), sizes)
        self.states, self._biases = np.c_[poses.reshape(-1, 6), velocities.reshape(-1, 3)], biases.reshape(-1, 6)
        self._size = int(sizes[-1])
        self._fit = reproject(scene, scene.seen, by_pose=True, by_camera=problem.camera is not None)
        self._precision = (scene.pixel_noise * scene.seen.sigma) ** -2
        self._misfit = dot(self._fit.errors, self._fit.errors) * self._precision / problem.outlier**2
        self._pull = rotate(scene.points.information, scene.points.position - scene.points.expected)
        self._terms = self._camera_terms()
        self.cost = problem.outlier**2 * np.log1p(self._misfit).sum()
        self.cost += dot(self._pull, scene.points.position - scene.points.expected).sum()
        if scene.imu:
            self._terms += self._bias_terms()
        self.cost += sum(np.square(errors).sum() for _, errors, _ in self._terms)
        if scene.imu:
            self._add_links()

    def _camera_terms(self) -> list[Term]:
        scene, prior = self.scene, self._problem.camera
        down = unit(scene.gravity)
        # Turning gravity about itself does nothing, so that is held.
        terms = [(self._gravity[None], np.zeros((1, 1)), down[None, None])]
        if self._problem.gravity is not None:
            tilt = np.cross(unit(self._problem.gravity), down) / _GRAVITY_SIGMA_RAD
            terms.append((self._gravity[None], tilt[None], np.eye(3)[None] / _GRAVITY_SIGMA_RAD))
        if prior is not None:
            whiten = np.linalg.inv(np.linalg.cholesky(prior.covariance))
            terms.append((self.camera[None], (whiten @ scene.camera.minus(prior))[None], whiten[None]))
        return terms

    def _bias_terms(self) -> list[Term]:
        first = self.scene.states.rows(slice(None, None, _KEYFRAMES_A_BIAS))
        walk = _BIAS_WALK * np.sqrt(np.diff(first.times))[:, None]
        pairs, by_pair = np.c_[self._biases[:-1], self._biases[1:]], np.c_[-np.eye(6), np.eye(6)] / walk[..., None]
        start = self._biases[:1], first.biases[:1] / _BIAS_SIGMA, np.diag(1 / _BIAS_SIGMA)[None]
        return [start, (pairs, np.diff(first.biases, axis=0) / walk, by_pair)]

    def _add_links(self) -> None:
        links = imu_preintegration.links(self.scene)
        shared = np.tile(np.r_[self.camera[GAINS], self._gravity], (len(links.errors), 1))
        unknowns = np.c_[self.states[:-1], self.states[1:], self._biases[self._group[:-1]], shared]
        misfit = dot(links.errors, links.errors) / _IMU_OUTLIER
        # Huber's kind of loss: the IMU must keep pulling when images mislead, but a knock may saturate it.
        self.cost += 2 * _IMU_OUTLIER * (np.sqrt(1 + misfit) - 1).sum()
        weight = (1 + misfit[:, None]) ** -0.25
        self._terms.append((unknowns, links.errors * weight, links.by_step * weight[..., None]))

    def _free(self) -> np.ndarray:
        free, problem = np.ones(self._size, bool), self._problem
        free[self.states[: problem.held]] = False
        free[self.states[0, :6]] &= self.scene.points.known.any()
        free[self.camera] = problem.camera is not None
        free[self._biases] = free[self._gravity] = bool(self.scene.imu) and not problem.held
        free[self.states[:, 6:]] &= bool(self.scene.imu)
        return free

    def _from_first_camera(self) -> tuple[np.ndarray, np.ndarray]:
        """For each point, the first keyframe that sees it, and the way from there to the point."""
        seen = self.scene.seen
        first = seen.keyframe[np.flatnonzero(np.diff(seen.point, prepend=-1))]
        return first, self.scene.points.position - self.scene.states.position[first]

    def _moved_points(self, shifts: np.ndarray, change: np.ndarray) -> np.ndarray:
        """Points ride with their first camera and move in inverse range, which keeps large steps true."""
        first, offsets = self._from_first_camera()
        turn, travel = change[first, :3], change[first, 3:6]
        own = shifts - travel - np.cross(turn, offsets)
        ranges, growth = norm(offsets), dot(own, offsets) / dot(offsets, offsets)
        scaling = 1 + max(np.median(np.r_[growth, 0]), -0.8)  # What all share is the whole scene's, and linear.
        ratio = scaling / np.clip(1 - (1 + growth - scaling) / scaling, 0.2, 5)
        ratio = np.clip(ratio, _NEAREST / ranges, _FARTHEST / ranges)
        moved = (offsets + (own - growth[:, None] * offsets) / scaling) * ratio[:, None]
        position = self.scene.points.position
        return np.where(
            self.scene.points.known[:, None], position + shifts, position - offsets + travel + rotate(exp(turn), moved)
        )

    def normal(self, damping: float) -> tuple[Normal, schur.Reduced]:
        scene = self.scene
        # Without parallax nothing fixes a point's range: let one step change it by about its own size.
        reluctance = (1e-4 + damping) / np.square(norm(self._from_first_camera()[1]))
        H_points = scene.points.information + reluctance[:, None, None] * np.eye(3)
        weights = self._precision / (1 + self._misfit)
        reduced = schur.reduce(
            scene.seen, self._fit, weights, H_points, self._pull, len(self.states), self._problem.held
        )
        return Normal(self._free(), reduced, self._terms, damping), reduced

    def stepped(self, step: np.ndarray, reduced: schur.Reduced) -> Scene:
        scene, states, change = self.scene, self.scene.states, step[self.states]
        shifts = reduced.point_steps(change[:, :6], step[self.camera[:SEEN_PARAMETERS]])
        points = replace(scene.points, position=self._moved_points(shifts, change))
        # A new delay makes each keyframe another instant of the same motion.
        spin, _, velocity, acceleration = np.moveaxis(scene.motion, 1, 0) * step[self.camera[DELAY]]
        states = replace(
            states,
            R=exp(change[:, :3]) @ states.R @ exp(spin),
            position=states.position + change[:, 3:6] + velocity,
            velocity=states.velocity + change[:, 6:] + acceleration,
            biases=states.biases + step[self._biases[self._group]],
        )
        camera = scene.camera if self._problem.camera is None else scene.camera.plus(step[self.camera])
        return replace(
            scene, camera=camera, states=states, points=points, gravity=exp(step[self._gravity]) @ scene.gravity
        )
