"""Words from sheets and from pictures, and their way into datasets."""

import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks import synthetic
from umi_tools import load_episodes
from umi_tools.core.episode import Provenance, in_memory
from umi_tools.core.streams import GRASPING, Streams
from umi_tools.datasets.curation.decisions import Step, add_step
from umi_tools.datasets.writers import WRITERS
from umi_tools.language import vision, vision_models
from umi_tools.language.timeline import find_actions

from . import chat_server, robots
from .sample import codes, told, umi

SHEET = "file,start_s,end_s,step\ntake0,0,1.5,reach for the cup\ntake0,1.5,3,carry the café cup\ntake1,1,2,=wave\n"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """An output folder of three takes, with no task."""
    folder = tmp_path_factory.mktemp("made")
    source = synthetic.write(folder / "set.zarr.zip", synthetic.source(range(3), fps=30))
    options = "--robot", "ur5e", "--base", "0,-0.5,0,1.57", "--jobs", 1
    umi("export", source, "-o", folder / "plain.zarr.zip", "--task", "demonstration")
    umi("retarget", folder / "plain.zarr.zip", "-o", folder / "out", *options)
    return folder / "out"


@pytest.fixture
def output(made, tmp_path):
    return shutil.copytree(made, tmp_path / "out")


@pytest.fixture
def filmed(processed, tmp_path):
    return shutil.copytree(processed.folder, tmp_path / "filmed")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for OpenAI alone")
    monkeypatch.delenv("UMI_API_KEY", raising=False)
    with chat_server.serving() as chat:
        yield chat


def sheet(folder, text=SHEET, encoding="utf-8"):
    (folder.parent / "steps.csv").write_text(text, encoding)
    return "--steps", folder.parent / "steps.csv"


def steps(source):
    return {
        each.id: [(step.first_frame, step.last_frame, step.text) for step in each.captions]
        for each in load_episodes(source)
    }


def test_a_sheets_steps_reach_the_rows_and_the_tasks_of_every_format(output, tmp_path):
    assert told("annotate", output, *sheet(output))["steps"] == {"from a sheet": 3}
    expected = {
        "take0": [(0, 44, "reach for the cup"), (45, 89, "carry the café cup")],
        "take1": [(30, 59, "=wave")],
        "take2": [],
    }
    assert steps(output / "dataset.zarr.zip") == expected
    for format in WRITERS:
        path = told("export", output, "-o", tmp_path / format, "--format", format, "--fps", 10)["dataset"]
        assert steps(path) == expected
        assert next(load_episodes(path)).tasks == ("reach for the cup, carry the café cup",)
        assert told("check", path)["passed"]
    rows = pq.read_table(tmp_path / "lerobot/data").to_pydict()
    assert rows["subtask"][:31] == ["reach for the cup"] * 15 + ["carry the café cup"] * 15 + [""]
    language = [(each["style"], each["content"], each["timestamp"]) for each in rows["language_persistent"][20]]
    assert language == [("subtask", "reach for the cup", 0), ("subtask", "carry the café cup", 1.5), ("subtask", "", 3)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "Steps of Monday\n\nFile;Start (s);End (s);Step\nTAKE0.MP4;0;1,5;reach for the cup\n"
            ";;;\n;1,5;3;carry the café cup\ntake1;1;2;=wave",
            "cp1252",
        ),
        (
            "step\tclip\tstart\tend\r\n=wave\ttake1\t0:01\t0:02\r\n"
            "carry the café cup\ttake0\t1.5 s\t3 s\r\nreach for the cup\ttake0\t0\t\r\n",
            "utf-16",
        ),
    ],
)
def test_a_sheet_as_people_save_it_gives_the_same(output, text, encoding):
    umi("annotate", output, *sheet(output))
    clean = (output / "annotations.json").read_bytes()
    umi("annotate", output, "--forget", "sheet", *sheet(output, text, encoding))
    assert (output / "annotations.json").read_bytes() == clean


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("take0,2,1,a", "start before"),
        ("take0,soon,,a", "no number"),
        ("take0,1,3,a", "overlaps"),
        ("take0,4,5,", "no step"),
    ],
)
def test_a_wrong_row_is_refused_by_its_line_and_changes_nothing(output, row, cause):
    refusal = umi("annotate", output, *sheet(output, SHEET + row), status=1).stderr
    assert cause in refusal and "steps.csv, line" in refusal and not (output / "annotations.json").exists()


def test_steps_become_episodes_and_words_can_be_searched(output, tmp_path):
    report = told("annotate", output, *sheet(output, SHEET + "take9,1,2,lost\ntake1,100,101,late"))
    assert [each["code"] for each in report["findings"]] == ["step_unused"] * 2
    report = told("export", output, "-o", tmp_path / "steps", "--preset", "smolvla", "--steps-as-episodes")
    found = [(each.tasks[0], each.frames[0, 0], len(each.times)) for each in load_episodes(tmp_path / "steps")]
    assert found == [("reach for the cup", 0, 45), ("carry the café cup", 45, 45), ("=wave", 30, 30)]
    assert "left_out" in codes(report["findings"]) and told("check", tmp_path / "steps")["passed"]
    for where, count in {"words~CUP": 2, "task!~cup": 1, "step==wave": 1, "model_labelled=false": 3}.items():
        assert (
            told("export", tmp_path / "steps", "-o", tmp_path / "x", "--dry-run", "--where", where)["episodes"] == count
        )


