"""The presets for vision-language-action models, their plug-in, and scoring what they predict."""

import importlib
import json
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks import synthetic
from umi_tools import Deployment, UmiError, export, load_episodes
from umi_tools.core.geometry import angle_between, exp

from . import robots
from .sample import told, umi


@pytest.fixture(scope="module")
def mixes():
    """The plug-in's module that needs no LeRobot."""
    package = sys.modules["plug_in"] = ModuleType("plug_in")
    package.__path__ = [str(Path(__file__).parents[1] / "lerobot_policy_umi/lerobot_policy_umi")]
    return importlib.import_module("plug_in.mixes")


@pytest.fixture(scope="module")
def episodes(tmp_path_factory):
    """Six of one gripper, and two of two tools that tumble, whose left one is out of view in rows 40 to 59."""
    folder = tmp_path_factory.mktemp("sources")
    one = load_episodes(synthetic.write(folder / "one.zarr.zip", synthetic.source(range(2, 8), fps=30)))
    two = []
    for each in load_episodes(synthetic.write(folder / "two.zarr.zip", robots.two_grippers(range(2)))):
        poses = each.poses.copy()
        poses[..., :3, :3] = exp(each.times[:, None, None] * [0.9, -0.5, 0.7]) @ poses[..., :3, :3]
        visible = np.ones(each.widths.shape, bool)
        visible[40:60, 1] = False
        two.append(replace(each, poses=poses, visible=visible, tasks=("turn it over",)))
    return list(one), two


def column(path, name):
    return np.array(pq.read_table(path / "data", columns=[name])[name].to_pylist())


@pytest.mark.parametrize("preset", ["smolvla", "pi0", "groot", "openpi"])
def test_rows_that_a_trainer_stacks_lead_where_the_tools_went(episodes, tmp_path, preset):
    export(episodes[1], tmp_path, action=preset, images=False)
    assert told("check", tmp_path)["passed"]
    actions, states = column(tmp_path, "action"), column(tmp_path, "observation.state")
    assert (actions.shape[1], states.shape[1]) == (14, 28)
    episode = next(load_episodes(tmp_path))
    live = Deployment(tmp_path, bases=[np.eye(4)] * 2)
    for row in (9, 10):
        observation = live.observe([], episode.poses[row], episode.widths[row], episode.times[row])
    assert observation["task"] == "turn it over"
    assert observation["observation.state"] == pytest.approx(states[10], abs=1e-4)
    poses, widths = live.decode(actions[10:60])
    assert angle_between(poses[0, :, :3, :3], poses[-1, :, :3, :3]).min() > 1
    assert poses == pytest.approx(episode.poses[11:61], abs=1e-4) and widths == pytest.approx(
        episode.widths[11:61], abs=1e-5
    )


def test_groots_and_openpis_own_files_describe_the_rows_also_after_an_append(episodes, tmp_path):
    for preset in ("groot", "openpi"):
        export(episodes[1][0], tmp_path / preset, action=preset)
        export(episodes[1][1], tmp_path / preset, append=True)
    modality = json.loads((tmp_path / "groot/meta/modality.json").read_text())
    spans = {name: (each["start"], each["end"]) for name, each in modality["action"].items()}
    assert spans == {
        "right_eef_step": (0, 6),
        "right_gripper": (6, 7),
        "left_eef_step": (7, 13),
        "left_gripper": (13, 14),
    }
    assert sum(each["end"] - each["start"] for each in modality["state"].values()) == 28
    assert str(list(modality["state"])) in (tmp_path / "groot/meta/groot_config.py").read_text()
    figures = json.loads((tmp_path / "openpi/meta/openpi/norm_stats.json").read_text())["norm_stats"]
    actions = column(tmp_path / "openpi", "action")
    assert figures["actions"]["std"] == pytest.approx(actions.std(0), abs=1e-6)
    assert figures["actions"]["q99"] == pytest.approx(np.quantile(actions, 0.99, axis=0), abs=1e-6)
    export(episodes[1], tmp_path / "groot", "lerobot21")
    assert not {"modality.json", "groot_config.py"} & {each.name for each in (tmp_path / "groot/meta").iterdir()}


@pytest.fixture(scope="module")
def mix(episodes, tmp_path_factory):
    one, two = episodes
    path = tmp_path_factory.mktemp("mix") / "mix"
    held = [replace(each, split="eval" if each.id in ("take1", "take7") else "train") for each in (*one, *two)]
    export(held, path, action="smolvla", mix=True, images=False)
    return path


