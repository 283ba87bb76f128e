"""`umi report`: the figures that people are paid and certified by."""

import csv
import json
import re
import shutil
import unicodedata
from datetime import datetime, timedelta

import numpy as np
import pytest
from rich.console import Console

from umi_tools.core.findings import Finding
from umi_tools.qa.yields import Attempt, Terms, by_group
from umi_tools.report.closing import explain_findings

from . import sample
from .sample import told, umi

NOON = datetime(2026, 3, 14, 12)
TERMS = Terms(18, 20, 0.8)
CODES = {"accepted": [], "flagged": [{"code": "pause"}], "failed": [{"code": "tracking_lost"}]}


def takes(statuses, apart_s=72, operator="Ana", rig="A", day=0, name="take"):
    return [
        {
            "id": f"{name}{n}",
            "status": status,
            "filmed_s": 10,
            "findings": CODES[status],
            "metadata": {"operator": operator, "rig": rig, "started": str(NOON + timedelta(day, n * apart_s))},
        }
        for n, status in enumerate(statuses)
    ]


def output(folder, entries, steps=(), focal=300):
    lens = {"size": [960, 720], "focal": [focal] * 2, "centre": [480, 360]}
    folder.mkdir(parents=True)
    (folder / "summary.json").write_text(json.dumps({"schema": 1, "episodes": entries}))
    (folder / "calibration.json").write_text(json.dumps({"cameras": {"C1": {"lens": lens}}, "rails": {}}))
    if steps:
        (folder / "review.json").write_text(json.dumps({"schema": 1, "steps": steps}))
    return folder


def shift(rng, operators, rigs, breaks=True):
    """Takes by any of these on any of those, with a break now and then. Those of several people may overlap."""
    gaps = np.where(breaks & (rng.random(60) < 0.05), 2000, rng.uniform(5 if operators[1:] else 40, 120, 60))
    return [
        Attempt("one", rng.choice(operators), rng.choice(rigs), "day", start, rng.uniform(5, 40), loss, False)
        for start, loss in zip(gaps.cumsum(), rng.choice([None, None, "pause"], 60), strict=True)
    ]


@pytest.mark.parametrize("seed", range(8))
def test_hours_and_cost_do_not_depend_on_the_folders(seed, tmp_path):
    rng = np.random.default_rng(seed)
    entries = takes(["accepted"] * 60)
    for entry, each in zip(entries, shift(rng, ["Ana", "Bo"], ["A", "B", "C+D"]), strict=True):
        entry["metadata"] = {
            "operator": each.operator,
            "rig": each.rig,
            "started": str(NOON + timedelta(0, each.start_s)),
        }
        entry |= {"filmed_s": each.seconds, "status": "failed" if each.loss else "accepted"}
    output(tmp_path / "whole", entries)
    places = rng.integers(6, size=len(entries))
    for place in set(places):
        output(tmp_path / f"apart/{place}", [entries[index] for index in np.flatnonzero(places == place)])
    whole, apart = (told("report", tmp_path / name, "--hourly-rate", 18) for name in ("whole", "apart"))
    assert whole["total"] == apart["total"] and whole["total"]["cost_each"]
    assert all(whole["by"][kind] == apart["by"][kind] for kind in ("operator", "rig", "day"))


@pytest.mark.parametrize(("operators", "rigs"), [(["Ana", "Bo", "Cy"], ["A"]), (["Ana"], ["A", "B"])])
def test_those_who_share_a_rig_or_a_person_add_up_to_the_time_on_the_clock(operators, rigs):
    for seed in range(40):
        attempts = shift(np.random.default_rng(seed), operators, rigs, breaks=False)
        report = by_group(attempts, TERMS)
        on_the_clock = (max(each.start_s + each.seconds for each in attempts) - attempts[0].start_s) / 3600
        assert 0 <= report["total"]["hours"] - on_the_clock < 120 / 3600, "with one reset before the first"
        for kind in ("operator", "rig"):
            hours = sum(each["hours"] for each in report["by"][kind].values())
            assert hours == pytest.approx(report["total"]["hours"], abs=0.002)


