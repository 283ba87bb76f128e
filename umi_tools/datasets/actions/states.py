"""From a dataset's columns to streams, where what the columns mean is known."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from umi_tools.config import Hints, Settings
from umi_tools.core.convention import Convention, parse
from umi_tools.core.episode import DESCRIBE, Base, Layout
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import base_pose
from umi_tools.core.streams import (
    FEASIBLE,
    FRAME,
    GOAL_JOINTS,
    GOAL_POSE,
    GOAL_WIDTH,
    HAND_JOINTS,
    JOINTS,
    POSE,
    POSE_BRIDGED,
    SIGMA,
    SOURCE_FRAME,
    VISIBLE,
    WIDTH,
    WIDTH_BRIDGED,
    Stream,
    Streams,
)
from umi_tools.datasets.reader import NO_WIDTH, Reader

from . import rotations
from .coder import Coder, Motion
from .columns import (
    ACTION,
    BOOKKEEPING,
    JOINT_STATE,
    METRIC,
    PLAIN,
    PLAIN_COLUMNS,
    STATE,
    TOOL_GOAL,
    TOOL_STATE,
    UNKNOWN_SIGMA,
    USUAL_STROKE_M,
    Columns,
    apart,
    flat_names,
)
from .joint_names import JointOrder, joint_order

if TYPE_CHECKING:
    from umi_tools.retarget.kinematics.arm import Arm


_NO_ACTIONS = Finding(
    "no_actions", "It has no actions, so each row's is the next row's state.", "If a bag has them, name their topic."
)
_RANGE_ASSUMED = Finding(
    "range_assumed",
    "-100 and 100 are taken as the ends of each joint's range in the robot's file.",
    "If that arm was calibrated to other ends, copy the file and put them in it.",
)


@dataclass(frozen=True)
class StateDecoder:
    layout: Layout  # With no robots where nothing is known.
    convention: Convention = PLAIN.convention
    commanded: bool = False
    arm: "Arm | None" = None  # For a state of joints.
    orders: dict[str, list[JointOrder]] = field(default_factory=dict)  # By column, for each robot's part of it.
    bases: tuple[Base, ...] = ()
    remarks: tuple[Finding, ...] = ()

    def _motion(self, numbers: np.ndarray, robot: int) -> Motion:
        base = base_pose(self.bases[robot]) if self.bases else np.eye(4)
        if self.arm and self.convention.angles == "range":
            low = self.arm.low
            high = self.arm.high
            numbers = np.c_[low + (numbers[:, :-1] + 100) / 200 * (high - low), numbers[:, -1]]
        motion = Coder(self.convention, self.layout.stroke or USUAL_STROKE_M, base).decode(numbers)
        if self.arm and motion.joints is not None:
            return replace(motion, T_world_tool=base @ self.arm.replay(motion.joints))
        return motion

    def _decoded(self, columns: Columns, column: str, pose: str, width: str, joints: str) -> dict[str, np.ndarray]:
        """As streams of these names."""
        parts = apart(columns[column], self.layout.robots)
        if column in self.orders:
            parts = [order.apply(part) for order, part in zip(self.orders[column], parts, strict=True)]
        if self.convention.first == "left_first":
            parts.reverse()
        motions = [self._motion(part, robot) for robot, part in enumerate(parts)]
        each: dict[str, list] = {
            pose: [motion.T_world_tool for motion in motions],
            width: [motion.width for motion in motions],
            joints: [motion.joints for motion in motions],
        }
        return {name: np.stack(values, 1) for name, values in each.items() if values[0] is not None}

    def _tools(self, columns: Columns) -> dict[str, np.ndarray]:
        shape = len(columns["timestamp"]), self.layout.robots
        values = self._decoded(columns, TOOL_STATE if TOOL_STATE in columns else STATE, POSE, WIDTH, JOINTS)
        values[SIGMA] = np.full(shape, np.nan)
        values[POSE_BRIDGED] = np.zeros(shape, bool)
        values[WIDTH_BRIDGED] = np.full(shape, NO_WIDTH in self.remarks)
        if TOOL_GOAL in columns:
            values |= self._decoded(columns, TOOL_GOAL, GOAL_POSE, GOAL_WIDTH, GOAL_JOINTS)
        elif self.has_goals(columns):
            values |= self._decoded(columns, ACTION, GOAL_POSE, GOAL_WIDTH, GOAL_JOINTS)
        for column, name in PLAIN_COLUMNS.items():
            if column in columns:
                stored = np.stack(apart(columns[column], self.layout.robots), 1)
                values[name] = stored.astype(float) if stored.dtype.kind == "f" else stored
        values[SIGMA] = np.where(values[SIGMA] == UNKNOWN_SIGMA, np.nan, values[SIGMA])
        if HAND_JOINTS in values:
            values[HAND_JOINTS] = values[HAND_JOINTS].reshape(*shape, 21, 3)
            values.setdefault(VISIBLE, np.ones(shape, bool))  # Where no column says so, a lost hand was cut.
        if not is_metric(columns):  # Its arm's columns are only padding.
            values.pop(JOINTS, None)
            values.pop(FEASIBLE, None)
        return values

    def has_goals(self, columns: Columns) -> bool:
        if self.orders:
            return self.commanded and ACTION in self.orders
        return self.commanded and ACTION in columns and columns[ACTION].shape == columns[STATE].shape

    def streams(self, columns: Columns) -> Streams:
        """Its FRAME values are its rows."""
        rows = np.arange(len(columns["timestamp"]))
        values = {FRAME: np.tile(rows[:, None], max(len(self.layout.cameras), 1))}
        if "source_frame" in columns:
            values[SOURCE_FRAME] = columns["source_frame"].reshape(len(rows), -1)
        carried = {}
        if not self.layout.robots:
            carried = {name: each for name, each in columns.items() if name not in BOOKKEEPING}
            if ACTION not in carried:
                carried[ACTION] = carried[STATE][np.minimum(rows + 1, rows[-1])]
        else:
            values |= self._tools(columns)
            if self.commanded and ACTION in columns and not self.has_goals(columns):
                carried[ACTION] = columns[ACTION]
        named = {name: Stream(each, feature={"names": self.layout.names.get(name)}) for name, each in carried.items()}
        return Streams(columns["timestamp"], named).with_values(values)


def is_metric(columns: Columns) -> bool:
    return bool(np.all(columns.get(METRIC, True)))


def _orders(names: list[str], size: int, robots: int, joints: tuple[str, ...], hints: Hints) -> list[JointOrder]:
    if size % robots:
        raise UmiError("bad_setting", f"Its {size} numbers cannot be shared among {robots} arms.", DESCRIBE)
    each = size // robots
    names = names if len(names) == size else []
    return [joint_order(names[start : start + each], each, joints, hints) for start in range(0, size, each)]


def _for_joints(decoder: StateDecoder, robot_name: str, first: Columns, settings: Settings) -> StateDecoder:
    from umi_tools.retarget.kinematics.arm import Arm  # Pinocchio is slow to load.
    from umi_tools.retarget.models.loader import load_robot
    from umi_tools.retarget.models.names import robot_label

    # Those settings are for the robot that it is retargeted to, and this is the one that recorded it.
    robot = load_robot(robot_name, replace(settings.arm, tips=[], root=None, hands=[], mobile=None, drive={}))
    layout = decoder.layout
    joints = tuple(joint.name for joint in robot.joints)
    robots = layout.robots or max(first[STATE][0].size // (len(joints) + 1), 1)
    if (robot.left and robots > 1) or robot.drive:
        remedy = "Give each arm's poses, or the file of an arm that stands by itself."
        raise UmiError("bad_setting", "Poses are not worked out from a whole body's joints.", remedy, robot_name)

    def orders_of(column: str) -> list[JointOrder]:
        names = flat_names(layout.names.get(column))
        return _orders(names, first[column][0].size, robots, joints, settings.source)

    orders = {STATE: orders_of(STATE)}
    if ACTION in first and first[ACTION].shape == first[STATE].shape and not layout.names.get(ACTION):
        orders[ACTION] = orders[STATE]
    elif ACTION in first:
        with suppress(UmiError):  # Actions that are not goals for these joints are carried as they are.
            orders[ACTION] = orders_of(ACTION)
    remarks = [*decoder.remarks, *orders[STATE][0].remarks]
    if not orders[STATE][0].fingers.places:
        remarks.append(NO_WIDTH)
    elif ACTION in orders and not orders[ACTION][0].fingers.places:
        del orders[ACTION]
    arm = Arm(robot)
    if decoder.convention.angles == "range":
        remarks.append(_RANGE_ASSUMED)
        if not all(joint.range for joint in robot.joints):
            raise UmiError("bad_setting", "A joint of this robot has no range.", "Use degrees or radians.", robot_name)
    stroke = layout.stroke or robot.gripper.stroke
    layout = replace(layout, robots=robots, robot=robot_label(robot_name), joint_names=joints, stroke=stroke)
    layout = replace(layout, robot_model=asdict(robot))
    return replace(decoder, layout=layout, arm=arm, orders=orders, remarks=tuple(remarks))


def _for_poses(decoder: StateDecoder, first: Columns) -> StateDecoder:
    convention = decoder.convention
    size = first[STATE][0].size
    each = 4 + len(rotations.NAMES[convention.rotation])
    if convention.space == "joints" or size % each:
        raise UmiError(
            "bad_setting", f"Its state of {size} numbers is not `{convention}`, or no robot is named.", DESCRIBE
        )
    robots = size // each
    count = first[JOINT_STATE][0].size // robots if JOINT_STATE in first else 0
    names = flat_names(decoder.layout.names.get(JOINT_STATE)) or [f"joint{index}" for index in range(count)]
    joints = tuple(name.removeprefix("robot0_") for name in names[:count])
    return replace(decoder, layout=replace(decoder.layout, robots=robots, joint_names=joints))


def decoder_for(reader: Reader) -> StateDecoder:
    if reader.manifest:
        return StateDecoder(reader.manifest.layout)
    hints = reader.hints
    first = reader.columns(0)
    if STATE not in first and ACTION not in first:
        raise ValueError("it has neither a state nor an action")
    convention = parse(hints.state).of_state if hints.state else reader.meaning
    if convention and convention.frame == "camera":
        message = "Poses in a moving camera's frame make no path."
        raise UmiError("bad_setting", message, "If the camera stood still, call its frame `world`.", "source.state")
    layout = replace(reader.layout, stroke=hints.stroke)
    steps = np.diff(first["timestamp"])
    if reader.format in ("zarr", "table", "replay_buffer") and len(steps) and np.median(steps) > 0:
        layout = replace(layout, fps=1 / float(np.median(steps)))
    robot = hints.robot or (layout.robot if reader.format == "aloha" and layout.robots else None)
    if convention is None or (convention.space == "joints" and not robot and not hints.state):
        remarks = reader.remarks if ACTION in first else [*reader.remarks, _NO_ACTIONS]
        return StateDecoder(replace(layout, robots=0), remarks=tuple(remarks))
    if STATE not in first:
        raise UmiError("bad_setting", "It has no state to describe.", "Leave source.state out.", reader.path)
    decoder = StateDecoder(
        layout, convention, reader.commanded, bases=tuple(reader.bases), remarks=tuple(reader.remarks)
    )
    if convention.space == "joints" and robot:
        decoder = _for_joints(decoder, robot, first, reader.settings)
    else:
        decoder = _for_poses(decoder, first)
    if len(decoder.bases) not in (0, decoder.layout.robots):
        raise UmiError(
            "bad_setting", f"There are {decoder.layout.robots} arm(s).", "Give a base for each.", "source.bases"
        )
    return decoder
