"""Columns that umi does not understand are carried unchanged, and missing images are never papered over."""

import zipfile
from dataclasses import replace

import h5py
import numpy as np
import pytest
import zarr

import umi_tools
from benchmarks import synthetic
from umi_tools.datasets.writers import WRITERS

from . import sample
from .sample import codes, told, umi

TOOL = sample.tool_of(synthetic.demonstration(1, fps=10))
ROWS = len(TOOL.times)
RNG = np.random.default_rng(0)
STREAMS = {
    "force": RNG.normal(size=(ROWS, 3)),
    "contact": RNG.random(ROWS) > 0.5,
    "count": RNG.integers(-(2**40), 2**40, ROWS),
    "T_world_cup": RNG.normal(size=(ROWS, 4, 4)).astype(np.float32),
    "depth": RNG.integers(0, 60000, (ROWS, 6, 8, 1)).astype(np.uint16),
    "said": np.array([f"=étape {row}, ok" * (row % 3) for row in range(ROWS)]),
}
EPISODE = umi_tools.Episode("made", times=TOOL.times, poses=TOOL.poses[:, None], widths=TOOL.widths[:, None])


@pytest.mark.parametrize("format", list(WRITERS))
def test_every_format_holds_them_or_names_what_it_cannot(tmp_path, format):
    report = umi_tools.export(replace(EPISODE, streams=STREAMS, units={"force": "N"}), tmp_path / "set", format)
    rounded = [each["message"] for each in report["findings"] if each["code"] == "column_rounded"]
    (episode,) = umi_tools.load_episodes(report["dataset"])
    assert episode.units == {"force": "N"}
    assert episode.streams.keys() == STREAMS.keys()
    for name, values in STREAMS.items():
        assert episode.streams[name].dtype == values.dtype
        expected = values.astype(np.float32) if any(name in message for message in rounded) else values
        assert np.array_equal(episode.streams[name], expected), name
    assert told("check", report["dataset"])["passed"]


def _carried(source, folder):
    report = told("export", source, "-o", folder / "set", "--format", "lerobot", "--source-fps", 10)
    (episode,) = umi_tools.load_episodes(report["dataset"])
    return episode.streams


def test_a_zarr_datasets_wrench(tmp_path):
    root = zarr.open_group(tmp_path / "theirs.zarr", mode="w", zarr_format=2)
    root["meta/episode_ends"] = np.array([ROWS])
    root["data/robot0_eef_pos"] = TOOL.poses[:, :3, 3]
    root["data/robot0_eef_rot_axis_angle"] = np.zeros((ROWS, 3))
    root["data/robot0_gripper_width"] = TOOL.widths[:, None]
    root["data/robot0_wrench"] = STREAMS["force"]
    assert np.array_equal(_carried(tmp_path / "theirs.zarr", tmp_path)["robot0_wrench"], STREAMS["force"])


def test_a_tables_force_and_text(tmp_path):
    rows = [f"{row / 100},0,0.1,0,0,0,0.05,{row / 2},step {row}" for row in range(20)]
    (tmp_path / "state.csv").write_text("\n".join(["x,y,z,rx,ry,rz,gripper_width,force_z,phase", *rows]))
    streams = _carried(tmp_path / "state.csv", tmp_path)
    assert np.array_equal(streams["force_z"], np.arange(20) / 2)
    assert streams["phase"][19] == "step 19"


def test_an_aloha_files_effort_and_base(tmp_path):
    with h5py.File(tmp_path / "episode_0.hdf5", "w") as file:
        file["observations/qpos"] = file["action"] = np.linspace([0.1] * 14, [0.4] * 14, ROWS)
        file["observations/effort"] = STREAMS["force"]
        file["base_action"] = STREAMS["force"][:, :2]
    streams = _carried(tmp_path / "episode_0.hdf5", tmp_path)
    assert sorted(values.shape[1] for values in streams.values()) == [2, 3]
    assert np.array_equal(streams["base_action"], STREAMS["force"][:, :2])


def test_a_stream_that_only_some_sources_have_is_named(tmp_path):
    sources = replace(EPISODE, streams={"force": STREAMS["force"]}), replace(EPISODE, id="bare")
    (finding,) = umi_tools.export(sources, tmp_path / "set.zarr.zip", task="lift")["findings"]
    assert (finding["code"], "force" in finding["message"]) == ("columns_left_out", True)


def test_a_missing_image_is_a_fault_at_any_rate(tmp_path):
    whole = synthetic.write(tmp_path / "whole.zarr.zip", synthetic.source(range(1), fps=20))
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(tmp_path / "holed.zarr.zip", "w") as new:
        for name in set(old.namelist()) - {"data/camera0_rgb/7.0.0.0"}:
            new.writestr(name, old.read(name))
    assert "image" in umi("export", tmp_path / "holed.zarr.zip", "-o", tmp_path / "set", "--fps", 10, status=1).stderr
    assert not list(tmp_path.glob("set/*.zip"))
    assert codes(told("check", tmp_path / "holed.zarr.zip", status=1)["findings"])
