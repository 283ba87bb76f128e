"""With no options given, nothing is lost, nothing wrong is trained on, and nothing private leaks."""

import errno
import json
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import umi_tools
from benchmarks import synthetic
from umi_tools.config import load_settings
from umi_tools.core.divergence import find_divergence
from umi_tools.datasets.curation.decisions import Step, add_step
from umi_tools.datasets.writers import WRITERS

from . import sample
from .sample import SESSION, codes, told, umi
from .test_keeping import RELEASED, contents


@pytest.fixture
def output(processed, tmp_path):
    return shutil.copytree(processed.folder, tmp_path / "out")


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    """Twelve, by three operators."""
    path = synthetic.write(tmp_path_factory.mktemp("takes") / "set.zarr.zip", synthetic.source(range(12), fps=10))
    named = enumerate(umi_tools.load_episodes(path))
    return [replace(each, tasks=("lift",), metadata={"operator": f"Person{n % 3}"}) for n, each in named]


def ids(dataset):
    return {each.id for each in umi_tools.load_episodes(dataset, images=False)}


def test_a_rerun_changes_only_what_it_names_and_a_failing_one_nothing(output):
    umi("process", SESSION, "-o", output, "--operator", "Ana", "--robot", "none", "--fps", 10)
    summary = told("process", SESSION, "-o", output, "--format", "mcap")
    assert summary["datasets"] == ["dataset.zarr.zip", "lerobot", "dataset.mcap"] and summary["robot"] == "none"
    for name in summary["datasets"]:
        for each, rows in zip(umi_tools.load_episodes(output / name, images=False), (66, 67), strict=True):
            assert (each.tasks, each.metadata["operator"], len(each.times)) == (("move the block",), "Ana", rows)

    before = contents(output)
    failed = told("process", SESSION, "-o", output, "--set", "episodes.shortest_s=99", status=1)
    assert "result_kept" in codes(failed["findings"])
    umi("process", SESSION, "-o", output, "--fps", 500, status=2)
    kept = {
        path: content for path, content in before.items() if path.name != "umi.log" and ".umi-cache" not in path.parts
    }
    assert kept.items() <= contents(output).items()
    afresh = told("process", SESSION, "-o", output, "--afresh", "--robot", "none")["episodes"][0]
    assert afresh["tasks"] == ["demonstration"] and "operator" not in afresh["metadata"]


def test_a_rerun_into_an_old_folder_keeps_its_labels_and_formats(processed, tmp_path):
    old = shutil.copytree(RELEASED / "111e2e3", tmp_path / "old")
    shutil.copytree(processed.folder / ".umi-cache", old / ".umi-cache")
    summary = told("process", SESSION, "-o", old)
    assert summary["datasets"] == ["dataset.zarr.zip", "lerobot"] and summary["episodes"][0]["tasks"] == [
        "move the block"
    ]


def test_a_rerun_with_nothing_to_do_still_sees_a_new_note_and_a_lost_dataset(processed, output, tmp_path):
    session = shutil.copytree(SESSION, tmp_path / "session")
    first = told("process", session, "-o", output)
    assert told("process", session, "-o", output) == first
    (session / "session.yaml").write_text("site: lab")
    assert told("process", session, "-o", output)["episodes"][0]["metadata"]["site"] == "lab"
    (output / "lerobot/meta/info.json").unlink()
    umi("process", session, "-o", output)
    assert told("check", output / "lerobot")["passed"]


def test_a_full_disk_leaves_no_dataset_that_the_summary_lacks(output, monkeypatch):
    def fill(writer, manifest):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = sorted(output.iterdir()), (output / "dataset.zarr.zip").read_bytes()
    monkeypatch.setattr(WRITERS["mcap"], "finish", fill)
    umi("process", SESSION, "-o", output, "--task", "new", "--format", "aloha", "--format", "mcap", status=1)
    assert (sorted(output.iterdir()), (output / "dataset.zarr.zip").read_bytes()) == before


def test_a_failure_stays_out_unless_it_is_asked_for(takes, tmp_path):
    some = [replace(takes[0], metadata={"success": "false"}), *takes[1:3]]
    report = umi_tools.export(some, tmp_path / "a.zip")
    assert ids(tmp_path / "a.zip") == {"take1", "take2"} and "--keep failures" in str(report["findings"])
    umi_tools.export(some, tmp_path / "b.zip", settings={"export.keep": ["failures"]})
    assert "unsuccessful" in codes(told("check", tmp_path / "b.zip", "--strict", status=1)["warnings"])
    umi_tools.export(takes[3], tmp_path / "b.zip", append=True)
    assert len(ids(tmp_path / "b.zip")) == 4


