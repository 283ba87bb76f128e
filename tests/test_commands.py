"""The single-stage commands, and wrong calls."""

import csv
import json
import shutil

import av
import cv2
import numpy as np
import pytest
import yaml
from click.testing import CliRunner

from umi_tools.cli import main
from umi_tools.core.geometry import norm
from umi_tools.ingest.recorders import read_clip

from . import sample
from .sample import CALIBRATION, DEMO, MAPPING, SESSION, umi


def _camera_positions(clip):
    return sample.truth(clip)["T_world_cam"][:, :3, 3]


def test_slam_with_no_imu_takes_its_scale_from_the_tag(tmp_path):
    umi("slam", sample.refilm(MAPPING, tmp_path / "plain.mp4", imu=None), "-o", tmp_path / "poses.txt")
    assert np.abs(np.loadtxt(tmp_path / "poses.txt")[:, 1:4] - _camera_positions(MAPPING)).max() < 0.003


def test_slam_never_guesses_metres(tmp_path):
    before_the_grasp = sample.refilm(DEMO, tmp_path / "plain.mp4", sample.frames(DEMO)[:60], imu=None)
    error = umi("slam", before_the_grasp, status=1).stderr
    assert "plain.mp4" in error and "no IMU or table tag" in " ".join(error.split())


def test_slam_with_no_imu_or_tag_takes_its_scale_from_a_grasp_and_says_so(tmp_path):
    said = umi("slam", sample.refilm(DEMO, tmp_path / "plain.mp4", imu=None), "-o", tmp_path / "poses.txt").stderr
    assert "12% off" in " ".join(said.split())
    found = np.loadtxt(tmp_path / "poses.txt")[:, 1:4]
    assert norm(found.std(0)) / norm(_camera_positions(DEMO).std(0)) == pytest.approx(1, abs=0.12)


def test_slam_reads_a_pinhole_recording_in_the_euroc_layout(tmp_path):
    true, zero_ns = sample.truth(DEMO)["camera"], 1403636579763555584
    K, wide = (
        [[f, 0, x], [0, f, y], [0, 0, 1]] for f, (x, y) in ((230, (319.5, 159.5)), (true["focal"], true["centre"]))
    )
    maps = cv2.fisheye.initUndistortRectifyMap(
        np.array(wide), np.array(true["distortion"]), np.eye(3), np.array(K), (640, 280), cv2.CV_32F
    )
    for folder in ("cam0/data", "imu0"):
        (tmp_path / "mav0" / folder).mkdir(parents=True)
    lines = ["#timestamp [ns],filename"]
    for number, image in enumerate(sample.frames(DEMO)):
        cv2.imwrite(str(tmp_path / f"mav0/cam0/data/{number}.png"), cv2.remap(image[..., 1], *maps, cv2.INTER_LINEAR))
        lines.append(f"{zero_ns + round(1e9 * number / sample.FPS)},{number}.png")
    (tmp_path / "mav0/cam0/data.csv").write_text("\n".join(lines))
    imu = read_clip(DEMO).imu
    samples = (
        ",".join(map(str, [zero_ns + round(1e9 * t), *row]))
        for t, row in zip(imu.times.tolist(), imu.readings, strict=True)
    )
    (tmp_path / "mav0/imu0/data.csv").write_text("\n".join(samples))
    lens = {"resolution": [640, 280], "intrinsics": [230, 230, 319.5, 159.5], "distortion_coefficients": [0] * 4}
    sensor = lens | {"distortion_model": "radial-tangential", "T_BS": {"data": np.ravel(true["T_imu_cam"]).tolist()}}
    (tmp_path / "mav0/cam0/sensor.yaml").write_text(yaml.safe_dump(sensor))
    poses = np.loadtxt(umi("slam", tmp_path).stdout.splitlines())
    assert poses[0, 0] == pytest.approx(zero_ns / 1e9, abs=1e-5)
    assert sample.aligned_mm(poses[:, 1:4], _camera_positions(DEMO)) < 4
    shutil.rmtree(tmp_path / "mav0/imu0")
    unscaled = np.loadtxt(umi("slam", tmp_path, "--set", "episodes.unscaled=keep").stdout.splitlines())[:, 1:4]
    true = _camera_positions(DEMO)
    assert sample.aligned_mm(unscaled * np.sqrt(true.var(0).sum() / unscaled.var(0).sum()), true) < 25


def test_width_and_its_overlay(tmp_path):
    umi("width", CALIBRATION, "-o", tmp_path / "width.csv", "--overlay", tmp_path / "overlay.mp4")
    rows = list(csv.DictReader((tmp_path / "width.csv").read_text().splitlines()))
    assert [float(row["width"]) for row in rows] == pytest.approx(sample.truth(CALIBRATION)["width_m"], abs=5e-4)
    assert {row["tags"] for row in rows} == {"2"}
    with av.open(str(tmp_path / "overlay.mp4")) as video:
        assert video.streams.video[0].frames == len(rows)


def test_inspect():
    files = {file["file"]: file for file in json.loads(umi("inspect", SESSION, "--json").stdout)["files"]}
    assert 13 in files["raw_videos/mapping.mp4"]["tags"]
    assert files["raw_videos/mapping.mp4"]["imu_hz"] == pytest.approx(
        sample.truth(MAPPING)["camera"]["imu_hz"], abs=0.05
    )


def test_an_empty_folder_is_named_and_left_empty(tmp_path):
    error = umi("process", tmp_path, status=1).stderr
    assert str(tmp_path) in error and "no videos" in error and not list(tmp_path.iterdir())


def test_stabilised_footage_is_refused_with_the_setting_to_change(tmp_path):
    (tmp_path / "steady.MP4").write_bytes(DEMO.read_bytes().replace(b"EISEc\1\0\1N", b"EISEc\1\0\1Y"))
    printed = umi("process", tmp_path, status=1).stdout
    assert "steady.MP4" in printed and "stabilis" in printed and "HyperSmooth" in printed


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--robot", "r2d2"], "ur5e"),
        (["--set", "table_tag.sise=1"], "table_tag.size"),
        (["--set", "table_tag.size=-1"], "greater than 0"),
        (["--set", "size"], "KEY=VALUE"),
    ],
)
def test_a_wrong_call_says_what_would_be_right(tmp_path, options, says):
    assert says in umi("process", SESSION, "-o", tmp_path, *options, status=2).stderr


def test_an_output_never_replaces_footage(tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"footage")
    umi("width", tmp_path / "a.mp4", "--overlay", tmp_path / "a.mp4", status=2)
    assert (tmp_path / "a.mp4").read_bytes() == b"footage"


def test_a_terminal_that_cannot_show_a_name_gets_its_escape(tmp_path):
    sample.copy_of(DEMO, tmp_path / "Łukasz.mp4")
    done = CliRunner(charset="latin-1").invoke(main, ["inspect", str(tmp_path)], catch_exceptions=False)
    assert "\\u0141ukasz.mp4" in done.stdout
