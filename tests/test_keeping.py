"""Nothing that is there is lost: not by appending, and not by writing over what umi did not write."""

import json
import shutil

import numpy as np
import pytest

import umi_tools
from benchmarks import synthetic

from . import sample
from .sample import SESSION, codes, told, umi

RELEASED = sample.ROOT.parent / "tests/released"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name[0] != "."}


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    folder = tmp_path_factory.mktemp("days")
    old = synthetic.write(folder / "old.zarr.zip", synthetic.source(range(2), fps=20))
    umi("export", old, "-o", folder / "set", "--format", "lerobot", "--task", "old")
    return folder / "set", synthetic.write(folder / "new.zarr.zip", synthetic.source(range(2, 4), side=48, fps=30))


@pytest.fixture
def dataset(days, tmp_path):
    return shutil.copytree(days[0], tmp_path / "set")


@pytest.fixture
def output(processed, tmp_path):
    return shutil.copytree(processed.folder, tmp_path / "out")


@pytest.mark.parametrize(
    "option",
    ["--no-images", "--fps 10", "--action delta", "--size 48x48", "--codec blosc", "--format zarr", "--fov 80"],
)
def test_an_option_that_contradicts_the_dataset_is_refused(days, dataset, option):
    before = contents(dataset)
    refused = umi("export", days[1], "-o", dataset, "--append", *option.split(), status=2)
    assert "--append changes nothing" in " ".join(refused.stderr.split())
    assert contents(dataset) == before


def test_new_episodes_are_filtered_and_made_like_the_old_which_do_not_change(days, dataset):
    before = [(each.id, each.tasks, each.poses, each.images()[:]) for each in umi_tools.load_episodes(dataset)]
    umi("export", days[1], "-o", dataset, "--append", "--where", "id=take3", "--task", "new")
    *old, new = umi_tools.load_episodes(dataset)
    assert (new.id, new.tasks, new.images()[0].shape) == ("take3", ("new",), (32, 32, 3))
    assert np.diff(new.times) == pytest.approx(0.05, abs=1e-5)
    for episode, (id, tasks, poses, images) in zip(old, before, strict=True):
        assert (episode.id, episode.tasks) == (id, tasks)
        assert episode.poses == pytest.approx(poses, abs=1e-6)
        assert np.array_equal(episode.images()[:], images)


def test_a_users_files_and_card_outlast_appending(days, dataset):
    (dataset / "meta/modality.json").write_text("{}")
    card = (dataset / "README.md").read_text().replace("# ", "# Our ", 1)
    (dataset / "README.md").write_text(card)
    assert "card_kept" in codes(told("export", days[1], "-o", dataset, "--append")["findings"])
    assert (dataset / "meta/modality.json").read_text() == "{}"
    assert (dataset / "README.md").read_text() == card
    assert "Written by umi" in (dataset / "README.umi.md").read_text()


def test_anothers_dataset_is_not_added_to(days, dataset):
    (dataset / "meta/umi.json").unlink()
    before = contents(dataset)
    assert "did not write" in umi("export", days[1], "-o", dataset, "--append", status=1).stderr
    assert contents(dataset) == before


def test_a_lerobot_dataset_with_no_list_of_episodes_grows_as_lerobot(processed, tmp_path):
    dataset = shutil.copytree(RELEASED / "3268812/lerobot", tmp_path / "set")
    before = len(list(umi_tools.load_episodes(dataset)))
    report = told("export", processed.folder, "-o", dataset, "--append")
    assert (report["format"], report["episodes"]) == ("lerobot", before + 2)
    assert not list(dataset.glob("*.zip"))


@pytest.mark.parametrize("name", ["dataset.zarr.zip", "calibration.json", "report.html", "summary.json"])
def test_a_run_does_not_write_over_somebodys_file(tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}')
    assert "did not write" in umi("process", SESSION, "-o", tmp_path, status=1).stderr
    assert contents(tmp_path) == {tmp_path / name: b'{"mine": 1}'}


def test_no_command_writes_over_a_run(days, output):
    before = contents(output)
    for command in (
        ("retarget", days[1], "-o", output),
        ("export", days[1], "-o", output),
        ("export", days[1], "-o", output / "lerobot", "--format", "lerobot"),
        ("quality", days[1], "-o", output / "report.html"),
        ("report", output, "-o", output / "report.html"),
    ):
        assert "umi process" in " ".join(umi(*command, status=1).stderr.split())
    assert contents(output) == before


def test_a_dataset_whose_every_take_is_rejected_is_removed_and_named(output):
    (output / "lerobot/notes.txt").write_text("mine")
    assert not told("process", SESSION, "-o", output)["removed"]
    steps = [{"id": entry["id"], "decision": "reject"} for entry in sample.Output(output).summary["episodes"]]
    (output / "review.json").write_text(json.dumps({"schema": 1, "steps": steps}))
    assert told("process", SESSION, "-o", output, status=1)["removed"] == ["dataset.zarr.zip", "lerobot"]
    assert [path.name for path in (output / "lerobot").rglob("*")] == ["notes.txt"]
    assert not (output / "dataset.zarr.zip").exists()
