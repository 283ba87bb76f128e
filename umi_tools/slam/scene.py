"""Everything that is estimated for one clip: the camera, its state at each keyframe, and the points it saw."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from umi_tools.core.camera import Camera
from umi_tools.core.geometry import inverse, log, pose, rotate, transform, turn_onto
from umi_tools.core.imu import Imu
from umi_tools.core.table import Table

from .tracks import Sightings

DOWN = np.array([0, 0, -9.81])
_ROW_SPAN_S = 0.008  # Motion during a frame's readout is averaged over this, either side of its middle.


@dataclass(frozen=True)
class States(Table):
    """The IMU at each keyframe, in the world."""

    times: np.ndarray  # On the video's clock.
    R: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    biases: np.ndarray  # Gyroscope, then accelerometer.


@dataclass(frozen=True)
class Points(Table):
    position: np.ndarray  # NaN until it is triangulated.
    expected: np.ndarray  # Where a tag or a map says that it is,
    information: np.ndarray  # and how firmly: zero for a clip's own points.

    @classmethod
    def unknown(cls, count: int) -> "Points":
        return cls(np.full((count, 3), np.nan), np.zeros((count, 3)), np.zeros((count, 3, 3)))

    @property
    def known(self) -> np.ndarray:
        return self.information[:, 0, 0] > 0


@dataclass(frozen=True)
class Scene:
    camera: Camera
    imu: Imu | None
    states: States
    gravity: np.ndarray
    points: Points
    seen: Sightings  # In order of point, then keyframe.
    pixel_noise: float = 4.0  # The sightings' errors, as a multiple of their sigmas.
    imu_noise: float = 1.0  # Likewise for the IMU's.

    @cached_property
    def T_world_cam(self) -> np.ndarray:
        return pose(self.states.R, self.states.position) @ self.camera.T_imu_cam

    @cached_property
    def motion(self) -> np.ndarray:
        """At each keyframe: spin and its change, in the IMU's axes; velocity and acceleration, in the world's."""
        states, motion = self.states, np.zeros((len(self.states), 4, 3))
        if self.imu:
            t = states.times + self.camera.imu_delay_s
            before, after = (self.imu.mean(s, s + _ROW_SPAN_S) * self.camera.imu_gains for s in (t - _ROW_SPAN_S, t))
            now = (before + after) / 2 - states.biases
            motion[:, 0], motion[:, 1] = now[:, :3], (after - before)[:, :3] / _ROW_SPAN_S
            motion[:, 2], motion[:, 3] = states.velocity, rotate(states.R, now[:, 3:]) + self.gravity
        elif len(states) > 1:
            previous, following = (np.clip(np.arange(len(states)) + step, 0, len(states) - 1) for step in (-1, 1))
            span = (states.times[following] - states.times[previous])[:, None]
            motion[:, 0] = log(states.R[previous].mT @ states.R[following]) / span
            motion[:, 2] = (states.position[following] - states.position[previous]) / span
        return motion

    def moved(self, T_new_old: np.ndarray, scale: float = 1.0) -> "Scene":
        """Scaled about the origin, then put in another frame."""
        T_world_cam = pose(self.T_world_cam[:, :3, :3], scale * self.T_world_cam[:, :3, 3])
        T, R = T_new_old @ T_world_cam @ inverse(self.camera.T_imu_cam), T_new_old[:3, :3]
        states = replace(self.states, R=T[:, :3, :3].copy(), position=T[:, :3, 3].copy())
        states = replace(states, velocity=scale * states.velocity @ R.T)
        points = replace(self.points, position=transform(T_new_old, scale * self.points.position))
        return replace(self, states=states, gravity=R @ self.gravity, points=points)

    def levelled(self) -> "Scene":
        """With z up, and the camera starting at the origin."""
        R = turn_onto(self.gravity, DOWN)
        return self.moved(pose(R, -R @ self.T_world_cam[0, :3, 3]))

    def also_seeing(self, seen: Sightings, points: Points | None = None) -> "Scene":
        """With more sightings: of its own points, or of these new ones."""
        if points is not None:
            seen = replace(seen, point=seen.point + len(self.points))
        every = self.points if points is None else Points.joined([self.points, points])
        return replace(self, points=every, seen=Sightings.joined([self.seen, seen]).by_point())