def test_a_teams_yield_cost_certification_and_drift(tmp_path):
    formula = '=HYPERLINK("x") <i>'
    output(tmp_path / "monday", takes((["accepted"] * 9 + ["failed"]) * 2))
    steps = [{"id": "late0", "decision": "reject"}, {"id": "late9", "decision": "recovery"}]
    output(
        tmp_path / "tuesday", takes(["accepted"] * 6 + ["flagged"] * 4, 360, formula, day=1, name="late"), steps, 310
    )
    report = told("report", tmp_path, "--hourly-rate", "18", "-o", tmp_path / "r.csv", "-o", tmp_path / "r.html")
    ana, other = (report["by"]["operator"][name] for name in ("Ana", formula))
    assert [ana[key] for key in ("usable_an_hour", "pass_rate", "cost_each", "certification")] == [45, 0.9, 0.4, "yes"]
    assert [other[key] for key in ("usable_an_hour", "cost_each", "certification", "to_review")] == [6, 3, "no", 3]
    assert report["total"]["losses"] == {"tracking_lost": 2, "rejected_in_review": 1} and other["pass_rate"] == 0.857
    assert [each["drifted"] for each in report["drift"]] == [False, True] and len(report["by"]["day"]) == 2
    assert told("report", tmp_path, "--certify-rate", "5", "--certify-pass", "60%")["total"]["certification"] == "yes"
    with (tmp_path / "r.csv").open(encoding="utf-8-sig") as file:
        assert f"'{formula}" in [row["name"] for row in csv.DictReader(file)]
    assert formula not in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("statuses", "apart_s", "verdict", "rate"),
    [
        (["accepted"], 72, "too little", None),
        (["accepted"] * 30, 16 * 60, "too little", None),
        (["accepted"] * 10, 72, "too little", 50),
        (["accepted"] * 15 + ["flagged"] * 15, 72, "after review", 25),
        (["accepted"] * 30, 180.2, "no", 19.9),
        (["accepted"] * 30, 180, "yes", 20),
    ],
)
def test_certification_needs_enough_timed_work(tmp_path, statuses, apart_s, verdict, rate):
    total = told("report", output(tmp_path / "out", takes(statuses, apart_s)))["total"]
    assert (total["certification"], total["usable_an_hour"]) == (verdict, rate)


def test_takes_with_no_clock_do_not_raise_the_rate_and_an_unreadable_clip_keeps_its_day(tmp_path):
    unclocked = takes(["accepted"] * 20, name="plain")
    for entry in unclocked:
        del entry["metadata"]["started"]
    unreadable = {"id": "GX01", "findings": [{"code": "unreadable"}]}
    output(tmp_path / "a", [*takes(["accepted"] * 20), *unclocked, unreadable])
    report = told("report", tmp_path)
    assert report["total"]["usable_an_hour"] == 50 and report["by"]["day"]["2026-03-14"]["losses"] == {"unreadable": 1}
    assert "21 take(s)" in report["findings"][0]["message"]


@pytest.mark.parametrize(("ahead_s", "verdict", "rate"), [(3, "no", 15), (100, "check clocks", 30.3), (7200, "no", 15)])
def test_two_shifts_whose_clocks_overlap_certify_nobody(tmp_path, ahead_s, verdict, rate):
    later = takes(["accepted"] * 15, 240, rig="B", name="later", day=ahead_s / 86400)
    ana = told("report", output(tmp_path / "out", takes(["accepted"] * 15, 240) + later))["by"]["operator"]["Ana"]
    assert (ana["certification"], ana["usable_an_hour"]) == (verdict, pytest.approx(rate, abs=0.3))


def test_a_camera_whose_clock_was_reset_certifies_nobody(tmp_path):
    twice = takes(["accepted"] * 15, 240) + takes(["accepted"] * 15, 240, name="again")
    assert told("report", output(tmp_path / "out", twice))["total"]["certification"] == "check clocks"


def test_a_copied_folder_never_displaces_the_original_or_a_later_run(tmp_path):
    for name, status, logged in (("first", "flagged", "10:00:00"), ("second", "accepted", "11:00:00")):
        (output(tmp_path / name, takes([status] * 3)) / "umi.log").write_text(f"2026-03-15 {logged},000 INFO done\n")
    for name in ("first", "second"):
        shutil.copytree(tmp_path / name, tmp_path / f"a copy of {name}", copy_function=shutil.copy)
    report = told("report", tmp_path)
    assert list(report["by"]["session"]) == ["second"] and report["total"]["usable"] == 3


