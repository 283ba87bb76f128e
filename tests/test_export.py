"""A dataset over time: merging, appending, filtering, splitting and comparing."""

import json
import subprocess
import time

import numpy as np
import pyarrow.parquet as pq
import pytest

import umi_tools
from benchmarks import synthetic

from .sample import COMMAND, codes, told, umi


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    folder, faults = tmp_path_factory.mktemp("days"), {"take1": "retry", "take2": "retry", "take3": "pause"}
    return [
        synthetic.write(folder / f"{n}.zarr.zip", synthetic.source(seeds, fps=15, **faults))
        for n, seeds in enumerate((range(12), range(10, 20)))
    ]


def _cards(path):
    manifests = [each / "meta/umi.json" for each in (path, path.with_name(f"{path.name}_eval")) if each.exists()]
    return {card["id"]: card for manifest in manifests for card in json.loads(manifest.read_text())["episodes"]}


def _lerobot(path, *arguments):
    return told("export", *arguments, "-o", path, "--format", "lerobot")


def test_the_split_stays_put_through_filters_and_appending(days, tmp_path):
    whole, grown = tmp_path / "whole", tmp_path / "grown"
    assert "duplicate" in codes(_lerobot(whole, *days, "--eval-share", "30%")["findings"])
    _lerobot(grown, days[0], "--eval-share", "30%", "--only", "accepted", "--action", "delta")
    first = {episode.id: list(episode.images()) for episode in umi_tools.load_episodes(grown)}
    (grown / "notes.txt").write_text("mine")
    assert "delta" in told("export", days[1], "-o", grown, "--append")["action"]
    splits = {id: card["split"] for id, card in _cards(grown).items()}
    assert len(_cards(whole)) == 20 and len(splits) == 17 and set(splits.values()) == {"train", "eval"}
    assert splits == {id: _cards(whole)[id]["split"] for id in splits} and (grown / "notes.txt").exists()
    again = next(episode for episode in umi_tools.load_episodes(grown) if episode.id == "take0")
    assert np.array_equal(list(again.images()), first["take0"]), "appending encodes nothing again"
    assert told("check", grown)["passed"]
    changes = told("diff", grown, whole)
    assert (sorted(changes["added"]), changes["removed"]) == (["take1", "take2", "take3"], [])
    assert "action" in changes["dataset"]


def test_statistics_are_of_the_training_split_and_phrasings_take_turns(days, tmp_path):
    _lerobot(path := tmp_path / "set", days[0], "--eval-share", "0.4", "--task", "stack it", "--task", "pile it up")
    rows = pq.read_table(path / "data").to_pydict()
    assert len({*rows["episode_index"]}) == sum(card["split"] == "train" for card in _cards(path).values()) < 12
    mean = json.loads((path / "meta/stats.json").read_text())["action"]["mean"]
    assert mean == pytest.approx(np.array(rows["action"]).mean(0), abs=1e-5)
    assert set(rows["task_index"]) == {0, 1}


def test_a_filter_says_what_it_would_cost_and_what_it_would_wipe_out(days, tmp_path):
    report = told("export", days[0], "-o", tmp_path / "set", "--drop-worst", "25%", "--dry-run")
    said = " ".join(finding["message"] for finding in report["findings"])
    assert "3 of 12 episodes" in said and "2 of the 2 episodes with the recoveries" in said
    assert not list(tmp_path.iterdir())


def test_filters_by_score_finding_and_metadata(days, tmp_path):
    (tmp_path / "notes.csv").write_text("file,operator\ntake0.mp4,Ana\ntake1.mp4,ana\ntake4.mp4,Bo\n")
    options = days[0], "--no-images", "--metadata", tmp_path / "notes.csv"
    for rules, kept in (
        (["--where", "operator=ANA"], {"take0", "take1"}),
        (["--where", "operator=ana", "--where", "finding!=retry"], {"take0"}),
        (["--min-score", "0.85"], {f"take{n}" for n in range(12)} - {"take1", "take2", "take3"}),
    ):
        _lerobot(tmp_path / "set", *options, *rules)
        assert set(_cards(tmp_path / "set")) == kept
    assert "operator" in umi("export", *options, "-o", tmp_path / "x", "--where", "who=ana", status=2).stderr


def test_a_killed_export_leaves_the_old_dataset_whole(days, tmp_path):
    _lerobot(path := tmp_path / "set", days[0])
    before = {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}
    with subprocess.Popen([*COMMAND, "export", *days, "-o", path, "--format", "lerobot", "--size", "512"]) as run:
        while not any(tmp_path.glob(".partial-*/set/data")) and run.poll() is None:
            time.sleep(0.01)
        run.kill()
    assert run.returncode == -9 and before == {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}
    assert _lerobot(path, *days)["episodes"] == 20 and not any(tmp_path.glob(".partial-*"))


def test_only_what_umi_wrote_is_replaced(days, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    assert "did not write" in umi("export", days[0], "-o", tmp_path, "--format", "lerobot", status=1).stderr
    assert "over a source" in umi("export", days[0], "-o", days[0], status=2).stderr
