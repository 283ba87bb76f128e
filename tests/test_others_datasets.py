"""What other people recorded comes through as it was, or is refused by name."""

import json
from dataclasses import replace

import h5py
import numpy as np
import pytest
import zarr

import umi_tools
from benchmarks import synthetic

from . import foreign
from .foreign import ROWS, stored, wave
from .sample import codes, told, umi

STATE = "observation.state"
SO101 = [
    f"{name}.pos" for name in ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
]
AS_SO101 = "--set", "source.state=joints,degrees,percent", "--set", "source.robot=so101"


def plain(number):
    return {STATE: wave(6, number), "action": wave(6, number + 0.1)}


def teleoperated(path, names=SO101):
    def columns(number):
        return {name: 100 * values + np.float32([0, 0, 0, 0, 0, 40]) for name, values in plain(number).items()}

    return foreign.lerobot(path, columns, {STATE: names, "action": names})


def exported(source, folder, *options):
    report = told("export", source, "-o", folder / "set", "--format", "lerobot", *options)
    assert told("check", folder / "set")["passed"]
    return report, stored(folder / "set")


def assert_same(columns, source):
    original = stored(source)
    assert columns.keys() - {"source_frame"} == original.keys()
    for name, values in original.items():
        assert np.array_equal(columns[name], values), name


@pytest.mark.parametrize(
    "given",
    [
        {"tasks": ("grasp", "reach"), "task_index": np.arange(ROWS) < 20},
        {"tasks": ("pick", "valid"), "listed": ("valid", "pick")},
    ],
    ids=["changing", "tagged"],
)
def test_each_row_keeps_its_task_through_another_format(tmp_path, given):
    source = foreign.lerobot(tmp_path / "theirs", plain, **given)
    assert_same(exported(source, tmp_path)[1], source)
    umi("export", tmp_path / "set", "-o", tmp_path / "set.hdf5")
    assert np.array_equal(exported(tmp_path / "set.hdf5", tmp_path)[1]["task_index"], stored(source)["task_index"])
    assert set(exported(source, tmp_path, "--task", "mine")[1]["task_index"]) == {"mine"}


@pytest.mark.parametrize(
    "columns",
    [
        lambda n: {f"{STATE}.joint": wave(5, n), f"{STATE}.gripper": wave(1, n)[:, 0], "action": wave(6, n + 0.1)},
        lambda n: {"state": wave(6, n), "actions": wave(6, n + 0.1)},
        lambda n: {"action": wave(6, n)},
    ],
    ids=["split", "renamed", "absent"],
)
def test_no_state_is_made_up(tmp_path, columns):
    source = foreign.lerobot(tmp_path / "theirs", columns)
    assert not told("check", source)["counts"]
    assert_same(exported(source, tmp_path)[1], source)
    assert len(told("quality", source)["episodes"]) == 2


def test_a_format_that_needs_a_state_refuses_a_source_with_none(tmp_path):
    source = foreign.lerobot(tmp_path / "theirs", lambda n: {"action": wave(6, n)})
    assert "no state" in umi("export", source, "-o", tmp_path / "set.hdf5", status=2).stderr


def test_wrong_spans_are_a_fault_that_an_export_mends(tmp_path):
    source = foreign.lerobot(tmp_path / "theirs", plain, first_index=7)
    assert codes(told("check", source, status=1)["findings"]) == {"episode_spans"}
    assert_same(exported(source, tmp_path)[1], source)


def test_a_modality_file_names_the_joints_and_is_kept(tmp_path):
    source = foreign.lerobot(tmp_path / "theirs", plain)
    modality = {"state": {"single_arm": {"start": 0, "end": 5}, "gripper": {"start": 5, "end": 6}}}
    (source / "meta/modality.json").write_text(json.dumps(modality))
    exported(source, tmp_path)
    assert json.loads((tmp_path / "set/meta/modality.json").read_text()) == modality
    assert json.loads((tmp_path / "set/meta/info.json").read_text())["features"][STATE]["names"][5] == "gripper_0"
    exported(foreign.lerobot(tmp_path / "other", plain), tmp_path)
    assert not (tmp_path / "set/meta/modality.json").exists()


def test_a_robots_own_joints_and_commands_are_not_fitted_again(tmp_path):
    source = teleoperated(tmp_path / "theirs")
    report, columns = exported(source, tmp_path, *AS_SO101, "--robot", "so101", "--action", "joints,degrees,percent")
    for name in (STATE, "action"):
        assert columns[name] == pytest.approx(stored(source)[name], abs=1e-4)
    assert "1 so101; its actions are commands" in report["sources"][0]["meaning"]
    assert told("inspect", source, *AS_SO101)["sources"] == report["sources"]


