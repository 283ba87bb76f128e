"""report.html and the team's page."""

import json
import shutil
from dataclasses import replace
from urllib.request import Request, urlopen

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks import synthetic
from umi_tools.datasets.curation.decisions import Step, add_step
from umi_tools.datasets.outputs.summary import read_summary
from umi_tools.qa.insights import as_reviewed
from umi_tools.report.pages import report_page
from umi_tools.review.queue import Review

from . import sample, unscaled
from .browsing import check_layout, reviewing
from .sample import DEMO, told, umi
from .test_team import output, takes

TASK = "stack <img src=x onerror=alert(1)> </script>"


@pytest.fixture(scope="module")
def mixed(processed, tmp_path_factory):
    """The sample for an arm that stands too far away, with a take whose finger tags are hidden, and a spoilt file."""
    folder = tmp_path_factory.mktemp("mixed")
    session = shutil.copytree(sample.SESSION, folder / "session")
    images = np.array(sample.frames(DEMO)[:40])
    images[:, int(0.6 * images.shape[1]) :] = 20
    sample.refilm(DEMO, session / "raw_videos/GX010050.MP4", list(images))
    (session / "raw_videos/GX010051.MP4").write_bytes(b"half a copy")
    out = shutil.copytree(processed.folder, folder / "out")
    add_step(out, Step(processed.entry(DEMO.name)["id"], "accept"))
    return sample.process(session, out, "--task", TASK, "--operator", "Ana", "--base", "0,-1.15,0,-1.57")


def opened(page, words):
    page.fill("#search", words)
    page.click("summary")
    return page.locator("details[open]")


def test_the_first_screen_has_the_verdict_its_reasons_and_what_to_film(page, mixed):
    page.goto((mixed.folder / "report.html").as_uri())
    total = told("report", mixed.folder)["total"]
    expect(page.locator("#verdict")).to_have_text("1 of 4 takes is usable")
    expect(page.locator("#outline")).to_contain_text("1 to review · 2 lost")
    assert (total["usable"], total["to_review"], total["pass_rate"]) == (1, 1, 0.333)
    expect(page.locator("#insights")).to_contain_text("Ana: 4 takes, and 33%")
    for words in ("The file cannot be read", "The finger tags are hidden", "The robot cannot reach that far"):
        expect(page.get_by_text(words).first).to_be_in_viewport()
    expect(page.locator("#coverage image")).to_be_visible()
    for mark in page.locator(".wanted").all():
        expect(mark).to_be_in_viewport()
    assert page.locator(".wanted").count() == 3
    check_layout(page)


def test_each_take_has_its_own_path_and_pictures(page, mixed):
    page.goto((mixed.folder / "report.html").as_uri())
    for name, curves in (("GX010050", 0), (DEMO.name, 3)):
        take = opened(page, name)
        expect(take.locator(".own-path .path")).to_have_count(2)
        expect(take.locator(".curve")).to_have_count(curves)
        expect(take).to_contain_text(TASK)
        assert take.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 200
    check_layout(page)


def test_the_report_follows_the_review(page, mixed, tmp_path):
    folder = shutil.copytree(mixed.folder, tmp_path / "out")
    said = json.dumps({"id": mixed.entry(DEMO.name)["id"], "decision": "reject"}).encode()
    with reviewing(folder) as address:
        urlopen(Request(f"{address}0/decide", said, {"Content-Type": "application/json"}))
        assert urlopen(f"{address}0/{mixed.entry('GX010050.MP4')['id']}.mp4").read(), "a failed take can be watched"
    page.goto((folder / "report.html").as_uri())
    expect(page.locator("#verdict")).to_have_text("0 of 4 takes are usable")
    expect(opened(page, DEMO.name).locator("summary")).to_contain_text("Rejected in review")
    expect(page.locator(".zone")).to_have_text(["1"])


