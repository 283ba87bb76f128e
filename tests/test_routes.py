"""Every route from an output folder to a dataset gives the same takes, rows, labels and joints."""

import json
import shutil
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import umi_tools
from umi_tools.datasets import dataset_writer
from umi_tools.review.queue import Review

from .sample import SESSION, told, umi

_ROWS = 198, 200  # Of the sample's takes.
_PANDA = "--robot", "panda"


def stored(dataset, scratch):
    """The episodes in a dataset's own arrays, whatever the folder beside it says."""
    alone = shutil.copy(dataset, scratch / "alone.zarr.zip")
    return {each.id: each for each in umi_tools.load_episodes(alone, images=False)}


@dataclass
class Route:
    """Does each step for real, and keeps the review as a plain list from which the result follows."""

    rng: np.random.Generator
    folder: Path
    takes: list
    said: list = field(default_factory=list)
    history: list = field(default_factory=list)
    places: count = field(default_factory=count)

    @property
    def output(self):
        return self.folder / "out"

    def _place(self):
        return self.folder / f"set{next(self.places)}.zarr.zip"

    def expected(self):
        episodes = {}
        for take, rows in zip(self.takes, _ROWS, strict=True):
            review = {key: value for step in self.said if step["id"] == take for key, value in step.items()}
            first, last = review.get("kept_frames", (0, rows - 1))
            starts = [first, *review.get("split_frames", ())]
            for start, stop in zip(starts, [*starts[1:], last + 1], strict=True):
                id = f"{take}-0" if start == first else f"{take}-0.{start}"
                if review.get("decision") != "reject":
                    labels = review.get("corrected_task", "move the block"), review.get("decision")
                    episodes[id] = list(range(start, stop)), *labels
        return episodes

    def check(self, dataset):
        episodes = stored(dataset, self.folder)
        found = {id: (e.frames[:, 0].tolist(), e.tasks[0], e.metadata.get("decision")) for id, e in episodes.items()}
        assert found == self.expected(), self.history
        return episodes

    def review(self):
        number = int(self.rng.integers(1, 60))
        edits = [
            {"kept_frames": [number, min(_ROWS) - number]},
            {"split_frames": [70 + number]},
            {"corrected_task": f"go {number}"},
        ]
        step = {"id": str(self.rng.choice(self.takes))} | self.rng.choice([*edits, {"decision": "recovery"}])
        step = {"id": self.takes[0], "decision": "reject"} if self.rng.random() < 0.3 else step
        now = {key: value for each in self.said if each["id"] == step["id"] for key, value in each.items()}
        Review([self.output], 0).decide(0, step, None)
        self.said += [step] if now | step != now else []

    def undo(self):
        Review([self.output], 0).undo(None)
        self.said = self.said[:-1]

    def process(self):
        umi("process", SESSION, "-o", self.output, "--task", "move the block", *_PANDA)
        return self.check(self.output / "dataset.zarr.zip")

    def apply(self):
        umi("review", self.output, "--apply")
        self.check(self.output / "dataset.zarr.zip")

    def retarget(self):
        umi("retarget", self.output, "-o", self.folder / "panda", *_PANDA)
        return self.check(self.folder / "panda/dataset.zarr.zip")

    def export(self):
        return self.check(told("export", self.output, "-o", self._place(), *_PANDA)["dataset"])

    def merge(self):
        sources = self.rng.permutation([self.output, self.folder / "grown.zarr.zip"])
        self.check(told("export", *sources, "-o", self._place(), "--no-images")["dataset"])

    def append(self):
        self.check(
            told("export", self.output, "-o", self.folder / "grown.zarr.zip", "--append", "--no-images")["dataset"]
        )


@pytest.mark.parametrize("seed", range(3))
def test_any_route_gives_what_the_review_says(processed, tmp_path, seed):
    shutil.copytree(processed.folder, tmp_path / "out")
    route = Route(np.random.default_rng(seed), tmp_path, [each["id"] for each in processed.summary["episodes"]])
    outputs = [route.process, route.apply, route.retarget, route.export, route.merge]
    for _ in range(2):
        rest = route.review, route.review, route.undo, route.append, route.rng.choice(outputs)
        for step in (route.review, route.append, *route.rng.permutation(rest)):
            route.history.append(step.__name__)
            step()
    first, *others = route.process(), route.retarget(), route.export()
    for other in others:
        for id, episode in first.items():
            assert np.array_equal(other[id].joints, episode.joints) and other[id].score == episode.score, route.history


@pytest.fixture
def output(processed, tmp_path):
    return shutil.copytree(processed.folder, tmp_path / "out")


def test_a_dataset_is_never_there_and_behind_its_review(processed, output, tmp_path):
    first, second = (each["id"] for each in processed.summary["episodes"])
    (output / "lerobot/notes.txt").write_text("mine")
    review = Review([output], 0)
    review.decide(0, {"id": first, "decision": "reject"}, None)
    assert not (output / "dataset.zarr.zip").exists() and not (output / "lerobot").exists()
    assert "umi review --apply" in " ".join(umi("check", output, status=1).stdout.split())
    review.undo(None)
    assert len(stored(output / "dataset.zarr.zip", tmp_path)) == 2 and not (output / "outdated").exists()

    review.decide(0, {"id": first, "decision": "reject"}, None)
    shutil.rmtree(output / ".umi-cache")
    umi("review", output, "--apply")
    assert list(stored(output / "dataset.zarr.zip", tmp_path)) == [f"{second}-0"]
    assert json.loads((output / "lerobot/meta/info.json").read_text())["total_episodes"] == 1
    assert (output / "lerobot/notes.txt").read_text() == "mine" and told("check", output)["passed"]


def test_a_retargeted_folder_follows_its_own_review_and_back(output, tmp_path):
    folder = tmp_path / "on_ur5e"
    first, _ = (each["id"] for each in told("retarget", output, "-o", folder)["episodes"])
    before = stored(folder / "dataset.zarr.zip", tmp_path)
    Review([folder], 0).decide(0, {"id": first, "kept_frames": [10, 60]}, None)
    umi("review", folder, "--apply")
    assert len(stored(folder / "dataset.zarr.zip", tmp_path)[f"{first}-0"].times) == 51
    Review([folder], 0).undo(None)
    umi("review", folder, "--apply")
    for id, episode in stored(folder / "dataset.zarr.zip", tmp_path).items():
        assert episode.joints == pytest.approx(before[id].joints, abs=1e-6)


def test_after_a_run_that_was_stopped_each_take_plays_its_own_video(processed, output, tmp_path, monkeypatch):
    first, second = processed.summary["episodes"]
    Review([output], 0).decide(0, {"id": first["id"], "decision": "reject"}, None)
    monkeypatch.setattr(dataset_writer.WRITERS["lerobot"], "start", lambda writer: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        umi_tools.process(SESSION, output, formats=["zarr", "lerobot"])
    for take in (first, second):
        shown = json.loads(Review([output], 0).folders[0].media(take["id"], ".json").read_text())
        name = Path(take["sources"][0]).name
        assert np.array(shown["places"][0]).T[0] == pytest.approx(processed.column(name, "robot0_eef_pos")[0], abs=0.01)
