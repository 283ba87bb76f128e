"""What earlier releases wrote still opens. Each folder in released/ is the sample, at 5 fps, by that commit."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import umi_tools
from umi_tools.pipeline.reviewing import Review

from . import sample
from .sample import DEMO, OTHER_DEMO, told


@pytest.fixture(params=sorted((Path(__file__).parent / "released").iterdir()), ids=lambda path: path.name)
def old(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "old")


@pytest.mark.parametrize("name", ["dataset.zarr.zip", "lerobot"])
def test_an_old_dataset_passes_the_check_and_is_exported_whole(old, tmp_path, name):
    assert told("check", old / name)["passed"]
    umi_tools.export(old / name, tmp_path / "new", "robomimic")
    stored = sample.Output(old)
    for episode, clip in zip(umi_tools.load_episodes(tmp_path / "new"), (DEMO, OTHER_DEMO), strict=True):
        assert episode.poses[:, 0, :3, 3] == pytest.approx(stored.column(clip.name, "robot0_eef_pos"), abs=1e-6)
        assert episode.joints[:, 0] == pytest.approx(stored.column(clip.name, "robot0_joint_pos"), abs=1e-6)
        assert np.abs(list(episode.images()) - stored.column(clip.name, "camera0_rgb").astype(int)).mean() < 8
        assert (episode.tasks, episode.sources) == (("move the block",), (f"raw_videos/{clip.name}",))


def test_an_old_output_is_reviewed_and_reported(old, tmp_path):
    review = Review([old], sample=1)
    id = review.queue()[0]["id"]
    assert review.media(0, id, ".mp4").stat().st_size
    review.decide(0, {"id": id, "decision": "reject"})
    assert told("report", old)["total"]["usable"] == umi_tools.export(old, tmp_path / "new")["episodes"] == 1
