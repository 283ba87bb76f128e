"""Videos, cards and calibration files as other cameras and tools leave them."""

import json
import struct
import zipfile
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from umi_tools.calibration.drift import drift
from umi_tools.calibration.files import ANY_CAMERA, read_calibration, shipped_camera
from umi_tools.config import load_settings
from umi_tools.core.geometry import exp, pose
from umi_tools.core.vision import tags
from umi_tools.core.vision.camera import FROM_FILE
from umi_tools.gripper.painting import Painter
from umi_tools.ingest import video
from umi_tools.ingest.footage import find_footage
from umi_tools.ingest.probe import probe_clip
from umi_tools.ingest.recorders import gopro, record3d

from . import recordings, sample
from .sample import CALIBRATION, codes, told

DEFAULT = shipped_camera("gopro_max_lens_mod")
T_IMU_CAM = pose(exp(np.array([0.1, 0.2, 1.5])), np.array([0.01, -0.06, 0.02]))


@pytest.mark.parametrize("clockwise", [90, 180, 270])
def test_a_video_is_turned_as_its_header_says(tmp_path, clockwise):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :16] = 255
    sample.encode(path := tmp_path / "phone.mp4", [image] * 3)
    data = bytearray(path.read_bytes())
    cos, sin = (round(65536 * f(np.radians(clockwise))) for f in (np.cos, np.sin))
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, cos, sin, 0, -sin, cos)
    path.write_bytes(data)
    with av.open(str(path)) as container:
        upright = np.rot90(image[..., 0], next(container.decode(video=0)).rotation // 90)
    probe = probe_clip(path, None)
    assert probe.clip.size == upright.shape[::-1]
    assert np.array_equal(next(video.frames(path, probe.upside_down)).luma > 128, upright > 128)


def _camera(tmp_path, content):
    (tmp_path / "camera.yaml").write_text(yaml.safe_dump(content) + "note: 1 \t# After a tab.\n")
    return read_calibration(tmp_path / "camera.yaml", DEFAULT).cameras[ANY_CAMERA]


def test_openvins_gives_its_own_imu_pose(tmp_path):
    cam0 = {"camera_model": "pinhole", "distortion_model": "radtan", "distortion_coeffs": [0, 0, 0, 0]}
    cam0 |= {"intrinsics": [400, 400, 320, 240], "resolution": [640, 480], "T_imu_cam": T_IMU_CAM.tolist()}
    assert _camera(tmp_path, {"cam0": cam0}).T_imu_cam == pytest.approx(T_IMU_CAM)


def test_a_ros_camera_info_projects_as_opencv_does(tmp_path):
    K = np.array([[530.0, 0, 311], [0, 536, 248], [0, 0, 1]])
    terms = [0.1, -0.2, 0.001, 0.002, 0]
    content = {"image_width": 640, "image_height": 480, "distortion_model": "plumb_bob"}
    content |= {"camera_matrix": {"data": K.ravel().tolist()}, "distortion_coefficients": {"data": terms}}
    point = np.array([[0.3, -0.2, 1.0]])
    expected = cv2.projectPoints(point, np.zeros(3), np.zeros(3), K, np.array(terms))[0][0]
    assert _camera(tmp_path, content).lens.project(point) == pytest.approx(expected, abs=0.2)


def test_footage_with_no_imu_says_nothing_of_the_imus_calibration():
    filed = replace(DEFAULT, T_imu_cam=T_IMU_CAM, covariance=FROM_FILE)
    assert drift(DEFAULT, filed, has_imu=True)
    assert not drift(DEFAULT, filed, has_imu=False)


def test_record3d_poses_that_count_from_the_first_are_level(tmp_path):
    path = recordings.record3d(tmp_path) / "scan.r3d"
    (absolute,) = record3d.read(path)
    facts = json.loads(zipfile.Path(path, "metadata").read_bytes())
    poses = np.array(facts["poses"])
    turns = Rotation.from_quat(poses[:, :4])
    relative = np.c_[(turns[0].inv() * turns).as_quat(), turns[0].inv().apply(poses[:, 4:] - poses[0, 4:])]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("metadata", json.dumps(facts | {"poses": relative.tolist(), "initPose": facts["poses"][0]}))
    assert record3d.read(path)[0].T_world_cam == pytest.approx(absolute.T_world_cam, abs=1e-9)
    for given in (path, tmp_path):
        assert [(file["model"], file["usable"]) for file in told("inspect", given)["files"]] == [("record3d", True)]


def test_a_gopros_words_for_stabilisation():
    assert not gopro._stabilisation({"EISE": "N", "EISA": "N", "HCTL": "Off"})
    assert "Horizon Lock on" in gopro._stabilisation({"EISE": "N", "EISA": "N/A", "HCTL": "Locked"}).message


def test_a_camera_that_does_not_say_whether_it_stabilises_is_warned_of(tmp_path):
    (tmp_path / "old.mp4").write_bytes(CALIBRATION.read_bytes().replace(b"EISE", b"XXXE").replace(b"EISA", b"XXXA"))
    assert "maybe_stabilised" in codes(told("inspect", tmp_path / "old.mp4")["files"][0]["findings"])


def test_a_labs_proxy_is_no_demonstration(tmp_path):
    for name in ("RIG1GX010001.MP4", "Proxies/RIG1GX010001_Proxy.MP4"):
        sample.copy_of(CALIBRATION, tmp_path / name)
    assert [footage.name for footage in find_footage(tmp_path)] == ["RIG1GX010001.MP4"]


def test_the_tables_tag_is_painted_over():
    image = np.full((224, 224, 3), 220, np.uint8)
    image[40:88, 90:138] = cv2.aruco.generateImageMarker(tags.DICTIONARY, 13, 48)[..., None]
    painted = Painter(load_settings().gripper, (960, 720), (224, 224), True).paint(image, np.full((2, 4, 2), np.nan))
    assert painted[30:100].min() == 220
