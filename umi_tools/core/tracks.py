"""What is measured in every frame of a clip: the camera's pose, and the gripper's width."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from .findings import Finding
from .geometry import inverse, transform
from .maths.table import Table


class World(StrEnum):
    """What a track's poses are measured from. In each, z is up."""

    TABLE_TAG = "table_tag"
    MAP = "map"  # Shared by the session, but with no tag to give it an origin.
    OWN = "own"  # This clip's alone.


@dataclass(frozen=True)
class PoseTrack:
    times: np.ndarray
    T_world_cam: np.ndarray
    covariance: np.ndarray  # 6x6 a frame: a turn about the camera in the world's axes, then a shift.
    bridged: np.ndarray  # The camera or the IMU had nothing to say here.
    lost: np.ndarray  # The sensors contradict each other here.
    world: World
    findings: tuple[Finding, ...] = ()
    metric: bool = True  # If not, positions and their covariance are in an arbitrary unit.

    @classmethod
    def of(cls, times: np.ndarray, T_world_cam: np.ndarray, variance: float, world: World = World.OWN) -> "PoseTrack":
        """With no frame bridged or lost."""
        no = np.zeros(len(times), bool)
        return cls(times, T_world_cam, np.tile(variance * np.eye(6), (len(times), 1, 1)), no, no, world)


@dataclass(frozen=True)
class Scenery(Table):
    """Still points of the world, and when they were in sight."""

    position: np.ndarray
    first_s: np.ndarray
    last_s: np.ndarray

    @classmethod
    def none(cls) -> "Scenery":
        return cls(np.zeros((0, 3)), np.zeros(0), np.zeros(0))

    def moved(self, times: np.ndarray, T_world_cam: np.ndarray, onto: PoseTrack, scale: float = 1.0) -> "Scenery":
        """The points in the world of another path of the same camera. Each keeps its place before the camera."""
        row = np.searchsorted(times, (self.first_s + self.last_s) / 2).clip(max=len(times) - 1)
        before_camera = scale * transform(inverse(T_world_cam[row]), self.position)
        row = np.searchsorted(onto.times, times[row]).clip(max=len(onto.times) - 1)
        return replace(self, position=transform(onto.T_world_cam[row], before_camera)).rows(~onto.lost[row])


@dataclass(frozen=True)
class WidthTrack:
    times: np.ndarray
    width: np.ndarray  # NaN where it is unknown.
    tags: np.ndarray  # How many were measured in the frame.
    bridged: np.ndarray
    findings: tuple[Finding, ...] = ()
    marks_s: tuple[float, ...] = ()  # When the encoder's button was pressed.
