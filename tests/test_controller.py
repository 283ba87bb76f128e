"""Commands follow the demonstration on its own branch, and nothing unsafe gets through."""

import numpy as np
import pytest

from benchmarks import synthetic
from umi_tools import Controller, Deployment, UmiError, export, load_episodes
from umi_tools.core.geometry import base_pose, inverse
from umi_tools.deploy.setups import Setup, write_setup

from .robots import FPS
from .robots import WITHIN_REACH as BASE

ROW = 20


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    source = synthetic.write(folder / "set.zarr.zip", synthetic.source(range(2), 0, FPS, pace=0.5))
    export(source, folder / "set", action="lerobot", robot="ur5e", settings={"arm.bases": [BASE]})
    write_setup(folder / "robot.json", Setup(arm_latency_s=0.1, gripper_latency_s=0.15))
    return folder / "set"


def observing(dataset, joints=lambda each: each, **options):
    episode = next(load_episodes(dataset))
    live = Deployment(dataset, setup=dataset.parent / "robot.json")
    controller = Controller(live, **options)
    T_base_tool = inverse(base_pose(BASE)) @ episode.poses[ROW]
    live.observe([], T_base_tool, episode.widths[ROW], 5.0, joints(episode.joints[ROW]))
    return controller, episode, episode.actions("lerobot")[ROW].reshape(32, 10).copy()


def test_commands_are_the_datasets_joints_without_those_whose_time_has_passed(dataset):
    controller, episode, actions = observing(dataset)
    commands = controller.commands(actions, now_s=5.06)
    assert commands.stale == 5  # 60 ms of thought, 100 of latency, and half a row to spare.
    assert commands.joints == pytest.approx(episode.joints[ROW + 6 : ROW + 33], abs=1e-3)
    assert commands.times_s == pytest.approx(5 + np.arange(6, 33) / FPS)
    assert commands.arm_send_s[:, 0] == pytest.approx(commands.times_s - 0.1)
    assert commands.gripper_send_s[:, 0] == pytest.approx(commands.times_s - 0.15)
    assert any(controller.start_joints == pytest.approx(each.joints[0], abs=1e-5) for each in load_episodes(dataset))
    with pytest.raises(UmiError, match="too late"):
        controller.commands(actions[:4], now_s=5.06)


@pytest.mark.parametrize(
    ("column", "change", "said"),
    [
        (0, np.r_[np.zeros(16), np.full(16, 0.06)], "m/s"),
        (2, np.linspace(0, 0.6, 32), "workspace"),
        (4, np.r_[np.zeros(16), np.full(16, 0.5)], "times its limit"),
        (9, 0.05, "beyond the gripper's range"),
        (1, np.nan, "not a number"),
    ],
)
def test_an_unsafe_action_is_refused(dataset, column, change, said):
    controller, _, actions = observing(dataset)
    actions[:, column] += change
    with pytest.raises(UmiError, match=said):
        controller.commands(actions, now_s=5.01)


def test_a_pose_out_of_reach_is_refused_in_any_workspace(dataset):
    controller, _, actions = observing(dataset, workspace=[[-9, -9, -9], [9, 9, 9]], tool_speed=9)
    actions[:, 2] += np.linspace(0, 1.2, 32)
    with pytest.raises(UmiError, match="misses the pose"):
        controller.commands(actions, now_s=5.01)


def test_a_width_a_little_out_of_range_is_brought_back_and_told(dataset):
    controller, _, actions = observing(dataset)
    actions[:, 9] = -0.002
    commands = controller.commands(actions, now_s=5.01)
    assert (commands.widths == 0).all() and commands.width_trimmed_m == pytest.approx(0.002)


def test_an_arm_that_is_not_as_it_is_said_to_be_is_not_moved(dataset):
    controller, _, actions = observing(dataset, gripper={"length": 0.2})
    with pytest.raises(UmiError, match="35 mm"):
        controller.commands(actions, now_s=5.01)
    controller, _, actions = observing(dataset, lambda joints: None)
    with pytest.raises(UmiError, match="joints="):
        controller.commands(actions, now_s=5.01)
    controller, _, actions = observing(dataset)
    with pytest.raises(UmiError, match="one clock"):
        controller.commands(actions, now_s=1.0)


def test_another_branch_is_refused_unless_it_is_allowed(dataset):
    def turned(joints):
        return joints + 2 * np.pi * np.eye(6)[3] * -np.sign(joints[0, 3])

    controller, _, actions = observing(dataset, turned)
    with pytest.raises(UmiError, match="start_joints"):
        controller.commands(actions, now_s=5.01)
    controller, episode, actions = observing(dataset, turned, any_branch=True)
    assert controller.commands(actions, now_s=5.01).joints[-1] == pytest.approx(
        turned(episode.joints[ROW + 32]), abs=1e-3
    )