def test_shares_of_a_range_become_angles(tmp_path):
    options = "--set", "source.state=joints,range,percent", "--set", "source.robot=so101"
    source = teleoperated(tmp_path / "theirs")
    report, columns = exported(source, tmp_path, *options, "--action", "joints,degrees,percent")
    assert "range_assumed" in codes(report["findings"])
    assert columns[STATE][:, 0] == pytest.approx(1.1 * stored(source)[STATE][:, 0], abs=0.01)  # It turns ±110°.


def test_joints_with_other_names_are_refused_until_they_are_named(tmp_path):
    source = teleoperated(tmp_path / "theirs", ["b", "a", "c", "d", "e", "claw"])
    assert "source.joints" in umi("export", source, "-o", tmp_path / "no", *AS_SO101, status=2).stderr
    options = *AS_SO101, "--set", "source.joints=[a,b,c,d,e]", "--action", "joints,degrees,percent"
    expected = stored(source)[STATE][:, [1, 0, 2, 3, 4, 5]]
    assert exported(source, tmp_path, *options)[1][STATE] == pytest.approx(expected, abs=1e-4)


def test_commands_merged_with_a_bare_path_are_named_as_lost_and_the_result_passes(tmp_path):
    filmed = synthetic.write(tmp_path / "filmed.zarr.zip", synthetic.source(range(1), 0, 30))
    report, _ = exported(teleoperated(tmp_path / "theirs"), tmp_path, filmed, *AS_SO101)
    assert any("tool_goal" in each["message"] for each in report["findings"] if each["code"] == "columns_left_out")


def test_two_bases_are_stated_or_made_one(tmp_path):
    days = []
    for day, base in enumerate(("0,-0.5,0,1.57", "0.5,0,0,3.14")):
        filmed = synthetic.write(tmp_path / f"{day}.zarr.zip", synthetic.source(range(day, day + 1), 0, 10))
        days.append(told("export", filmed, "-o", tmp_path / f"day{day}", "--robot", "ur5e", "--base", base)["dataset"])
    assert "bases_differ" in codes(exported(days[0], tmp_path, days[1], "--action", "joints")[0]["findings"])
    options = "--action", "joints", "--robot", "ur5e", "--base", "0,-0.7,0,1.57"
    assert codes(exported(days[0], tmp_path, days[1], *options)[0]["findings"]) == {"version_kept"}


def test_no_unit_is_given_to_numbers_of_unknown_meaning(tmp_path):
    def jolting(number):
        return {name: values + (np.arange(ROWS) > 30)[:, None].astype("f4") for name, values in plain(number).items()}

    entry = told("quality", foreign.lerobot(tmp_path / "theirs", jolting))["episodes"][0]
    (jolt,) = (each["message"] for each in entry["findings"] if each["code"] == "jerk_spike")
    assert "m/s" not in jolt


def test_a_diffusion_policy_replay_buffer(tmp_path):
    root = zarr.open_group(tmp_path / "push.zarr", mode="w", zarr_format=2)
    arrays = {"state": wave(5).astype(float), "action": wave(2), "keypoint": wave(18).reshape(ROWS, 9, 2)}
    arrays["img"] = np.array([synthetic.picture(position, 32) for position in wave(3)])
    for name, values in arrays.items():
        root[f"data/{name}"] = values
    root["meta/episode_ends"] = np.array([25, ROWS])
    report, columns = exported(tmp_path / "push.zarr", tmp_path)
    assert (report["fps"], report["sources"][0]["cameras"], codes(report["findings"])) == (
        10,
        ["img"],
        {"rate_assumed", "no_task"},
    )
    for column, name in {STATE: "state", "action": "action", "keypoint": "keypoint"}.items():
        assert np.array_equal(columns[column], arrays[name])


def test_pixels_stored_as_floats_are_a_camera_and_points_are_not(tmp_path):
    root = zarr.open_group(tmp_path / "push.zarr", mode="w", zarr_format=2)
    pixels = np.array([synthetic.picture(position, 32) for position in wave(3)], np.float32)
    points = 9 * wave(12).reshape(ROWS, 2, 2, 3)
    for name, values in {"state": wave(5), "action": wave(2), "img": pixels, "points": points}.items():
        root[f"data/{name}"] = values
    root["meta/episode_ends"] = np.array([ROWS])
    report, columns = exported(tmp_path / "push.zarr", tmp_path)
    assert report["sources"][0]["cameras"] == ["img"]
    assert np.array_equal(columns["points"], points)
    root["data/img"][-1] = pixels[-1] + 0.5
    assert "not whole numbers" in umi("export", tmp_path / "push.zarr", "-o", tmp_path / "set.hdf5", status=1).stderr


