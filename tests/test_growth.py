"""Appending writes only what is new, and every version can be read again."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import synthetic
from umi_tools import export, load_episodes
from umi_tools.datasets import entries
from umi_tools.datasets.statistics import Statistics
from umi_tools.datasets.writers import _lerobot

from . import robots
from .sample import codes, told, umi


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    folder = tmp_path_factory.mktemp("days")
    takes = synthetic.source(range(12), fps=10)
    takes[-1] = replace(takes[-1], tasks=("wave",))
    return [synthetic.write(folder / f"{day}.zarr.zip", own) for day, own in enumerate([takes[:8], takes[8:]])]


def rows(source):
    return {
        each.id: (each.split, each.tasks, each.poses.round(5).tobytes(), each.images()[3].tobytes())
        for each in load_episodes(source)
    }


def data_files(folder):
    return {path: path.stat().st_ino for suffix in ("mp4", "zip", "parquet") for path in folder.rglob(f"*0.*{suffix}")}


@pytest.mark.parametrize("format", ["lerobot", "lerobot21", "zarr_shards"])
def test_an_append_leaves_the_old_files_and_equals_one_export(days, tmp_path, format):
    options = "--format", format, "--eval-share", 0.4
    grown, whole = tmp_path / "grown", tmp_path / "whole"
    first = told("export", days[0], "-o", grown, *options)
    before, files = rows(grown), data_files(tmp_path)
    (grown / "notes.txt").write_text("mine")
    second = told("export", days[1], "-o", grown, "--append")
    assert files and files.items() <= data_files(tmp_path).items() and (grown / "notes.txt").exists()
    at_once = told("export", *days, "-o", whole, *options)
    assert all(second[key] == at_once[key] for key in ("version", "episodes", "eval_episodes", "rows"))
    assert rows(grown) == rows(whole) and told("check", grown)["passed"]

    assert told("export", *days, "-o", grown, "--append")["version"] == second["version"]
    assert files.items() <= data_files(tmp_path).items() and not (tmp_path / "grown.history").exists()
    assert rows(f"{grown}@1") == rows(f"{grown}@{first['version']}") == before
    assert [(each["parent"], each["added"]) for each in told("diff", grown)["versions"]] == [
        (None, 8),
        (first["version"], 4),
    ]
    assert sorted(told("diff", f"{grown}@1", grown)["added"]) == ["take10", "take11", "take8", "take9"]


@pytest.mark.parametrize("format", ["lerobot", "zarr"])
def test_a_version_that_is_replaced_is_kept_beside_the_dataset(days, tmp_path, format):
    path = tmp_path / "set"
    umi("export", days[0], "-o", path, "--format", format, "--operator", "Ada")
    before = rows(path)
    umi("export", days[1], "-o", path, "--append")
    report = told("export", days[1], "-o", path, "--format", format, "--task", "sort")
    assert "version_kept" in codes(report["findings"]) and rows(f"{path}@1") == before
    assert {each.metadata["operator"] for each in load_episodes(f"{path}@1")} == {"Ada"}
    assert not any(b"Ada" in each.read_bytes() for each in path.rglob("*.json"))
    changes = told("diff", f"{path}@2", f"{path}@3")
    assert (len(changes["removed"]), len(changes["changed"])) == (8, 4)
    assert "1 (" in umi("diff", f"{path}@7", path, status=2).stderr
    shutil.rmtree(next(tmp_path.glob("*.history")))
    assert "no longer" in umi("export", f"{path}@1", "-o", tmp_path / "again", status=1).stderr


def test_a_mix_grows_and_a_stream_that_some_lack_does_not_split_a_body(days, tmp_path):
    plain, later = (list(load_episodes(each)) for each in days)
    felt = [replace(each, streams={"force": np.full(len(each.times), 2.5)}) for each in plain[:2]]
    pairs = list(load_episodes(synthetic.write(tmp_path / "two.zarr.zip", robots.two_grippers(range(20, 22)))))
    mix = tmp_path / "mix"
    export([*felt, *plain[2:], pairs[0]], mix, action="smolvla", mix=True, settings={"export.weights": {"gripper": 3}})
    files = data_files(mix)
    report = export([*later, pairs[1]], mix, append=True)
    assert files.items() <= data_files(mix).items() and told("check", mix)["passed"]
    gripper, pair = json.loads((mix / "meta/umi.json").read_text())["embodiments"]
    assert list(report["embodiments"]) == ["gripper", "2_grippers"] and report["fps"] == 10
    assert gripper["weight"] / pair["weight"] == pytest.approx(3 * (gripper["rows"] / pair["rows"]) ** 0.43, rel=1e-4)
    assert {each.id for each in load_episodes(mix) if "force" in each.streams} == {"take0", "take1"}

    warm = replace(later[0], id="warm", streams={"heat": np.ones(len(later[0].times))})
    export(warm, mix, append=True)
    assert [each.id for each in load_episodes(mix) if "heat" in each.streams] == ["warm"] and told("check", mix)[
        "passed"
    ]


def test_statistics_that_are_carried_on_are_those_of_all_the_rows():
    rng = np.random.default_rng(0)
    days = [np.c_[rng.normal(0.1 * day, 1, 2000), np.zeros(2000), rng.random(2000) < 0.3] for day in range(10)]
    summary = {}
    for values in days:
        summary = Statistics(summary).add({"x": values}).summary()
    every = np.concatenate(days)
    for name in ("min", "max", "mean", "std"):
        assert summary["x"][name] == pytest.approx(getattr(every, name)(0))
    for share in (1, 10, 50, 90, 99):
        assert summary["x"][f"q{share:02}"] == pytest.approx(np.percentile(every, share, axis=0), abs=0.05)


@pytest.mark.parametrize("format", ["lerobot", "zarr"])
def test_a_list_of_episodes_that_is_too_long_for_memory_gives_the_same_dataset(days, tmp_path, monkeypatch, format):
    options = "--format", format, "--eval-share", 0.4, "--operator", "Ada"

    def grow(path):
        umi("export", days[0], "-o", path, *options)
        umi("export", days[1], "-o", path, "--append")
        assert told("check", path)["passed"]
        metadata = [each.metadata for each in load_episodes(path)]
        return told("diff", path)["versions"], rows(path), rows(f"{path}@1"), metadata

    in_memory = grow(tmp_path / "small")
    monkeypatch.setattr(entries, "_IN_MEMORY", 2)
    assert grow(tmp_path / "large") == in_memory


def test_a_merge_copies_the_videos_that_its_sessions_have_encoded(processed, tmp_path, monkeypatch):
    def videos(dataset):
        return [each.read_bytes() for each in sorted(dataset.rglob("*.mp4"))]

    def count_encodings(name, *options):
        encodings.clear()
        umi("export", session, "-o", tmp_path / name, "--format", "lerobot", *options)
        assert told("check", tmp_path / name)["passed"]
        return len(encodings)

    encodings, encode = [], _lerobot.encoded
    monkeypatch.setattr(_lerobot, "encoded", lambda *given: encodings.append(given) or encode(*given))
    session = shutil.copytree(processed.folder, tmp_path / "session")
    assert count_encodings("copied") == 0
    assert count_encodings("slower", "--fps", 10) == count_encodings("smaller", "--size", "96x96") == 2
    for video in (session / "lerobot").rglob("*.mp4"):
        video.write_bytes(video.read_bytes()[:5000])
    assert count_encodings("encoded") == 2
    assert videos(tmp_path / "copied") == videos(tmp_path / "encoded")
