"""What the stages hand on: poses and widths for every frame, then the episodes cut from them."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from .findings import Finding
from .table import Table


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


@dataclass(frozen=True)
class WidthTrack:
    width: np.ndarray  # NaN where it is unknown.
    tags: np.ndarray  # How many were measured in the frame.
    findings: tuple[Finding, ...] = ()

    @property
    def bridged(self) -> np.ndarray:
        return (self.tags == 0) & np.isfinite(self.width)


@dataclass(frozen=True)
class Episode(Table):
    """An unbroken stretch of one tool's motion. Every array has a row for each image."""

    times: np.ndarray  # Seconds from the clip's first frame.
    frames: np.ndarray
    T_world_tool: np.ndarray
    width: np.ndarray
    position_sigma: np.ndarray
    pose_bridged: np.ndarray
    width_bridged: np.ndarray
    joints: np.ndarray | None = None
    feasible: np.ndarray | None = None

    @property
    def seconds(self) -> float:
        return float(self.times[-1] - self.times[0])


@dataclass(frozen=True)
class Demonstration:
    """What became of one take. With no episodes, it failed."""

    episodes: tuple[Episode, ...]
    findings: tuple[Finding, ...]
    filmed_s: float = 0.0
    world: World | None = None
    T_world_base: np.ndarray | None = None  # Of the arm that the joints are for.
