"""Paths made from known joint motions, so that what the arm must do is known."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from benchmarks.arms import FREE, NAMES, TIMES, easy_motions, episode, followed, load
from umi_tools.core.geometry import exp, pose
from umi_tools.core.streams import FEASIBLE, FRAME, JOINTS, POSE, WIDTH, Streams
from umi_tools.retarget.checks import Stand
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.placement.fixed_base import place_arms

UR, PANDA, VIPER = load("ur5e"), load("panda"), load("viperx300")
GENTLE = 0.3 * np.sin(TIMES[:, None] * np.arange(1, 8) / 4)


def _bump(width_s=0.3):
    """Peaks at 2 s."""
    return np.exp(-(((TIMES - 2) / width_s) ** 2))


def _moving(arm, joint, angles):
    return arm.replay(arm.home + np.outer(angles, np.eye(len(arm.home))[joint]))


def _limited(arm, payload_kg=0, **limits):
    """With every joint held to near home, so that no other branch can avoid a planted fault."""
    joints = [replace(joint, range=(joint.home - 95, joint.home + 95), **limits) for joint in arm.robot.joints]
    return Arm(replace(arm.robot, joints=joints), payload_kg)


@pytest.mark.parametrize("name", NAMES)
def test_easy_motions_on_any_branch_are_feasible_exact_and_continuous(name):
    arm = load(name)
    for joints in islice(easy_motions(arm, seed=7), 4):
        poses = arm.replay(joints)
        rows = followed(arm, episode(poses)).streams
        assert rows[FEASIBLE].all() and np.abs(arm.replay(rows[JOINTS][:, 0]) - poses).max() < 5e-5
        assert (np.abs(np.diff(rows[JOINTS][:, 0], axis=0)) < 1.1 * arm.speeds / 60).all()


def test_the_usual_branch_is_kept_and_another_is_declared():
    joints = UR.home + GENTLE[:, :6]
    usual = followed(UR, episode(UR.replay(joints)))
    assert np.abs(usual.streams[JOINTS][:, 0] - joints).max() < 1e-4 and usual.findings == [[]]
    flipped = [replace(joint, range=(0, 180)) if joint.name == "wrist_2" else joint for joint in UR.robot.joints]
    other = followed(Arm(replace(UR.robot, joints=flipped)), episode(UR.replay(joints)))
    assert [finding.code for finding in other.findings[0]] == ["other_branch"] and other.streams[FEASIBLE].all()


def _shifted(offset):
    return pose(np.eye(3), np.outer(_bump(), offset)) @ UR.replay(UR.home[None])


PLANTED = {
    "out_of_reach": (UR, _shifted([-0.6, 0, 0]), "misses the pose"),
    "joint_limit": (_limited(UR), _moving(UR, 5, np.radians(100) * _bump(1)), "wrist_3 goes 5° beyond"),
    "singularity": (_limited(UR), _moving(UR, 4, np.radians(89.5) * _bump(1)), "singularity"),
    "joint_speed": (_limited(UR), _moving(UR, 0, np.tanh(3.5 * (TIMES - 2))), "and its limit is 180°/s"),
    "joint_acceleration": (
        _limited(UR, acceleration=300),
        _moving(UR, 0, 0.5 * _bump(0.4)),
        "shoulder_pan accelerates",
    ),
    "torque": (_limited(UR, torque=32), _moving(UR, 1, 0.4 * _bump(0.3)), "shoulder_lift needs"),
    "collision": (VIPER, VIPER.replay(VIPER.home + np.outer(_bump(0.6), [0, 0, 1.05, 0, 1.2, 0])), "itself"),
}


@pytest.mark.parametrize("code", PLANTED)
def test_a_planted_violation_is_caught_at_its_time_and_the_path_is_kept(code):
    arm, poses, says = PLANTED[code]
    result = followed(arm, episode(poses))
    found = [finding for finding in result.findings[0] if finding.code == code and says in finding.message]
    assert found and all(1.4 < finding.start_s <= finding.end_s < 2.6 for finding in found)
    rows = result.streams
    assert rows[FEASIBLE][:50].all() and rows[FEASIBLE][-50:].all() and (rows[POSE][:, 0] == poses).all()


def test_the_table_may_be_touched_but_not_entered():
    on_table = [Stand(np.eye(4), 0.0)]
    assert "collision" not in {f.code for f in followed(UR, episode(_shifted([0, 0, -0.262])), on_table).findings[0]}
    (finding,) = (
        f for f in followed(UR, episode(_shifted([0, 0, -0.3])), on_table).findings[0] if f.code == "collision"
    )
    assert "table" in finding.message and finding.start_s < 2 < finding.end_s < 2.2


def test_two_arms_that_meet_are_both_told_and_are_placed_so_as_not_to():
    beside = pose(np.eye(3), np.array([0, -0.3, 0]))
    tools = episode(_moving(UR, 0, 0.5 * _bump(0.8))), episode(beside @ _moving(UR, 0, 0 * TIMES))
    result = followed(UR, Streams.side_by_side(tools), [FREE, Stand(beside, None)])
    for findings in result.findings:
        assert findings and all("other arm" in f.message and 1 < f.start_s < f.end_s < 3 for f in findings)
    apart = Streams.side_by_side([episode(_moving(UR, 0, 0.1 * _bump(0.8))), tools[1]])
    assert followed(UR, apart, place_arms(UR, [apart], 0.0)).findings == [[], []]


def test_a_payload_counts():
    poses = _moving(UR, 0, 0.1 * _bump())
    assert "torque" in {finding.code for finding in followed(_limited(UR, payload_kg=15), episode(poses)).findings[0]}


def test_pose_noise_does_not_pass_for_acceleration():
    poses, rng = _moving(PANDA, 0, GENTLE[:, 3]), np.random.default_rng(0)
    noisy = poses @ pose(exp(rng.normal(0, 0.005, (240, 3))), rng.normal(0, 0.002, (240, 3)))
    assert followed(PANDA, episode(noisy)).findings == [[]]


def test_a_seventh_joint_keeps_the_first_within_its_range():
    narrow = [replace(joint, range=(-15, 15)) if joint.name == "joint1" else joint for joint in PANDA.robot.joints]
    poses = _moving(PANDA, 0, np.radians(40) * np.sin(TIMES * np.pi / 8) ** 2)
    result = followed(Arm(replace(PANDA.robot, joints=narrow)), episode(poses))
    assert result.streams[FEASIBLE].all()


def test_five_joints_keep_the_position_and_report_the_turn():
    arm = load("so101")
    poses = arm.replay(arm.home + GENTLE[:, :5] / 2) @ pose(exp(np.radians([0, 10, 0])), np.zeros(3))
    result = followed(arm, episode(poses))
    assert result.replay_m < 1e-4 and 8 < result.replay_deg < 10.5
    assert [finding.code for finding in result.findings[0]] == ["orientation"]


def test_retiming_slows_only_what_it_must_and_images_and_widths_follow():
    angles, width = np.tanh(6 * (TIMES - 2)), 0.02 + 0.01 * TIMES
    result = followed(_limited(UR), episode(_moving(UR, 0, angles), width), retime=True)
    rows = result.streams
    least = np.maximum(np.abs(np.diff(angles)) / np.pi, 1 / 60).sum() / TIMES[-1]
    assert result.findings == [[]] and least <= result.slowing < 1.04 * least
    assert np.abs(np.diff(rows[JOINTS][:, 0, 0])).max() * 60 < 1.1 * np.pi and np.diff(rows.times) == pytest.approx(
        1 / 60
    )
    filmed = (rows[WIDTH][:, 0] - 0.02) / 0.01
    assert (
        np.abs(rows[FRAME][:, 0] / 60 - filmed).max() < 0.0084
        and np.abs(rows[JOINTS][:, 0, 0] - np.tanh(6 * (filmed - 2))).max() < 1e-3
    )


def test_wide_openings_are_flagged_or_fitted_without_moving_the_grasp():
    width, poses = np.interp(TIMES, [1, 1.5, 2.5, 3], [0.1, 0.06, 0.06, 0.1]), _moving(PANDA, 0, GENTLE[:, 0])
    assert "100 mm" in followed(PANDA, episode(poses, width)).findings[0][0].message
    result = followed(PANDA, episode(poses, width), fit_width=True)
    fitted = result.streams[WIDTH][:, 0]
    assert (
        result.findings == [[]] and fitted.max() == pytest.approx(0.08) and ((fitted <= 0.06) == (width <= 0.06)).all()
    )
    too_big = followed(PANDA, episode(poses, width + 0.03), fit_width=True)
    assert {finding.code for finding in too_big.findings[0]} == {"gripper_range"}


def test_the_base_is_placed_wherever_the_work_is():
    taken = episode(pose(exp(np.array([0, 0, 2.5])), np.array([3.0, -2, 0])) @ UR.replay(UR.home + GENTLE[:, :6] / 2))
    assert followed(UR, taken, place_arms(UR, [taken], 0.0)).findings == [[]]
