"""`umi review`, as a person uses it."""

import http.client
import json
import shutil
from contextlib import closing
from urllib.parse import urlsplit

import numpy as np
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

import umi_tools
from benchmarks import synthetic
from umi_tools.datasets.curation.decisions import Step, add_step, read_decisions, read_steps

from . import sample
from .browsing import check_layout, reviewing
from .sample import DEMO, told, umi

PLAYING = "video.currentTime > 0.2 && video.videoWidth > 0"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Two folders. Monday has two flagged takes and three accepted, and Tuesday one flagged and one failed."""
    folder = tmp_path_factory.mktemp("week")
    days = {"monday": synthetic.source(range(5), 64, 15, 0.8, take0="pause", take1="retry")}
    days["tuesday"] = synthetic.source(range(5, 6), 64, 15, 0.8, take5="pause")
    for day, episodes in days.items():
        source = synthetic.write(tmp_path_factory.mktemp(day) / "set.zarr.zip", episodes)
        umi("retarget", source, "-o", folder / day, "--jobs", 1, "--retime")
    summary = json.loads((folder / "tuesday/summary.json").read_text())
    summary["episodes"].append({"id": "lost", "sources": ["lost.mp4"], "findings": [{"code": "unreadable"}] * 40})
    (folder / "tuesday/summary.json").write_text(json.dumps(summary))
    (folder / "other").mkdir()
    (folder / "other/summary.json").write_text('{"loss": 0.1}')
    return folder


@pytest.fixture
def week(made, tmp_path):
    return shutil.copytree(made, tmp_path / "week")


def decided(week):
    return read_decisions(week / "monday") | read_decisions(week / "tuesday")


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)
    page.evaluate("saving")


def go_to(page, name):
    page.locator("#queue button", has_text=name).click()
    expect(page.locator("#name")).to_contain_text(name)


def test_decisions_land_on_the_take_on_the_screen_and_the_end_is_plain(page, week):
    with reviewing(week, "--sample", "0%") as address:
        page.goto(address)
        expect(page.locator("#queue button")).to_have_count(7)
        expect(page.locator("#left-out")).to_contain_text("other/summary.json")
        expect(page.locator("#queue button", has_text="take5")).to_contain_text("tuesday")
        skipped = page.evaluate("current.id")
        press(page, "n")
        second = page.evaluate("current.id")
        page.get_by_role("button", name="Accept").dblclick()
        press(page, ["Enter", "s"])
        assert decided(week) == {second: {"decision": "accept", "success": "true"}}
        assert len(read_steps(week / "monday") + read_steps(week / "tuesday")) == 2
        press(page, "nrn")
        assert page.evaluate("current.id") == skipped
        expect(page.locator("#done")).to_be_hidden()
        press(page, "c")
        expect(page.locator("#done")).to_be_in_viewport()
        expect(page.locator("#progress")).to_contain_text("5 usable, 0 to review, 2 lost")

        go_to(page, "lost.mp4")
        expect(page.locator("#waiting")).to_contain_text("None of its frames")
        page.locator("#words li").last.scroll_into_view_if_needed()
        expect(page.locator("#video")).to_be_in_viewport()
        go_to(page, "take3")
        page.wait_for_function(PLAYING)
        check_layout(page)


def test_undo_takes_back_ones_own_last_step_across_folders_tabs_and_restarts(page, week):
    with reviewing(week) as address:
        page.goto(address)
        for name in ("take0", "take5", "take1"):
            go_to(page, name)
            press(page, "r")
        other = page.context.new_page()
        other.goto(address)
        go_to(other, "take2")
        press(other, "uf")
        page.reload()
        go_to(page, "take3")
        press(page, "uu")
        assert set(decided(week)) == {"take0", "take2"}
        expect(page.locator("#name")).to_contain_text("take5")
        other.close()
    with reviewing(week) as address:
        page.goto(address)
        go_to(page, "take3")
        press(page, "u")
        assert set(decided(week)) == {"take0"}


def test_a_decision_waits_for_no_video_and_a_failure_to_save_is_shown_until_one_works(page, week):
    with reviewing(week) as address:
        held = []
        page.route("**/*.json", lambda route: held.append(route))
        page.goto(address)
        expect(page.locator("#waiting")).to_have_text("Loading the video…")
        press(page, [*["ArrowDown"] * 4, "r"])
        assert decided(week) == {page.evaluate("current.id"): {"decision": "reject"}} and len(held) == 1
        page.route("**/changes", lambda route: route.abort(), times=1)
        press(page, "a")
        expect(page.locator("#error")).to_contain_text("Not saved")
        press(page, "a")
        expect(page.locator("#error")).to_be_empty()

        page.route("**/*.json", lambda route: route.continue_())
        held[0].continue_()
        page.wait_for_function("upcoming().slice(0, 2).every((entry) => loaded.has(address(entry)))")
        assert page.evaluate("press('n'), media !== null"), "the next is ready at once"


def test_a_trim_a_split_and_steps_made_in_the_page_arrive_in_lerobot(page, week, tmp_path):
    with reviewing(week) as address:
        page.goto(address)
        go_to(page, "take0")
        page.wait_for_function(PLAYING)
        page.locator("#words .moment").first.click()
        pause_s = page.evaluate("current.findings[0].start_s")
        page.wait_for_function("at => video.paused && Math.abs(cursor.dataset.seconds - at) < 0.08", arg=pause_s)

        go_to(page, "take2")
        page.wait_for_function(PLAYING)
        frames = page.evaluate("media.frames")
        assert [each.input_value() for each in page.locator("#steps input").all()] == ["reach", "carry", "retreat"]
        grasp = page.evaluate("media.proposed[1][0]")
        for row, words in ((5, "Start here"), (len(frames) - 8, "End here"), (70, "Split here"), (20, "New step here")):
            page.evaluate("goToRow", row)
            page.get_by_role("button", name=words).click()
        expect(page.locator("#steps input")).to_have_count(4)
        page.locator("#steps input").nth(1).fill("aim <b>")
        page.fill("#task", "rest a cup")
        press(page, ["Enter", "s"])
        expect(page.locator("#cuts button")).to_have_count(2)
        check_layout(page)

    umi("export", week / "monday", "-o", tmp_path / "set", "--format", "lerobot", "--where", "id=take2")
    umi("export", tmp_path / "set", "-o", tmp_path / "again", "--format", "lerobot")
    for name in ("set", "again"):
        rows = pq.read_table(next((tmp_path / name).glob("data/*/*.parquet"))).to_pydict()
        assert rows["source_frame"] == frames[5:-7] and rows["episode_index"].index(1) == 65
        assert list(dict.fromkeys(rows["subtask"])) == ["reach", "aim <b>", "carry", "retreat"]
        assert (rows["subtask"].index("aim <b>"), rows["source_frame"][rows["subtask"].index("carry")]) == (15, grasp)
        assert (set(rows["success"]), set(rows["recovery"])) == ({1}, {False}) and "review_success" not in rows
        assert [each.tasks for each in umi_tools.load_episodes(tmp_path / name)] == [("rest a cup",)] * 2
        assert told("check", tmp_path / name)["passed"]


def test_a_new_run_carries_out_the_edits_and_keeps_every_take_whole_to_watch(processed, tmp_path):
    folder = shutil.copytree(processed.folder, tmp_path / "out")
    trimmed, rejected = (processed.entry(clip.name)["id"] for clip in (DEMO, sample.OTHER_DEMO))
    add_step(folder, Step(trimmed, kept_frames=[10, 60]))
    add_step(folder, Step(rejected, "reject"))
    assert told("export", folder, "-o", tmp_path / "set")["left_out"] == {"rejected in review": 1}
    again = sample.process(sample.SESSION, folder)
    assert (again.root["data/camera0_frame"][:] == np.arange(10, 61)).all()
    with reviewing(folder) as address, closing(http.client.HTTPConnection(urlsplit(address).netloc)) as connection:
        for id, clip in ((trimmed, DEMO), (rejected, sample.OTHER_DEMO)):
            connection.request("GET", f"/0/{id}.json")
            assert (
                json.load(connection.getresponse())["frames"] == processed.column(clip.name, "camera0_frame").tolist()
            )
    add_step(folder, Step(trimmed, kept_frames=[]))
    assert told("export", folder, "-o", tmp_path / "set")["rows"] == len(processed.column(DEMO.name, "camera0_frame"))


def test_the_server_gives_nothing_else_and_takes_nothing_from_another_site(week):
    folder, id = week / "monday", "take0"
    (week / "private.json").write_text("{}")
    said, as_json = json.dumps({"id": id, "decision": "reject"}), {"Content-Type": "application/json"}

    def status(path, body=None, **headers):
        connection = http.client.HTTPConnection(urlsplit(address).netloc)
        connection.request("POST" if body else "GET", path, body, as_json | headers)
        return connection.getresponse().status

    with reviewing(folder) as address:
        assert status(f"/0/{id}.mp4", Range="bytes=0-9") == 206
        for path in ("/../private.json", "/0/..%2f..%2fprivate.json", "/0/summary.json", "/7/x.mp4"):
            assert status(path) == 404
        assert status("/queue", Host="other.invalid") == 400
        assert status("/0/decide", said, Origin="http://other.invalid") == 403
        assert status("/0/decide", said, **{"Content-Type": "text/plain"}) == 403
        assert status("/0/decide", json.dumps({"id": id, "decision": "burn"})) == 400
        assert not (folder / "review.json").exists() and status("/0/decide", said) == 200
