"""Another package adds a quality check, a camera, a reader, a writer and a robot, as docs/plugins.md shows."""

import re
import sys

import numpy as np
import pytest

import umi_tools
from benchmarks import synthetic
from benchmarks.simulator.hand import landmarks
from umi_tools.core.shipped import find

from . import recordings, sample
from .sample import DEMO, ROOT, codes, told, umi

MANUAL = (ROOT.parent / "docs/plugins.md").read_text()


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(code, **groups):
        (info := tmp_path / "site/lab-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Name: lab\nVersion: 1\n")
        (info / "entry_points.txt").write_text("".join(f"[umi_tools.{g}]\n{point}\n" for g, point in groups.items()))
        (info.parent / "lab.py").write_text(code)
        monkeypatch.syspath_prepend(info.parent)

    yield install
    sys.modules.pop("lab", None)


def example(defining):
    return next(code for code in re.findall("```python(.*?)```", MANUAL, re.DOTALL) if defining in code)


@pytest.fixture
def dataset(tmp_path):
    return synthetic.write(tmp_path / "set.zarr.zip", synthetic.source(range(2), fps=10))


def test_a_users_check_changes_the_score(install, dataset):
    before = told("quality", dataset)["episodes"][0]
    install(example("def too_high").replace("0.5", "0.05"), checks="too_high = lab:too_high")
    after = told("quality", dataset, "--set", "quality.penalties={too_high: 0.5}")["episodes"][0]
    assert (before["status"], after["status"], codes(after["findings"])) == ("accepted", "flagged", {"too_high"})
    assert after["score"] == pytest.approx(before["score"] / 2, abs=1e-3)


def test_a_check_that_fails_is_named(install, dataset):
    install("def check(take):\n    return 1 / 0\n", checks="careless = lab:check")
    assert "careless failed" in " ".join(umi("quality", dataset, status=1).stderr.split())


def test_a_format_is_written_and_read(install, dataset, tmp_path):
    install(example("class NpzWriter"), writers="npz = lab:NpzWriter", readers="npz = lab:npz_reader")
    assert told("export", dataset, "-o", tmp_path / "set.npz", "--no-images")["format"] == "npz"
    for read, written in zip(*map(umi_tools.load_episodes, (tmp_path / "set.npz", dataset)), strict=True):
        assert read.id == written.id
        assert np.allclose(read.poses, written.poses, atol=1e-6)


def test_a_camera_is_asked_first(install):
    code = "from umi_tools.plugins import Clip\nread = lambda path: Clip((960, 720), 30.0, 90, None, model='Ours')\n"
    install(code, cameras="ours = lab:read")
    assert told("inspect", DEMO)["files"][0]["model"] == "Ours"


def test_a_robot_goes_by_its_name(install, dataset):
    install(f"ARM = {str(find('calibration/robots', 'ur5e'))!r}", robots="lab_arm = lab:ARM")
    assert told("retarget", dataset, "--robot", "lab_arm", "--jobs", 1)["robot"] == "lab_arm"


def test_a_hand_estimator_takes_the_networks_place(install, tmp_path):
    source = f"""
import numpy as np
from umi_tools.plugins import FoundHand

def start():
    return lambda rgb: [FoundHand(np.array({(landmarks(0.05)[:, [0, 2, 1]] * [300, -300, -300] + 50).tolist()}), False)]
"""
    install(source, hand_estimators="still = lab:start")
    sample.encode(tmp_path / "clip.mp4", list(recordings.images())[:8])
    options = "--set", "hands.estimator=still", "--set", "hands.field_of_view=70"
    assert umi("hands", tmp_path / "clip.mp4", *options).stdout.count(",left,") == 8
