"""Whether a camera still matches its calibration file."""

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import angle_between
from umi_tools.core.vision.camera import FOCAL, ROTATION, Camera

from .lenses import difference_rad

_LENS_DEG = 0.4
_IMU_DEG = 1.5
_REMEDY = "The footage's own calibration was used. Check the lens mod and the video mode, and replace the file."


def drift(found: Camera, filed: Camera, has_imu: bool) -> tuple[Finding, ...]:
    lens = np.degrees(difference_rad(found.lens, filed.lens))
    turn = np.degrees(angle_between(found.T_imu_cam[:3, :3], filed.T_imu_cam[:3, :3]))
    findings = []
    if filed.known[FOCAL] and lens > _LENS_DEG:
        focal = found.lens.resized(filed.lens.size).focal[0]
        message = f"The lens differs from its calibration by {lens:.1f}°"
        message += f" (its focal length is {focal:.0f} pixels, and the file's {filed.lens.focal[0]:.0f})."
        findings.append(Finding("calibration_drift", message, _REMEDY))
    if not (has_imu and filed.known[ROTATION.start]):
        return tuple(findings)
    if turn > 45:
        message = f"The calibration has the IMU's axes in another order than the footage: it is {turn:.0f}° wrong."
        remedy = "The footage's own order was used. OpenImuCameraCalibrator reorders axes; use umi's calibration.json."
        findings.append(Finding("imu_axes", message, remedy))
    elif turn > _IMU_DEG:
        findings.append(Finding("calibration_drift", f"The IMU is turned {turn:.1f}° from its calibration.", _REMEDY))
    return tuple(findings)
