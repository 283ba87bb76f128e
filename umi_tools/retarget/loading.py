"""A robot, by its name or from its file."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from umi_tools.config import ArmSettings
from umi_tools.core import shipped
from umi_tools.core.episode import Layout
from umi_tools.core.findings import UmiError, naming

from .robot import Hand, Robot
from .urdf import from_urdf

_LARGEST_URDF = 8 << 20


def load_robot(name: str, settings: ArmSettings) -> Robot:
    path = shipped.find("calibration/robots", name)
    if path.suffix.lower() in (".yaml", ".yml"):
        robot = shipped.load(Robot, "calibration/robots", name)
    elif path.stat().st_size > _LARGEST_URDF:
        raise UmiError("bad_robot", f"A URDF is limited to {_LARGEST_URDF >> 20} MB.", "Name the robot's URDF.", path)
    else:
        with naming(path):
            robot = from_urdf(path.read_text("utf-8-sig", errors="replace"))
    return with_gripper(robot, settings.gripper)


def with_gripper(robot: Robot, changes: Mapping[str, Any]) -> Robot:
    return replace(robot, gripper=shipped.validated(Hand, asdict(robot.gripper) | dict(changes), "arm.gripper"))


def stored_robot(layout: Layout, settings: ArmSettings) -> Robot:
    """That of a dataset. The first release stored only its name."""
    if layout.robot_model:
        return shipped.validated(Robot, layout.robot_model, "the manifest's robot")
    if layout.robot == "none":
        raise UmiError(
            "bad_setting", "The dataset does not say what its arm is.", "Give its name or its URDF.", "robot"
        )
    return load_robot(layout.robot, settings)


def robot_or_none(name: str, settings: ArmSettings) -> Robot | None:
    return None if name.lower() == "none" else load_robot(name, settings)


def robot_label(name: str) -> str:
    return Path(name).stem.lower()


def robot_labels(names: Iterable[str]) -> dict[str, str]:
    """Each name by a label of its own. Files with one stem are told apart by a number."""
    labels: dict[str, str] = {}
    for name in dict.fromkeys(names):
        numbered = (f"{robot_label(name)}_{number}" for number in count(2))
        labels[next(label for label in chain([robot_label(name)], numbered) if label not in labels)] = name
    return labels