def test_words_outlast_a_rerun_and_go_when_they_are_forgotten(filmed, tmp_path):
    umi("annotate", filmed, *sheet(filmed, "file,start_s,end_s,step\nGX010043,1,2,lift it\nGX010044,,,stack them"))
    umi("process", json.loads((filmed / "recipe.json").read_text())["footage"], "-o", filmed, "--fps", 10)
    first, second = load_episodes(filmed / "lerobot")
    assert (first.tasks, second.tasks) == (("move the block",), ("stack them",))
    assert [(step.first_frame, step.last_frame) for step in first.captions] == [(30, 59)]
    umi("export", filmed, "-o", tmp_path / "set", "--task", "sort them")
    assert {each.tasks for each in load_episodes(tmp_path / "set/dataset.zarr.zip")} == {("sort them",)}
    umi("annotate", filmed, "--forget", "sheet")
    assert {(each.tasks, each.captions) for each in load_episodes(filmed / "lerobot")} == {(("move the block",), ())}


def test_a_server_captions_each_action_through_its_troubles_and_is_asked_once(output, server, monkeypatch):
    monkeypatch.setattr(vision_models, "TIMEOUT_S", 1.0)
    server.troubles = [429, 503, 1.5, "<html>"]
    options = "annotate", output, "--vision", "big/model", "--server", server.address
    assert told(*options)["steps"] == {"model-labelled from pictures by big/model": 3}
    for episode in load_episodes(output):
        (step,) = episode.captions
        assert (step.text, step.object, step.by) == ("put the wooden block down", "wooden block", "vision:big/model")
        assert episode.tasks == ("put the wooden block down", "set the block down", "place the block")
    assert "3 model-labelled from pictures" in (output / "dataset.zarr.zip.md").read_text()
    assert {key for key, _ in server.requests} == {"Bearer none"}
    assert server.requests[0][1]["messages"][0]["content"][0]["image_url"]["url"].startswith(
        "data:image/jpeg;base64,/9j/"
    )
    asked = len(server.requests)
    umi(*options)
    assert len(server.requests) == asked


def test_a_server_that_fails_loses_no_answer_and_one_that_babbles_gives_no_words(output, server):
    options = "annotate", output, "--vision", "m", "--server", server.address
    server.troubles = [None, *[401] * 11]
    assert "UMI_API_KEY" in umi(*options, status=1).stderr
    server.troubles = []
    server.answers["one short command"] = '{"caption": "put it down"}'
    before = len(server.requests)
    report = told(*options)
    assert report["steps"] == {} and codes(report["findings"]) == {"no_words"}
    assert sum("What object" in str(body) for _, body in server.requests[before:]) < 3


def test_a_person_outranks_a_model_and_a_doubtful_end_only_flags(filmed, server):
    server.answers["Has it been done"] = "No, it is still there."
    umi("annotate", filmed, "--vision", "m", "--server", server.address)
    takes = json.loads((filmed / "summary.json").read_text())["episodes"]
    assert all(
        take["status"] == "flagged" and take["segments"] and "looks_unfinished" in codes(take["findings"])
        for take in takes
    )
    first, second = load_episodes(filmed / "lerobot")
    assert first.tasks == ("move the block",) and first.captions[0].by == "vision:m"
    entries = pq.read_table(filmed / "lerobot/data")["language_persistent"][0].as_py()
    assert [each["content"] for each in entries if each["style"] == "task_aug"] == [
        "move the block",
        "set the block down",
        "place the block",
    ]

    start, text = first.captions[0].first_frame, first.captions[0].text
    add_step(filmed, Step(takes[0]["id"], subtask_frames=[(start, text), (100, "let go")]))
    add_step(filmed, Step(takes[1]["id"], accepted_frames=[second.captions[0].first_frame]))
    assert [[step.by for step in each.captions] for each in load_episodes(filmed)] == [
        ["vision:m", "review"],
        ["review"],
    ]
    umi("annotate", filmed, *sheet(filmed, "file,start_s,step\nGX010044,1,push it"))
    assert [step.text for step in list(load_episodes(filmed / "lerobot"))[1].captions] == ["push it"]


def test_an_action_runs_from_release_to_release_and_has_the_measured_hand():
    episode = robots.two_grippers(range(1))[0]
    rows = episode.streams().rows(slice(0, 150))
    held = np.zeros((150, 2), bool)
    held[20:45, 0] = held[70:100, 1] = True
    streams = Streams(np.arange(150) / 30, rows.with_values({GRASPING: held}).named)
    episode = type(episode)("a", "a", episode.layout, Provenance(), in_memory(streams))
    assert [(each.first_frame, each.last_frame, each.hand) for each in find_actions(episode)] == [
        (0, 44, "right"),
        (45, 149, "left"),
    ]


@pytest.mark.parametrize(
    ("answer", "name"),
    [
        (" Stapler.", "stapler"),
        ("The right hand is holding a USB stick.", "USB stick"),
        ("**Object:** the red cup", "red cup"),
        ("Nothing.", None),
        ("I'm sorry, I cannot see it.", None),
        ("", None),
    ],
)
def test_an_objects_name_is_picked_out_of_an_answer(answer, name):
    assert vision.read_object(answer) == ([name] if name else [])


def test_a_small_model_that_runs_here_sees_what_is_in_a_picture():
    model = vision_models.VisionModel("HuggingFaceTB/SmolVLM-256M-Instruct")
    red = np.full((64, 64, 3), (220, 20, 20), np.uint8)
    assert "red" in model.ask([red], "What colour is this? Answer in one word.").lower()


def test_a_model_or_a_folder_that_is_not_there_is_named(output, tmp_path):
    assert "cannot be loaded" in umi("annotate", output, "--vision", tmp_path / "none", status=1).stderr
    assert "no output folder" in umi("annotate", tmp_path, *sheet(output), status=2).stderr