def test_findings_and_curves_share_the_slowed_clock(tmp_path):
    source = synthetic.write(tmp_path / "set.zarr.zip", synthetic.source(range(1), 0, 15, pace=2, take0="pause"))
    (filmed,) = told("retarget", source, "--robot", "kinova_gen3", "--jobs", 1)["episodes"]
    (slowed,) = told("retarget", source, "--robot", "kinova_gen3", "--jobs", 1, "-o", tmp_path / "b", "--retime")[
        "episodes"
    ]
    (afresh,) = told("quality", tmp_path / "b")["episodes"]
    before, after, true = (
        next(f for f in each["findings"] if f["code"] == "pause") for each in (filmed, slowed, afresh)
    )
    assert after["start_s"] == pytest.approx(true["start_s"], abs=0.15) and after["start_s"] > before["start_s"] + 0.3


def test_an_unscaled_take_is_drawn_with_no_unit_of_length(page, tmp_path):
    path = synthetic.write(tmp_path / "set.zarr.zip", unscaled.source(range(1), "take0"))
    umi("quality", path, "-o", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#paths .title").first).to_have_text("From above, unscaled")
    expect(page.locator("details[open] .curves .title")).to_have_text(["Width, mm", "Speed, unscaled"])


def test_a_long_report_draws_only_what_is_opened(page, tmp_path):
    path = synthetic.write(tmp_path / "set.zarr.zip", synthetic.source(range(80), 0, 10, take77="retry"))
    umi("quality", path, "-o", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("details")).to_have_count(50)
    expect(page.locator("details .curves svg")).to_have_count(1)
    page.fill("#search", "retry")
    expect(page.locator("details")).to_contain_text(["take77.mp4"])


def test_the_teams_page_keeps_its_words_and_numbers_whole(page, tmp_path):
    rig = "C3441382294367+C3441382294368"
    output(tmp_path / "out", takes(["accepted", "failed", "flagged"] * 400, operator="Maximiliane", rig=rig))
    umi("report", tmp_path, "-o", tmp_path / "team.html", "--hourly-rate", "1800")
    page.goto((tmp_path / "team.html").as_uri())
    expect(page.locator("#days .bar span").first).to_be_visible()
    expect(page.locator("h1")).to_contain_text("400 of 1200")
    check_layout(page)


def test_the_reports_give_every_true_cause_follow_the_review_and_explain_themselves(open_tab, tmp_path):
    causes = [f"cause{number}" for number in range(10)]
    entries = takes(["accepted"] * 4 + ["failed"] * 11)
    for number, entry in enumerate(entries):
        entry |= {"sources": [f"clip{number}.mp4"], "zones": {"grasps": [[number % 2, 0], [1, 1]]}}
    for entry in entries[:4]:
        entry["segments"] = [{"episode_index": 0, "start_s": 0, "end_s": 10}]
    for entry, code in zip(entries[4:], causes, strict=False):
        entry["findings"] = [{"code": code}]
    spans = ("tracking_lost", 0, 59), ("pose_bridged", 59, 60)
    entries[-1] |= {"filmed_s": 60, "findings": [{"code": code, "start_s": a, "end_s": b} for code, a, b in spans]}
    folder = output(tmp_path / "out", entries)
    summary = as_reviewed(replace(read_summary(folder), insights={"zone": 0.1}))
    (folder / "summary.json").write_text(summary.as_json())
    (folder / "report.html").write_text(report_page("day", summary, [], [], {}), "utf-8")
    Review([folder], 0).decide(0, {"id": "take0", "decision": "reject"}, None)

    tab = open_tab((folder / "report.html").as_uri())
    reasons = [each.partition(":")[0] for each in tab.text("#reasons b")]
    assert reasons[0] == "The camera's position was lost" and set(reasons[1:]) == {*causes, "Rejected in review"}
    assert "30 s usable" in tab.text("#outline")[0] and "20% of those decided" in tab.text("#insights")[0]
    wanted = tab.js("insights.coverage.grasps.next_places")
    assert wanted[0] == [0.05, 0.15] and not {*map(tuple, wanted)} & {(0.05, 0.05), (0.15, 0.05), (0.15, 0.15)}
    tab.click("#search")
    tab.type("rejected")
    assert tab.text("summary > :nth-child(4)") == ["0.0 s"]

    umi("report", folder, "-o", tmp_path / "team.html")
    tab = open_tab((tmp_path / "team.html").as_uri())
    assert {f"{each}." for each in tab.text("th[title]")} == set(tab.text("#columns b")) and "3 of 15" in tab.text(
        "h1"
    )[0]
    assert tab.js("document.documentElement.scrollWidth <= innerWidth")
