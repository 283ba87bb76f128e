"""The sample, as other cameras and phones would have recorded it."""

import json
import struct
import zipfile
from dataclasses import replace

import cv2
import imagecodecs
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.simulator.camera import Camera
from umi_tools import export, load_episodes
from umi_tools.config import load_settings
from umi_tools.core.geometry import exp, inverse, pose
from umi_tools.core.vision.lens import from_pinhole
from umi_tools.gripper.painting import Painter
from umi_tools.ingest.capture import T_OPENGL_OPENCV, T_Z_UP_Y_UP
from umi_tools.ingest.probe import probe_clip
from umi_tools.ingest.recorders import read_clip

from . import sample
from .sample import DEMO, FPS, told, truth

TRUE = truth(DEMO)
ROWS = slice(30, 120)  # It closes on the block in these.
K = np.array([[200.0, 0, 319.5], [0, 200, 239.5], [0, 0, 1]])


@pytest.fixture(scope="module")
def frames():
    return sample.frames(DEMO)


@pytest.fixture(scope="module")
def plain(frames, tmp_path_factory):
    return sample.refilm(DEMO, tmp_path_factory.mktemp("plain") / "take.mp4", frames, imu=None)


def _write_imu(video, form):
    """Each starts 1.7 s before the video, but for the original's."""
    imu = read_clip(DEMO).imu
    before = np.arange(-1.7, imu.times[0] - 0.004, 0.005)
    times = np.r_[before, imu.times]
    gyroscope, accelerometer = np.hsplit(np.r_[np.tile(imu.readings[0], (len(before), 1)), imu.readings], 2)
    if form == "gcsv":
        head = "GYROFLOW IMU LOG\nversion,1.3\ntscale,0.001\ngscale,0.001\nascale,0.0005\nt,gx,gy,gz,ax,ay,az"
        rows = np.c_[1e3 * (times + 1.7), 1e3 * gyroscope, accelerometer / 9.80665 / 0.0005]
        np.savetxt(video.with_suffix(".gcsv"), rows, "%.2f", ",", header=head, comments="")
    elif form in ("iphone", "mirrored"):  # The second has a comma at each line's end too.
        signs = [1, 1, 1, -1, -1, -1] if form == "iphone" else [1, -1, 1, 1, -1, 1]
        rows = np.c_[times, np.c_[gyroscope, accelerometer / 9.80665] * signs]
        text = "".join(f"{','.join(map(str, row))}{',' * (form == 'mirrored')}\n" for row in rows.tolist())
        video.with_suffix(".gcsv").write_text(f"GYROFLOW IMU LOG\ntscale,1\nt,gx,gy,gz,ax,ay,az\n{text}")
    elif form == "csv":  # In degrees and g, and with its axes in another order.
        rows = np.c_[
            1e9 * (times + 1.8e9), np.roll(accelerometer / 9.80665, 1, 1), np.roll(np.degrees(gyroscope), 1, 1)
        ]
        np.savetxt(
            video.with_name("take_imu.csv"),
            rows,
            "%.5f",
            ";",
            header="Timestamp;acc_x;acc_y;acc_z;gyro_x;gyro_y;gyro_z",
            comments="",
        )
    elif form == "json":
        parts = {"GYRO": imu.readings[:, :3], "ACCL": imu.readings[:, 3:]}
        streams = {
            name: {"samples": [{"cts": 1e3 * t, "value": list(row)} for t, row in zip(imu.times, values, strict=True)]}
            for name, values in parts.items()
        }
        video.with_name("imu_data.json").write_text(json.dumps({"1": {"streams": streams}}))
    else:
        rows = b"".join(
            struct.pack("<Q6d", round(1e3 * (t + 1.7)), *(a / 9.80665), *g)
            for t, a, g in zip(times, accelerometer, gyroscope, strict=True)
        )
        record = rows + struct.pack("<BBI", 0, 3, len(rows))
        with video.open("ab") as file:
            file.write(
                record + bytes(32) + struct.pack("<II", len(record) + 72, 3) + b"8db42d694ccc418790edff439fe026bf"
            )
    return imu


@pytest.mark.parametrize("form", ["gcsv", "csv", "json", "insta360"])
def test_an_imu_of_its_own_is_found_on_the_videos_clock_in_radians(plain, tmp_path, form):
    if form == "insta360":
        pytest.importorskip("telemetry_parser")
    video = sample.copy_of(plain, tmp_path / "take.mp4")
    true = _write_imu(video, form)
    clip = probe_clip(video, None).clip
    assert not clip.findings
    t = np.arange(0.5, 6, 0.1)
    for part in (slice(3), slice(3, 6)):
        found, wanted = (np.linalg.norm(imu.mean(t, t + 0.3)[:, part], axis=1) for imu in (clip.imu, true))
        assert found == pytest.approx(wanted, rel=0.02, abs=0.04)


