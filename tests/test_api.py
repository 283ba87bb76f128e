"""The public Python names, as docs/python.md shows them."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

import umi_tools
from benchmarks import synthetic

from . import sample
from .sample import ROOT, SESSION


def test_the_manuals_example_runs(processed, tmp_path, monkeypatch, capsys):
    shutil.copytree(processed.folder, tmp_path / "out")
    (tmp_path / "my_session").symlink_to(SESSION)
    monkeypatch.chdir(tmp_path)
    exec("".join(re.findall("```python(.*?)```", (ROOT.parent / "docs/python.md").read_text(), re.DOTALL)), {})
    assert next(umi_tools.load_episodes("with_force.zarr.zip")).units == {"force": "N"}
    assert capsys.readouterr().out.count("(224, 224, 3)") == 2
    episodes = list(umi_tools.load_episodes("for_openvla"))
    assert [episode.tasks for episode in episodes] == [("move the block",)] * 2
    assert episodes[0].joints.shape[1:] == (1, 7) and episodes[0].times[1] == pytest.approx(6 / 59.94, rel=1e-5)


def test_a_failure_is_an_error_with_a_remedy(tmp_path):
    with pytest.raises(umi_tools.UmiError) as raised:
        umi_tools.process(tmp_path)
    assert raised.value.finding.code == "no_footage" and raised.value.finding.remedy


@pytest.fixture(scope="module")
def made():
    tool = sample.tool_of(synthetic.demonstration(2, fps=10))
    episode = umi_tools.Episode("mine", times=tool.times, poses=tool.poses[:, None], widths=tool.widths[:, None])
    return episode.with_images("wrist", [synthetic.picture(position, 32) for position in tool.poses[:, :3, 3]])


def test_an_episode_gives_what_was_found_and_its_images_in_any_order(processed):
    episode = next(umi_tools.load_episodes(processed.folder))
    rows = len(episode.times)
    assert (episode.findings, episode.sigmas.shape, episode.feasible.all()) == ((), (rows, 1), True)
    assert np.allclose(episode.actions()[:-1, :3], episode.poses[1:, 0, :3, 3], atol=1e-6)
    assert np.allclose(episode.actions("joints")[:-1, :6], episode.joints[1:, 0], atol=1e-6)
    in_order = np.array(list(episode.images()))
    assert np.array_equal(episode.images()[-1], in_order[-1])
    assert np.array_equal(episode.images()[[9, 2, 9]], in_order[[9, 2, 9]])


def test_an_episode_is_made_trimmed_and_exported(made, tmp_path):
    umi_tools.export(replace(made.rows(5, 25), tasks=("wave",)), tmp_path, settings={"export.codec": "blosc"})
    (episode,) = umi_tools.load_episodes(tmp_path / "dataset.zarr.zip")
    assert (episode.id, episode.tasks) == ("mine", ("wave",))
    assert np.allclose(episode.poses, made.poses[5:25], atol=1e-6)
    assert np.array_equal(episode.images()[:], made.images()[5:25])


def test_joints_do_not_outlive_the_path_that_they_were_for(processed, tmp_path):
    episode = next(umi_tools.load_episodes(processed.folder, images=False))
    episode.poses[:, :, 2, 3] += 0.1
    umi_tools.export(episode, tmp_path / "set.zarr.zip")
    (raised,) = umi_tools.load_episodes(tmp_path / "set.zarr.zip")
    assert np.allclose(raised.poses, episode.poses, atol=1e-6)
    assert raised.joints is None


@pytest.mark.parametrize("wrong", [{"fps": 12.5}, {"fps": -5}, {"eval_share": 2}, {"format": "avi"}, {"sources": []}])
def test_arguments_are_checked_as_options_are(made, tmp_path, wrong):
    with pytest.raises(umi_tools.UmiError) as raised:
        umi_tools.export(**{"sources": made, "destination": tmp_path / "set", "task": None} | wrong)
    assert raised.value.finding.code == "bad_setting"
    assert not list(tmp_path.iterdir())


def test_arrays_that_do_not_fit_are_refused(made, tmp_path):
    for change, says in (({"widths": made.widths[1:]}, "shape"), ({"poses": 2 * made.poses}, "rotation")):
        with pytest.raises(umi_tools.UmiError, match=says):
            umi_tools.export(replace(made, **change), tmp_path)
