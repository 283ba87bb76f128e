"""Other tools' calibration files. Each reader gives the camera's fields that its format has."""

from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import inverse, norm, pose
from umi_tools.core.vision.lens import Lens, from_pinhole, pinhole_pixels, pixel_grid

Fields = dict[str, Any]
_FISHEYE = {"fisheye", "equidistant", "equi", "kannalabrandt8"}
_PINHOLE = {
    "pinhole",
    "plumb_bob",
    "rational_polynomial",
    "pinhole_radial_tangential",
    "radtan",
    "radial-tangential",
    "none",
}
_MOST_MISS_PX = 0.5


def _pinhole(
    size: tuple[int, int], focal: tuple[float, float], centre: tuple[float, float], terms: list[float]
) -> Lens:
    """Our lens for an OpenCV pinhole. That can bend in ways that ours cannot, so all but the corners are checked."""
    lens = from_pinhole(size, focal, centre, terms)
    grid = pixel_grid(size)
    misses = norm(pinhole_pixels(lens.rays(grid), focal, centre, terms) - grid)
    if np.percentile(misses, 90) < _MOST_MISS_PX:
        return lens
    message = f"It has {len(terms)} distortion terms, which umi's lens model cannot follow to {_MOST_MISS_PX} px."
    raise UmiError("bad_calibration", message, "Calibrate it with `umi calibrate lens`, or leave --calibration out.")


def _lens(model: str, size: Any, intrinsics: Any, distortion: Any) -> Lens:
    (width, height) = map(int, size)
    (fx, fy, x, y) = map(float, intrinsics)
    terms = list(map(float, distortion))
    if not (min(width, height, fx, fy) > 0 and np.isfinite([fx, fy, x, y, *terms]).all()):
        raise ValueError("sizes and focal lengths must be positive, and every figure a number")
    if model.lower() in _FISHEYE:
        k1, k2, k3, k4 = terms
        return Lens((width, height), (fx, fy), (x, y), (k1, k2, k3, k4))
    if model.lower() in _PINHOLE:
        return _pinhole((width, height), (fx, fy), (x, y), terms)
    raise ValueError(f"the lens model {model} is neither a pinhole nor a Kannala-Brandt fisheye")


def rigid(values: Any) -> np.ndarray:
    T = np.array(values, float).reshape(4, 4)
    if not np.allclose(T[:3, :3] @ T[:3, :3].T, np.eye(3), atol=0.01) or np.linalg.det(T[:3, :3]) < 0:
        raise ValueError("the transform between camera and IMU is not a rotation and a shift")
    return pose(Rotation.from_matrix(T[:3, :3]).as_matrix(), T[:3, 3])


def open_icc(content: Fields) -> Fields:
    model, values = content["intrinsic_type"], content["intrinsics"]
    focal = values["focal_length"]
    intrinsics = focal, focal * values.get("aspect_ratio", 1), values["principal_pt_x"], values["principal_pt_y"]
    k1, k2, k3, k4 = (values.get(f"radial_distortion_{n}", 0) for n in range(1, 5))
    p1, p2 = (values.get(f"tangential_distortion_{n}", 0) for n in (1, 2))
    distortion = [k1, k2, k3, k4] if model.lower() in _FISHEYE else [k1, k2, p1, p2, k3]
    return {"lens": _lens(model, (content["image_width"], content["image_height"]), intrinsics, distortion)}


def open_icc_imu(content: Fields) -> Fields:
    R = Rotation.from_quat([content["q_i_c"][axis] for axis in "xyzw"]).as_matrix()
    return {"T_imu_cam": pose(R, np.array([content["t_i_c"][axis] for axis in "xyz"], float))}


def kalibr(content: Fields) -> Fields:
    camera = content["cam0"]
    fields: Fields = {}
    if "intrinsics" in camera or "T_cam_imu" not in camera:  # DM-VIO keeps the lens in another file.
        model = camera["distortion_model"] if camera["camera_model"] == "pinhole" else camera["camera_model"]
        fields["lens"] = _lens(model, camera["resolution"], camera["intrinsics"], camera["distortion_coeffs"])
    if "T_cam_imu" in camera:
        fields["T_imu_cam"] = inverse(rigid(camera["T_cam_imu"]))
    elif "T_imu_cam" in camera:  # OpenVINS has Kalibr's layout, with the transform the other way.
        fields["T_imu_cam"] = rigid(camera["T_imu_cam"])
    if "T_imu_cam" in fields:
        fields["imu_delay_s"] = float(camera.get("timeshift_cam_imu", 0))
    return fields


def ros_camera_info(content: Fields) -> Fields:
    K = np.reshape(content["camera_matrix"]["data"], (3, 3))
    size = content["image_width"], content["image_height"]
    terms = content["distortion_coefficients"]["data"]
    return {"lens": _lens(content.get("distortion_model", "plumb_bob"), size, K[[0, 1, 0, 1], [0, 1, 2, 2]], terms)}


def euroc(content: Fields) -> Fields:
    lens = _lens(
        content["distortion_model"], content["resolution"], content["intrinsics"], content["distortion_coefficients"]
    )
    return {"lens": lens, "T_imu_cam": rigid(content["T_BS"]["data"]), "readout_s": 0.0}


def orb_slam(text: str) -> Fields:
    """Both its layouts: `Camera1.fx` with `IMU.T_b_c1`, and the older `Camera.fx` with `Tbc`."""
    storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)

    def number(name: str) -> float:
        nodes = (storage.getNode(f"{camera}.{name}") for camera in ("Camera1", "Camera"))
        return next((node.real() for node in nodes if not node.empty()), 0.0)

    if not (number("width") and number("height")):  # ORB-SLAM2 needs none for a single camera.
        remedy = "Add Camera.width and Camera.height, in pixels of the images that were calibrated."
        raise UmiError("bad_calibration", "It has no image size.", remedy)
    model = storage.getNode("Camera.type").string() or "PinHole"
    terms = ["k1", "k2", "k3", "k4"] if model.lower() in _FISHEYE else ["k1", "k2", "p1", "p2", "k3"]
    values = ([number(name) for name in names] for names in (["width", "height"], ["fx", "fy", "cx", "cy"], terms))
    mount = next((node for node in map(storage.getNode, ("IMU.T_b_c1", "Tbc")) if not node.empty()), None)
    return {"lens": _lens(model, *values)} | ({"T_imu_cam": rigid(mount.mat())} if mount else {})