def test_the_cause_of_a_failure_is_what_cut_the_most_and_leads_by_its_footage(tmp_path):
    spans = [("frozen_frames", 0, 1), ("tracking_lost", 1.4, 29), ("too_short", 1, 1.4), ("pose_bridged", 29, 30)]
    entries = takes(["failed"] * 4)
    entries[0] |= {"filmed_s": 60, "findings": [{"code": code, "start_s": a, "end_s": b} for code, a, b in spans]}
    for entry in entries[1:]:
        entry["findings"] = [{"code": "tags_hidden"}, {"code": "pose_bridged", "start_s": 1, "end_s": 2}]
    report = told("report", output(tmp_path / "out", entries))
    assert list(report["total"]["losses"].items()) == [("tracking_lost", 1), ("tags_hidden", 3)]
    assert report["corpus"]["lost"] == pytest.approx({"tracking_lost": 60 / 3600, "tags_hidden": 30 / 3600}, abs=1e-5)


def test_a_folder_that_has_only_its_summary_and_its_review_still_counts(tmp_path):
    folder = output(tmp_path / "out", takes(["accepted"] * 2), [{"id": "take0", "split_frames": [30]}])
    assert told("report", folder)["total"]["usable"] == 2


def test_a_stabilised_take_costs_its_time(processed, tmp_path):
    session = shutil.copytree(sample.SESSION, tmp_path / "session")
    steady = sample.DEMO.read_bytes().replace(b"EISEc\1\0\1N", b"EISEc\1\0\1Y")
    (session / "raw_videos/GX010060.MP4").write_bytes(steady)
    entry = sample.process(session, shutil.copytree(processed.folder, tmp_path / "out")).entry("GX010060.MP4")
    like = processed.entry(sample.DEMO.name)
    assert entry["findings"][0]["code"] == "stabilised" and entry["filmed_s"] == pytest.approx(
        like["filmed_s"], abs=0.04
    )
    assert all(entry["metadata"][key] == like["metadata"][key] for key in ("rig", "started"))
    assert told("report", tmp_path / "out")["corpus"]["lost"]["stabilised"] == pytest.approx(
        like["filmed_s"] / 3600, 0.05
    )


def test_every_folder_counts_once_with_every_review_and_every_spelling(tmp_path):
    entries = [*takes(["flagged"] * 4, operator="Zoë"), {"id": "GX01"}]
    output(tmp_path / "week/first", entries, [{"id": "take0", "decision": "accept"}])
    output(tmp_path / "week/second", entries, [{"id": "take1", "decision": "reject"}])
    elsewhere = takes(["accepted"] * 2, operator=unicodedata.normalize("NFD", "zoë "), day=1, name="linked")
    (tmp_path / "week/link").symlink_to(output(tmp_path / "disk/out", [*elsewhere, {"id": "GX01"}]))
    (tmp_path / "week/loop").symlink_to(tmp_path / "week")
    report = told("report", tmp_path / "week")
    assert [report["by"]["operator"]["Zoë"][key] for key in ("demonstrations", "usable", "to_review")] == [6, 3, 2]
    assert report["total"]["losses"] == {"failed": 2, "rejected_in_review": 1}


@pytest.mark.parametrize("name", ["review.json", "summary.json", "calibration.json"])
def test_what_is_left_out_is_named_in_every_output(tmp_path, name):
    output(tmp_path / "week/good", takes(["accepted"] * 2))
    (output(tmp_path / "week/spoilt", takes(["accepted"], name="other")) / name).write_text("")
    files = [tmp_path / f"report.{kind}" for kind in ("csv", "html", "json")]
    printed = umi("report", tmp_path / "week", *(word for file in files for word in ("-o", file))).output
    assert all(f"spoilt/{name}" in text for text in (printed, *(file.read_text() for file in files)))


def test_no_word_or_number_is_broken_at_80_columns(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    rig = "C3441382294367+C3441382294368"
    output(tmp_path / "out", takes(["accepted", "failed", "flagged"] * 400, operator="Maximiliane", rig=rig))
    tables = umi("report", tmp_path, "--hourly-rate", 1800).output.partition("Certification")[0]
    assert max(map(len, tables.splitlines())) <= 80
    assert {rig, "Maximiliane", "2026-03-14", "1200", "108.00", "tracking_lost", "Certified"} <= set(tables.split())


def test_a_cause_is_printed_once_with_its_clips():
    findings = [Finding("pause", f"Nothing moves for {n}.5 s.", "Move on.", 1, 2, f"GX{n}.MP4") for n in range(30)]
    console = Console(record=True, width=500)
    console.print(*explain_findings([*findings, Finding("pause", "It is another cause.", "Move on.")]), sep="\n")
    first, second = console.export_text().splitlines()
    assert len(re.findall(r"GX\d+", first)) == 13 and "17 more" in first and "another cause" in second
