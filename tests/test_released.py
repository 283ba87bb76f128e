"""What earlier releases wrote still opens, and what they offered is still there.

Each folder in released/ is the sample, at 5 fps, by that commit. Its `more` has the other commands' files. These tests
use only the public interface.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
import pytest

import umi_tools

from . import sample
from .interface import interface
from .sample import CALIBRATION, COMMAND, DEMO, OTHER_DEMO, told, umi

RELEASED = Path(__file__).parent / "released"
DATASETS = [
    (folder.name, name)
    for folder in sorted(RELEASED.iterdir())
    for name in json.loads((folder / "summary.json").read_text())["datasets"]
]


def copy_of(release, tmp_path):
    return shutil.copytree(RELEASED / release, tmp_path / "old")


@pytest.mark.parametrize("part", ["commands", "settings", "python", "shipped"])
def test_the_released_interface_is_still_there(part):
    now = set(interface()[part])
    for file in RELEASED.glob("*/more/interface.json"):
        assert set(json.loads(file.read_text())[part]) <= now


@pytest.mark.parametrize(("release", "name"), DATASETS)
def test_an_old_dataset_passes_the_check_and_is_exported_whole(release, name, tmp_path):
    old = copy_of(release, tmp_path)
    assert told("check", old / name)["passed"]
    umi_tools.export(old / name, tmp_path / "new", "robomimic")
    stored = sample.Output(old)
    for episode, clip in zip(umi_tools.load_episodes(tmp_path / "new"), (DEMO, OTHER_DEMO), strict=True):
        assert episode.poses[:, 0, :3, 3] == pytest.approx(stored.column(clip.name, "robot0_eef_pos"), abs=1e-6)
        assert episode.joints[:, 0] == pytest.approx(stored.column(clip.name, "robot0_joint_pos"), abs=1e-6)
        assert np.abs(list(episode.images()) - stored.column(clip.name, "camera0_rgb").astype(int)).mean() < 8
        assert (episode.tasks, episode.sources) == (("move the block",), (f"raw_videos/{clip.name}",))


@pytest.mark.parametrize("name", [name for release, name in DATASETS if release == "920d527"])
def test_an_old_dataset_keeps_its_ids_and_grows(name, tmp_path):
    old = copy_of("920d527", tmp_path)
    for path in old.glob(f"{name}*"):
        path.rename(tmp_path / path.name)
    before = [(each.id, each.score, each.metadata) for each in umi_tools.load_episodes(tmp_path / name)]
    assert [id for id, *_ in before] == ["f169e548ba88-0", "c7cfad8ff9b4-0"]
    umi("export", tmp_path / name, "-o", tmp_path / "first", "--format", "mcap", "--where", f"id={before[0][0]}")
    umi("export", tmp_path / "first", "-o", tmp_path / name, "--append")
    after = [(each.id, each.score, each.metadata) for each in umi_tools.load_episodes(tmp_path / name)]
    assert sorted(after) == sorted(before)
    assert told("check", tmp_path / name)["passed"]


@pytest.mark.parametrize("release", ["3268812", "920d527", "111e2e3"])
def test_an_old_output_is_reviewed_and_reported(release, tmp_path):
    old = copy_of(release, tmp_path)
    with subprocess.Popen([*COMMAND, "review", old, "--sample", "1"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            id = json.load(urlopen(f"{address}/queue"))[0]["id"]
            assert urlopen(f"{address}/0/{id}.mp4").read()
            assert json.load(urlopen(f"{address}/0/{id}.json"))["frame_times"]
            said = json.dumps({"id": id, "decision": "reject"}).encode()
            urlopen(Request(f"{address}/0/decide", said, {"Content-Type": "application/json"}))
        finally:
            server.kill()
    assert told("report", old)["total"]["usable"] == umi_tools.export(old, tmp_path / "new")["episodes"] == 1


def test_old_decisions_calibrations_and_encoder_logs_open(tmp_path):
    old = copy_of("920d527", tmp_path)
    decided = list(umi_tools.load_episodes(old))[1].metadata
    assert (decided["decision"], decided["success"]) == ("accept", "true")
    widths = umi("width", CALIBRATION, "--calibration", old / "calibration.json").stdout.splitlines()
    true = sample.truth(CALIBRATION)["width_m"]
    assert np.loadtxt(widths, delimiter=",", skiprows=1)[:, 1] == pytest.approx(true, abs=5e-4)
    assert told("encoder", "check", old / "more/encoder.csv")["samples"] == 297


def test_an_old_report_is_written_again_with_the_same_figures(tmp_path):
    old = copy_of("920d527", tmp_path)
    umi("report", old, "-o", old / "more/team.csv", "-o", old / "more/team.json")
    now, then = (json.loads((folder / "more/team.json").read_text()) for folder in (old, RELEASED / "920d527"))
    del then["total"]["certified"]
    assert then["total"].items() <= now["total"].items()


def test_an_old_retargeted_folder_opens_and_is_retargeted_into_again(tmp_path):
    old = copy_of("920d527", tmp_path)
    assert [each.joints.shape[1:] for each in umi_tools.load_episodes(old / "more/retargeted")] == [(1, 7)] * 2
    assert told("retarget", old, "-o", old / "more/retargeted", "--jobs", 1)["verdicts"]["ur5e"]["episodes"] == 2


@pytest.mark.parametrize("release", ["3268812", "920d527", "111e2e3"])
def test_an_old_folders_datasets_follow_a_review_and_come_back_whole(release, tmp_path):
    old = copy_of(release, tmp_path)
    before = sample.Output(old)
    positions = before.root["data/robot0_eef_pos"][:]
    review = json.loads((old / "review.json").read_text()) if (old / "review.json").exists() else {"steps": []}
    rejection = {"id": before.summary["episodes"][0]["id"], "decision": "reject"}
    for steps, episodes in (([*review["steps"], rejection], 1), (review["steps"], 2)):
        (old / "review.json").write_text(json.dumps(review | {"steps": steps}))
        umi("review", old, "--apply")
        assert {told("check", old / name)["episodes"] for name in before.summary["datasets"]} == {episodes}
    assert sample.Output(old).root["data/robot0_eef_pos"][:] == pytest.approx(positions, abs=1e-6)


def test_an_old_reviews_edits_open(tmp_path):
    first, second = umi_tools.load_episodes(copy_of("111e2e3", tmp_path))
    assert json.loads(first.metadata["subtask_frames"]) == [[0, "reach"], [60, "carry"]]
    assert second.metadata["decision"] == "accept"
