"""Frames go by their times, where an edit list hides some or a file was cut without being encoded again."""

import json

import av
import numpy as np
import pytest

from umi_tools.core.findings import UmiError
from umi_tools.hands.detection.estimators import read_hands
from umi_tools.ingest.footage import find_footage
from umi_tools.ingest.recorders import RECORDERS, read_clip

from . import recordings, sample
from .sample import DEMO, FPS


def cut(source, path, start_s):
    """As `ffmpeg -ss START -c copy` does it: from the key frame before, with an edit list to hide the difference."""
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        kept = [old.streams.video[0], *(each for each in old.streams.data if "MET" in each.metadata["handler_name"])]
        copies = {each.index: new.add_stream_from_template(each) for each in kept}
        for each in kept:
            copies[each.index].metadata.update(each.metadata)
        packets = [packet for packet in old.demux(kept) if packet.size]
        keys = [each for each in packets if each.is_keyframe and each.pts * each.time_base <= start_s]
        firsts = {each.stream.index: each.dts for each in keys}
        for packet in (each for each in packets if each.dts >= firsts[each.stream.index]):
            shift = round(start_s / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, copies[packet.stream.index]
            new.mux(packet)
    return path


@pytest.mark.parametrize("start_s", [1.3, 2.75])
def test_a_trimmed_gopro_clips_imu_stays_with_its_frames(tmp_path, start_s):
    whole, trimmed = read_clip(DEMO), read_clip(cut(DEMO, tmp_path / "cut.mp4", start_s))
    hidden = whole.frames - trimmed.frames
    assert abs(hidden - start_s * FPS) < 1
    assert np.array_equal(sample.frames(tmp_path / "cut.mp4")[0], sample.frames(DEMO)[hidden])
    t = np.arange(0.1, 3, 0.05)
    later = t + hidden / float(FPS)
    assert trimmed.imu.mean(t, t + 0.05)[:, :3] == pytest.approx(whole.imu.mean(later, later + 0.05)[:, :3], abs=0.01)


@pytest.mark.parametrize(("first_stamp", "first_stored"), [(0, 0), (-1, 0), (-1, 1)])
def test_stray_scanners_images_go_with_their_own_poses(tmp_path, first_stamp, first_stored):
    with av.open(str(tmp_path / "rgb.mp4"), "w") as container:
        stream = container.add_stream("libx264", 60, {"bf": "0", "crf": "1"})
        stream.width, stream.height = 64, 48
        for number in range(first_stored, 40):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 4 * number, np.uint8), format="rgb24")
            frame.pts = number + first_stamp
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    rows = "".join(f"{500 + n / 60}, {n}, {4 * n}, 0, 0, 1, 0, 0, 0\n" for n in range(40))
    (tmp_path / "odometry.csv").write_text(f"timestamp, frame, x, y, z, qx, qy, qz, qw\n{rows}")
    (tmp_path / "camera_matrix.csv").write_text("50,0,32\n0,50,24\n0,0,1\n")
    (capture,) = RECORDERS["stray"].read(tmp_path)
    greys = [frame.rgb((8, 6)).mean() for frame in RECORDERS["stray"].pictures(tmp_path, capture)]
    assert len(greys) >= 39 and greys == pytest.approx(capture.T_world_cam[:, 0, 3], abs=1.5)


@pytest.mark.parametrize(("fps", "wanted"), [(30, [0, 15, 59]), (60, [0, 30, 118]), (24, [0, 12, 47])])
def test_hawors_frames_are_counted_at_30_a_second(tmp_path, fps, wanted):
    joints = np.tile(recordings.landmarks(0.05) + np.array([0, 0, 0.5]), (3, 1, 1))
    np.savez(tmp_path / "a.hands.npz", frame=[0, 15, 59], is_right=[1] * 3, joints=joints, focal=600)
    assert list(read_hands(tmp_path / "a.hands.npz", (640, 480), 2 * fps, fps)) == wanted


def test_an_insta360s_proxy_is_no_demonstration(tmp_path):
    for name in (
        "VID_20260314_101500_00_001.mp4",
        "LRV_20260314_101500_01_001.mp4",
        "PRO_LRV_20260314_101600_01_2.mp4",
    ):
        (tmp_path / name).touch()
    assert [each.name[:3] for each in find_footage(tmp_path)] == ["VID"]


def test_iphumis_mount_is_only_that_of_its_own_phone_and_gripper(tmp_path):
    for ending in ("rgb", "ultrawidergb"):
        sample.encode(tmp_path / f"a_{ending}.mp4", np.zeros((3, 48, 64, 3), np.uint8))
    facts = {"type": "demonstration", "poseTransforms": [np.eye(4).tolist()] * 3, "ultrawideRGBTimes": ["now"] * 3}
    facts |= dict.fromkeys(("mainCameraIntrinsics", "ultrawideCameraIntrinsics"), np.eye(3).tolist())

    def read(**more):
        (tmp_path / "a.json").write_text(json.dumps(facts | {"deviceIdentifier": "iPhone16,1"} | more))
        return RECORDERS["iphumi"].read(tmp_path / "a.json")[0]

    assert read().T_cam_tool[:3, 3] == pytest.approx([0, 0.06441, 0.211397])
    assert read(gripperID="ours").T_cam_tool is read(deviceIdentifier="iPhone17,2").T_cam_tool is None
    assert read(sidesPresent=["left", "right"]).findings[0].code == "not_paired"
    with pytest.raises(UmiError, match="on the head"):
        read(side="head")


def test_arias_world_is_levelled_by_its_own_gravity(tmp_path):
    path = recordings.aria(tmp_path) / "slam/closed_loop_trajectory.csv"
    (level,) = RECORDERS["aria"].read(path)
    header, *rows = path.read_text().splitlines()
    names = "gravity_x_world,gravity_y_world,gravity_z_world"
    path.write_text("\n".join([f"{header},{names}", *(f"{row},0,-9.81,0" for row in rows)]))
    (turned,) = RECORDERS["aria"].read(path)
    assert turned.T_world_cam[:, 2] == pytest.approx(level.T_world_cam[:, 1])
    assert turned.joints[0, ..., 2] == pytest.approx(level.joints[0, ..., 1])
