"""The sample's two demonstrations, refilmed as one take by two grippers and a third camera."""

import json
import shutil
import struct
from datetime import datetime, timedelta

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.interpolate import CubicSpline

from benchmarks.simulator import gopro

from . import sample
from .sample import CALIBRATION, DEMO, FPS, MAPPING, OTHER_DEMO, frames

NOON, LATER_S = datetime(2026, 3, 14, 12), 0.305  # The second camera starts so much after the first.
ROOM = np.random.default_rng(0).normal(0, 0.05, 10 * gopro.AUDIO_HZ)
TRUE = [sample.truth(clip) for clip in (DEMO, OTHER_DEMO)]
TIMES = [true["time_s"] - true["time_s"][0] for true in TRUE]


def _film(path, clip, images, serial, start_s, clock_s=0):
    sound = np.roll(ROOM, -round(start_s * gopro.AUDIO_HZ))[: int(len(images) / FPS * gopro.AUDIO_HZ)]
    start = NOON + timedelta(seconds=start_s + clock_s)
    gopro.write_video(path, images, images[0].shape[1::-1], FPS, sound, start, 21)
    sample.add_imu(clip, path, len(images), serial)


def _add_highlight(path, milliseconds):
    """In place of the firmware's name, which is as long."""
    path.write_bytes(path.read_bytes().replace(b"FIRMHD9.01.0", b"HMMT" + struct.pack(">II", 1, milliseconds)))


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder, images = tmp_path_factory.mktemp("pair"), frames(DEMO)
    shutil.copytree(CALIBRATION.parent, folder / "gripper_calibration")
    shutil.copy(MAPPING, folder)
    for image in images[60:105]:
        image[480:620] = 90
    _film(folder / "a1.MP4", DEMO, images, None, 0)
    _film(folder / "a2.MP4", DEMO, images[:45], None, 41)
    _film(folder / "b1.MP4", OTHER_DEMO, frames(OTHER_DEMO), "B", LATER_S, clock_s=130)
    _film(folder / "x1.MP4", DEMO, [image[:240, 320:640].copy() for image in images], "X", 0.1, clock_s=-7)
    _add_highlight(folder / "b1.MP4", 3000)
    t = np.arange(-5, 12, 0.005)
    counts = 4000 + 5000 * np.interp(t, TIMES[0], TRUE[0]["width_m"])
    (folder / "Encoder").mkdir()
    np.savetxt(
        folder / "Encoder/gripper0.csv",
        np.c_[1e6 * (t + 9), counts.round() % 4096],
        "%d",
        ",",
        header="t_us,counts",
        comments="",
    )
    return folder


@pytest.fixture(scope="module")
def pair(session, processed, tmp_path_factory):
    out = shutil.copytree(processed.folder, tmp_path_factory.mktemp("out") / "out")
    return sample.process(session, out, "--format", "zarr", "--format", "lerobot")


def _at(camera, t, key):
    values = TRUE[camera][key]
    return CubicSpline(TIMES[camera], values[:, :3, 3] if values.ndim > 1 else values)(t - camera * LATER_S)


def test_both_tools_are_given_at_the_first_cameras_times(pair):
    order = [int(name[0] == "b") for name in pair.entry("a1.MP4")["sources"][:2]]
    t = pair.column("a1.MP4", "camera0_frame") / float(FPS) + order[0] * LATER_S
    assert np.ptp(t) > 6.1, "the encoder carries the width while the tags are covered"
    positions = [pair.column("a1.MP4", f"robot{robot}_eef_pos") for robot in (0, 1)]
    for position, camera in zip(positions, order, strict=True):
        assert np.abs(position - _at(camera, t, "T_world_tcp")).max() < 0.002
    width = pair.column("a1.MP4", f"robot{order.index(0)}_gripper_width")[:, 0]
    assert np.abs(width - _at(0, t, "width_m")).max() < 0.001
    assert np.median(positions[0][:, 0] - positions[1][:, 0]) > 0, "they face along y, so right is x"
    assert np.abs(pair.column("a1.MP4", "camera2_frame") / float(FPS) + 0.1 - t).max() < 0.018


def test_clocks_skew_and_the_missed_take_are_reported(pair):
    ahead = {camera: clock["ahead_s"] for camera, clock in pair.summary["clocks"].items()}
    assert ahead == pytest.approx({"B": 130, "X": -7}, abs=0.04)
    assert pair.entry("a1.MP4")["sync_sigma_ms"] < 2
    assert pair.entry("a2.MP4")["status"] == "failed" and "B and X" in pair.findings("a2.MP4")["missed_take"]["message"]


def test_lerobot_has_both_robots_and_every_camera(pair):
    features = json.loads((pair.folder / "lerobot/meta/info.json").read_text())["features"]
    state = pq.read_table(pair.folder / "lerobot/data/chunk-000/file-000.parquet")["observation.state"][0].as_py()
    assert features["observation.joint_pos"]["shape"] == [12] and "observation.images.camera2" in features
    assert state[7:10] == pytest.approx(pair.root["data/robot1_eef_pos"][0])


def test_a_highlight_splits_the_take_and_an_odd_rate_is_even(session, pair, tmp_path):
    options = "--set", "episodes.split_at=highlights", "--set", "cameras.ignore=[X]", "--fps", "25"
    output = sample.process(session, shutil.copytree(pair.folder, tmp_path / "out"), *options)
    entry = output.entry("a1.MP4")
    assert entry["segments"][1]["start_s"] == pytest.approx(3 + LATER_S * (entry["sources"][0] == "a1.MP4"), abs=0.04)
    assert (
        np.diff(output.root["data/timestamp"][:50]) == pytest.approx(0.04) and "camera2_rgb" not in output.root["data"]
    )
