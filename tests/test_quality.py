"""What is said of an episode, of a set of them, and of a team's work."""

import csv
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from math import prod

import cv2
import pytest

from benchmarks import quality, synthetic
from umi_tools.core.episode import in_memory
from umi_tools.core.findings import UmiError
from umi_tools.core.streams import WIDTH
from umi_tools.ingest.metadata import read_metadata

from .sample import codes, told

NOON = datetime(2026, 3, 14, 12)


def test_planted_faults_are_found_in_500_paths_and_clean_ones_are_left_alone():
    planted, right = quality.measure(3)
    assert planted.total() == 500 and right[""] >= 0.97 * planted[""]
    assert right.total() - right[""] >= 0.95 * (planted.total() - planted[""])


def test_dark_and_blurred_images_rank_last_and_the_score_shows_why(tmp_path):
    made = synthetic.source(range(8), side=224, fps=4)
    spoilers = {2: lambda image: image // 12, 5: lambda image: cv2.GaussianBlur(image, (0, 0), 6)}

    def spoilt(episode, spoiler):
        return replace(episode, images=lambda *where: map(spoiler, episode.images(*where)))

    for index, spoiler in spoilers.items():
        made[index] = spoilt(made[index], spoiler)
    path = synthetic.write(tmp_path / "set.zarr.zip", made, "zarr", "export.codec=blosc")
    entries = told("quality", path)["episodes"]
    assert [codes(entry["findings"]) for entry in entries] == [
        set(),
        set(),
        {"dark"},
        set(),
        set(),
        {"blur"},
        set(),
        set(),
    ]
    assert all(entry["score"] == pytest.approx(prod(entry["score_parts"].values()), abs=1e-3) for entry in entries)
    assert not told("quality", path, "--set", "quality.least_sharpness=0.01")["episodes"][5]["findings"]


def test_a_slow_operator_a_tired_one_a_copy_and_a_gap_in_coverage_are_noticed(tmp_path):
    paces = [1] * 24 + [0.65] * 12 + [0.7] * 12 + [1]
    seeds = [*range(48), 0]
    made = [
        replace(episode, load_streams=partial(synthetic.demonstration, seed, "", 15, pace))
        for episode, seed, pace in zip(synthetic.source(range(49), 0, 15), seeds, paces, strict=True)
    ]
    rows = [f"take{n},{'Ana' if n < 36 else 'Bo'},{NOON + timedelta(minutes=n)}" for n in range(48)]
    (tmp_path / "day.csv").write_text("\n".join(["clip,operator,started", *rows]))
    path = synthetic.write(tmp_path / "set.zarr.zip", made)
    found = told("quality", path, "--metadata", tmp_path / "day.csv")["insights"]
    assert found["near_duplicates"] == [["take0.mp4", "take48.mp4"]]
    assert [remark[:29] for remark in found["fatigue"]] == ["Late on 2026-03-14, Ana takes"]
    assert any(remark.startswith("Bo takes") and "longer" in remark for remark in found["operator_differences"])
    grasps = found["coverage"]["grasps"]
    assert 40 < sum(map(sum, grasps["counts"])) <= 49 and bool(grasps["film_next"])


SHEET = [["File", "Task", "Operator", "Success"], ["GX01.MP4", "put it, gently", "José", "yes"], ["gx02", "", "", "0"]]


@pytest.mark.parametrize(
    ("separator", "encoding"), [(",", "utf-8"), (";", "cp1252"), ("\t", "utf-16"), (",", "utf-8-sig")]
)
def test_a_sheet_as_people_save_it(tmp_path, separator, encoding):
    with (tmp_path / "Metadata.CSV").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["Shift of Monday"], [], *SHEET, [""] * 4, ["GX09", "x"]])
    (tmp_path / "session.yaml").write_text("Operator: Bo\nrig: 007\ntask: [tidy, clear up]")
    notes, unmatched = read_metadata(tmp_path, None, {}).assigned({"a": ("DCIM/GX01.MP4",), "b": ("GX02.MP4",)})
    assert notes == {
        "a": {"task": ("put it, gently",), "operator": ("José",), "rig": ("007",), "success": ("true",)},
        "b": {"task": ("tidy", "clear up"), "operator": ("Bo",), "rig": ("007",), "success": ("false",)},
    }
    assert ["GX09" in finding.message for finding in unmatched] == [True]


@pytest.mark.parametrize(
    ("text", "says"),
    [("file,success\na,maybe", "line 2"), ("file,task\na,put it, gently", "quotes"), ("file,rig\na,1\nA,2", "earlier")],
)
def test_an_ambiguous_sheet_is_refused(tmp_path, text, says):
    (tmp_path / "metadata.csv").write_text(text)
    with pytest.raises(UmiError, match=says):
        read_metadata(tmp_path, None, {})


def test_a_judged_dataset_is_judged_afresh_by_other_thresholds(tmp_path):
    plain = synthetic.write(tmp_path / "plain.zarr.zip", synthetic.source(range(1), fps=15, take0="pause"))
    judged = told("export", plain, "-o", tmp_path / "judged.zarr.zip")["dataset"]
    (strict,) = told("quality", judged)["episodes"]
    (lenient,) = told("quality", judged, "--set", "quality.pause_s=9")["episodes"]
    assert (codes(strict["findings"]), codes(lenient["findings"])) == ({"pause"}, set())
    assert lenient["score"] > strict["score"]


def test_a_take_that_was_cut_in_two_is_judged_as_one(tmp_path):
    whole, *others = synthetic.source(range(9), 0, 15)
    streams = whole.streams()
    holding = int(streams[WIDTH].argmin())
    pieces = streams.rows(slice(holding)), streams.rows(slice(holding + 2, None))
    halves = [replace(whole, id=f"take0-{n}", load_streams=in_memory(piece)) for n, piece in enumerate(pieces)]
    first = told("quality", synthetic.write(tmp_path / "set.zarr.zip", [*halves, *others]))["episodes"][0]
    assert (first["id"], len(first["segments"]), first["findings"]) == ("take0", 2, [])
