"""What is believed of each clip's camera before the clip is processed."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from umi_tools.calibration.drift import drift
from umi_tools.calibration.files import Calibration, read_calibration, shipped_camera
from umi_tools.calibration.lenses import check_fits
from umi_tools.core.camera import DELAY, FROM_FILE, Camera
from umi_tools.core.findings import Finding, naming
from umi_tools.core.gripper import Rail

from .looking import Look

_DELAY_BETWEEN_CLIPS_S = 0.003


@dataclass(frozen=True)
class Cameras:
    default: Camera
    filed: Calibration
    path: Path | None

    @classmethod
    def load(cls, default_name: str, path: Path | None) -> "Cameras":
        default = shipped_camera(default_name)
        return cls(default, read_calibration(path, default) if path else Calibration(), path)

    def first_guess(self, look: Look) -> Camera:
        """For the upright image. Files describe the image as it is stored."""
        clip, cameras = look.clip, self.filed.cameras
        same_serial = (camera for name, camera in cameras.items() if name.startswith(f"{clip.serial}_"))
        camera = cameras.get(clip.camera_name) or next(same_serial, None) or next(iter(cameras.values()), None)
        if camera:
            with naming(self.path):
                check_fits(camera.lens, clip.size)
        camera = (camera or self.default).resized(clip.size)
        if clip.readout_s is not None and clip.camera_name not in cameras:
            camera = replace(camera, readout_s=clip.readout_s)
        return as_stored(camera, look)

    def rail(self, look: Look) -> Rail | None:
        return self.filed.rails.get(rail_key(look))

    def drift(self, found: Camera, look: Look) -> tuple[Finding, ...]:
        return drift(found, self.first_guess(look)) if self.filed.cameras else ()


def rail_key(look: Look) -> str:
    left, right = look.fingers.numbers if look.fingers else ("", "")
    return f"{look.clip.serial or 'unknown'}_tags_{left}_{right}"


def as_stored(camera: Camera, look: Look) -> Camera:
    """Between the upright image's camera and the stored one's, either way."""
    return camera.upside_down() if look.upside_down else camera


def carried_over(camera: Camera) -> Camera:
    """One clip's calibration as the prior for another's, with room for warmth and for a new start of the clocks."""
    covariance = camera.covariance + FROM_FILE / 5000
    covariance[DELAY, DELAY] = camera.covariance[DELAY, DELAY] + np.square(_DELAY_BETWEEN_CLIPS_S)
    return replace(camera, covariance=covariance)
