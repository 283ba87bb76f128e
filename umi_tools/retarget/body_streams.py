"""The streams that a waist, a mobile base or a dexterous hand adds. They travel as a sensor's do, to every format."""

from dataclasses import replace

import numpy as np

from umi_tools.core.streams import (
    BASE_ACTION,
    BASE_POSE,
    BASE_SPEEDS,
    BODY_JOINTS,
    JOINTS,
    POSE,
    WIDTH,
    Resampling,
    Stream,
    Streams,
    is_of_a_robot,
    robot_tool_of,
)

from .models.robot import Robot
from .placement.mobile_base import twists

FILMED_POSE = "filmed_pose"  # While POSE is of a palm or of turned jaws.
_GRIPPER_PARTS = ["x", "y", "z", *(f"{axis}_axis_{part}" for axis in "xy" for part in "xyz"), "width"]


def with_robot_poses(streams: Streams, T_world_tool: np.ndarray) -> Streams:
    return streams.with_streams({FILMED_POSE: streams.named[POSE]}).with_values({POSE: T_world_tool})


def as_filmed(streams: Streams) -> Streams:
    return streams.with_values({POSE: streams[FILMED_POSE]}).without(FILMED_POSE)


def with_gripper_states(streams: Streams, stroke: float) -> Streams:
    """From the robot's poses, which then give way to the filmed ones."""
    T = streams[POSE]
    states = np.concatenate([T[..., :3, 3], T[..., :3, 0], T[..., :3, 1], streams[WIDTH].clip(0, stroke)[..., None]], 2)
    added = {robot_tool_of(i): named(states[:, i], _GRIPPER_PARTS, Resampling.LINEAR) for i in range(streams.robots)}
    return as_filmed(streams).with_streams(added)


def named(values: np.ndarray, names: list[str], resampling: Resampling = Resampling.CUBIC) -> Stream:
    return Stream(values, "", resampling, {"names": names})


def with_base_path(streams: Streams, path: np.ndarray) -> Streams:
    return streams.with_streams({BASE_POSE: named(path, ["x", "y", "yaw"])})


def with_body_streams(robot: Robot, streams: Streams) -> Streams:
    """Those that follow from the joints and the base's path."""
    added = {}
    if robot.shared:
        names = [joint.name for joint in robot.joints[: robot.shared]]
        added[BODY_JOINTS] = named(streams[JOINTS][:, 0, : robot.shared], names)
    if robot.drive:
        speeds = twists(streams.times, streams[BASE_POSE])
        added[BASE_ACTION] = named(speeds, list(BASE_SPEEDS), Resampling.LINEAR)
    return streams.with_streams(added)


def in_32_bits(streams: Streams) -> Streams:
    """As the other columns are stored."""
    added = {name: stream for name, stream in streams.carried.items() if is_of_a_robot(name)}
    return streams.with_streams({name: replace(each, values=each.values.astype("f4")) for name, each in added.items()})
