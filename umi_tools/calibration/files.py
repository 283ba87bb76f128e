"""Calibration files: the shipped cameras, our own calibration.json, and other tools' by way of `foreign`."""

import json
import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import FiniteFloat

from umi_tools.core import shipped
from umi_tools.core.findings import UmiError, cause_of, naming
from umi_tools.core.gripper import Rail
from umi_tools.core.text.documents import parse_json, parse_yaml
from umi_tools.core.vision.camera import FOCAL, FROM_FILE, LEVER, ROTATION, UNKNOWN, Camera
from umi_tools.core.vision.lens import Lens

from . import foreign

SCHEMA = 1
ANY_CAMERA = "any"
_LARGEST_BYTES = 1 << 20
_REMEDY = (
    "Give umi's calibration.json, or a file from OpenImuCameraCalibrator, ORB-SLAM3, Kalibr, OpenVINS, ROS or EuRoC."
)
_Row = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


@dataclass(frozen=True)
class _StoredCamera:
    """What is left out was not calibrated."""

    lens: Lens | None = None
    T_imu_cam: tuple[_Row, _Row, _Row, _Row] | None = None
    readout_s: FiniteFloat | None = None
    imu_delay_s: FiniteFloat | None = None
    imu_gains: tuple[shipped.Positive, ...] | None = None
    source: str = ""

    def fields(self) -> foreign.Fields:
        lens = self.lens
        if lens and not (min(*lens.size, *lens.focal) > 0 and np.isfinite(lens.packed.reshape(10)).all()):
            raise ValueError("a lens needs a positive size and focal length")
        fields = {name: value for name, value in vars(self).items() if value is not None and name != "source"}
        arrays = {"T_imu_cam": foreign.rigid, "imu_gains": lambda gains: np.reshape(gains, 6)}
        return fields | {name: convert(fields[name]) for name, convert in arrays.items() if name in fields}


@dataclass(frozen=True)
class Calibration:
    cameras: dict[str, Camera] = field(default_factory=dict)  # By `Clip.camera_name`.
    rails: dict[str, Rail] = field(default_factory=dict)  # By the camera's serial and the tags' numbers.


def shipped_camera(name: str) -> Camera:
    try:
        fields = shipped.load(_StoredCamera, "calibration/cameras", name).fields()
        defaults: foreign.Fields = {"imu_delay_s": 0.0, "imu_gains": np.ones(6), "covariance": UNKNOWN}
        return Camera(**defaults | fields)
    except (TypeError, ValueError) as error:
        remedy = "Give it a lens, T_imu_cam and readout_s, as in the shipped file."
        raise UmiError("bad_setting", f"It does not describe a camera: {error}.", remedy, name) from error


def _stored(camera: Camera) -> dict[str, Any]:
    fields = asdict(camera)
    known = camera.known
    imu = ["T_imu_cam", "imu_delay_s", "readout_s", "imu_gains"] if known[ROTATION.start] else []
    lens = ["lens"] if known[FOCAL] else []
    return {name: fields[name] for name in lens + imu}


def calibration_text(calibration: Calibration) -> str:
    cameras = {name: _stored(camera) for name, camera in calibration.cameras.items()}
    rails = {name: asdict(rail) for name, rail in calibration.rails.items()}
    return json.dumps({"schema": SCHEMA, "cameras": cameras, "rails": rails}, indent=1, default=np.ndarray.tolist)


def _rail(stored: dict[str, Any]) -> Rail:
    axis = np.array(stored["axis"], float).reshape(3)
    offsets = np.array(stored["offsets"], float).reshape(2, 3)
    return Rail(axis, offsets, float(stored["middle"]), float(stored["closed"]))


def _own(content: dict[str, Any], path: Path, default: Camera) -> Calibration:
    if content["schema"] != SCHEMA:
        message = f"It has schema {content['schema']}, and this umi reads {SCHEMA}."
        raise UmiError("bad_calibration", message, "Upgrade umi.", path)
    cameras = {
        name: completed(shipped.validated(_StoredCamera, c, path).fields(), default)
        for name, c in content["cameras"].items()
    }
    return Calibration(cameras, {name: _rail(each) for name, each in content["rails"].items()})


def completed(fields: foreign.Fields, default: Camera) -> Camera:
    """What the file leaves out is the default camera's, and as unsure."""
    stated = np.zeros(len(UNKNOWN), bool)
    stated[: ROTATION.start] = "lens" in fields
    stated[ROTATION.start : LEVER.stop] = "T_imu_cam" in fields
    return replace(default, covariance=np.where(stated, FROM_FILE, UNKNOWN), **fields)


def _parsed(text: str, path: Path, default: Camera) -> Calibration:
    if re.search(r"^Camera1?\.fx", text, re.MULTILINE):
        return Calibration({ANY_CAMERA: completed(foreign.orb_slam(text), default)})
    # OpenCV's first line is not YAML, and copies of EuRoC's and Kalibr's files often have it.
    # Its reader also allows tabs.
    as_yaml = text.removeprefix("%YAML:1.0").expandtabs()
    content = parse_json(text) if text.lstrip().startswith("{") else parse_yaml(as_yaml)
    keys = set(content) if isinstance(content, dict) else set()
    if {"schema", "cameras"} <= keys:
        return _own(content, path, default)
    readers = {
        "intrinsic_type": foreign.open_icc,
        "q_i_c": foreign.open_icc_imu,
        "cam0": foreign.kalibr,
        "T_BS": foreign.euroc,
        "camera_matrix": foreign.ros_camera_info,
    }
    for key in sorted(keys & set(readers)):
        return Calibration({ANY_CAMERA: completed(readers[key](content), default)})
    raise UmiError("bad_calibration", "It is no camera calibration that umi knows.", _REMEDY, path)


def read_calibration(path: Path, default: Camera) -> Calibration:
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise ValueError(f"calibration files are limited to {_LARGEST_BYTES >> 20} MB")
        with naming(path):
            return _parsed(path.read_text("utf-8-sig"), path, default)
    except KeyError as error:
        raise UmiError("bad_calibration", f"It has no {error}.", _REMEDY, path) from error
    except (OSError, ValueError, TypeError, AttributeError, SystemError, cv2.error) as error:
        raise UmiError("bad_calibration", f"It cannot be read: {cause_of(error)}.", _REMEDY, path) from error
