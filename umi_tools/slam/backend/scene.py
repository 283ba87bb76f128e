"""Everything that is estimated for one clip: the camera, its state at each keyframe, and the points it saw."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from umi_tools.core.geometry import inverse, log, norm, pose, rotate, transform, turn_onto
from umi_tools.core.imu import Imu
from umi_tools.core.maths.table import Table
from umi_tools.core.vision.camera import Camera
from umi_tools.core.vision.feature_tracks import Sightings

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
    modes: np.ndarray  # (points, 3, modes): the ways in which a map's points may all be wrong together, at one sigma.

    @classmethod
    def unknown(cls, count: int) -> "Points":
        position = np.full((count, 3), np.nan)
        return cls(position, np.zeros((count, 3)), np.zeros((count, 3, 3)), np.zeros((count, 3, 0)))

    @property
    def known(self) -> np.ndarray:
        return self.information[:, 0, 0] > 0

    def moved(self, T_new_old: np.ndarray, scale: float) -> "Points":
        R = T_new_old[:3, :3]
        position = transform(T_new_old, scale * self.position)
        expected = transform(T_new_old, scale * self.expected)
        return Points(position, expected, R @ self.information @ R.T / scale**2, scale * R @ self.modes)

    def with_modes(self, count: int) -> "Points":
        return replace(self, modes=np.pad(self.modes, ((0, 0), (0, 0), (0, count - self.modes.shape[2]))))


@dataclass(frozen=True)
class Scene:
    camera: Camera
    imu: Imu | None
    states: States
    gravity: np.ndarray  # Only a guess where there is no IMU.
    points: Points
    seen: Sightings  # In order of point, then keyframe.
    pixel_noise: float = 4.0  # The sightings' errors, as a multiple of their sigmas.
    imu_noise: float = 1.0  # Likewise for the IMU's.
    map_error: np.ndarray = field(default_factory=lambda: np.zeros(0))  # How far along each mode the map is wrong.

    @cached_property
    def T_world_cam(self) -> np.ndarray:
        return pose(self.states.R, self.states.position) @ self.camera.T_imu_cam

    @property
    def centres(self) -> np.ndarray:
        """Where the camera is at each keyframe."""
        return self.T_world_cam[:, :3, 3]

    @cached_property
    def motion(self) -> np.ndarray:
        """At each keyframe: spin and its change, in the IMU's axes; velocity and acceleration, in the world's."""
        states = self.states
        motion = np.zeros((len(states), 4, 3))
        if self.imu:
            t = states.times + self.camera.imu_delay_s
            before = self.imu.mean(t - _ROW_SPAN_S, t) * self.camera.imu_gains
            after = self.imu.mean(t, t + _ROW_SPAN_S) * self.camera.imu_gains
            now = (before + after) / 2 - states.biases
            motion[:, 0] = now[:, :3]
            motion[:, 1] = (after - before)[:, :3] / _ROW_SPAN_S
            motion[:, 2] = states.velocity
            motion[:, 3] = rotate(states.R, now[:, 3:]) + self.gravity
        elif len(states) > 1:
            previous = np.maximum(np.arange(len(states)) - 1, 0)
            following = np.minimum(np.arange(len(states)) + 1, len(states) - 1)
            span = (states.times[following] - states.times[previous])[:, None]
            motion[:, 0] = log(states.R[previous].mT @ states.R[following]) / span
            motion[:, 2] = (states.position[following] - states.position[previous]) / span
        return motion

    @property
    def own_sightings(self) -> Sightings:
        """Of the clip's own points, as against a map's or a tag's."""
        return self.seen.rows(~self.points.known[self.seen.point])

    def offsets(self, seen: Sightings) -> np.ndarray:
        """From the camera to the point of each sighting, in the world's axes."""
        return self.points.position[seen.point] - self.centres[seen.keyframe]

    def usual_range(self) -> float:
        return float(np.nanmedian(norm(self.offsets(self.seen))))

    def moved(self, T_new_old: np.ndarray, scale: float = 1.0) -> "Scene":
        """Scaled about the origin, then put in another frame."""
        T_world_cam = pose(self.T_world_cam[:, :3, :3], scale * self.centres)
        T = T_new_old @ T_world_cam @ inverse(self.camera.T_imu_cam)
        R = T_new_old[:3, :3]
        states = replace(self.states, R=T[:, :3, :3].copy(), position=T[:, :3, 3].copy())
        states = replace(states, velocity=scale * states.velocity @ R.T)
        return replace(self, states=states, gravity=R @ self.gravity, points=self.points.moved(T_new_old, scale))

    def levelled(self) -> "Scene":
        """With z up, and the camera starting at the origin."""
        R = turn_onto(self.gravity, DOWN)
        return self.moved(pose(R, -R @ self.centres[0]))

    def with_points(self, points: Points) -> "Scene":
        """With these after its own."""
        modes = max(self.points.modes.shape[2], points.modes.shape[2])
        every = Points.joined([self.points.with_modes(modes), points.with_modes(modes)])
        return replace(self, points=every, map_error=np.pad(self.map_error, (0, modes - len(self.map_error))))

    def also_seeing(self, seen: Sightings, first_point: int = 0) -> "Scene":
        """With more sightings, whose points are counted from `first_point`."""
        seen = replace(seen, point=seen.point + first_point)
        return replace(self, seen=Sightings.joined([self.seen, seen]).by_point())
