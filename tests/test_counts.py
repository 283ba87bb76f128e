"""Every page and file counts the same takes, whatever the review has said."""

import json
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

import umi_tools
from umi_tools.core.findings import UmiError
from umi_tools.datasets.outputs.summary import Outcome, read_summary
from umi_tools.review.queue import Review

from . import sample
from .browsing import check_layout, reviewing
from .sample import told, umi


@pytest.fixture(scope="module")
def made(processed, tmp_path_factory):
    """The sample, with a copy of a take that was encoded again, and a spoilt file."""
    folder = tmp_path_factory.mktemp("counted")
    session = shutil.copytree(sample.SESSION, folder / "session")
    sample.refilm(sample.DEMO, session / "raw_videos/GX010050.MP4", sample.frames(sample.DEMO)[:150])
    (session / "raw_videos/GX010051.MP4").write_bytes(b"half a copy")
    return sample.process(session, shutil.copytree(processed.folder, folder / "out"), "--robot", "none")


def on_the_pages(folder):
    """The usable takes, those to review, the lost, and the seconds that are usable or to review."""
    verdict = json.loads(re.search('"verdict-data"[^>]*>(.*?)</script>', (folder / "report.html").read_text())[1])
    report = told("report", folder)
    total, corpus = report["total"], report["corpus"]
    listed = Review([folder], 0).takes()
    counts = [verdict["counts"][each] for each in Outcome]
    assert counts == [total["usable"], total["to_review"], sum(total["losses"].values())]
    assert counts == [sum(take["parts"] for take in listed if take["outcome"] == each) for each in Outcome]
    assert counts[2] == sum(each["takes"] for each in verdict["reasons"]["lost"])
    assert 3600 * (corpus["kept"] - corpus["to_review"]) == pytest.approx(verdict["usable_s"], abs=0.05)
    assert corpus["kept"] + sum(corpus["lost"].values()) == pytest.approx(corpus["filmed"], abs=0.5 / 3600)
    return counts, sum(take["kept_s"] for take in listed)


@pytest.mark.parametrize("seed", range(3))
def test_the_reports_the_summary_and_the_dataset_agree(made, tmp_path, seed):
    rng = np.random.default_rng(seed)
    folder = shutil.copytree(made.folder, tmp_path / "out")
    assert told("report", folder)["total"]["losses"] == {"duplicate": 1, "unreadable": 1}
    review = Review([folder], 0)
    ids = [take["id"] for take in review.takes() if take["status"] != "failed"]
    for _ in range(3):
        for frame in rng.integers(1, 140, 4).tolist():
            sayings = [{"decision": each} for each in ("accept", "reject", "recovery")]
            sayings += [
                {"success": False},
                {"success": True},
                {"kept_frames": [frame, frame + 100]},
                {"split_frames": [frame]},
            ]
            try:
                review.undo(None) if rng.random() < 0.2 else review.decide(
                    0, {"id": str(rng.choice(ids))} | rng.choice(sayings), None
                )
            except UmiError as error:
                assert error.finding.code == "bad_edit"
        (usable, to_review, lost), seconds = on_the_pages(folder)
        umi("review", folder, "--apply")
        after, seconds_after = on_the_pages(folder)
        # A trim can take a finding away, and the flag with it.
        assert (usable + to_review, lost, seconds) == (
            after[0] + after[1],
            after[2],
            pytest.approx(seconds_after, abs=0.03),
        )
        summary = read_summary(folder)
        episodes = list(umi_tools.load_episodes(folder / "dataset.zarr.zip")) if summary.datasets else []
        assert len(episodes) == sum(len(take.segments) for take in summary.episodes) == usable + to_review
        assert sum(np.ptp(each.times) for each in episodes) == pytest.approx(seconds, abs=0.05)


def test_a_copy_is_shown_beside_its_original_and_comes_in_if_accepted(page, made, tmp_path):
    folder = shutil.copytree(made.folder, tmp_path / "out")
    with reviewing(folder) as address:
        page.goto(address)
        page.select_option("#finding", "duplicate")
        page.click("#queue button")
        page.wait_for_function("[...document.querySelectorAll('video')].every((each) => each.videoWidth > 0)")
        expect(page.locator("#original")).to_contain_text(sample.DEMO.name)
        expect(page.locator("#queue button")).to_contain_text("Not exported")
        page.keyboard.press("a")
        expect(page.locator("#queue button")).to_contain_text("1 episode")
        check_layout(page)


def test_a_copy_in_another_session_is_lost_to_the_corpus(made, tmp_path):
    session = shutil.copytree(made.folder.parent / "session", tmp_path / "session")
    (session / "raw_videos" / sample.DEMO.name).unlink()
    later = sample.process(session, shutil.copytree(made.folder, tmp_path / "week/later"), "--note", "scene=kitchen")
    assert later.entry("GX010050.MP4")["segments"]
    shutil.copytree(made.folder, tmp_path / "week/first")
    corpus = told("report", tmp_path / "week")["corpus"]
    assert 3600 * corpus["lost"]["duplicate"] == pytest.approx(150 / sample.FPS, abs=0.05)
    assert set(corpus["by"]["scene"]) == {"kitchen", "unknown"} and corpus["by"]["body"] == {"gripper": corpus["kept"]}
