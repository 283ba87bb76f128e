"""The review loses no keystroke: each fault's kind, with real keys, in both browsers and at both widths."""

import json
import shutil
import threading
from contextlib import contextmanager

import numpy as np
import pytest

import umi_tools
from benchmarks import synthetic
from umi_tools.core.captions import Annotation, Caption
from umi_tools.datasets.curation.annotations import write_annotations
from umi_tools.datasets.curation.decisions import Step, read_decisions, read_steps
from umi_tools.review.changes import Edit
from umi_tools.review.queue import Change, Review
from umi_tools.review.server import listening

from .sample import umi

MODEL = "vision:a/model"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("editing")
    source = synthetic.write(folder / "set.zarr.zip", synthetic.source(range(3), 64, 15, 0.8, take0="pause"))
    umi("retarget", source, "-o", folder / "out", "--jobs", 1)
    review = Review([folder / "out"], 1)
    for id in review.folders[0].takes:
        review.folders[0].media(id, ".webm")
    return folder / "out"


@pytest.fixture
def out(made, tmp_path):
    return shutil.copytree(made, tmp_path / "out")


@contextmanager
def serving(folder):
    server = listening(Review([folder], 1), 0)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}/"
    finally:
        server.shutdown()


@pytest.fixture
def address(out):
    with serving(out) as address:
        yield address


def said(out, key, id="take1"):
    text = read_decisions(out).get(id, {}).get(key)
    return json.loads(text) if text and key.endswith("_frames") else text


def test_text_goes_to_its_field_outlasts_a_reload_and_is_undone_whole(open_tab, address, out):
    tab = open_tab(address)
    tab.watch("take1", 20)
    tab.type("treach far [x]")
    assert tab.js("byId('saved').textContent.startsWith('Saved')") == (
        [20, "reach far [x]"] in (said(out, "subtask_frames") or [])
    )
    tab.reload()
    tab.wait("media")
    tab.settle()
    assert "reach far [x]" in tab.text("#steps input") and list(read_decisions(out)["take1"]) == ["subtask_frames"]
    assert [20, "reach far [x]"] in said(out, "subtask_frames") and len(read_steps(out)) == 1
    tab.type("u")
    tab.settle()
    assert not read_steps(out) and tab.text("#steps input") == ["reach", "carry", "retreat"]

    tab.js("media = plot = null")  # As while the video loads.
    tab.type("trest\n")
    tab.settle()
    assert not read_steps(out)


def test_a_chord_a_double_click_and_a_sliver_change_no_more_than_was_meant(open_tab, address, out):
    tab = open_tab(address)
    tab.watch("take1", 30)
    tab.js(
        "addEventListener('keydown', (event) => event.metaKey && event.preventDefault())"
    )  # It would go back a page.
    tab.chord("Meta", "[")
    tab.chord("Control", "]")
    tab.type("x")
    tab.watch("take1", 60)
    tab.type("x")
    tab.watch("take1", 62)
    tab.type("x")
    tab.settle()
    assert read_decisions(out) == {"take1": {"split_frames": "[30, 60]"}}
    assert "under 0.5 s" in tab.text("#refusals")[0] and tab.sees("#refusals p")
    assert len(tab.text(".lane.episode")) == 3 and "3 episodes" in tab.text("#queue .current")[0]
    tab.click("#refusals button")
    tab.click("#cuts button", times=2)
    tab.click(".step-row button:nth-of-type(3)", times=2)
    tab.settle()
    assert said(out, "split_frames") == [60] and len(said(out, "subtask_frames")) == 2

    tab.watch("take1", 20)
    tab.type("[")
    tab.settle()
    tab.watch("take1", 2)
    assert tab.js("video.play(), true")
    tab.wait("rowNow() >= 20")
    assert tab.js("video.played.length < 2 || video.played.end(0) < 1"), "it plays as it is exported"
    assert len(tab.text(".trimmed")) == 2 and len(tab.text(".split")) == 1
    assert tab.js("document.documentElement.scrollWidth <= innerWidth")


def test_two_tabs_merge_what_they_can_and_are_told_of_the_rest(open_tab, address, out):
    first, second = open_tab(address), open_tab(address)
    for tab, row in (first, 20), (second, 50):
        tab.watch("take1", row)
        tab.js(
            "ask = ((real) => (path, ...rest) => (path === '/news' ? Promise.reject() : real(path, ...rest)))(ask), 0"
        )
    first.type("xtours\n[a")
    first.settle()
    second.type("r")
    second.settle()
    assert "Another tab" in second.text("#refusals")[0] and said(out, "decision") == "accept"
    first.watch("take1", 70)
    first.type("x")
    first.settle()
    second.type("xttheirs\n")
    second.settle()
    assert said(out, "split_frames") == [20, 50, 70]
    assert {"ours", "theirs", "carry"} <= {name for _, name in said(out, "subtask_frames")}
    first.type("uuuuu")
    first.wait(
        "/the split/.test(byId('saved').textContent) && !current.metadata.decision && listOf('split_frames').length < 2"
    )
    first.settle()
    assert said(out, "split_frames") == [50] and not said(out, "kept_frames")
    assert {name for _, name in said(out, "subtask_frames")} == {"reach", "carry", "retreat", "theirs"}


