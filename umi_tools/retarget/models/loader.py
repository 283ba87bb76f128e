"""A robot, by its name or from its file."""

import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from umi_tools.config import ArmSettings
from umi_tools.core import shipped
from umi_tools.core.episode import Layout
from umi_tools.core.findings import UmiError, naming
from umi_tools.core.hand import SIDES
from umi_tools.retarget.dexterous.hands import as_gripper, worn_as_by_a_person
from umi_tools.retarget.kinematics.arm import Arm

from .arm_builder import build_robot
from .description import Description
from .hand_builder import build_hand
from .robot import DexterousHand, Drive, Hand, Robot
from .urdf import read_urdf

_LARGEST_URDF = 8 << 20
_MOST_LINKS = 500  # A humanoid with two hands has about 150.
_MJCF = re.compile(r"(?>\s+|<\?.*?\?>|<!--.*?-->)*+<mujoco", re.DOTALL)  # As its root: a URDF may hold one too.
_HAND_READING = "The {side} hand, whose thumb ends at {tip}, is put straight on the flange with no adapter."


def read_description(path: Path, xacro: Mapping[str, object] | None = None) -> Description:
    if path.stat().st_size > _LARGEST_URDF:
        raise UmiError("bad_robot", f"A URDF is limited to {_LARGEST_URDF >> 20} MB.", "Name the robot's URDF.", path)
    text = path.read_text("utf-8-sig", errors="replace")
    if (count := max(text.count("<link"), text.count("<body"))) > _MOST_LINKS:
        raise UmiError(
            "bad_robot", f"It has {count} links, and the limit is {_MOST_LINKS}.", "Give the robot alone.", path
        )
    if not _MJCF.match(text):
        return read_urdf(text, path, xacro)
    from .mjcf import read_mjcf  # MuJoCo is slow to load.

    return read_mjcf(path)


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def _hand_files(name: str) -> list[Path]:
    """A shipped hand's name stands for both sides."""
    known = shipped.known("calibration/hands")
    both = [known[each] for side in SIDES if (each := f"{name.lower()}_{side}") in known]
    return both or [shipped.find("calibration/hands", name)]


def load_hand(path: Path) -> DexterousHand:
    if _is_yaml(path):
        return shipped.validated(DexterousHand, shipped.read_yaml(path), path)
    with naming(path):
        return build_hand(read_description(path))


def _with_grippers(robot: Robot, change: Callable[[Hand], Hand]) -> Robot:
    left = replace(robot.left, gripper=change(robot.left.gripper)) if robot.left else None
    return replace(robot, gripper=change(robot.gripper), left=left)


def _with_hands(robot: Robot, names: list[str]) -> Robot:
    hands = [load_hand(path) for name in names for path in _hand_files(name)]
    if not hands:
        return robot
    if len({hand.side for hand in hands}) < len(hands):
        raise UmiError(
            "bad_setting", "Two hands are for one side.", "Give one name, or a file for each side.", "--hand"
        )
    first = hands[0]
    reading = _HAND_READING.format(side=first.side, tip=first.joints[first.tips[0].joint].name)
    robot = _with_grippers(robot, partial(as_gripper, first))
    if robot.left:
        arms = dict(zip(SIDES, Arm(robot).for_tools(2), strict=True))
        worn = {hand.side: worn_as_by_a_person(hand, arms[hand.side]) for hand in hands}
        left = replace(robot.left, gripper=worn.get("left", robot.left.gripper))
        robot = replace(robot, gripper=worn.get("right", robot.gripper), left=left)
    return replace(robot, hands=hands, reading=f"{robot.reading} {reading}".strip())


def _with_drive(robot: Robot, settings: ArmSettings) -> Robot:
    if settings.mobile == "fixed":
        return replace(robot, drive=None)
    given = (asdict(robot.drive) if robot.drive else {}) | settings.drive
    given |= {"kind": settings.mobile} if settings.mobile else {}
    return replace(robot, drive=shipped.validated(Drive, given, "arm.drive")) if given else robot


def load_robot(name: str, settings: ArmSettings) -> Robot:
    path = shipped.known("calibration/bodies").get(name.lower()) or shipped.find("calibration/robots", name)
    if _is_yaml(path):
        if settings.tips or settings.root:
            raise UmiError("bad_setting", "--tip and --root are for a URDF.", "Leave them out.", name)
        robot = shipped.validated(Robot, shipped.read_yaml(path), path)
    else:
        with naming(path):
            robot = build_robot(read_description(path, settings.xacro), settings.tips, settings.root)
    return with_gripper(_with_hands(_with_drive(robot, settings), settings.hands), settings.gripper)


def with_gripper(robot: Robot, changes: Mapping[str, Any]) -> Robot:
    return _with_grippers(robot, lambda own: shipped.validated(Hand, asdict(own) | dict(changes), "arm.gripper"))


def stored_robot(layout: Layout, settings: ArmSettings) -> Robot:
    """The robot of a dataset. An older one has only its name."""
    if layout.robot_model:
        return shipped.validated(Robot, layout.robot_model, "the manifest's robot")
    if layout.robot == "none":
        raise UmiError(
            "bad_setting", "The dataset does not say what its arm is.", "Give its name or its URDF.", "robot"
        )
    return load_robot(layout.robot, settings)
