"""An episode's streams as named columns, with each robot's or camera's values side by side."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from umi_tools.core.convention import Convention
from umi_tools.core.episode import UNSCALED, Base, Episode, Layout
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import angle_between, base_pose, norm
from umi_tools.core.streams import (
    BASE_ACTION,
    FEASIBLE,
    GOAL_JOINTS,
    GOAL_POSE,
    GOAL_WIDTH,
    GRASPING,
    HAND_JOINTS,
    JOINTS,
    POSE,
    POSE_BRIDGED,
    ROBOT_IS_PAD,
    SIGMA,
    VISIBLE,
    WIDTH,
    WIDTH_BRIDGED,
    Streams,
    finger_joints_of,
)
from umi_tools.core.vision.framing import camera_poses

from .coder import Coder, Motion, targets_of

Columns = dict[str, np.ndarray]
OBSERVATION = "observation."
STATE = "observation.state"
ACTION = "action"
JOINT_STATE = "observation.joint_pos"
# These three are in the default convention, whatever the state's is.
TOOL_STATE = "tool_state"
TOOL_GOAL = "tool_goal"
JOINT_GOAL = "joint_goal"
METRIC = "metric"
# The streams that are stored as they are, by their columns.
PLAIN_COLUMNS = {
    "position_sigma": SIGMA,
    "pose_bridged": POSE_BRIDGED,
    "width_bridged": WIDTH_BRIDGED,
    "feasible": FEASIBLE,
    JOINT_STATE: JOINTS,
    "hand_joints": HAND_JOINTS,
    "grasping": GRASPING,
    "visible": VISIBLE,
    JOINT_GOAL: GOAL_JOINTS,
    "robot_is_pad": ROBOT_IS_PAD,
}
INDICES = "frame_index", "episode_index", "index", "task_index"
BOOKKEEPING = *INDICES, "timestamp", "source_frame"
OWN_COLUMNS = {STATE, ACTION, TOOL_STATE, TOOL_GOAL, METRIC, *PLAIN_COLUMNS, *BOOKKEEPING}
UNKNOWN_SIGMA = -1.0
USUAL_STROKE_M = 0.11
PLAIN = Coder(Convention(), USUAL_STROKE_M, np.eye(4))
_REPLAY_M = 1e-4
_REPLAY_RAD = 5e-4


def as_column(values: np.ndarray) -> np.ndarray:
    """LeRobot stores a vector of one as a scalar."""
    values = values.reshape(len(values), -1)
    values = values.astype(np.float32) if values.dtype == float else values
    return values[:, 0] if values.shape[1] == 1 else values


def apart(values: np.ndarray, count: int) -> list[np.ndarray]:
    """Each robot's part of a column."""
    return [part[:, 0] if part.shape[1] == 1 else part for part in np.hsplit(values.reshape(len(values), -1), count)]


def coders(convention: Convention, layout: Layout, bases: Sequence[Base]) -> list[tuple[int, Coder]]:
    """Each robot's number and coder, in the convention's order."""
    if convention.frame == "base" and len(bases) != layout.robots:
        remedy = "Add --robot NAME, or use the world frame."
        raise UmiError("bad_setting", "It does not say where its arm stands.", remedy)
    frames = map(base_pose, bases) if convention.frame == "base" else [np.eye(4)] * layout.robots
    stroke = layout.stroke or USUAL_STROKE_M
    found = list(enumerate(Coder(convention, stroke, frame, layout.is_mobile) for frame in frames))
    return found[::-1] if convention.first == "left_first" else found