@pytest.mark.parametrize("form", ["csv", "iphone", "mirrored"])
def test_an_imu_in_a_file_of_its_own_gives_the_path_its_scale(plain, tmp_path, form):
    _write_imu(sample.copy_of(plain, tmp_path / "session/take.mp4"), form)
    output = sample.process(tmp_path / "session", tmp_path / "out", "--robot", "none")
    assert (
        not {"no_telemetry", "scale_estimated"} & {*output.findings("take.mp4")} and "unused" not in output.findings()
    )
    errors = output.errors("take.mp4", DEMO)
    assert errors.kept > 0.98 and errors.aligned_mm < 5 and errors.tilt_deg < 2


def test_the_imu_of_another_clip_is_not_used(tmp_path):
    video = sample.refilm(sample.OTHER_DEMO, tmp_path / "take.mp4", imu=None)
    _write_imu(video, "gcsv")
    clip = probe_clip(video, None).clip
    assert clip.imu is None and "does not turn as the image does" in clip.findings[0].message


def test_a_take_over_two_chapters_is_one_demonstration(frames, tmp_path):
    split_s = float(90 / FPS)
    session = tmp_path / "session"
    sample.refilm(DEMO, session / "GX010050.MP4", frames[:90], imu=lambda t, rows: (t[t < split_s], rows[t < split_s]))
    sample.refilm(
        DEMO, session / "GX020050.MP4", frames[90:], imu=lambda t, rows: (t[t >= split_s] - split_s, rows[t >= split_s])
    )
    output = sample.process(session, tmp_path / "out", "--robot", "none")
    (take,) = output.summary["episodes"]
    errors = output.errors("GX010050.MP4", DEMO)
    assert len(take["segments"]) == 1 and errors.kept == 1 and errors.aligned_mm < 5
    assert told("inspect", session)["files"][1]["continues"] == "GX010050.MP4"


@pytest.fixture(scope="module")
def flat(frames):
    """Through a pinhole lens."""
    camera = Camera(
        **{key: np.array(value) if isinstance(value, list) else value for key, value in TRUE["camera"].items()}
    )
    pixels = np.stack(np.meshgrid(np.arange(640.0), np.arange(480.0)), -1)
    where = camera.project(from_pinhole((640, 480), (200, 200), (319.5, 239.5), []).rays(pixels)).astype(np.float32)
    return [cv2.remap(frame, where, None, cv2.INTER_CUBIC) for frame in frames[ROWS]]


def _write_phone(folder, app, images, depths):
    T = inverse(T_Z_UP_Y_UP) @ TRUE["T_world_cam"][ROWS]
    folder.mkdir()
    if app == "record3d":  # Stored on its side.
        T = T @ pose(exp(np.array([0, 0, np.pi / 2])), np.zeros(3)) @ T_OPENGL_OPENCV
        poses = np.c_[Rotation.from_matrix(T[:, :3, :3]).as_quat(), T[:, :3, 3]]
        facts = {
            "w": 480,
            "h": 640,
            "fps": float(FPS),
            "K": [200, 0, 0, 0, 200, 0, 239.5, 319.5, 1],
            "poses": poses.tolist(),
        }
        with zipfile.ZipFile(folder / "take.r3d", "w") as archive:
            archive.writestr("metadata", json.dumps(facts))
            for n, (image, depth) in enumerate(zip(images, depths, strict=True)):
                archive.writestr(f"rgbd/{n}.jpg", bytes(imagecodecs.jpeg8_encode(np.rot90(image).copy(), 95)))
                archive.writestr(f"rgbd/{n}.depth", bytes(imagecodecs.lzfse_encode(np.rot90(depth).tobytes())))
    elif app == "stray":
        sample.encode(folder / "rgb.mp4", images)
        rows = np.c_[
            900 + np.arange(len(T)) / float(FPS),
            np.arange(len(T)),
            T[:, :3, 3],
            Rotation.from_matrix(T[:, :3, :3]).as_quat(),
        ]
        np.savetxt(
            folder / "odometry.csv", rows, "%.7f", ", ", header="timestamp, frame, x, y, z, qx, qy, qz, qw", comments=""
        )
        np.savetxt(folder / "camera_matrix.csv", K, "%.2f", ", ")
        (folder / "depth").mkdir()
        for n, depth in enumerate(depths):
            cv2.imwrite(str(folder / f"depth/{n:06}.png"), depth)
    else:
        sample.encode(folder / "right_rgb.mp4", [image[120:360, 160:480] for image in images])
        sample.encode(folder / "right_ultrawidergb.mp4", images[::3])
        facts = {"type": "demonstration", "poseTransforms": (T @ T_OPENGL_OPENCV).tolist(), "taskNames": ["lift"]}
        facts |= {
            "mainCameraIntrinsics": (K - [[0, 0, 160], [0, 0, 120], [0, 0, 0]]).tolist(),
            "ultrawideCameraIntrinsics": K.tolist(),
        }
        (folder / "right.json").write_text(json.dumps(facts | {"ultrawideRGBTimes": ["now", "", ""] * 30}))
        depths.tofile(folder / "right_depth.raw")


