"""Paths made from known joint motions, so that what the arm must do is known."""

import numpy as np
import pytest

from umi_tools.core import shipped
from umi_tools.core.episode import ToolPath
from umi_tools.core.geometry import exp, pose
from umi_tools.retarget.arm import Arm, Robot
from umi_tools.retarget.following import retarget
from umi_tools.retarget.placement import place_base

ARM = Arm(shipped.load(Robot, "calibration/robots", "ur5e"))
TIMES = np.arange(240) / 60
WAVE = np.sin(2 * TIMES)


def _episode(joints, width=0.05, T_world_base=None):
    poses, zeros = np.array([ARM.pose(row) for row in joints]), np.zeros(len(TIMES))
    poses = poses if T_world_base is None else T_world_base @ poses
    return ToolPath(TIMES, np.arange(len(TIMES)), poses, zeros + width, zeros, zeros > 0, zeros > 0)


def _moving(joint, angles):
    return ARM.home + np.outer(angles, np.eye(6)[joint])


def _findings(episode):
    return {finding.code: finding.message for finding in retarget(ARM, np.eye(4), episode)[1]}


def test_the_joints_that_made_a_path_are_recovered():
    joints = ARM.home + 0.5 * np.sin(TIMES[:, None] * np.arange(1, 7) / 2)
    followed, findings = retarget(ARM, np.eye(4), _episode(joints))
    assert np.abs(followed.joints - joints).max() < 1e-4 and followed.feasible.all() and not findings


@pytest.mark.parametrize(
    ("joints", "code", "says"),
    [
        (_moving(0, np.radians(100) * WAVE), "joint_speed", "shoulder_pan turns at 200°/s, and its limit is 180°/s"),
        (_moving(5, np.radians(100) * TIMES), "joint_limit", "wrist_3 goes 38° beyond"),
        (_moving(1, 0.2 * np.sin(20 * TIMES)), "torque", "shoulder_lift needs"),
        (_moving(4, np.radians(89.5) * np.sin(TIMES / 2)), "singularity", "singularity"),
    ],
)
def test_a_limit_is_named_with_its_joint(joints, code, says):
    findings = retarget(ARM, np.eye(4), _episode(joints))[1]
    assert any(finding.code == code and says in finding.message for finding in findings)


def test_the_robots_stroke_is_checked():
    assert "120 mm" in _findings(_episode(_moving(0, 0.1 * WAVE), width=0.12))["gripper_range"]


def test_pose_noise_does_not_pass_for_acceleration():
    episode = _episode(_moving(0, 0.3 * WAVE))
    episode.T_world_tool[:, :3, 3] += np.random.default_rng(0).normal(0, 0.001, (len(TIMES), 3))
    assert not _findings(episode)


def test_the_base_is_placed_wherever_the_work_is():
    elsewhere = pose(exp(np.array([0, 0, 2.5])), np.array([3.0, -2, 0]))
    episode = _episode(ARM.home + 0.3 * np.sin(TIMES[:, None] * np.arange(1, 7) / 2), T_world_base=elsewhere)
    assert retarget(ARM, place_base(ARM, [episode], 0), episode)[0].feasible.all()
