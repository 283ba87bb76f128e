"""An episode's rows: times, and named streams that each have a value for every time."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import numpy as np

from .geometry import base_pose, base_poses, cross, inverse, pose, rotation_from_axes


class Resampling(StrEnum):
    """How a stream gets a value between two rows."""

    NEAREST = "nearest"
    LINEAR = "linear"
    CUBIC = "cubic"
    POSE = "pose"
    WINDOW = "window"  # Each row has the samples since the row before, at the stream's own rate.
    EVENT = "event"  # Lines of text, each of which belongs to the one nearest row.


# The streams that umi understands. After the rows, each has an axis of robots, the right one first, or of cameras.
POSE = "umi.pose"  # T_world_tool.
WIDTH = "umi.width"
SIGMA = "umi.position_sigma"  # NaN where it is unknown.
POSE_BRIDGED = "umi.pose_bridged"
WIDTH_BRIDGED = "umi.width_bridged"
JOINTS = "umi.joints"
FEASIBLE = "umi.feasible"
HAND_JOINTS = "umi.hand_joints"  # 21 by 3, in the world.
GRASPING = "umi.grasping"
VISIBLE = "umi.visible"  # False while a hand is out of view. Its other values are then filled in.
GOAL_POSE = "umi.goal_pose"  # The goals are what a teleoperator commanded.
GOAL_WIDTH = "umi.goal_width"
GOAL_JOINTS = "umi.goal_joints"
FRAME = "umi.frame"  # What to ask `Episode.images` for.
SOURCE_FRAME = "umi.source_frame"  # The frame's number in the footage, where that differs.
ROBOT_IS_PAD = "umi.robot_is_pad"  # In a mix, for a robot that this episode lacks.
ROW_TASK = "row_task"  # A carried stream of text, where the task is not the same throughout an episode.
# A robot's body adds these, and its fingers' joints. They are carried as a sensor's are, and go with the robot.
BODY_JOINTS = "body_joint_pos"
BASE_POSE = "mobile_base_pose"
BASE_ACTION = "mobile_base_action"
BASE_SPEEDS = "ahead", "left", "turn"  # Its parts.
_OF_A_TOOL = re.compile(r"robot\d_(finger_joint_pos|gripper_state)")

_KNOWN = {
    POSE: ("m", Resampling.POSE),
    WIDTH: ("m", Resampling.LINEAR),
    SIGMA: ("m", Resampling.NEAREST),
    POSE_BRIDGED: ("", Resampling.NEAREST),
    WIDTH_BRIDGED: ("", Resampling.NEAREST),
    JOINTS: ("rad", Resampling.CUBIC),
    FEASIBLE: ("", Resampling.NEAREST),
    HAND_JOINTS: ("m", Resampling.CUBIC),
    GRASPING: ("", Resampling.NEAREST),
    VISIBLE: ("", Resampling.NEAREST),
    GOAL_POSE: ("m", Resampling.POSE),
    GOAL_WIDTH: ("m", Resampling.LINEAR),
    GOAL_JOINTS: ("rad", Resampling.CUBIC),
    ROBOT_IS_PAD: ("", Resampling.NEAREST),
    FRAME: ("", Resampling.NEAREST),
    SOURCE_FRAME: ("", Resampling.NEAREST),
}


def finger_joints_of(tool: int) -> str:
    return f"robot{tool}_finger_joint_pos"


def robot_tool_of(tool: int) -> str:
    """What a robot's gripper does for a bare hand: x, y, z, its x and y axes, and its width."""
    return f"robot{tool}_gripper_state"


def camera_pose_of(camera: int) -> str:
    return f"camera{camera}_pose"


def is_of_a_robot(name: str) -> bool:
    return name in (BODY_JOINTS, BASE_POSE, BASE_ACTION) or bool(_OF_A_TOOL.fullmatch(name))


@dataclass(frozen=True)
class Stream:
    values: np.ndarray
    unit: str = ""  # Empty where it has none, or none is known.
    resampling: Resampling = Resampling.NEAREST
    feature: dict[str, Any] = field(default_factory=dict)  # What its source said of it, in LeRobot's terms.
    observed: bool = False  # A sensor's, which each format files with the observations.


def image_stream(images: np.ndarray, unit: str, is_depth: bool = False) -> Stream:
    """LeRobot takes an image of one channel for depth, and rescales it. So any other such is a plain array."""
    is_depth = is_depth or (images.shape[3] == 1 and unit in ("m", "mm"))
    if images.shape[3] == 1 and not is_depth:
        return Stream(images[..., 0], unit, observed=True)
    info = {"is_depth_map": True, **({"depth_unit": unit} if unit else {})} if is_depth else {}
    feature = {"dtype": "image", "shape": list(images.shape[1:]), "names": ["height", "width", "channels"]}
    return Stream(images, unit, feature=feature | {"info": info}, observed=True)


