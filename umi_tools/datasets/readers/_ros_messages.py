"""ROS messages, and Foxglove's in protobuf, as numbers."""

from typing import Any

import numpy as np


def stamp_ns(message: Any, logged_ns: int) -> int:
    """When it was measured, where it says; that is earlier than when it was logged."""
    if hasattr(message, "header"):
        return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec or logged_ns
    if hasattr(getattr(message, "timestamp", None), "nanos"):
        return message.timestamp.seconds * 10**9 + message.timestamp.nanos or logged_ns
    return logged_ns


def pose_of(message: Any) -> list[float]:
    """x, y, z, qx, qy, qz, qw, from a pose, a transform or odometry."""
    while inner := getattr(message, "pose", None) or getattr(message, "transform", None):
        message = inner
    if hasattr(message, "translation"):
        p, q = message.translation, message.rotation
    elif hasattr(message, "orientation"):
        p, q = message.position, message.orientation
    else:
        raise ValueError(f"a {type(message).__name__.replace('__', '/')} holds no pose")
    return [p.x, p.y, p.z, q.x, q.y, q.z, q.w]


def numbers_of(message: Any) -> dict[str, float]:
    """By name, since the order in a JointState is its publisher's whim."""
    if hasattr(message, "joints"):
        return {joint.name: joint.position for joint in message.joints}
    values = next((getattr(message, name) for name in ("position", "data", "value") if hasattr(message, name)), None)
    if not isinstance(values, float | int | np.ndarray):
        raise ValueError(f"a {type(message).__name__.replace('__', '/')} holds no numbers")
    values = np.atleast_1d(values).tolist()
    return dict(zip(getattr(message, "name", None) or map(str, range(len(values))), values, strict=True))


def commands_of(message: Any, stamp: int) -> list[tuple[int, dict[str, float]]]:
    """When each goal of a JointTrajectory holds, and its positions. A lone point is a goal from when it is sent."""
    delays = [point.time_from_start.sec * 10**9 + point.time_from_start.nanosec for point in message.points]
    goals = [dict(zip(message.joint_names, point.positions.tolist(), strict=False)) for point in message.points]
    return [(stamp + (delay if len(goals) > 1 else 0), goal) for delay, goal in zip(delays, goals, strict=True)]
