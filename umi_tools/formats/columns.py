"""An episode as named columns, with each robot's or camera's values side by side. Every format is written from them."""

import hashlib
from dataclasses import replace

import numpy as np

from umi_tools.core.convention import Convention
from umi_tools.core.episode import Episode, ToolPath
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import angle_between, base_pose, norm
from umi_tools.core.records import UNSCALED, Card, Columns, Layout

from .actions import Coder, Motion

STATE, ACTION, JOINTS = "observation.state", "action", "observation.joint_pos"
TOOL, GOAL, JOINT_GOAL = "tool_state", "tool_goal", "joint_goal"  # In the default convention, whatever the state's is.
METRIC = "metric"
UNKNOWN_SIGMA = -1.0
USUAL_STROKE_M = 0.11
PLAIN = Coder(Convention(), USUAL_STROKE_M, np.eye(4))
FIELDS = {
    "position_sigma": "position_sigma",
    "pose_bridged": "pose_bridged",
    "width_bridged": "width_bridged",
    "feasible": "feasible",
    JOINTS: "joints",
    "hand_joints": "hand_joints",
    "grasping": "grasping",
    METRIC: "metric",
}
_REPLAY_M, _REPLAY_RAD = 1e-4, 5e-4


def side_by_side(parts: list[np.ndarray]) -> np.ndarray:
    """LeRobot stores a vector of one as a scalar."""
    values = np.hstack([part.reshape(len(part), -1) for part in parts])
    values = values.astype(np.float32) if values.dtype == float else values
    return values[:, 0] if values.shape[1] == 1 else values


def apart(values: np.ndarray, count: int) -> list[np.ndarray]:
    return [part[:, 0] if part.shape[1] == 1 else part for part in np.hsplit(values.reshape(len(values), -1), count)]


def coders(convention: Convention, layout: Layout, card: Card) -> list[tuple[int, Coder]]:
    """Each robot's number and coder, in the convention's order."""
    if convention.frame == "base" and len(card.bases) != layout.robots:
        raise UmiError(
            "bad_setting", "It does not say where its arm stands.", "Add --robot NAME, or use the world frame."
        )
    bases = map(base_pose, card.bases) if convention.frame == "base" else [np.eye(4)] * layout.robots
    found = list(enumerate(Coder(convention, layout.stroke or USUAL_STROKE_M, base) for base in bases))
    return found[::-1] if convention.first == "left_first" else found


def _motion(tool: ToolPath, convention: Convention) -> Motion:
    if convention.space == "joints" and tool.joints is None:
        raise UmiError("bad_setting", "It has no joints to make actions of.", "Add --robot NAME.")
    return (
        Motion(tool.width, joints=tool.joints)
        if convention.space == "joints"
        else Motion(tool.width, tool.T_world_tool)
    )


def replay_error(
    coder: Coder, state: np.ndarray, action: np.ndarray, motion: Motion, goals: Motion | None
) -> str | None:
    """How far the actions, run open loop, stray from the path, if they do."""
    ahead = np.minimum(np.arange(len(motion)) + 1, len(motion) - 1)
    whole = Motion.joined([motion.rows(slice(1)), goals]) if goals else motion
    wanted = replace(whole, width=coder.width(coder.opening(whole.width))).rows(slice(1, None) if goals else ahead)
    reached = coder.replay(state[0], action)
    errors = {"m of width": (np.abs(reached.width - wanted.width), _REPLAY_M)}
    if (A := reached.T_world_tool) is not None and (B := wanted.T_world_tool) is not None:
        errors |= {
            "m": (norm(A[:, :3, 3] - B[:, :3, 3]), _REPLAY_M),
            "rad": (angle_between(A[:, :3, :3], B[:, :3, :3]), _REPLAY_RAD),
        }
    elif reached.joints is not None and wanted.joints is not None:
        errors["rad at a joint"] = np.abs(reached.joints - wanted.joints).max(1), _REPLAY_RAD
    for unit, (error, most) in errors.items():
        if not (error <= most).all():
            return f"by {error.max():.2g} {unit}, from row {np.argmin(error <= most)} on"
    return None


def motions(
    episode: Episode, goals: Episode | None, convention: Convention, robot: int
) -> tuple[Motion, Motion | None]:
    """What was done and, where the convention is of that, what was commanded."""
    commanded = _motion(goals.tools[robot], convention) if goals and convention.mode == "absolute" else None
    return _motion(episode.tools[robot], convention), commanded


def tool_columns(
    episode: Episode, goals: Episode | None, card: Card, layout: Layout, convention: Convention
) -> Columns:
    """Raises UmiError unless the actions, as they are stored, give the path back."""
    if not episode.metric and (convention.space == "joints" or convention.frame == "base"):
        remedy = f"Use actions that need neither joints nor a base. {UNSCALED.remedy}"
        raise UmiError.of(replace(UNSCALED, remedy=remedy))
    states, actions, tools = [], [], episode.tools
    for robot, coder in coders(convention, layout, card):
        motion, commanded = motions(episode, goals, convention, robot)
        states.append(coder.states(motion).astype(np.float32))
        actions.append(coder.actions(motion, commanded).astype(np.float32))
        if error := replay_error(coder, states[-1], actions[-1], motion, commanded):
            message = f"Replayed open loop, its actions miss the path {error}."
            raise UmiError("replay_failed", message, "Run `umi check` on the source, or use absolute actions.")
    columns = {STATE: side_by_side(states), ACTION: side_by_side(actions)}
    for name, each in {TOOL: episode if convention.of_state != Convention() else None, GOAL: goals}.items():
        if each:
            columns[name] = side_by_side([PLAIN.states(Motion(tool.width, tool.T_world_tool)) for tool in each.tools])
    if goals and goals.tools[0].joints is not None:
        columns[JOINT_GOAL] = side_by_side([np.asarray(tool.joints) for tool in goals.tools])
    for name, attribute in FIELDS.items():
        if getattr(tools[0], attribute) is not None:
            columns[name] = side_by_side([getattr(tool, attribute) for tool in tools])
    columns[METRIC] = side_by_side([np.full(len(episode), episode.metric)] * len(tools))
    if not episode.metric and layout.joint_names:
        # Every episode of a dataset has the same columns, so the missing arm is padded and masked.
        columns[JOINTS] = side_by_side([np.zeros((len(episode), len(layout.joint_names)))] * len(tools))
        columns["feasible"] = np.zeros_like(columns[METRIC])
    return columns | {"position_sigma": np.nan_to_num(columns["position_sigma"], nan=UNKNOWN_SIGMA)}


def part_names(layout: Layout, convention: Convention) -> dict[str, list[str] | None]:
    robots, joints = list(range(layout.robots)), layout.joint_names
    ordered = robots[::-1] if convention.first == "left_first" else robots
    each = {
        STATE: (ordered, replace(PLAIN, convention=convention.of_state).names(joints)),
        ACTION: (ordered, replace(PLAIN, convention=convention).names(joints)),
        **dict.fromkeys((TOOL, GOAL), (robots, PLAIN.names(joints))),
        **dict.fromkeys((JOINTS, JOINT_GOAL), (robots, list(joints))),
    }
    return {
        key: [f"robot{robot}_" * (len(order) > 1) + name for robot in order for name in names]
        for key, (order, names) in each.items()
    }


def digest_of(columns: Columns) -> str:
    """Of where the tools were, which is the same in every format and convention."""
    values = columns.get(TOOL, columns.get(STATE, columns.get(ACTION)))
    return hashlib.sha256(np.ascontiguousarray(values, np.float32).tobytes()).hexdigest()[:16]
