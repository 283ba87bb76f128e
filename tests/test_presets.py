"""A preset is what its trainer takes."""

import h5py
import numpy as np
import pytest

import umi_tools
from benchmarks import synthetic
from umi_tools.core.geometry import inverse

from . import sample
from .sample import told, umi


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return synthetic.write(tmp_path_factory.mktemp("set") / "set.zarr.zip", synthetic.source(range(2), 0))


def test_umis_chunk_is_every_third_row_from_this_one(source, tmp_path):
    episode = next(umi_tools.load_episodes(source))
    chunk = episode.actions("umi")[20].reshape(16, 10)
    ahead = inverse(episode.poses[20, 0]) @ episode.poses[20:66:3, 0]
    assert chunk[:, :9] == pytest.approx(np.c_[ahead[:, :3, 3], ahead[:, 0, :3], ahead[:, 1, :3]], abs=1e-6)
    assert told("export", source, "-o", tmp_path, "--format", "lerobot", "--preset", "umi")["fps"] == 60
    assert told("check", tmp_path)["passed"]


@pytest.mark.parametrize(("robot", "fps"), [("ur5e", 20), ("viperx300", 50)])
def test_openpis_rate_is_the_robots(source, tmp_path, robot, fps):
    options = "--preset", "openpi", "--robot", robot, "--base", "0,-0.4,0,1.57", "--keep", "infeasible"
    assert told("export", source, "-o", tmp_path, *options)["fps"] == fps


def test_robomimics_actions_are_within_one_and_scale_back_exactly(source, tmp_path):
    umi("export", source, "-o", tmp_path / "set.hdf5")
    with h5py.File(tmp_path / "set.hdf5") as file:
        actions = file["data/demo_0/actions"][:]
        assert np.abs(actions).max() <= 1 < file["data"].attrs["action_scale"].max()
        assert np.array_equal(actions[:-1] * file["data"].attrs["action_scale"], file["data/demo_0/obs/state"][1:])


def test_a_rate_just_above_the_footages_is_refused(processed, tmp_path):
    assert "--fps 30" in umi("export", processed.folder, "-o", tmp_path, "--fps", 31, status=2).stderr


def test_a_wider_image_than_was_kept_is_refused_with_the_way_to_get_it(processed, tmp_path):
    refusal = umi("export", processed.folder, "-o", tmp_path, "--size", "320x240", status=2).stderr
    assert "images.size=[320,240]" in refusal


def test_a_piece_has_its_whole_takes_first_and_last_pose(tmp_path):
    images = sample.frames(sample.DEMO)
    images[90:125] = [0 * image for image in images[90:125]]
    sample.refilm(sample.DEMO, tmp_path / "session/take.mp4", images)
    first = sample.process(tmp_path / "session", tmp_path / "out", "--robot", "none")
    umi("export", first.folder, "-o", tmp_path / "again.zarr.zip")
    (tmp_path / "again.zarr.zip").replace(first.folder / "dataset.zarr.zip")
    output = sample.Output(first.folder)
    assert len(output.entry("take.mp4")["segments"]) == 2
    positions = output.column("take.mp4", "robot0_eef_pos")
    for name, row in {"start": 0, "end": -1}.items():
        assert np.abs(output.column("take.mp4", f"robot0_demo_{name}_pose")[:, :3] - positions[row]).max() < 1e-6
