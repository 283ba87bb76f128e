"""A body's, a hand's and a base's actions, from the dataset to the commands."""

import csv
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

import umi_tools
from benchmarks.bodies import body, two_armed_motions, walk
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import inverse
from umi_tools.core.streams import POSE

from .sample import told, umi

ROW = 40


def exported(folder, taken, action, *options):
    widths = np.full(taken[POSE].shape[:2], 0.04)
    made = umi_tools.Episode(id="take", times=taken.times, poses=taken[POSE], widths=widths)
    umi_tools.export([made], folder / "filmed.zarr.zip")
    umi("export", folder / "filmed.zarr.zip", "-o", folder / "set", "--format", "lerobot", "--action", action, *options)
    table = pq.read_table(next(folder.glob("set/data/*/*.parquet")))
    return {name: np.array(table[name].to_pylist()) for name in table.column_names}


def watching(folder, joints, **options):
    live = umi_tools.Deployment(folder / "set", **options)
    poses = [arm.replay(own[None, : len(arm.home)])[0] for arm, own in zip(live._arms, joints, strict=True)]
    return live, live.observe([], poses, [0.04] * len(joints), 0.0, joints=joints)


def test_fingers_and_a_base_are_in_the_actions_and_the_commands(tmp_path):
    options = "--robot", "ur5e", "--hand", "allegro", "--mobile", "differential"
    rows = exported(tmp_path, walk(), "joints,relative,chunk=8", *options)
    assert told("check", tmp_path / "set")["passed"]
    joints = np.c_[rows["observation.joint_pos"], rows["robot0_finger_joint_pos"]]
    live, observation = watching(tmp_path, joints[ROW][None])
    assert observation["observation.state"] == pytest.approx(rows["observation.state"][ROW], abs=1e-6)
    controller = umi_tools.Controller(live)
    commands = controller.commands(rows["action"][ROW], 0.0)
    assert np.c_[commands.joints[:, 0], commands.finger_joints[:, 0]] == pytest.approx(joints[ROW + 1 :][:8], abs=1e-5)
    assert commands.base_speeds == pytest.approx(rows["mobile_base_action"][ROW:][:8], abs=1e-5)
    assert np.abs(commands.base_speeds).max() > 0.05
    for column, cause in ((-4, "base moves at"), (-3, "sideways"), (8, "beyond its range")):
        steps = rows["action"][ROW].reshape(8, -1).copy()
        steps[:, column] += 3
        with pytest.raises(UmiError, match=cause):
            controller.commands(steps, 0.0)


def test_poses_alone_do_not_command_a_base(tmp_path):
    exported(tmp_path, walk(), "relative,tool", "--robot", "ur5e", "--mobile", "holonomic")
    with pytest.raises(UmiError, match="--action joints"):
        umi_tools.Controller(umi_tools.Deployment(tmp_path / "set", bases=[(0, 0, 0, 0)]))


def test_both_arms_of_a_body_are_commanded_with_one_waist_and_replayed(tmp_path):
    g1 = body("g1")
    taken = next(two_armed_motions(g1, seed=7))
    taken = replace(taken, times=2 * taken.times)
    rows = exported(tmp_path, taken, "relative,tool,chunk=8", "--robot", "g1", "--base", "0,0,0,0")
    joints = rows["observation.joint_pos"].reshape(len(rows["action"]), 2, -1)
    live, _ = watching(tmp_path, joints[ROW], bases=[(0, 0, 0, 0)])
    commands = umi_tools.Controller(live).commands(rows["action"][ROW], 0.0)
    assert (commands.joints[:, 0, :3] == commands.joints[:, 1, :3]).all()
    for tool, arm in enumerate(g1.for_tools(2)):
        miss = inverse(arm.replay(commands.joints[:, tool])) @ arm.replay(joints[ROW + 1 :][:8, tool])
        assert np.abs(miss - np.eye(4)).max() < 1e-3

    umi("replay", tmp_path / "set", "-o", tmp_path / "path.csv")
    first = next(csv.DictReader((tmp_path / "path.csv").read_text().splitlines()))
    assert len(first) == 1 + 3 + 7 + 7 + 2
    assert float(first["left_shoulder_pitch_joint"]) == pytest.approx(joints[0, 1, 3], abs=1e-5)
