"""The RGB camera in Project Aria's VRS file, through its makers' package."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from umi_tools.core.geometry import norm
from umi_tools.core.vision.lens import Lens, nearest_lens, pixel_grid

_RGB = "camera-rgb"


def can_be_read() -> bool:
    return find_spec("projectaria_tools") is not None


class RgbCamera:
    def __init__(self, path: Path) -> None:
        from projectaria_tools.core import data_provider, sensor_data

        self._file = data_provider.create_vrs_data_provider(str(path))
        self._stream = self._file and self._file.get_stream_id_from_label(_RGB)
        if not self._stream:
            raise ValueError(f"{path.name} has no RGB camera")
        self._calibration = self._file.get_device_calibration().get_camera_calib(_RGB)
        self.times = np.array(self._file.get_timestamps_ns(self._stream, sensor_data.TimeDomain.DEVICE_TIME)) / 1e9
        self.T_device_cam = self._calibration.get_transform_device_camera().to_matrix()

    def lens(self) -> Lens:
        known = self._calibration
        (width, height), (fx, fy), (cx, cy) = (
            known.get_image_size(),
            known.get_focal_lengths(),
            known.get_principal_point(),
        )
        start = Lens((int(width), int(height)), (fx, fy), (cx, cy))
        pixels = pixel_grid(start.size)
        pixels = pixels[norm(pixels - start.centre) < (known.get_valid_radius() or np.inf)]
        return nearest_lens(start, np.array([known.unproject_no_checks(pixel) for pixel in pixels]), pixels)

    def images(self, frames: np.ndarray) -> Iterator[np.ndarray]:
        return (self._file.get_image_data_by_index(self._stream, int(n))[0].to_numpy_array() for n in frames)
