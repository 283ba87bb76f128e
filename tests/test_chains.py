"""Seeded chains of commands: ids, rejections, labels and unknown streams survive, or their loss is named."""

import shutil
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import umi_tools
from benchmarks import synthetic
from umi_tools.datasets.curation.decisions import Step, add_step
from umi_tools.datasets.writers import WRITERS

from .sample import SESSION, told, umi

_STEPS = 6
_FPS = 10
_ROWS = 12
_FORMATS = list(WRITERS)
_ARM = "--robot", "ur5e", "--base", "0,-0.5,0,1.57"


def streams_of(number):
    """Every row of a take has the same values, so what they should be is known after any resampling."""
    rng = np.random.default_rng(number)
    return {
        "wrench": rng.normal(size=6).astype(np.float32),
        "T_world_cup": rng.normal(size=(4, 4)).astype(np.float32),
        "depth": rng.integers(0, 60000, (4, 6)).astype(np.uint16),
        "phase": np.array(f"reach for cup {number}, then café"),
    }


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Takes from another tool, with streams that umi knows nothing of."""
    path = synthetic.write(tmp_path_factory.mktemp("plain") / "set.zarr.zip", synthetic.source(range(12), fps=_FPS))
    episodes = []
    for number, episode in enumerate(umi_tools.load_episodes(path)):
        streams = {name: np.array([row] * _ROWS) for name, row in streams_of(number).items()}
        episodes.append(replace(episode.rows(0, _ROWS), streams=streams, metadata={"operator": f"op{number}"}))
    return episodes


@dataclass
class Chain:
    """Does each step, and keeps a plain model of what should come of it."""

    rng: np.random.Generator
    folder: Path
    unused: list
    at: Path | None = None
    has_streams: bool = True
    labels: dict = field(default_factory=dict)  # By episode.
    history: list = field(default_factory=list)
    _places: count = field(default_factory=count)

    def _place(self):
        return self.folder / f"place{next(self._places)}"

    def _format(self):
        return str(self.rng.choice(_FORMATS))

    def _is_run(self):
        return (self.at / "summary.json").is_file()

    def _new_takes(self, number):
        episodes = [self.unused.pop() for _ in range(number)]
        self.labels |= {each.id: {"operator": each.metadata["operator"]} for each in episodes}
        return umi_tools.export(episodes, self._place(), self._format())["dataset"]

    def record(self):
        self.at = Path(self._new_takes(4))

    def start_from_footage(self, processed):
        self.at = shutil.copytree(processed.folder, self._place())
        self.labels = {f"{entry['id']}-0": {} for entry in processed.summary["episodes"]}
        self.has_streams = False

    def process(self):
        umi("process", SESSION, "-o", self.at, "--format", self._format(), "--fps", _FPS)

    def review(self):
        if not self._is_run():
            self.retarget()
        id = str(self.rng.choice(sorted(self.labels)))
        if len(self.labels) > 1 and self.rng.random() < 0.6:
            add_step(self.at, Step(id.partition("-")[0], "reject"))
            del self.labels[id]
        else:
            add_step(self.at, Step(id.partition("-")[0], "recovery", True))
            self.labels[id] |= {"decision": "recovery", "success": "true"}

    def retarget(self):
        place = self._place()
        umi("retarget", self.at, "-o", place, "--format", self._format(), *_ARM, "--jobs", 1)
        self.at = place

    def export(self):
        options = "--format", self._format(), "--fps", _FPS, "--size", "32x32"
        self.at = Path(told("export", self.at, "-o", self._place(), *options)["dataset"])

    def append(self):
        if self._is_run():
            self.export()
        first = next(umi_tools.load_episodes(self.at))
        options = _ARM if first.joints is not None else ()
        report = told("export", self._new_takes(1), "-o", self.at, "--append", *options)
        if not self.has_streams:
            (lost,) = (each["message"] for each in report["findings"] if each["code"] == "columns_left_out")
            assert all(name in lost for name in streams_of(0))

    def check(self):
        episodes = {episode.id: episode for episode in umi_tools.load_episodes(self.at)}
        assert episodes.keys() == self.labels.keys(), self.history
        for id, episode in episodes.items():
            assert self.labels[id].items() <= episode.metadata.items(), self.history
            expected = streams_of(int(id.removeprefix("take"))) if self.has_streams else {}
            assert episode.streams.keys() == expected.keys(), self.history
            for name, row in expected.items():
                assert np.array_equal(episode.streams[name], [row] * len(episode.times)), (name, self.history)
                assert episode.streams[name].dtype == row.dtype, (name, self.history)


@pytest.mark.parametrize("seed", range(8))
def test_what_goes_in_comes_out(processed, recorded, tmp_path, seed):
    chain = Chain(np.random.default_rng(seed), tmp_path, list(recorded))
    steps = [chain.review, chain.retarget, chain.export, chain.append]
    if seed % 4:
        chain.record()
    else:
        chain.start_from_footage(processed)
        chain.review()
        chain.process()
    for _ in range(_STEPS):
        chain.check()
        step = chain.rng.choice(steps)
        chain.history.append(step.__name__)
        step()
    chain.check()
    assert told("check", chain.at)["passed"], chain.history