@dataclass(frozen=True)
class Streams:
    times: np.ndarray  # Increasing, with no gaps.
    named: dict[str, Stream]

    @classmethod
    def of_camera(cls, times: np.ndarray, frames: np.ndarray | None = None) -> "Streams":
        frames = np.arange(len(times)) if frames is None else frames
        return cls(times, {}).with_values({FRAME: frames[:, None]})

    @classmethod
    def of_tool(cls, times: np.ndarray, frames: np.ndarray | None, values: Mapping[str, np.ndarray]) -> "Streams":
        """For one tool and its camera. `values` have no axis of robots yet."""
        unmarked = np.zeros(len(times), bool)
        defaults = {SIGMA: np.full(len(times), np.nan), POSE_BRIDGED: unmarked, WIDTH_BRIDGED: unmarked}
        each = {name: rows[:, None] for name, rows in {**defaults, **values}.items()}
        return cls.of_camera(times, frames).with_values(each)

    @classmethod
    def side_by_side(cls, parts: Sequence["Streams"]) -> "Streams":
        """Tools and cameras that share their times, as one."""
        names = dict.fromkeys(name for part in parts for name in part.named if name in _KNOWN)
        values = {name: np.concatenate([part[name] for part in parts if name in part], 1) for name in names}
        carried = {name: stream for part in parts for name, stream in part.carried.items()}
        return cls(parts[0].times, {}).with_values(values).with_streams(carried)

    @classmethod
    def end_to_end(cls, pieces: Sequence["Streams"]) -> "Streams":
        named = {
            name: replace(stream, values=np.concatenate([piece[name] for piece in pieces]))
            for name, stream in pieces[0].named.items()
        }
        return cls(np.concatenate([piece.times for piece in pieces]), named)

    def __len__(self) -> int:
        return len(self.times)

    def __contains__(self, name: str) -> bool:
        return name in self.named

    def __getitem__(self, name: str) -> np.ndarray:
        return self.named[name].values

    def get(self, name: str) -> np.ndarray | None:
        return self.named[name].values if name in self.named else None

    @property
    def robots(self) -> int:
        return self[POSE].shape[1] if POSE in self else 0

    @property
    def visible(self) -> np.ndarray:
        """For each row and tool: whether it was measured there, and not filled in."""
        return self[VISIBLE] if VISIBLE in self else np.ones((len(self), self.robots), bool)

    @property
    def feasible(self) -> np.ndarray:
        """For each row: whether the robot can do it. Padding has no say, and what was not checked passes."""
        if FEASIBLE not in self:
            return np.ones(len(self), bool)
        return np.all(self[FEASIBLE] | self[ROBOT_IS_PAD] if ROBOT_IS_PAD in self else self[FEASIBLE], axis=1)

    def _of_the_robots(self, filmed: np.ndarray, read: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        each = [self.get(robot_tool_of(tool)) for tool in range(filmed.shape[1])]
        # In a mix, zeros stand for a stream that this episode lacks.
        return np.stack([filmed[:, i] if own is None or not own.any() else read(own) for i, own in enumerate(each)], 1)

    @property
    def robot_widths(self) -> np.ndarray:
        """Those that go with the joints: as filmed, unless the robot's gripper does otherwise."""
        return self._of_the_robots(self[WIDTH], lambda own: own[:, -1])

    @property
    def robot_poses(self) -> np.ndarray:
        """Likewise."""

        def read(own: np.ndarray) -> np.ndarray:
            return pose(rotation_from_axes(own[:, 3:6], cross(own[:, 3:6], own[:, 6:9])), own[:, :3])

        return self._of_the_robots(self[POSE], read)

    def T_base_world(self, bases: Sequence[Sequence[float]]) -> np.ndarray:
        """For each tool, or for each row of a mobile base. With no bases, poses are taken to be from those."""
        if BASE_POSE in self and bases:
            return inverse(base_poses(self[BASE_POSE], bases[0][2]))[:, None]
        return inverse(np.array([base_pose(base) for base in bases])) if bases else np.eye(4)

    @property
    def fps(self) -> float:
        return 1 / float(np.median(np.diff(self.times)))

    @property
    def seconds(self) -> float:
        return float(self.times[-1] - self.times[0])

    @property
    def source_frames(self) -> np.ndarray:
        """For each row and camera, the frame's number in the footage."""
        return self[SOURCE_FRAME if SOURCE_FRAME in self else FRAME]

    @property
    def carried(self) -> dict[str, Stream]:
        """The streams that umi does not understand, and passes on unchanged."""
        return {name: stream for name, stream in self.named.items() if name not in _KNOWN}

    def rows(self, index: slice | np.ndarray) -> "Streams":
        named = {name: replace(stream, values=stream.values[index]) for name, stream in self.named.items()}
        return Streams(self.times[index], named)

    def with_values(self, values: Mapping[str, np.ndarray]) -> "Streams":
        """For streams that umi understands."""
        return self.with_streams({name: Stream(each, *_KNOWN[name]) for name, each in values.items()})

    def with_streams(self, streams: Mapping[str, Stream]) -> "Streams":
        return Streams(self.times, {**self.named, **streams})

    def without(self, *names: str) -> "Streams":
        return Streams(self.times, {name: stream for name, stream in self.named.items() if name not in names})
