"""Calibration files: the shipped cameras, our own calibration.json, and other tools' by way of `foreign`."""

import json
import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from pydantic import FiniteFloat

from umi_tools.core import shipped
from umi_tools.core.camera import FROM_FILE, LEVER, ROTATION, UNKNOWN, Camera
from umi_tools.core.findings import UmiError
from umi_tools.core.gripper import Rail
from umi_tools.core.lens import Lens

from . import foreign

SCHEMA = 1
_LARGEST_BYTES = 1 << 20
_REMEDY = "Give umi's calibration.json, or a file from OpenImuCameraCalibrator, ORB-SLAM3, Kalibr or EuRoC."
_Row = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


@dataclass(frozen=True)
class _StoredCamera:
    lens: Lens
    T_imu_cam: tuple[_Row, _Row, _Row, _Row]
    readout_s: FiniteFloat
    imu_delay_s: FiniteFloat = 0.0
    imu_gains: tuple[shipped.Positive, ...] = (1.0,) * 6
    source: str = ""

    def camera(self, covariance: np.ndarray) -> Camera:
        gains = np.array(self.imu_gains).reshape(6)
        return Camera(self.lens, foreign.rigid(self.T_imu_cam), self.imu_delay_s, self.readout_s, gains, covariance)


@dataclass(frozen=True)
class Calibration:
    cameras: dict[str, Camera] = field(default_factory=dict)  # By `Clip.camera_name`.
    rails: dict[str, Rail] = field(default_factory=dict)  # By the camera's serial and the tags' numbers.


def shipped_camera(name: str) -> Camera:
    return shipped.load(_StoredCamera, "calibration/cameras", name).camera(UNKNOWN)


def as_json(calibration: Calibration) -> str:
    cameras = {name: asdict(camera) for name, camera in calibration.cameras.items()}
    for camera in cameras.values():
        del camera["covariance"]
    content = {
        "schema": SCHEMA,
        "cameras": cameras,
        "rails": {name: asdict(rail) for name, rail in calibration.rails.items()},
    }
    return json.dumps(content, indent=1, default=np.ndarray.tolist)


def _own(content: dict[str, Any], path: Path) -> Calibration:
    if content["schema"] != SCHEMA:
        message = f"It has schema {content['schema']}, and this umi reads {SCHEMA}."
        raise UmiError("bad_calibration", message, "Upgrade umi.", path)
    cameras = {
        name: shipped.validated(_StoredCamera, c, path).camera(FROM_FILE) for name, c in content["cameras"].items()
    }
    rails = {
        name: Rail(
            np.array(r["axis"], float).reshape(3),
            np.array(r["offsets"], float).reshape(2, 3),
            float(r["middle"]),
            float(r["closed"]),
        )
        for name, r in content["rails"].items()
    }
    return Calibration(cameras, rails)


def _completed(fields: foreign.Fields, default: Camera) -> Calibration:
    """What the file leaves out is the default camera's, and as unsure."""
    stated = np.zeros(len(UNKNOWN), bool)
    stated[: ROTATION.start] = "lens" in fields
    stated[ROTATION.start : LEVER.stop] = "T_imu_cam" in fields
    return Calibration({"": replace(default, covariance=np.where(stated, FROM_FILE, UNKNOWN), **fields)})


def _parsed(text: str, path: Path, default: Camera) -> Calibration:
    if re.search(r"^Camera1?\.fx", text, re.MULTILINE):
        return _completed(foreign.orb_slam(text), default)
    # OpenCV's first line is not YAML, and copies of EuRoC's and Kalibr's files often have it.
    content = json.loads(text) if text.lstrip().startswith("{") else yaml.safe_load(text.removeprefix("%YAML:1.0"))
    keys = set(content) if isinstance(content, dict) else set()
    if {"schema", "cameras"} <= keys:
        return _own(content, path)
    readers = {
        "intrinsic_type": foreign.open_icc,
        "q_i_c": foreign.open_icc_imu,
        "cam0": foreign.kalibr,
        "T_BS": foreign.euroc,
    }
    for key in sorted(keys & set(readers)):
        return _completed(readers[key](content), default)
    raise UmiError("bad_calibration", "It is no camera calibration that umi knows.", _REMEDY, path)


def read_calibration(path: Path, default: Camera) -> Calibration:
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise ValueError(f"calibration files are limited to {_LARGEST_BYTES >> 20} MB")
        return _parsed(path.read_text("utf-8-sig"), path, default)
    except KeyError as error:
        raise UmiError("bad_calibration", f"It has no {error}.", _REMEDY, path) from error
    except (OSError, ValueError, TypeError, AttributeError, SystemError, yaml.YAMLError, cv2.error) as error:
        raise UmiError(
            "bad_calibration", f"It cannot be read: {' '.join(str(error).split())}.", _REMEDY, path
        ) from error