def _motion(streams: Streams, robot: int, convention: Convention, goal: bool = False) -> Motion:
    pose, width, joints = (GOAL_POSE, GOAL_WIDTH, GOAL_JOINTS) if goal else (POSE, WIDTH, JOINTS)
    if convention.space == "pose":
        camera = camera_poses(streams) if convention.frame == "camera" else None
        if convention.frame == "camera" and camera is None:
            remedy = "Use another frame, or only episodes that `umi process` made of bare hands."
            raise UmiError("bad_setting", "Where its camera was is not known.", remedy)
        return Motion(streams[width][:, robot], streams[pose][:, robot], T_world_camera=camera)
    if joints not in streams:
        raise UmiError("bad_setting", "It has no joints to make actions of.", "Add --robot NAME.")
    angles = streams[joints][:, robot]
    if (fingers := streams.get(finger_joints_of(robot))) is not None:
        angles = np.c_[angles, fingers]
    widths = streams[width] if goal else streams.robot_widths
    return Motion(widths[:, robot], joints=angles, base_speeds=streams.get(BASE_ACTION))


def motions(streams: Streams, robot: int, convention: Convention) -> tuple[Motion, Motion | None]:
    """What was done and, where the convention is of that, what was commanded."""
    commanded = GOAL_POSE in streams and convention.mode == "absolute" and convention.frame != "camera"
    return _motion(streams, robot, convention), _motion(streams, robot, convention, goal=True) if commanded else None


def states_of(streams: Streams, robot: int, coder: Coder) -> np.ndarray:
    """One robot's part of the state. Padding has no place of its own, so it is taken to be where the other is."""
    padded = streams[ROBOT_IS_PAD][0] if ROBOT_IS_PAD in streams else np.zeros(streams.robots, bool)
    others = [robot if padded[robot] or padded[other] else other for other in range(streams.robots) if other != robot]
    own, *rest = (_motion(streams, each, coder.convention) for each in (robot, *others))
    return coder.states(own, rest).astype(np.float32)


def _run_chunks(coder: Coder, state: np.ndarray, action: np.ndarray, motion: Motion) -> tuple[Motion, np.ndarray]:
    """Where each row's chunk leads from that row's own state, and the rows that it should lead to."""
    convention = coder.convention
    rows = np.arange(len(motion))
    starts = coder.absolute.decode(state, motion.camera_alone).rows(np.repeat(rows, convention.chunk))
    starts = starts.camera_alone if convention.mode == "absolute" else starts
    ahead = np.minimum(rows[:, None] + convention.rows_ahead, rows[-1]).ravel()
    return coder.decode(action.reshape(len(ahead), -1), starts), ahead


def replay_error(
    coder: Coder, state: np.ndarray, action: np.ndarray, motion: Motion, goals: Motion | None
) -> str | None:
    """How far the actions stray from the path, if they do. Those that cannot be run end to end are run row by row."""
    if coder.convention.history:  # Such a state does not say where the tool is.
        state = coder.absolute.states(motion)
    if coder.convention.start == coder.convention.stride == 1 and coder.convention.frame != "camera":
        path, to = targets_of(motion, goals)
        reached = coder.replay(state[0], action)
    else:
        path = motion
        reached, to = _run_chunks(coder, state, action, motion)
    wanted = replace(path, width=coder.width(coder.opening(path.width))).rows(to)
    errors = {"m of width": (np.abs(reached.width - wanted.width), _REPLAY_M)}
    if (A := reached.T_world_tool) is not None and (B := wanted.T_world_tool) is not None:
        errors["m"] = norm(A[:, :3, 3] - B[:, :3, 3]), _REPLAY_M
        errors["rad"] = angle_between(A[:, :3, :3], B[:, :3, :3]), _REPLAY_RAD
    elif reached.joints is not None and wanted.joints is not None:
        errors["rad at a joint"] = np.abs(reached.joints - wanted.joints).max(1), _REPLAY_RAD
    for quantity, (error, most) in errors.items():
        if not (error <= most).all():
            row = np.argmin(error <= most) * len(motion) // len(error)
            return f"by {error.max():.2g} {quantity}, from row {row} on"
    return None


