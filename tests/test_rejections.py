"""What a person decided in review holds wherever the take goes."""

import shutil

import pytest

import umi_tools
from umi_tools.datasets.curation.decisions import Step, add_step

from . import sample
from .sample import SESSION, codes, told, umi


@pytest.fixture
def output(processed, tmp_path):
    return shutil.copytree(processed.folder, tmp_path / "out")


@pytest.fixture
def takes(processed):
    return [entry["id"] for entry in processed.summary["episodes"]]


def stored(dataset):
    """The demonstrations in its arrays, whatever any review says now."""
    alone = shutil.copy(dataset, dataset.parent.parent / "alone.zarr.zip")
    return [episode.id.partition("-")[0] for episode in umi_tools.load_episodes(alone)]


def test_a_rejected_take_is_not_retargeted(output, takes, tmp_path):
    add_step(output, Step(takes[0], "reject"))
    assert "rejected" in codes(told("retarget", output, "-o", tmp_path / "r", "--jobs", 1)["findings"])
    assert stored(tmp_path / "r/dataset.zarr.zip") == takes[1:]


def test_a_retargeted_folder_keeps_ids_and_flags_and_its_review_counts(output, takes, tmp_path):
    add_step(output, Step(takes[1], success=False))
    entries = told("retarget", output, "-o", tmp_path / "r", "--jobs", 1, "--keep", "failures")["episodes"]
    assert [entry["id"] for entry in entries] == takes
    assert [codes(entry["findings"]) for entry in entries] == [set(), {"unsuccessful"}]
    add_step(tmp_path / "r", Step(takes[0], "reject"))
    umi("export", tmp_path / "r", "-o", tmp_path / "set/set.zarr.zip", "--keep", "failures")
    assert stored(tmp_path / "set/set.zarr.zip") == takes[1:]


def test_appending_takes_out_what_has_been_rejected_since(output, takes, tmp_path):
    dataset = tmp_path / "set/set.zarr.zip"
    umi("export", output, "-o", dataset)
    add_step(output, Step(takes[0], "reject"))
    sample.process(SESSION, output)
    assert told("export", output, "-o", dataset, "--append")["left_out"] == {"rejected in review": 1}
    assert stored(dataset) == takes[1:]


@pytest.mark.parametrize("order", [1, -1])
def test_a_rejection_in_one_folder_holds_for_the_same_footage_in_another(processed, output, takes, tmp_path, order):
    add_step(output, Step(takes[0], "reject"))
    report = told("export", *[output, processed.folder][::order], "-o", tmp_path / "set/set.zarr.zip")
    assert "rejected_elsewhere" in codes(report["findings"])
    assert stored(tmp_path / "set/set.zarr.zip") == takes[1:]


def test_a_review_outranks_a_sheet(output, takes, tmp_path):
    add_step(output, Step(takes[0], success=False))
    (tmp_path / "notes.csv").write_text("file,success\nGX010043.MP4,yes\nGX010044.MP4,yes\n")
    umi("export", output, "-o", tmp_path / "set.zarr.zip", "--metadata", tmp_path / "notes.csv", "--keep", "failures")
    episodes = umi_tools.load_episodes(tmp_path / "set.zarr.zip")
    assert [episode.metadata["success"] for episode in episodes] == ["false", "true"]