def test_a_failed_save_stays_in_sight_until_it_is_on_the_disk(open_tab, address, out):
    tab = open_tab(address)
    tab.watch("take1", 30)
    (out / ".review.json.lock").unlink(missing_ok=True)
    (out / ".review.json.lock").mkdir()
    tab.type("r")
    tab.watch("take2")
    tab.type("a")
    tab.wait("trouble")
    tab.js("scrollTo(0, document.body.scrollHeight)")
    assert tab.sees("#error") and tab.text("#saved") == [""] and not read_decisions(out)
    (out / ".review.json.lock").rmdir()
    tab.type("s")
    tab.settle()
    assert read_decisions(out) == {"take1": {"decision": "reject"}, "take2": {"decision": "accept", "success": "true"}}


def test_a_models_captions_are_accepted_or_corrected_and_a_filtered_set_decided(open_tab, out, tmp_path):
    captions = [
        Caption(first, first + 19, text, MODEL) for first, text in ((0, "lift a cup"), (30, "spil"), (60, "rest"))
    ]
    write_annotations(out, {"take1": {"vision": Annotation(MODEL, captions=tuple(captions))}})
    with serving(out) as address:
        tab = open_tab(address)
        tab.watch("take1", 3)
        assert len(tab.text(".lane.modelled")) == 3 and "a/model" in tab.text(".origin:not([hidden])")[0]
        tab.type("y")
        tab.wait("rowNow() === 30")
        tab.type("epour\n/take1 CUP\n")
        tab.settle()
        assert len(tab.text("#queue button")) == len(tab.text(".lane.modelled")) == 1
        tab.js("byId('search').value = ''")
        tab.type("/usable\n")
        count = len(tab.text("#queue button"))
        tab.click("#reject-all")
        tab.settle()
        assert sum("decision" in each for each in read_decisions(out).values()) == count == 2
        tab.type("u")
        tab.settle()
    umi("export", out, "-o", tmp_path / "set", "--where", "id=take1")
    (episode,) = umi_tools.load_episodes(tmp_path / "set")
    assert [(each.first_frame, each.last_frame, each.text, each.by) for each in episode.captions] == [
        (0, 19, "lift a cup", "review"),
        (30, 49, "pour", "review"),
        (60, 79, "rest", MODEL),
    ]


_SHOWN = """valueOf(current, "decision") === "reject" || valueOf(current, "success") === false ? [] : episodesNow().map(
  ([first, last]) => [byId("task").value, media.frames.filter((frame) => first <= frame && frame <= last).map(
    (frame) => [frame, listOf("subtask_frames").length ? stepAt(frame)?.[1] ?? "" : ""])])"""


def test_random_edits_from_two_tabs_end_with_the_export_that_both_show(open_tab, address, out, tmp_path, request):
    rng = np.random.default_rng(list(request.node.name.encode()))
    tabs = [open_tab(address), open_tab(address)]
    for number in range(24):
        tab = tabs[rng.integers(2)]
        tab.watch(f"take{rng.integers(1, 3)}", int(rng.integers(80)))
        keys = rng.choice(["x", "x", "[", "]", f"tfar {number}\n", f"ecar {number}\n", "u", "u", "a", "r", "s", "task"])
        if keys == "task":
            tab.click("#task")
            keys = f" r{number}\n"
        tab.type(str(keys))
        if rng.random() < 0.2:
            tab.reload()
        if keys == "u":
            tab.settle()  # It goes to the take that it changes.
    for tab in tabs:
        tab.settle()
    umi("export", out, "-o", tmp_path / "set", "--format", "lerobot")
    exported = {id: [] for id in ("take0", "take1", "take2")}
    for each in umi_tools.load_episodes(tmp_path / "set"):
        names = {
            frame: step.text
            for step in each.captions
            for frame in range(step.first_frame, min(step.last_frame, 999) + 1)
        }
        rows = [[frame, names.get(frame, "")] for frame in each.frames[:, 0].tolist()]
        exported[each.id.split(".")[0]].append([each.tasks[0], rows])
    assert read_steps(out)
    for tab in tabs:
        tab.js("refresh().then(() => { window.isFresh = true; }), 0")
        tab.wait("window.isFresh")
        for id in ("take1", "take2"):
            tab.watch(id)
            assert tab.js(_SHOWN) == exported[id]
            assert tab.js("current.episodes") == len(exported[id])


def test_two_reviewers_with_a_server_each_merge_and_undo_only_their_own(out):
    ours, theirs = Review([out], 0), Review([out], 0)
    for review, tab, frame in (ours, "a", 20), (theirs, "b", 50):
        assert not review.change(Change([Edit(0, Step("take1", split_frames=[frame]), {"split_frames": None})]), tab)
    assert ours.undo("a") and not ours.undo("a") and said(out, "split_frames") == [50]