def test_the_plug_in_draws_by_weight_and_scales_and_masks_by_embodiment(mixes, mix):
    own = mixes.Mix(mix)
    embodiments = json.loads((mix / "meta/umi.json").read_text())["embodiments"]
    owners, actions = column(mix, "embodiment_index"), column(mix, "action")
    lengths = np.bincount(column(mix, "episode_index"))
    ends = np.cumsum(lengths)
    share_ends = np.cumsum(own.shares(ends - lengths, lengths))
    drawn = owners[[mixes.weighted_position(position + 0.5, ends, share_ends) for position in range(len(owners))]]
    assert drawn.mean() == pytest.approx(embodiments[1]["weight"], abs=0.005) != pytest.approx(owners.mean(), abs=0.05)
    for number, scales in enumerate(own.scales(by_range=False)):
        shift, scale = scales["action"]
        normalised = (actions[owners == number] - shift) / scale
        assert np.abs(normalised.mean(0)).max() < 1e-3 and normalised.std(0).max() == pytest.approx(1, abs=1e-3)
    first = int(np.argmax(owners == 1))
    seen = column(mix, "extra.visible")[first : first + 51, 1]
    gripper, pair = own.measured(np.array([0, first]), 50)
    assert gripper[:, :7].all() and not gripper[:, 7:].any() and pair[:, :7].all()
    assert not seen.all() and (pair[:, 7:] == (seen[:-1] & seen[1:])[:, None]).all()


def test_a_dataset_of_several_tasks_needs_an_instruction(episodes, tmp_path):
    first, second = episodes[0][:2]
    export([first, replace(second, tasks=("wave",))], tmp_path, action="pi0", images=False)
    live = Deployment(tmp_path)
    with pytest.raises(UmiError, match="instruction="):
        live.observe([], first.poses[0], first.widths[0], 0)
    live.instruction = "wave"
    assert live.observe([], first.poses[0], first.widths[0], 0)["task"] == "wave"


def true_predictions(path, steps=10):
    actions, numbers, rows = (column(path, name) for name in ("action", "episode_index", "frame_index"))
    starts = np.flatnonzero((rows % 20 == 0) & (rows < 100))
    return {
        "episode_index": numbers[starts],
        "frame_index": rows[starts],
        "actions": actions[starts[:, None] + np.arange(steps)],
    }


def test_evaluation_finds_a_planted_error_and_the_cost_of_standing_still(mix, tmp_path):
    predictions = true_predictions(mix.with_name("mix_eval"))
    predictions["actions"][:, 0, 0] += 0.01  # The right tool's first step, and so all of its poses.
    predictions["actions"][:, :, 6] += 0.002
    np.savez(tmp_path / "run.npz", **predictions)
    report = told("evaluate", mix, tmp_path / "run.npz")
    alone = report["by_embodiment"]["gripper"]
    assert alone == report["by_task"]["move the block"]
    assert alone["policy"] == pytest.approx({"position_mm": 10, "rotation_deg": 0, "width_mm": 2}, abs=0.03)
    positions = next(each for each in load_episodes(mix) if each.id == "take7").poses[:, 0, :3, 3]
    moved = [np.linalg.norm(positions[row + 1 : row + 11] - positions[row], axis=1) for row in range(0, 100, 20)]
    assert alone["standing_still"]["position_mm"] == pytest.approx(1e3 * np.mean(moved), abs=0.02)
    assert 5 < report["by_embodiment"]["2_grippers"]["policy"]["position_mm"] < 7  # The unseen rows do not count.
    assert report["dataset"]["version"] == json.loads((mix / "meta/umi.json").read_text())["versions"][-1]["id"]
    assert json.loads((tmp_path / "run.json").read_text())["all"] == report["all"] and (tmp_path / "run.png").exists()
    for change, cause in (
        ({"dataset": "another"}, "made on"),
        ({"frame_index": predictions["frame_index"] + 900}, "no row"),
    ):
        np.savez(tmp_path / "bad.npz", **predictions | change)
        assert cause in umi("evaluate", mix, tmp_path / "bad.npz", status=1).stderr


def test_joint_actions_are_scored_at_the_tool(episodes, tmp_path):
    given = [replace(each, split=split) for each, split in zip(episodes[0], ("train", "eval"), strict=False)]
    settings = {"arm.bases": [[0, -0.5, 0, 1.57]], "export.keep": ["infeasible"]}
    export(given, tmp_path / "set", action="openpi", robot="ur5e", images=False, settings=settings)
    predictions = true_predictions(tmp_path / "set_eval", 4)
    predictions["actions"][..., 5] += np.radians(3)
    np.savez(tmp_path / "run.npz", **predictions)
    assert told("evaluate", tmp_path / "set", tmp_path / "run.npz")["all"]["policy"] == pytest.approx(
        {"position_mm": 0, "rotation_deg": 3, "width_mm": 0}, abs=0.03
    )
