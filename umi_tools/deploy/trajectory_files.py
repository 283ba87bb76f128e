"""A joint trajectory as CSV, or as ROS 2's JointTrajectory in YAML or in a bag."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from mcap.writer import CompressionType
from mcap.writer import Writer as McapFile

from umi_tools.core.findings import UmiError
from umi_tools.datasets.writers.mcap import ros_header, ros_message, ros_types

from .trajectories import Trajectory, needed_rows

_TIME = "time_from_start_s"
_LONGEST_ARGUMENT = (128 << 10) - 1  # Linux's MAX_ARG_STRLEN.
_MARK = "umi replay"
_KIND = "trajectory_msgs/msg/JointTrajectory"


def _duration(seconds: float) -> dict[str, int]:
    return dict(zip(("sec", "nanosec"), divmod(round(seconds * 1e9), 10**9), strict=True))


def _write_csv(path: Path, trajectory: Trajectory) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow([_TIME, *trajectory.joint_names, *trajectory.gripper_names])
        rows.writerows(np.c_[trajectory.times, trajectory.positions, trajectory.widths].round(7).tolist())


def _yaml(arms: Trajectory, rows: slice | np.ndarray) -> str:
    columns = arms.times[rows], arms.positions[rows].round(7).tolist(), arms.velocities[rows].round(7).tolist()
    points = [
        {"positions": positions, "velocities": velocities, "time_from_start": _duration(time_s)}
        for time_s, positions, velocities in zip(*columns, strict=True)
    ]
    message = {"joint_names": arms.joint_names, "points": points}
    return f"# {_KIND}, by {_MARK}\n{yaml.safe_dump(message, default_flow_style=None, width=1000)}"


def _write_yaml(path: Path, trajectory: Trajectory) -> None:
    """The arms' message, which `ros2 topic pub` takes as one argument."""
    arms = trajectory.parts()[0]
    if len(text := _yaml(arms, slice(None))) > _LONGEST_ARGUMENT:
        text = _yaml(arms, needed_rows(arms))
    if len(text) > _LONGEST_ARGUMENT:
        message = f"Its {arms.times[-1]:.0f} s need {len(text) >> 10} kB of YAML, and a command's argument holds 128."
        raise UmiError("too_large", message, "Write an .mcap, and play that with `ros2 bag play`.", path.name)
    path.write_text(text)


def _message(names: list[str], times: np.ndarray, positions: np.ndarray, velocities: np.ndarray) -> Any:
    none = np.zeros(0)
    durations = [ros_message("builtin_interfaces/Duration", *_duration(time_s).values()) for time_s in times]
    points = [
        ros_message(
            "trajectory_msgs/JointTrajectoryPoint", np.array(position), np.array(velocity), none, none, duration
        )
        for position, velocity, duration in zip(positions, velocities, durations, strict=True)
    ]
    return ros_message("trajectory_msgs/JointTrajectory", ros_header(0, ""), names, points)  # A stamp of 0 means now.


def _write_mcap(path: Path, trajectory: Trajectory) -> None:
    times = trajectory.times
    arms, *hands = (_message(each.joint_names, times, each.positions, each.velocities) for each in trajectory.parts())
    topics = {"/joint_trajectory": arms} | {f"/hand{number}_trajectory": each for number, each in enumerate(hands)}
    if not hands:
        no_speeds = np.zeros((len(times), 0))
        topics["/gripper_trajectory"] = _message(trajectory.gripper_names, times, trajectory.widths, no_speeds)
    with path.open("wb") as file:
        bag = McapFile(file, compression=CompressionType.NONE)
        bag.start("ros2", _MARK)
        schema = bag.register_schema(_KIND, "ros2msg", ros_types().generate_msgdef(_KIND, ros_version=2)[0].encode())
        for topic, message in topics.items():
            channel = bag.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})
            bag.add_message(channel, 0, bytes(ros_types().serialize_cdr(message, _KIND)), 0)
        bag.finish()


@dataclass(frozen=True)
class Form:
    write: Callable[[Path, Trajectory], None]
    mark: str  # That such a file has if umi wrote it.


FORMS = {
    ".csv": Form(_write_csv, _TIME),
    ".yaml": Form(_write_yaml, _MARK),
    ".yml": Form(_write_yaml, _MARK),
    ".mcap": Form(_write_mcap, _MARK),
}