def test_isaac_labs_groups_of_observations_are_carried(tmp_path):
    targets = wave(16).reshape(ROWS, 4, 4)
    with h5py.File(tmp_path / "annotated.hdf5", "w") as file:
        for name, values in {"actions": wave(6), "obs/eef_pos": wave(3), "obs/datagen_info/tcp": targets}.items():
            file[f"data/demo_0/{name}"] = values
    columns = exported(tmp_path / "annotated.hdf5", tmp_path)[1]
    assert np.array_equal(columns[STATE], wave(3))
    assert np.array_equal(columns["observation.datagen_info.tcp"], targets)


@pytest.mark.parametrize(
    ("held", "missing"),
    [("end_position", "/observations/qpos"), ("observations/qpos", "/action"), ("data/a/actions", "/data/a/obs")],
)
def test_an_hdf5_of_another_layout_says_what_it_lacks(tmp_path, held, missing):
    with h5py.File(tmp_path / "take.hdf5", "w") as file:
        file[held] = wave(6)
    refusal = umi("export", tmp_path / "take.hdf5", "-o", tmp_path / "set", "--format", "lerobot", status=1).stderr
    assert f"take.hdf5: It has no {missing}." in refusal


def test_rlds_is_read_by_its_own_description(tmp_path):
    made = synthetic.write(tmp_path / "theirs", synthetic.source(range(2), fps=10), "rlds", "export.action=delta")
    expected = np.concatenate([episode.actions("delta") for episode in umi_tools.load_episodes(made)])
    (made / "umi.json").unlink()
    report, columns = exported(made, tmp_path)
    assert columns["action"] == pytest.approx(expected, abs=1e-5)
    assert (report["action"], report["sources"][0]["cameras"]) == ("native", ["camera0"])


def test_a_git_lfs_pointer_is_named(tmp_path):
    source = foreign.lerobot(tmp_path / "theirs", plain)
    (source / "data/chunk-000/file-000.parquet").write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")
    refusal = umi("export", source, "-o", tmp_path / "set", "--format", "lerobot", status=1).stderr
    assert "file-000.parquet" in refusal
    assert "git lfs pull" in refusal


@pytest.mark.parametrize(
    ("qpos", "tip"),
    [([0, 0, 0, 0, 0, 0, 1], [0.14565, 0, -0.1586]), ([0.5, 0, 0.3, 0.5**0.5, 0, 0.5**0.5, 0, 1], [0.5, 0, 0.3])],
    ids=["t265", "processed"],
)
def test_a_level_fastumi_handle_points_ahead_with_y_down(tmp_path, qpos, tip):
    with h5py.File(tmp_path / "episode_0.hdf5", "w") as file:
        file["observations/qpos"] = file["action"] = np.tile(qpos, (5, 1)).astype(float)
        file["observations/images/front"] = np.zeros((5, 32, 32, 3), np.uint8)
    (episode,) = umi_tools.load_episodes(tmp_path / "episode_0.hdf5")
    assert episode.poses[0, 0, :3] == pytest.approx(np.c_[[0, -1, 0], [0, 0, -1], [1, 0, 0], tip], abs=1e-6)


def test_an_episodes_id_is_a_name_in_a_sheet(tmp_path):
    (episode,) = synthetic.source(range(1), 0, 10)
    source = synthetic.write(tmp_path / "set.zarr.zip", [replace(episode, id="take0-1")])
    (tmp_path / "notes.csv").write_text("id,operator\ntake0-1,Bo\n")
    assert told("quality", source, "--metadata", tmp_path / "notes.csv")["episodes"][0]["metadata"]["operator"] == "Bo"
    assert "key called mood" in umi("export", source, "-o", tmp_path / "x", "--where", "mood=good", status=2).stderr


def test_a_sheet_in_another_encoding_is_read(tmp_path):
    source = synthetic.write(tmp_path / "set.zarr.zip", synthetic.source(range(1), 0, 10))
    (tmp_path / "notes.csv").write_text("file,task\ntake0,箱を開ける、そして閉める\n", "shift_jis")
    (entry,) = told("quality", source, "--metadata", tmp_path / "notes.csv")["episodes"]
    assert entry["tasks"] == ["箱を開ける、そして閉める"]
