"""What is believed of each clip's camera before the clip is processed."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from umi_tools.core.findings import Finding, naming
from umi_tools.core.gripper import Rail
from umi_tools.core.vision.camera import DELAY, FROM_FILE, Camera
from umi_tools.ingest.probe import Probe

from .drift import drift
from .files import Calibration, read_calibration, shipped_camera
from .lenses import check_fits

_DELAY_BETWEEN_CLIPS_S = 0.003


@dataclass(frozen=True)
class Priors:
    default: Camera
    filed: Calibration  # From --calibration.
    path: Path | None

    @classmethod
    def load(cls, default_name: str, path: Path | None) -> "Priors":
        default = shipped_camera(default_name)
        return cls(default, read_calibration(path, default) if path else Calibration(), path)

    def camera(self, probe: Probe) -> Camera:
        """For the upright image. Files describe the image as it is stored."""
        clip = probe.clip
        if probe.capture and not (self.path and probe.device == "dexcap"):  # DexCap's files do not hold their lens.
            return replace(self.default, lens=probe.capture.lens or self.default.lens, covariance=FROM_FILE)
        if clip.calibration:
            lens, T_imu_cam = clip.calibration
            return Camera(lens, T_imu_cam, 0.0, clip.readout_s or 0.0, np.ones(6), FROM_FILE)
        cameras = self.filed.cameras
        same_serial = (camera for name, camera in cameras.items() if name.startswith(f"{clip.serial}_"))
        camera = cameras.get(clip.camera_name) or next(same_serial, None) or next(iter(cameras.values()), None)
        if camera:
            with naming(self.path):
                check_fits(camera.lens, clip.size)
        camera = (camera or self.default).resized(clip.size)
        if clip.readout_s is not None and clip.camera_name not in cameras:
            camera = replace(camera, readout_s=clip.readout_s)
        return as_stored(camera, probe)

    def rail(self, probe: Probe) -> Rail | None:
        return self.filed.rails.get(probe.gripper_name)

    def drift(self, found: Camera, probe: Probe) -> tuple[Finding, ...]:
        return drift(found, self.camera(probe), bool(probe.clip.imu)) if self.filed.cameras else ()


def as_stored(camera: Camera, probe: Probe) -> Camera:
    """Between the upright image's camera and the stored one's, either way."""
    return camera.upside_down() if probe.upside_down else camera


def carry_over(camera: Camera) -> Camera:
    """One clip's calibration as the prior for another's, with room for warmth and for a new start of the clocks."""
    covariance = camera.covariance + FROM_FILE / 5000
    covariance[DELAY, DELAY] = camera.covariance[DELAY, DELAY] + np.square(_DELAY_BETWEEN_CLIPS_S)
    return replace(camera, covariance=covariance)
