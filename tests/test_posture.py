"""Bodies move as the person did: upright, in one place, and alike from take to take."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest

import umi_tools
from benchmarks.arms import FREE, TIMES, episode, followed, load
from benchmarks.bodies import body
from umi_tools.config import load_settings
from umi_tools.core.convention import parse
from umi_tools.core.geometry import angle_between, base_pose, exp, norm, pose, rotation_from_axes
from umi_tools.core.streams import BASE_POSE, FEASIBLE, GRASPING, JOINTS, POSE, WIDTH, Streams, camera_pose_of
from umi_tools.core.vision.framing import camera_pose_stream
from umi_tools.datasets.actions.columns import motions
from umi_tools.retarget import posture
from umi_tools.retarget.collision.trunk import into_trunk
from umi_tools.retarget.dexterous.fingers import Fingers
from umi_tools.retarget.dexterous.hands import hand_for
from umi_tools.retarget.kinematics.ik import Solved
from umi_tools.retarget.takes import FILMED_AT, Tools, follow_take

from .sample import codes, told
from .test_robot_models import urdf

SECONDS = np.arange(120) / 30
G1 = body("g1")


def seated(seed, yaw=2.0, roll=0.0, reach=0.1):
    """Two hands that point inwards, as pinches do, below a head that looks about. They open wide when empty."""
    rng = np.random.default_rng(seed)
    hands = []
    for side in (-1, 1):
        sway = np.sin(SECONDS[:, None] * rng.uniform(0.5, 1.2, 6) + rng.uniform(0, 7, 6))
        R = rotation_from_axes(np.array([-side, 0, 0.2]), np.array([0.45, -side, -0.2])) @ exp(np.array([0, 0, roll]))
        hands.append(pose(R @ exp(0.2 * sway[:, 3:]), [0.35, 0.17 * side, -0.35] + reach * sway[:, :3] * [1, 0.6, 1]))
    looking = exp(np.outer(0.5 * np.sin(SECONDS), [0, 0, 1])) @ rotation_from_axes(
        np.array([0, -1.0, 0]), np.array([1, 0, -0.7])
    )
    T_world_person = base_pose([1, -2, 1.2, yaw])
    holds = np.tile(SECONDS[:, None] > 2, 2)
    values = {POSE: T_world_person @ np.stack(hands, 1), WIDTH: np.where(holds, 0.03, 0.13), GRASPING: holds}
    streams = Streams.of_camera(SECONDS).with_values(values)
    head = camera_pose_stream(T_world_person @ pose(looking, np.zeros(3)))
    return streams.with_streams({camera_pose_of(0): head, FILMED_AT: replace(head, values=SECONDS)})


def retargeted(arm, *pieces, stands=None):
    hands = Tools(("right", "left"), are_bare_hands=True)
    return follow_take(list(pieces), ("clip",), hands, arm.robot, stands, np.zeros((0, 3)), load_settings().arm)


@pytest.mark.parametrize("seed", range(3))
def test_a_humanoid_does_seated_work_upright_and_in_the_persons_place(seed):
    taken = seated(seed, yaw=seed - 2.0)
    result = retargeted(G1, taken)
    (streams,) = result.pieces
    assert streams[FEASIBLE].all() and not result.findings
    assert np.degrees(np.abs(streams[JOINTS][:, 0, :3])).max() < 15
    x, y, _, yaw = result.bases[0][0]
    assert abs(yaw - (seed - 2)) < 0.4 and np.hypot(x - 1, y + 2) < 0.3
    for tool, arm in enumerate(G1.for_tools(2)):
        shoulder, elbow = arm.skeleton(streams[JOINTS][:, tool])[:, [5, 7]].swapaxes(0, 1)
        drop = shoulder[:, 2] - elbow[:, 2]
        assert drop.min() > 0 and np.median(drop) > 0.08 and (np.abs(elbow[:, 1]) > 0.15).all()
        done = base_pose(result.bases[0][0]) @ arm.replay(streams[JOINTS][:, tool])
        assert np.abs(done - streams.robot_poses[:, tool]).max() < 1e-4


def test_jaws_are_turned_alike_throughout_a_take_and_the_filmed_rows_stay():
    pieces = seated(0, roll=np.pi), replace(seated(1, yaw=2.6, roll=np.pi), times=SECONDS + 10)
    result = retargeted(G1, *pieces)
    turns = []
    for filmed, streams in zip(pieces, result.pieces, strict=True):
        assert streams[FEASIBLE].all() and all((streams[name] == filmed[name]).all() for name in (POSE, WIDTH))
        assert norm((streams.robot_poses - filmed[POSE])[..., :3, 3]).max() < 1e-6
        turns.append(filmed[POSE][..., :3, :3].mT @ streams.robot_poses[..., :3, :3])
        assert motions(streams, 0, parse("joints"))[0].width.max() == pytest.approx(G1.robot.gripper.stroke)
    turns = np.concatenate(turns)
    assert np.abs(turns - turns[0]).max() < 1e-5
    assert np.degrees(angle_between(turns[0], np.diag([-1.0, -1, 1]))).max() < 25.01
    assert result.bases[1][0][3] - result.bases[0][0][3] == pytest.approx(0.6, abs=0.25)


def test_a_grasp_that_is_too_wide_is_still_infeasible():
    result = retargeted(G1, seated(0).with_values({GRASPING: np.ones((len(SECONDS), 2), bool)}))
    assert {each.code for each in result.findings} == {"gripper_range"} and result.fit.feasible_share < 0.6


def test_a_lone_arm_takes_the_half_turn_only_where_it_must():
    ur = load("ur5e")
    joints = [
        *ur.robot.joints[:-1],
        replace(ur.robot.joints[-1], range=tuple(ur.robot.joints[-1].home + np.array([-60, 60]))),
    ]
    poses = ur.replay(ur.home + 0.1 * np.sin(SECONDS)[:, None])
    for half in (False, True):
        taken = episode(poses @ base_pose([0, 0, 0, half * np.pi]), times=SECONDS)
        taken = taken.with_streams({FILMED_AT: seated(0).named[FILMED_AT]})
        (streams,) = retargeted(type(ur)(replace(ur.robot, joints=joints)), taken, stands=[FREE]).pieces
        assert streams[FEASIBLE].all() and np.allclose(streams.robot_poses, taken[POSE], atol=1e-5) != half


@pytest.mark.parametrize("reach", [0.05, 0.45])
def test_wheels_stay_still_for_a_seated_person_and_cost_no_row(reach):
    wheeled, fixed = (retargeted(body("tiago_pro", *more), seated(4, reach=reach)) for more in ([], ["mobile=fixed"]))
    assert np.ptp(wheeled.pieces[0][BASE_POSE], axis=0).max() == 0
    assert wheeled.fit.feasible_share == fixed.fit.feasible_share and (fixed.fit.feasible_share == 1) == (reach < 0.1)


def test_the_centre_of_mass_is_mujocos_and_a_heavy_load_topples():
    joints = np.random.default_rng(0).uniform(-0.5, 0.5, 10)
    one = replace(G1.robot, left=None, is_a_limb=True, gripper=replace(G1.robot.gripper, mass=0))
    model = mujoco.MjModel.from_xml_string(urdf(one))
    data = mujoco.MjData(model)
    data.qpos = joints
    mujoco.mj_forward(model, data)
    legs = G1.robot.legs
    mass = model.body_subtreemass[1]
    wanted = (mass * data.subtree_com[1] + legs.mass * np.array(legs.centre)) / (mass + legs.mass)
    assert mass + legs.mass == pytest.approx(33.34, abs=0.01), "as Unitree's file has it"
    assert posture.centre_of_mass(type(G1)(one), joints[None, None])[0] == pytest.approx(wanted, abs=1e-5)

    ahead = np.array([[np.radians([0, 0, 15, -80, 15 * side, 0, 70, 0, 0, 0]) for side in (-1, 1)]])
    both = posture.centre_of_mass(G1, ahead)[0]
    assert abs(both[1]) < 0.002 and not posture.balance(G1, ahead)[0].rows.any()
    assert posture.balance(type(G1)(G1.robot, payload_kg=3), ahead)[0].rows.all()


def test_a_bent_waist_a_stop_a_raised_elbow_and_a_hand_in_the_head_are_named():
    def said(degrees):
        solved = Solved(np.tile(np.radians(degrees), (30, 1)), np.zeros(30), np.zeros(30))
        return " ".join(
            each.message for breach in posture.unnatural(G1, solved, 30) for each in breach.findings(SECONDS)
        )

    home = np.degrees(G1.home)
    assert not said(home)
    assert "waist_pitch_joint is 25° from upright" in said(home + 25 * np.eye(10)[2])
    assert "right_wrist_yaw_joint is as far as it can go" in said(home + 83 * np.eye(10)[9])
    assert "elbow" in said([0, 0, 0, -170, -20, 170, -30, 0, 0, 0])
    at_home, at_the_face = into_trunk(G1, np.radians([home, [0, 0, 0, -90, -5, 45, -35, 0, 0, 0]]))
    assert at_home < 0 < at_the_face


def test_a_take_on_another_branch_than_its_peers_is_named_by_check(tmp_path):
    ur = load("ur5e")
    takes = []
    for number in range(5):
        joints = ur.home + 0.3 * np.sin(TIMES * (1 + number / 10))[:, None] + 0.01 * number
        poses = ur.replay(joints)[:, None]
        joints[:, 5] += 2 * np.pi * (number == 3)
        made = {"times": TIMES, "poses": poses, "widths": np.full((len(TIMES), 1), 0.04), "joints": joints[:, None]}
        takes.append(umi_tools.Episode(id=f"take{number}", **made))
    for name, some in ("all", takes), ("alike", takes[:3]):
        umi_tools.export(some, tmp_path / name, format="lerobot")
    (found,) = (each for each in told("check", tmp_path / "all")["warnings"] if each["code"] == "unusual_joints")
    assert "take3" in found["source"] and "360°" in found["message"]
    assert "unusual_joints" not in codes(told("check", tmp_path / "alike")["warnings"])


def test_like_poses_give_like_joints_whatever_came_before():
    rest = np.stack([arm.replay(arm.home[None])[0] for arm in G1.for_tools(2)])
    ends = []
    for sign in (-1, 1):
        away = sign * np.clip(1 - TIMES / 1.5, 0, 1)[:, None] ** 2
        poses = [pose(T[:3, :3] @ exp(away * [0.3, 0.6, 0.4]), T[:3, 3] + away * [0.03, 0.1, 0.1]) for T in rest]
        ends.append(followed(G1, Streams.side_by_side(list(map(episode, poses))), [FREE] * 2).streams[JOINTS][-1])
    assert np.degrees(np.abs(ends[0] - ends[1])).max() < 2


def test_a_mix_of_one_arms_joints_and_twos_passes_the_check(tmp_path):
    rest = np.stack([arm.replay(arm.home[None])[0] for arm in G1.for_tools(2)])
    poses = pose(rest[:, :3, :3], rest[:, :3, 3] + 0.05 * np.sin(SECONDS)[:, None, None])
    takes = [
        umi_tools.Episode(id=f"with{n}", times=SECONDS, poses=poses[:, :n], widths=np.full((120, n), 0.04))
        for n in (1, 2)
    ]
    for take in takes:
        umi_tools.export([take], tmp_path / take.id, format="lerobot")
    sources = [tmp_path / take.id for take in takes]
    umi_tools.export(sources, tmp_path / "mix", format="lerobot", robot="g1", action="joints", mix=True)
    assert told("check", tmp_path / "mix")["passed"]


@pytest.mark.parametrize("name", ["g1", "tiago_pro"])
def test_a_bodys_hands_have_their_thumbs_up_or_inwards(name):
    robot = body(name, "hands=[inspire]")
    for inwards, arm, side in zip((1, -1), robot.for_tools(2), ("right", "left"), strict=True):
        fingers = Fingers(hand_for(robot.robot, side))
        thumb, _, middle = fingers.points(fingers.flat[None])[0, :3] @ arm.replay(arm.home[None])[0, :3, :3].T
        assert (thumb - middle) @ [0, inwards, 1] > 0.03


def test_two_hands_that_meet_are_two_grippers_that_collide():
    taken = seated(0)
    poses = taken[POSE].copy()
    poses[:, 1, :3, 3] += (SECONDS / SECONDS[-1])[:, None] * (poses[-1, 0, :3, 3] - poses[-1, 1, :3, 3])
    result = retargeted(G1, taken.with_values({POSE: poses}))
    assert any("the other gripper" in each.message for each in result.findings)
    assert result.pieces[0].feasible[:60].all() and not result.pieces[0].feasible[-1]


def test_a_jump_of_one_row_is_a_jolt_that_slowing_is_not_said_to_cure():
    poses = seated(0)[POSE].copy()
    poses[60:, 0] = poses[60:, 0] @ base_pose([0, 0, 0, 0.3])
    result = retargeted(G1, seated(0).with_values({POSE: poses}))
    assert "jolted" in result.findings[0].message and result.fit.slowing is None
    assert np.flatnonzero(~result.pieces[0].feasible).tolist() == list(range(56, 64))
