"""Other tools' files, each describing one known camera."""

import json

import cv2
import numpy as np
import pytest
import yaml

from umi_tools.calibration import foreign
from umi_tools.calibration.files import read_calibration, shipped_camera
from umi_tools.calibration.lenses import check_fits
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import exp, inverse, pose

K = np.array([[460.0, 0, 370], [0, 455, 245], [0, 0, 1]])
FISHEYE, PINHOLE = [0.02, -0.01, 0.003, -0.001], [-0.28, 0.074, 2e-4, 2e-5]
T_IMU_CAM = pose(exp(np.array([0.3, -1, 2])), np.array([0.01, -0.02, 0.05]))
POINTS = np.random.default_rng(0).uniform([-0.7, -0.45, 1], [0.7, 0.45, 1], (200, 1, 3))


def _open_icc(width=752, height=480):
    lens = {"focal_length": 460, "aspect_ratio": 455 / 460, "principal_pt_x": 370, "principal_pt_y": 245}
    lens |= {f"radial_distortion_{n}": k for n, k in enumerate(FISHEYE, 1)}
    return json.dumps({"intrinsic_type": "FISHEYE", "image_width": width, "image_height": height, "intrinsics": lens})


def _kalibr(model, terms):
    camera = {"camera_model": "pinhole", "intrinsics": [460, 455, 370, 245], "resolution": [752, 480]}
    camera |= {"distortion_model": model, "distortion_coeffs": terms, "T_cam_imu": inverse(T_IMU_CAM).tolist()}
    return yaml.safe_dump({"cam0": camera})


def _orb_slam(model, names, terms):
    values = dict(zip(["fx", "fy", "cx", "cy", *names], [460.0, 455.0, 370.0, 245.0, *terms], strict=True))
    lines = ["%YAML:1.0", f'Camera.type: "{model}"', "Camera.width: 752", "Camera.height: 480"]
    lines += [f"Camera1.{name}: {value:.8f} # a comment" for name, value in values.items()]
    matrix = f"  rows: 4\n  cols: 4\n  dt: f\n  data: {T_IMU_CAM.ravel().tolist()}\n"
    return "\n".join([*lines, "IMU.T_b_c1: !!opencv-matrix", matrix])


def _ros(model, terms):
    matrices = {"camera_matrix": {"data": K.ravel().tolist()}, "distortion_coefficients": {"data": terms}}
    return yaml.safe_dump({"image_width": 752, "image_height": 480, "distortion_model": model, **matrices})


def _read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    return next(iter(read_calibration(tmp_path / "file", shipped_camera("gopro_max_lens_mod")).cameras.values()))


FILES = {
    "open_icc": (_open_icc(), FISHEYE),
    "kalibr_fisheye": (_kalibr("equidistant", FISHEYE), FISHEYE),
    "kalibr_pinhole": (_kalibr("radtan", PINHOLE), PINHOLE),
    "orb_slam_fisheye": (_orb_slam("KannalaBrandt8", ["k1", "k2", "k3", "k4"], FISHEYE), FISHEYE),
    "orb_slam_pinhole": (_orb_slam("PinHole", ["k1", "k2", "p1", "p2"], PINHOLE), PINHOLE),
}


@pytest.mark.parametrize("saved_on_windows", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_a_file_projects_as_opencv_does(tmp_path, name, saved_on_windows):
    text, terms = FILES[name]
    camera = _read(tmp_path, text.replace("\n", "\r\n"), "utf-8-sig") if saved_on_windows else _read(tmp_path, text)
    project = cv2.fisheye.projectPoints if terms is FISHEYE else cv2.projectPoints
    expected = project(POINTS, np.zeros(3), np.zeros(3), K, np.array(terms))[0]
    assert np.abs(camera.lens.project(POINTS) - expected).max() < 0.1
    assert np.abs(camera.lens.project(camera.lens.rays(expected)) - expected).max() < 0.01
    assert name == "open_icc" or np.allclose(camera.T_imu_cam, T_IMU_CAM, atol=1e-5)


@pytest.mark.parametrize("terms", [[0.5, -2.6, 5e-4, -2e-4, 1.5, 0.4, -2.4, 1.4], [*PINHOLE, 0, 0, 0, 0], PINHOLE])
def test_a_rational_lens_projects_as_opencv_does(tmp_path, terms):
    expected = cv2.projectPoints(POINTS, np.zeros(3), np.zeros(3), K, np.array(terms))[0]
    misses = np.abs(_read(tmp_path, _ros("rational_polynomial", terms)).lens.project(POINTS) - expected)
    assert np.median(misses) < 0.1
    assert misses.max() < 0.5


def test_a_chain_with_no_lens_gives_the_imus_place(tmp_path):
    camera = _read(tmp_path, yaml.safe_dump({"cam0": {"T_cam_imu": inverse(T_IMU_CAM).tolist()}}))
    assert np.allclose(camera.T_imu_cam, T_IMU_CAM)
    assert camera.lens == shipped_camera("gopro_max_lens_mod").lens


def test_an_orb_slam_file_with_no_size_says_what_to_add(tmp_path):
    with pytest.raises(UmiError, match=r"file: It has no image size\. Add Camera\.width"):
        _read(tmp_path, FILES["orb_slam_pinhole"][0].replace("Camera.width: 752\n", ""))


@pytest.mark.parametrize("video", [(752, 480), (480, 752)])
def test_swapped_sides_are_caught(tmp_path, video):
    with pytest.raises(UmiError, match="swapped"):
        check_fits(_read(tmp_path, _open_icc(480, 752)).lens, video)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[1, 2",
        "{}",
        "cam0: 3",
        _kalibr("fov", [1.0]),
        _open_icc(0, 0),
        "cam0: {rostopic: /image}",
        _ros("rational_polynomial", [0, 0, 0, 0, 0, 0, 0, 0, 0.2, 0, 0, 0]),
        '{"schema": 99, "cameras": {}}',
        "Camera.fx: [",
    ],
)
def test_a_wrong_file_is_named(tmp_path, text):
    with pytest.raises(UmiError, match="file: It"):
        _read(tmp_path, text)


def test_a_plain_pinhole_that_our_lens_cannot_follow_is_refused():
    with pytest.raises(UmiError, match="cannot follow"):
        foreign._pinhole((1920, 1080), (900, 900), (960, 540), [-0.28, 0.1, 0, 0, -0.017])
