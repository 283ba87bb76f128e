"""Two arms on one body, mobile bases, and obstacles."""

import json
from dataclasses import replace

import mujoco
import numpy as np
import pytest

import umi_tools
from benchmarks.arms import FREE, TIMES, episode, followed, load
from benchmarks.bodies import body, two_armed_motions, walk
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import base_pose, norm
from umi_tools.core.streams import BASE_ACTION, BASE_POSE, BODY_JOINTS, FEASIBLE, JOINTS, POSE
from umi_tools.retarget.kinematics.branches import attempt
from umi_tools.retarget.kinematics.ik import Solver
from umi_tools.retarget.placement.fixed_base import place_arms

from . import sample
from .sample import umi
from .test_robot_models import urdf

UR = load("ur5e")


def test_one_waist_serves_both_tools_by_mujocos_kinematics():
    g1 = body("g1")
    motions = two_armed_motions(g1, seed=7)
    models = [mujoco.MjModel.from_xml_string(urdf(arm.robot)) for arm in g1.for_tools(2)]
    for _ in range(4):
        streams = followed(g1, next(motions), [FREE] * 2).streams
        assert streams[FEASIBLE].all() and np.ptp(streams[BODY_JOINTS], axis=0).max() > 0.01
        for tool, model in enumerate(models):
            data = mujoco.MjData(model)
            data.qpos = np.r_[streams[BODY_JOINTS][100], streams[JOINTS][100, tool, 3:]]
            mujoco.mj_kinematics(model, data)
            flange = data.body("tool_")
            tip = flange.xpos + g1.robot.gripper.length * flange.xmat.reshape(3, 3)[:, 2]
            assert norm(tip - streams[POSE][100, tool, :3, 3]) < 1e-4


def test_a_body_is_stood_once_on_the_floor_for_both_tools():
    g1 = body("g1")
    taken = next(two_armed_motions(g1, seed=8))
    right, left = place_arms(g1, [taken], 0.0, floor=-0.79)
    assert (right.T_world_base == left.T_world_base).all() and right.T_world_base[2, 3] == pytest.approx(0)


@pytest.mark.parametrize("kind", ["holonomic", "differential"])
def test_a_walk_needs_a_mobile_base_whose_actions_drive_its_path(kind):
    taken = walk()
    assert "out_of_reach" in {each.code for each in followed(UR, taken, place_arms(UR, [taken], 0.0)).findings[0]}
    cart = body("ur5e", f"mobile={kind}")
    result = followed(cart, taken, place_arms(cart, [taken], 0.0))
    assert result.findings == [[]]
    assert not followed(UR, result.streams).streams[FEASIBLE].all(), "another robot's base is no help"
    x, y, yaw = result.streams[BASE_POSE][0]
    for ahead, left, turn in result.streams[BASE_ACTION] / 30:
        heading = yaw + turn / 2
        x += ahead * np.cos(heading) - left * np.sin(heading)
        y += ahead * np.sin(heading) + left * np.cos(heading)
        yaw += turn
    reached = base_pose([x, y, 0, yaw]) @ cart.replay(result.streams[JOINTS][-1])[0]
    assert np.abs(reached - taken[POSE][-1, 0]).max() < 1e-4
    sideways = np.abs(result.streams[BASE_ACTION][:, 1]).max()
    assert sideways < 1e-3 if kind == "differential" else sideways > 0.01


def test_a_base_that_is_too_slow_is_named_and_not_said_to_be_curable():
    cart = body("ur5e", "mobile=holonomic", "drive={speed: 0.05}")
    result = followed(cart, walk(), place_arms(cart, [walk()], 0.0))
    assert any("The base moves at" in each.message for each in result.findings[0]) and result.slowing is None


def _sweep_past_a_shelf():
    """The elbow swings through a thin board that the tool passes far from."""
    joints = np.tile(np.add(UR.home, [0, 0.7, -0.7, 0, 0, 0]), (len(TIMES), 1))
    joints[:, 0] += 0.5 * (TIMES - 2)
    elbow = UR.skeleton(joints)[:, 3]
    corners = (*elbow[120] - [0.005, 0.005, 0.01], *elbow[120] + [0.005, 0.005, 0.01])
    return episode(UR.replay(joints)), elbow, {"the {shelf}": corners}