def test_joint_targets_that_the_robot_cannot_follow_are_cut(processed, tmp_path):
    far = "--action", "joints", "--robot", "ur5e", "--base", "0,-0.98,0,1.57", "--format", "robomimic", "--no-images"
    umi("export", processed.folder, "-o", tmp_path / "all.hdf5", *far, "--keep", "infeasible")
    assert "infeasible" in codes(told("check", tmp_path / "all.hdf5", status=1)["findings"])
    assert "left_out" in codes(told("export", processed.folder, "-o", tmp_path / "cut.hdf5", *far)["findings"])
    whole, cut = ([each.feasible for each in umi_tools.load_episodes(tmp_path / f"{n}.hdf5")] for n in ("all", "cut"))
    assert np.concatenate(cut).all() and len(np.concatenate(cut)) > 0.7 * np.concatenate(whole).sum()
    assert told("check", tmp_path / "cut.hdf5")["passed"]


def test_with_no_task_there_is_a_warning_and_a_language_preset_refuses(tmp_path):
    unnamed = [replace(each, tasks=("demonstration",)) for each in synthetic.source(range(2), fps=10)]
    plain = synthetic.write(tmp_path / "plain.zip", unnamed)
    assert "no_task" in codes(told("export", plain, "-o", tmp_path / "set.zip")["findings"])
    assert "no_task" in codes(told("check", tmp_path / "set.zip", "--strict", status=1)["warnings"])
    assert "--task" in umi("export", plain, "-o", tmp_path / "vla", "--preset", "openvla", status=1).stderr


def _path(kind, seed):
    rng = np.random.default_rng(seed)
    t = np.arange(0, 70, 1 / 30)
    work = 0.1 * np.sin(np.outer(t, rng.uniform(0.5, 3, 3)))
    if kind == "drift":
        return t, work + np.outer(rng.uniform(0.04, 0.5) / 2 * np.maximum(t - 30, 0) ** 2, [0.6, 0.8, 0.02])
    speed = np.interp(t, [0, 5, 7, *np.linspace(12, 60, 7), 62], [0, 0, 1, *rng.uniform(0.6, 1.7, 7), 0])
    heading = np.cumsum(rng.normal(0, 0.01, len(t)))
    return t, work + np.cumsum(speed[:, None] * np.c_[np.cos(heading), np.sin(heading), 0 * t], axis=0) / 30


@pytest.mark.parametrize("seed", range(10))
def test_a_drift_is_told_from_a_walk(seed):
    assert find_divergence(*_path("drift", seed)) and not find_divergence(*_path("walk", seed))


def test_a_path_that_runs_away_stays_out_and_a_walk_passes(tmp_path):
    for kind in ("drift", "walk"):
        t, positions = _path(kind, 0)
        rows = np.c_[t, positions, np.zeros((len(t), 3)), 0.05 + 0.02 * np.sin(t)]
        np.savetxt(
            tmp_path / f"{kind}.csv", rows, "%.5f", ",", header="timestamp,x,y,z,rx,ry,rz,gripper_width", comments=""
        )
    assert codes(told("check", tmp_path / "drift.csv", status=1)["findings"]) == {"tracking_diverged"}
    both = tmp_path / "drift.csv", tmp_path / "walk.csv"
    assert told("export", *both, "-o", tmp_path / "set.zip")["left_out"] == {"with a path that runs away": 1}
    assert told("check", tmp_path / "set.zip")["passed"]
    assert told("export", *both, "-o", tmp_path / "all.zip", "--keep", "diverged")["episodes"] == 2


@pytest.mark.parametrize(("name", "format"), [("set.zarr.zip", "zarr"), ("set", "aloha"), ("set", "lerobot")])
def test_a_stock_trainer_sees_no_evaluation_take_and_none_ever_moves_to_training(takes, tmp_path, name, format):
    report = umi_tools.export(takes, tmp_path / name, format, eval_share=0.4)
    held = ids(report["eval_dataset"])
    assert held and ids(tmp_path / name) == {each.id for each in takes} and told("check", tmp_path / name)["passed"]
    (tmp_path / "alone").mkdir()
    alone = shutil.move(tmp_path / name, tmp_path / "alone")
    assert len(ids(alone)) == 12 - len(held) and not ids(alone) & held
    again = umi_tools.export([alone, *takes], tmp_path / "again.zip", eval_share=0)
    assert ids(again["eval_dataset"]) == held