@pytest.mark.parametrize(("app", "dtype"), [("record3d", "f4"), ("stray", "u2"), ("iphumi", "f2")])
def test_a_phone_on_a_gripper_gives_poses_widths_and_its_depth(flat, tmp_path, app, dtype):
    shape = (192, 256) if app == "iphumi" else (24, 32)
    depths = np.random.default_rng(0).uniform(1, 900, (90, *shape)).astype(dtype)
    _write_phone(tmp_path / "session", app, flat, depths)
    tool = "--set", "gripper.tool_in_camera=[0,0.086,0.21965]"
    output = sample.process(tmp_path / "session", tmp_path / "out", "--robot", "none", *tool)
    assert not {"unused", "no_map"} & {*output.findings()}
    (episode,) = load_episodes(output.folder)
    rows = len(episode.times)
    assert rows > 85 and episode.poses[:, 0] == pytest.approx(TRUE["T_world_tcp"][ROWS][:rows], abs=1e-4)
    widths = episode.widths[:, 0] - TRUE["width_m"][ROWS][:rows]
    assert np.ptp(episode.widths) > 0.02 and np.ptp(widths) < 0.003
    export(episode.rows(0, 5), tmp_path / "set", "lerobot")
    assert np.array_equal(episode.streams["camera0_depth"][..., 0], depths[:rows])
    assert np.array_equal(next(load_episodes(tmp_path / "set")).streams["camera0_depth"][..., 0], depths[:5])
    assert told("inspect", tmp_path / "session")["files"][0]["depth"]


def test_another_grippers_body_is_learnt_shown_and_can_be_replaced(frames, tmp_path):
    """This one has no body under its fingers, where the room is seen, but a blue bracket at the left."""
    changed = [frame.copy() for frame in frames[ROWS]]
    for frame in changed:
        frame[620:] = frame[150:250]
        frame[600:, :200] = 30, 60, 220
    sample.refilm(DEMO, tmp_path / "session/take.mp4", changed, imu=None)
    options = "--robot", "none", "--set", "episodes.unscaled=keep", "--set", "images.size=[320,240]"
    output = sample.process(tmp_path / "session", tmp_path / "out", *options)
    image = output.root["data/camera0_rgb"][40]
    assert "mask_learnt" in output.findings() and "gripper_mask.png" in (output.folder / "report.html").read_text()
    assert image[210:, :60].max() < 20 and image[215:, 120:200].mean() > 60

    drawn = np.zeros((480, 640), np.uint8)
    drawn[400:, 320:] = 255
    cv2.imwrite(str(tmp_path / "mask.png"), drawn)
    output = sample.process(
        tmp_path / "session", tmp_path / "out", *options, "--set", f"images.gripper_mask={tmp_path}/mask.png"
    )
    image = output.root["data/camera0_rgb"][40]
    assert image[205:, 165:].max() < 20 and image[210:, :60, 2].min() > 150


def test_a_tag_between_two_colours_is_painted_in_one_of_them():
    image = np.full((64, 64, 3), 240, np.uint8)
    image[32:] = 240, 100, 20
    bare = replace(load_settings().gripper, outlines={})
    corners = np.array([[[22, 21.5], [42, 21.5], [42, 41.5], [22, 41.5]], np.full((4, 2), np.nan)])
    painted = Painter(bare, (64, 64), (64, 64), other_tags=False).paint(image, corners)
    assert painted[36, 32].tolist() == [240, 240, 240]
