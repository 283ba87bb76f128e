"""Dexterous hands, on a made-up hand that pinches and on a gripper's episodes."""

from dataclasses import asdict

import numpy as np
import pytest

from umi_tools.config import load_settings
from umi_tools.core import shipped
from umi_tools.core.geometry import base_pose, exp, norm, pose, transform
from umi_tools.core.hand import PAD_M, TIPS
from umi_tools.deploy.bodies import manifest_at
from umi_tools.retarget.dexterous import finger_fit
from umi_tools.retarget.dexterous.finger_fit import fit, tips_of
from umi_tools.retarget.dexterous.fingers import Fingers
from umi_tools.retarget.dexterous.hands import like_a_hand
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.models.hand_builder import build_hand
from umi_tools.retarget.models.loader import load_hand
from umi_tools.retarget.models.robot import Robot
from umi_tools.retarget.models.urdf import read_urdf

from . import sample
from .sample import umi

HANDS = shipped.known("calibration/hands")
TIMES = np.arange(45) / 30


def _pinching(side):
    """The fingers point along z and curl towards x. Only the wrist, the knuckles and the tips are placed."""
    joints = np.zeros((len(TIMES), 21, 3))
    joints[:, [5, 9, 13, 17]] = [[0, y, 0.09] for y in (0.025, 0.003, -0.018, -0.038)]
    joints[:, TIPS[2:]] = [[0.05, 0.0, 0.15], [0.045, -0.025, 0.145], [0.04, -0.05, 0.125]]
    half = PAD_M + 0.025 * (1 + np.cos(np.pi * np.minimum(TIMES, 1))) / 2
    across = np.outer(half, [0, 0, 1])
    joints[:, TIPS[0]] = np.subtract([0.07, 0.03, 0.1], across)
    joints[:, TIPS[1]] = np.add([0.07, 0.03, 0.1], across)
    moving = pose(exp(np.outer(TIMES, [0.3, 0.2, 0])), np.outer(TIMES, [0.1, 0, 0.05]))
    return transform(moving[:, None], joints * [1, 1 if side == "right" else -1, 1])


@pytest.mark.parametrize("name", HANDS)
def test_a_pinch_closes_within_the_limits_and_with_no_finger_in_another(name):
    fingers = Fingers(load_hand(HANDS[name]))
    person = _pinching(fingers.hand.side)
    fitted = fit(fingers, like_a_hand(fingers, person), 30)
    tips = tips_of(fingers, fitted)
    gaps = norm(tips[:, 0] - tips[:, 1]) - fingers.pads[:2].sum()
    assert abs(gaps[-1]) < 0.004 and gaps[0] > 0.035
    assert norm((tips - person[:, TIPS[: tips.shape[1]]])[:, :2]).mean() < 0.012
    assert fingers.overlaps(fingers.points(fitted.postures)).max() < 0.004
    degrees = np.degrees(fingers.joints(fitted.postures))
    for joint, values in zip(fingers.hand.joints, degrees.T, strict=True):
        assert joint.range[0] - 1e-6 <= values.min() <= values.max() <= joint.range[1] + 1e-6
        if joint.mimics:
            leader, factor, offset = joint.mimics
            assert values == pytest.approx(factor * degrees[:, fingers.names.index(leader)] + offset)


def test_a_long_clips_windows_meet(monkeypatch):
    fingers = Fingers(load_hand(HANDS["inspire_right"]))
    wanted = like_a_hand(fingers, _pinching("right"))
    whole = fit(fingers, wanted, 30)
    monkeypatch.setattr(finger_fit, "_WINDOW_ROWS", 22)
    monkeypatch.setattr(finger_fit, "_CONTEXT_ROWS", 15)
    assert norm(tips_of(fingers, fit(fingers, wanted, 30)) - tips_of(fingers, whole)).max() < 0.002


def _as_urdf(hand):
    """With names that say nothing, and its fingers in another order."""
    parts = []
    for index, joint in enumerate(hand.joints):
        low, high = np.radians(joint.range)
        xyz, rpy, axis = (" ".join(map(str, each)) for each in (joint.xyz, np.radians(joint.rpy), joint.axis))
        parts.append(
            f'<link name="l{index}"/><joint name="j{99 - index}" type="revolute"><parent link="l{joint.parent}"/>'
            f'<child link="l{index}"/><origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>'
            f'<limit lower="{low}" upper="{high}" effort="1" velocity="5"/></joint>'
        )
    for tip in hand.tips:
        parts.append(
            f'<link name="t{tip.joint}"/><joint name="f{tip.joint}" type="fixed"><parent link="l{tip.joint}"/>'
            f'<child link="t{tip.joint}"/><origin xyz="{" ".join(map(str, tip.xyz))}"/></joint>'
        )
    return f'<robot name="hand"><link name="l-1"/>{"".join(parts)}</robot>'


@pytest.mark.parametrize("name", HANDS)
def test_a_urdfs_side_and_the_order_of_its_fingers_come_from_its_shape(name):
    hand = load_hand(HANDS[name])
    read = build_hand(read_urdf(_as_urdf(hand)))
    assert read.side == name.split("_")[1]
    assert [read.joints[tip.joint].name for tip in read.tips] == [f"j{99 - tip.joint}" for tip in hand.tips]


def test_a_grippers_episode_drives_a_pinch_where_its_jaws_were(processed, tmp_path):
    umi("retarget", processed.folder, "--hand", "allegro", "--retime", "-o", tmp_path)
    ours = sample.Output(tmp_path)
    name = sample.DEMO.name
    manifest = asdict(manifest_at(tmp_path, load_settings())[0])
    robot = shipped.validated(Robot, manifest["robot_model"], None)
    fingers = Fingers(robot.hands[0])
    assert list(manifest["finger_joint_names"]) == fingers.names
    palms = base_pose(ours.entry(name)["arm"]["bases"][0]) @ Arm(robot).replay(ours.column(name, "robot0_joint_pos"))
    points = fingers.points_at(ours.column(name, "robot0_finger_joint_pos"))[:, :2] - [0, 0, robot.gripper.length]
    tips = transform(palms[:, None], points)
    assert norm(tips.mean(1) - ours.column(name, "robot0_eef_pos")).max() < 0.005
    gaps = norm(tips[:, 0] - tips[:, 1]) - fingers.pads[:2].sum()
    assert np.abs(gaps - ours.column(name, "robot0_gripper_width").ravel()).max() < 0.005