def test_a_shelf_is_hit_at_the_right_time_and_the_base_is_stood_clear_of_it():
    taken, elbow, shelf = _sweep_past_a_shelf()
    stand = replace(FREE, obstacles=shelf)
    (breach,) = attempt(Solver(UR), stand, TIMES, taken[POSE], UR.home)[0].postures
    apart = norm(elbow - elbow[120])
    assert breach.rows[apart < UR.radii[2:4].min()].all() and not breach.rows[apart > UR.radii[2:4].max() + 0.02].any()
    assert not breach.rows.all() and "into the {shelf}" in next(breach.findings(TIMES)).message
    clear = place_arms(UR, [taken], None, obstacles=shelf)
    assert followed(UR, taken, clear).streams[FEASIBLE].all()


def test_a_bodys_streams_reach_exports_and_go_with_the_body(processed, tmp_path):
    options = "--robot", "g1", "--mobile", "differential", "--obstacle", "far wall=5,5,0,6,6,2", "--fit-width"
    umi("retarget", processed.folder, *options, "-o", tmp_path / "g1")
    ours = sample.Output(tmp_path / "g1")
    waist = ours.column(sample.DEMO.name, "body_joint_pos")
    assert (waist == ours.column(sample.DEMO.name, "robot0_joint_pos")[:, :3]).all()
    told = umi("export", tmp_path / "g1", "-o", tmp_path / "set", "--format", "lerobot", "--action", "joints", "--json")
    assert "actions_partial" not in told.stdout and sample.told("check", tmp_path / "set")["passed"]
    features = json.loads((tmp_path / "set/meta/info.json").read_text())["features"]
    assert features["body_joint_pos"]["names"] == features["action"]["names"][:3]
    assert features["mobile_base_action"]["names"] == ["ahead", "left", "turn"]
    assert features["action"]["names"][-4:] == ["base_ahead", "base_left", "base_turn", "width"]
    assert "mobile base" in umi("replay", tmp_path / "g1", "-o", tmp_path / "path.csv", status=1).stderr
    umi("retarget", tmp_path / "set", "-o", tmp_path / "ur")
    assert not {"body_joint_pos", "mobile_base_pose"} & set(sample.Output(tmp_path / "ur").root["data"])


def test_each_arm_of_a_body_has_its_own_joints_names(tmp_path):
    taken = next(two_armed_motions(body("g1"), seed=7))
    made = umi_tools.Episode(id="both", times=taken.times, poses=taken[POSE], widths=np.full((len(taken), 2), 0.04))
    umi_tools.export([made], tmp_path / "set", format="lerobot", robot="g1", action="joints")
    names = json.loads((tmp_path / "set/meta/info.json").read_text())["features"]["action"]["names"]
    assert [names[3], names[14]] == ["robot0_right_shoulder_pitch_joint", "robot1_left_shoulder_pitch_joint"]
    assert np.abs(next(umi_tools.load_episodes(tmp_path / "set")).poses - taken[POSE][::2]).max() < 1e-4


def test_an_arm_on_wheels_is_not_merged_as_the_same_arm_standing(processed, tmp_path):
    umi("retarget", processed.folder, "--mobile", "holonomic", "-o", tmp_path / "cart")
    sources = [next(umi_tools.load_episodes(processed.folder)), list(umi_tools.load_episodes(tmp_path / "cart"))[1]]
    with pytest.raises(UmiError, match="joints"):
        umi_tools.export(sources, tmp_path / "set", format="lerobot", action="joints")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--obstacle", "shelf=1,2,3"], "two opposite corners"),
        (["--mobile", "holonomic", "--base", "0,0,0,0"], "finds its own way"),
        (["--tip", "tool0"], "for a URDF"),
        (["--hand", "allegro_left"], "right hand is needed"),
    ],
)
def test_options_that_do_not_fit_are_refused(processed, options, said):
    assert said in " ".join(umi("retarget", processed.folder, *options, status=2).stderr.split())


def test_the_view_has_the_robot_the_camera_and_the_streams(processed, tmp_path):
    umi("view", processed.folder, "-o", tmp_path / "take.rrd", "--obstacle", "shelf=0,0,0.5,1,1,0.6")
    written = (tmp_path / "take.rrd").read_bytes()
    for path in (
        "world/robot0",
        "world/map",
        "world/path0",
        "world/obstacles/shelf",
        "cameras/camera0",
        "streams/robot0/joints",
    ):
        assert path.encode() in written
    umi("view", processed.folder, "-o", tmp_path / "take.rrd", status=2)
    assert (tmp_path / "take.rrd").read_bytes() == written