def states_and_actions(episode: Episode, streams: Streams, layout: Layout, convention: Convention) -> Columns:
    """Raises UmiError unless the actions, as they are stored, give the path back."""
    if not episode.metric and (convention.space == "joints" or convention.frame == "base"):
        remedy = f"Use actions that need neither joints nor a base. {UNSCALED.remedy}"
        raise UmiError.of(replace(UNSCALED, remedy=remedy))
    states = []
    actions = []
    for robot, coder in coders(convention, layout, episode.bases):
        motion, commanded = motions(streams, robot, convention)
        states.append(states_of(streams, robot, coder))
        actions.append(coder.actions(motion, commanded).astype(np.float32))
        if error := replay_error(coder, states[-1], actions[-1], motion, commanded):
            message = f"Replayed open loop, its actions miss the path {error}."
            raise UmiError("replay_failed", message, "Run `umi check` on the source, or use absolute actions.")
    return {STATE: np.hstack(states), ACTION: np.hstack(actions)}


def _plain_states(streams: Streams, goal: bool) -> np.ndarray:
    each = [PLAIN.states(_motion(streams, robot, PLAIN.convention, goal)) for robot in range(streams.robots)]
    return as_column(np.hstack(each))


def tool_columns(episode: Episode, streams: Streams, layout: Layout, convention: Convention) -> Columns:
    if not layout.joint_names:
        streams = streams.without(JOINTS, GOAL_JOINTS, FEASIBLE)
    columns = states_and_actions(episode, streams, layout, convention)
    if convention.of_state != Convention() or convention.history:
        columns[TOOL_STATE] = _plain_states(streams, goal=False)
    if GOAL_POSE in streams:
        columns[TOOL_GOAL] = _plain_states(streams, goal=True)
    columns |= {column: as_column(streams[name]) for column, name in PLAIN_COLUMNS.items() if name in streams}
    columns["position_sigma"] = np.nan_to_num(columns["position_sigma"], nan=UNKNOWN_SIGMA)
    columns[METRIC] = as_column(np.full((len(streams), layout.robots), episode.metric))
    if not episode.metric and layout.joint_names:
        # Every episode of a dataset has the same columns, so the missing arm is padded and masked.
        columns[JOINT_STATE] = as_column(np.zeros((len(streams), layout.robots, len(layout.joint_names))))
        columns["feasible"] = np.zeros_like(columns[METRIC])
    return columns


def part_names(layout: Layout, convention: Convention) -> dict[str, list[str]]:
    robots = list(range(layout.robots))
    ordered = robots[::-1] if convention.first == "left_first" else robots
    coder = replace(PLAIN, convention=convention, is_mobile=layout.is_mobile)

    def for_each(order: list[int], names: Callable[[tuple[str, ...]], Sequence[str]]) -> list[str]:
        every = [(robot, name) for robot in order for name in names(layout.actuated_names_of(robot))]
        return [f"robot{robot}_{name}" if len(order) > 1 else name for robot, name in every]

    def of_the_arm(joints: tuple[str, ...]) -> Sequence[str]:
        return joints[: len(layout.joint_names)]

    return {
        STATE: for_each(ordered, partial(coder.state_names, others=layout.robots - 1)),
        ACTION: for_each(ordered, coder.names),
        TOOL_STATE: for_each(robots, PLAIN.names),
        TOOL_GOAL: for_each(robots, PLAIN.names),
        JOINT_STATE: for_each(robots, of_the_arm),
        JOINT_GOAL: for_each(robots, of_the_arm),
    }


def digest_of(columns: Columns) -> str:
    """Of where the tools were, which is the same in every format and convention."""
    values = columns.get(TOOL_STATE, columns.get(STATE, columns.get(ACTION)))
    return hashlib.sha256(np.ascontiguousarray(values, np.float32).tobytes()).hexdigest()[:16]


def flat_names(names: Any) -> list[str]:
    """LeRobot has a column's part names as a list, or as lists under headings."""
    if isinstance(names, dict):
        return [name for group in names.values() for name in flat_names(group)]
    return names if isinstance(names, list) and all(isinstance(name, str) for name in names) else []
