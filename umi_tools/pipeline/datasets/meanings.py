"""From a dataset's columns to tools' paths, where what the columns mean is known."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from umi_tools.core.convention import Convention, parse
from umi_tools.core.episode import Episode, ToolPath, View
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import base_pose
from umi_tools.core.records import Columns, Layout
from umi_tools.formats import rotations
from umi_tools.formats.actions import Coder, Motion
from umi_tools.formats.columns import (
    ACTION,
    FIELDS,
    GOAL,
    JOINT_GOAL,
    JOINTS,
    PLAIN,
    STATE,
    TOOL,
    UNKNOWN_SIGMA,
    USUAL_STROKE_M,
    apart,
)
from umi_tools.formats.manifest import layout_of
from umi_tools.formats.readers.base import NO_WIDTH, Reader

from ..settings import ArmSettings

if TYPE_CHECKING:
    from umi_tools.retarget.arm import Arm

_DESCRIBE = "Describe it, as in --set source.state=joints,degrees,percent --set source.robot=so101."


@dataclass(frozen=True)
class Meaning:
    layout: Layout  # With no robots where nothing is known.
    convention: Convention = PLAIN.convention
    commanded: bool = False
    arm: "Arm | None" = None  # For a state of joints.
    order: tuple[int, ...] = ()  # Where in each robot's part of the state its numbers are; -1 for a missing width.
    bases: tuple[tuple[float, ...], ...] = ()
    remarks: tuple[Finding, ...] = ()

    def _motions(self, values: np.ndarray) -> list[Motion]:
        parts, motions = apart(values, self.layout.robots), []
        for robot, part in enumerate(parts[::-1] if self.convention.first == "left_first" else parts):
            base = base_pose(self.bases[robot]) if self.bases else np.eye(4)
            numbers = np.c_[part, np.zeros(len(part))][:, self.order] if self.order else part
            motion = Coder(self.convention, self.layout.stroke or USUAL_STROKE_M, base).decode(numbers)
            motions.append(
                replace(motion, T_world_tool=base @ self.arm.replay(motion.joints))
                if self.arm and motion.joints is not None
                else motion
            )
        return motions

    def _episode(self, times: np.ndarray, motions: list[Motion], extras: dict[str, np.ndarray]) -> Episode:
        rows, views = np.arange(len(times)), list[View]()
        for robot, motion in enumerate(motions):
            own = {attribute: apart(values, len(motions))[robot] for attribute, values in extras.items()}
            own = {name: each.astype(float) if each.dtype.kind == "f" else each for name, each in own.items()}
            if "hand_joints" in own:
                own["hand_joints"] = own["hand_joints"].reshape(-1, 21, 3)
            sigma = own.get("position_sigma", rows * 0 + UNKNOWN_SIGMA)
            unmeasured = NO_WIDTH in self.remarks
            fields = {"pose_bridged": rows < 0, "width_bridged": (rows < 0) | unmeasured, "joints": motion.joints} | own
            fields["position_sigma"] = np.where(sigma == UNKNOWN_SIGMA, np.nan, sigma)
            if not np.all(own.get("metric", True)):  # Its arm's columns are only padding.
                fields |= {"joints": None, "feasible": None}
            views.append(ToolPath(times, rows, np.asarray(motion.T_world_tool), motion.width, **fields))  # type: ignore[arg-type]
        return Episode((*views, *[View(times, rows)] * (max(len(self.layout.cameras), 1) - len(views))))

    def episodes(self, columns: Columns) -> tuple[Episode, Episode | None]:
        """What was done and what was commanded. `View.frames` are rows."""
        times = columns["timestamp"]
        if not self.layout.robots:
            return self._episode(times, [], {}), None
        extras = {attribute: columns[name] for name, attribute in FIELDS.items() if name in columns}
        done, goals = self._episode(times, self._motions(columns.get(TOOL, columns[STATE])), extras), None
        if GOAL in columns or (self.commanded and ACTION in columns and columns[ACTION].shape == columns[STATE].shape):
            joints = {"joints": columns[JOINT_GOAL]} if JOINT_GOAL in columns else {}
            goals = self._episode(times, self._motions(columns[GOAL if GOAL in columns else ACTION]), joints)
        return done, goals


def _joint_order(names: list[str], joints: tuple[str, ...]) -> list[int] | None:
    """ROS drivers list joints in any order, and name them much as the makers do."""
    places = [[place for place, name in enumerate(names) if joint.lower() in name.lower()] for joint in joints]
    return [each[0] for each in places] if all(len(each) == 1 for each in places) else None


def _of_joints(meaning: Meaning, robot_name: str, size: int, settings: ArmSettings) -> Meaning:
    from umi_tools.retarget.arm import Arm  # Pinocchio is slow to load.

    from ..retargeting import load_robot, robot_label

    robot, layout = load_robot(robot_name, settings), meaning.layout
    joints = tuple(joint.name for joint in robot.joints)
    robots = layout.robots or max(size // (len(joints) + 1), 1)
    if size % robots or size // robots - len(joints) not in (0, 1):
        message = (
            f"Its state has {size} numbers, which are not the {len(joints)} joints"
            f" and the gripper of {robots} {robot_name}(s)."
        )
        raise UmiError("bad_setting", message, _DESCRIBE)
    order = _joint_order((layout.names.get(STATE) or [])[: size // robots], joints) or list(range(len(joints)))
    width = min(set(range(size // robots)) - set(order), default=-1)
    layout = replace(
        layout,
        robots=robots,
        robot=robot_label(robot_name),
        joint_names=joints,
        stroke=layout.stroke or robot.gripper.stroke,
    )
    remarks = (*meaning.remarks, *[NO_WIDTH] * (width < 0))
    return replace(meaning, layout=layout, arm=Arm(robot), order=(*order, width), remarks=remarks)


def meaning_of(reader: Reader, settings: ArmSettings) -> Meaning:
    if reader.manifest:
        return Meaning(layout_of(reader.manifest))
    hints, first = reader.hints, reader.columns(0)
    convention = parse(hints.state).of_state if hints.state else reader.meaning
    fps = (
        1 / float(np.median(np.diff(first["timestamp"])))
        if reader.format in ("zarr", "table") and len(first["timestamp"]) > 1
        else 0
    )
    layout = replace(reader.layout, stroke=hints.stroke, fps=fps if 0 < fps < np.inf else reader.layout.fps)
    robot = hints.robot or (layout.robot if reader.format == "aloha" and layout.robots else None)
    if convention is None or (convention.space == "joints" and not robot and not hints.state):
        return Meaning(replace(layout, robots=0), remarks=tuple(reader.remarks))
    size = first[STATE][0].size
    meaning = Meaning(layout, convention, reader.commanded, bases=tuple(reader.bases), remarks=tuple(reader.remarks))
    if convention.space == "joints" and robot:
        meaning = _of_joints(meaning, robot, size, settings)
    elif convention.space == "joints" or size % (each := 4 + len(rotations.NAMES[convention.rotation])):
        raise UmiError(
            "bad_setting", f"Its state of {size} numbers is not `{convention}`, or no robot is named.", _DESCRIBE
        )
    else:
        count = first[JOINTS][0].size * each // size if JOINTS in first else 0
        joints = (layout.names.get(JOINTS) or [f"joint{index}" for index in range(count)])[:count]
        meaning = replace(
            meaning,
            layout=replace(layout, robots=size // each, joint_names=tuple(j.removeprefix("robot0_") for j in joints)),
        )
    if len(meaning.bases) not in (0, meaning.layout.robots):
        raise UmiError(
            "bad_setting", f"There are {meaning.layout.robots} arm(s).", "Give a base for each.", "source.bases"
        )
    return meaning
