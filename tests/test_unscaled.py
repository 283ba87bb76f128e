"""Takes that nothing gives a scale: refused, or kept so that nobody takes their positions for metres."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

import umi_tools
from benchmarks import synthetic
from umi_tools.align.clocks import ClockMap
from umi_tools.align.cutting import Cut
from umi_tools.align.merging import merge
from umi_tools.align.splitting import explain_unsplit, split_as_asked
from umi_tools.config import load_settings
from umi_tools.core.streams import POSE, POSE_BRIDGED, SIGMA, WIDTH, Streams
from umi_tools.datasets.writers import WRITERS
from umi_tools.gripper import session as gripper_session
from umi_tools.gripper.cutting import cut_clip
from umi_tools.report.tables import pose_lines

from . import sample, unscaled
from .sample import DEMO, OTHER_DEMO, codes, told, umi

TOOL = synthetic.demonstration(0, "pause", fps=10)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """An unscaled take and then a scaled one, for an arm."""
    folder = tmp_path_factory.mktemp("mixed")
    plain = synthetic.write(folder / "plain.zarr.zip", unscaled.source(range(2), "take0"))
    return told("export", plain, "-o", folder / "armed.zarr.zip", "--robot", "ur5e")["dataset"]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return synthetic.write(tmp_path_factory.mktemp("alone") / "set.zarr.zip", unscaled.source(range(5, 6), "take5"))


def test_by_default_it_fails_and_says_how_to_keep_it():
    with pytest.raises(umi_tools.UmiError, match=r"IMU.*table tag.*--set episodes\.unscaled=keep") as raised:
        unscaled.cut(TOOL, load_settings().episodes)
    assert raised.value.finding.code == "no_scale"


def test_a_kept_path_is_the_cameras_and_no_error_in_metres_is_claimed_or_cut_by():
    taken = unscaled.cut(TOOL.with_values({POSE_BRIDGED: ((TOOL.times > 1) & (TOOL.times < 1.6))[:, None]}))
    tool = taken.pieces[0]
    assert not taken.metric
    assert np.array_equal(tool[POSE][:, 0], unscaled.poses_of(TOOL).T_world_cam)
    assert np.array_equal(tool[WIDTH], TOOL[WIDTH])
    assert np.isnan(tool[SIGMA]).all()
    assert [finding.code for finding in taken.findings] == ["no_scale", "pose_bridged"]
    assert "mm" not in taken.findings[1].message


def test_the_mark_survives_merging_and_splitting():
    view = Cut((Streams.of_camera(TOOL.times),), ())
    merged = merge([unscaled.cut(TOOL), view], [ClockMap(), ClockMap()], 12)
    split = split_as_asked(replace(merged, marks_s=(2.0,)), unscaled.KEEP)
    assert len(split.pieces) == 2
    assert not split.metric


def test_it_is_not_split_at_rests_and_that_is_said():
    cutting = replace(unscaled.KEEP, split_at="rests")
    taken = unscaled.cut(TOOL.with_values({POSE: TOOL[POSE][0] + 0 * TOOL[POSE]}))
    assert len(split_as_asked(taken, cutting).pieces) == 1
    assert [finding.source for finding in explain_unsplit([("a.mp4", taken)], cutting)] == ["a.mp4"]


def test_a_trajectory_file_says_so():
    lines = list(pose_lines(unscaled.poses_of(TOOL)))
    assert "not metres" in lines[0]
    assert np.loadtxt(lines).shape == (len(TOOL.times), 8)


@pytest.mark.parametrize("format", list(WRITERS))
def test_a_mixed_dataset_is_valid_and_says_which_is_which(mixed, tmp_path, format):
    path = told("export", mixed, "-o", tmp_path / "set", "--format", format)["dataset"]
    report = told("check", path)
    assert report["passed"]
    assert report["counts"] == {"no_scale": 1}
    first, second = umi_tools.load_episodes(path)
    assert (first.metric, first.status, first.joints) == (False, "flagged", None)
    assert (second.metric, second.joints.shape[1:]) == (True, (1, 6))


def test_each_row_is_marked_and_the_missing_arm_is_masked(mixed, tmp_path):
    umi("export", mixed, "-o", tmp_path, "--format", "lerobot")
    rows = {name: np.array(values) for name, values in pq.read_table(tmp_path / "data").to_pydict().items()}
    first = rows["episode_index"] == 0
    assert np.array_equal(rows["metric"], ~first)
    assert not rows["feasible"][first].any()
    assert (rows["position_sigma"][first] == -1).all()
    assert "Not in metres" in (tmp_path / "README.md").read_text()


def test_leaving_it_out_leaves_no_trace(mixed, tmp_path):
    assert told("export", mixed, "-o", tmp_path, "--format", "lerobot", "--where", "metric=true")["episodes"] == 1
    assert "metric" not in json.loads((tmp_path / "meta/info.json").read_text())["features"]
    assert "Not in metres" not in (tmp_path / "README.md").read_text()
    umi("check", tmp_path, "--strict")


def test_an_unscaled_source_does_not_cost_the_others_their_joints(mixed, alone, tmp_path):
    umi("export", alone, mixed, "-o", tmp_path / "set.zarr.zip")
    episodes = umi_tools.load_episodes(tmp_path / "set.zarr.zip")
    assert [episode.joints is not None for episode in episodes] == [False, False, True]


@pytest.mark.parametrize("action", ["joints", "delta,base"])
def test_actions_that_need_an_arm_are_refused(mixed, tmp_path, action):
    with pytest.raises(umi_tools.UmiError, match=r"take0.*--where metric=true"):
        umi_tools.export(mixed, tmp_path / "set", "lerobot", action=action)
    assert umi_tools.export(mixed, tmp_path / "set", "lerobot", action=action, where="metric=true")["episodes"] == 1


def test_retargeting_passes_it_over(mixed, alone, tmp_path):
    summary = told("retarget", mixed, "-o", tmp_path / "mixed", "--jobs", 1)
    assert [(entry["metric"], bool(entry["arm"])) for entry in summary["episodes"]] == [(False, False), (True, True)]
    assert summary["verdicts"]["ur5e"]["stopped_by"]["no_scale"] == 1
    assert told("check", tmp_path / "mixed")["passed"]
    assert told("retarget", alone, "-o", tmp_path / "alone")["verdicts"]["ur5e"]["feasible_if_slowed"] == 0
    assert "robot0_joint_pos" not in sample.Output(tmp_path / "alone").root["data"]


def test_only_quality_checks_that_need_no_metres_are_made(tmp_path):
    faults = {"take0": "pause", "take1": "jerk_spike", "take2": "retry", "take3": "no_grasp"}
    made = unscaled.source(range(6), *(f"take{seed}" for seed in range(6)), **faults)
    summary = told("quality", synthetic.write(tmp_path / "set.zarr.zip", made))
    found = [codes(entry["findings"]) - {"no_scale", "length_outlier"} for entry in summary["episodes"]]
    assert found == [set(), set(), set(), {"no_grasp"}, set(), set()]
    assert {(entry["metric"], entry["status"]) for entry in summary["episodes"]} == {(False, "flagged")}
    assert summary["insights"]["start_spread_m"] is None


def _cut_with_the_first_unscaled(decoded, clip, trajectory, *rest):
    if clip.frames == len(sample.truth(DEMO)["width_m"]):
        trajectory = replace(trajectory, poses=unscaled.without_scale(trajectory.poses))
    return cut_clip(decoded, clip, trajectory, *rest)


def test_a_run_keeps_it_beside_a_scaled_take(processed, tmp_path, monkeypatch):
    monkeypatch.setattr(gripper_session, "cut_clip", _cut_with_the_first_unscaled)
    folder = shutil.copytree(processed.folder, tmp_path / "out")
    output = sample.process(sample.SESSION, folder, "--set", "episodes.unscaled=keep")
    entry = output.entry(DEMO.name)
    assert (entry["status"], entry["metric"], entry["arm"], entry["position_sigma_mm"]) == (
        "flagged",
        False,
        None,
        None,
    )
    errors = output.errors(DEMO.name, DEMO)
    assert errors.kept == 1
    assert errors.tilt_deg < 0.5
    assert not output.column(DEMO.name, "robot0_metric").any()
    assert output.column(OTHER_DEMO.name, "robot0_metric").all()
    assert output.entry(OTHER_DEMO.name)["arm"]["feasible_share"] == 1
    assert told("check", folder)["passed"]
