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
    metric: bool = True  # If not, positions and their covariance are in an arbitrary unit.


@dataclass(frozen=True)
class Scenery(Table):
    """Still points of the world, and when they were in sight."""

    position: np.ndarray
    first_s: np.ndarray
    last_s: np.ndarray

    @classmethod
    def none(cls) -> "Scenery":
        return cls(np.zeros((0, 3)), np.zeros(0), np.zeros(0))


@dataclass(frozen=True)
class WidthTrack:
    times: np.ndarray
    width: np.ndarray  # NaN where it is unknown.
    tags: np.ndarray  # How many were measured in the frame.
    bridged: np.ndarray
    findings: tuple[Finding, ...] = ()
    marks_s: tuple[float, ...] = ()  # When the encoder's button was pressed.


@dataclass(frozen=True)
class View(Table):
    """An unbroken stretch of one camera's images."""

    times: np.ndarray  # Seconds from the first frame of the episode's first clip.
    frames: np.ndarray


@dataclass(frozen=True)
class ToolPath(View):
    """The same, with the gripper that the camera is on."""

    T_world_tool: np.ndarray
    width: np.ndarray
    position_sigma: np.ndarray
    pose_bridged: np.ndarray
    width_bridged: np.ndarray
    joints: np.ndarray | None = None
    feasible: np.ndarray | None = None
    hand_joints: np.ndarray | None = None  # Where the tool is a bare hand: (rows, 21, 3) in the world.
    grasping: np.ndarray | None = None
    metric: np.ndarray | None = None  # False where positions are not metres. With None, they all are.


@dataclass(frozen=True)
class Episode:
    """Every camera at the same times: the right gripper's, the left one's, and then those with none."""

    views: tuple[View, ...]

    def __len__(self) -> int:
        return len(self.times)

    @property
    def tools(self) -> list[ToolPath]:
        return [view for view in self.views if isinstance(view, ToolPath)]

    @property
    def times(self) -> np.ndarray:
        return self.views[0].times

    @property
    def fps(self) -> float:
        return 1 / float(np.median(np.diff(self.times)))

    @property
    def seconds(self) -> float:
        return float(self.times[-1] - self.times[0])

    @property
    def metric(self) -> bool:
        return all(tool.metric is None or tool.metric.all() for tool in self.tools)

    def rows(self, index: slice | np.ndarray) -> "Episode":
        return Episode(tuple(view.rows(index) for view in self.views))


@dataclass(frozen=True)
class Replay:
    """How a robot's arms do a demonstration."""

    T_world_bases: tuple[np.ndarray, ...]
    slowing: float | None  # How many times longer it must take; None where slowing is no cure.
    worst_m: float  # Between the joints' forward kinematics and the path, in the rows that are reached.
    worst_deg: float


@dataclass(frozen=True)
class Hands:
    """How bare hands became the tools."""

    sides: tuple[str, ...]  # For each tool.
    camera: str  # Where the camera's motion came from.
    scale: tuple[str, ...]  # And the hands' size.
    palm_length: float | None = None


@dataclass(frozen=True)
class Demonstration:
    """What became of one take. With no episodes, it failed."""

    episodes: tuple[Episode, ...]
    findings: tuple[Finding, ...]
    filmed_s: float = 0.0
    world: World | None = None
    replay: Replay | None = None
    marks_s: tuple[float, ...] = ()  # Where it is to be split.
    sync_sigma_s: float | None = None  # Between its cameras.
    hands: Hands | None = None

    @property
    def metric(self) -> bool:
        """Whether its positions are metres."""
        return all(episode.metric for episode in self.episodes)