def test_the_same_footage_under_another_id_is_held_out_too(output, tmp_path):
    first, second = umi_tools.load_episodes(output)
    other = replace(first, id="other", _loaded=replace(first._loaded, demonstration="other"))
    report = umi_tools.export([replace(first, split="eval"), other, second], tmp_path / "set.zip")
    assert ids(report["eval_dataset"]) == {first.id, "other"}


def test_whole_operators_are_held_out_and_stay_so(takes, tmp_path):
    report = umi_tools.export(takes[:9], tmp_path / "set.zip", settings={"export.eval_by": "operator"})
    umi_tools.export(takes[9:], tmp_path / "set.zip", append=True)
    held = list(umi_tools.load_episodes(report["eval_dataset"]))
    assert len(held) == 4 and len({each.metadata["operator"] for each in held}) == 1


def test_check_faults_on_evaluation_takes_that_a_trainer_would_see_and_warns_of_names(takes, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(WRITERS["zarr"], "ignores_splits", False)
        umi_tools.export(takes, tmp_path / "set.zip", eval_share=0.4)
    assert codes(told("check", tmp_path / "set.zip", status=1)["findings"]) == {"eval_in_training"}
    assert "private_data" in codes(told("check", RELEASED / "111e2e3/lerobot", "--strict", status=1)["warnings"])


@pytest.mark.parametrize("format", list(WRITERS))
def test_a_dataset_names_nobody_and_its_owner_still_knows(output, tmp_path, format):
    entry = sample.Output(output).summary["episodes"][0]
    add_step(output, Step(entry["id"], success=True))
    robot = shutil.copy(sample.ROOT.parent / "calibration/robots/ur5e.yaml", tmp_path)
    notes = "--operator", "Anastasia", "--note", "site=Rosenweg", "--fps", 2, "--size", "32x32"
    umi(
        "export", output, "-o", tmp_path / "set", "--format", format, *notes, *(["--robot", robot] * (format == "zarr"))
    )
    stored = [path.read_bytes() for path in (tmp_path / "set").rglob("*") if path.is_file()]
    for path in (tmp_path / "set").glob("*.zip"):
        stored += [zipfile.ZipFile(path).read(name) for name in zipfile.ZipFile(path).namelist()]
    room = next(iter(json.loads((output / "measured/episodes.json").read_text())["shared"]["maps"].values()))
    secrets = (
        "Anastasia",
        "Rosenweg",
        entry["metadata"]["rig"],
        entry["metadata"]["started"],
        "GX0100",
        str(tmp_path),
        room[:40],
    )
    assert not [secret for secret in secrets for content in stored if secret.encode() in content]
    dataset = next((tmp_path / "set").glob(WRITERS[format].file_name)) if WRITERS[format].suffixes else tmp_path / "set"
    assert told("export", dataset, "-o", tmp_path / "x", "--where", "operator=anastasia", "--dry-run")["episodes"] == 2


def test_a_gripper_with_no_calibration_clip_has_one_zero_and_its_doubt_is_told(processed, tmp_path):
    session = shutil.copytree(SESSION, tmp_path / "session", ignore=shutil.ignore_patterns("gripper_calibration"))
    sample.refilm(sample.OTHER_DEMO, session / "raw_videos/GX010044.MP4", sample.frames(sample.OTHER_DEMO)[:45])
    shutil.copytree(processed.folder / ".umi-cache", tmp_path / "out/.umi-cache")
    output = sample.process(session, tmp_path / "out", "--robot", "none", "--set", "gripper.closed_separation=0.2")
    offsets = []
    for clip in (sample.DEMO, sample.OTHER_DEMO):
        true = sample.truth(clip)["width_m"][output.column(clip.name, "camera0_frame")]
        offsets.append(np.median(output.column(clip.name, "robot0_gripper_width")[:, 0] - true))
    told_mm = float(output.findings()["no_gripper_calibration"]["message"].split()[-2])
    assert offsets[0] == pytest.approx(offsets[1], abs=5e-4) and told_mm > 1e3 * abs(offsets[0])


@pytest.mark.parametrize("off_by", [0.012, 0.018])
def test_a_tag_that_is_a_little_off_its_size_is_weighed_against_the_imu(output, off_by):
    size = load_settings().table_tag.size * (1 + off_by)
    found = sample.process(SESSION, output, "--robot", "none", "--set", f"table_tag.size={size}")
    true = sample.truth(sample.DEMO)["T_world_tcp"][:, :3, 3]
    error_mm = 1e3 * np.sqrt(np.mean(np.sum((found.column(sample.DEMO.name, "robot0_eef_pos") - true) ** 2, 1)))
    assert ("tag_size" in found.findings()) == (off_by > 0.015)
    assert error_mm < 3 * found.entry(sample.DEMO.name)["position_sigma_mm"]
