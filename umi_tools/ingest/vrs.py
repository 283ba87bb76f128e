"""The RGB camera and the IMU in Project Aria's VRS file, through its makers' package."""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import inverse, norm
from umi_tools.core.imu import Imu
from umi_tools.core.vision.lens import Lens, nearest_lens, pixel_grid

_RGB = "camera-rgb"
_IMU = "imu-right"
_INSTALL = "Install umi with its extra `aria`."


def can_be_read() -> bool:
    return find_spec("projectaria_tools") is not None


def is_vrs(path: Path) -> bool:
    return path.suffix.lower() == ".vrs"


@lru_cache(maxsize=1)
def _open(path: Path, state: object) -> Any:
    """`state` is only for the cache's key."""
    if not can_be_read():
        raise UmiError("unreadable", "Reading an Aria's VRS file needs projectaria-tools.", _INSTALL)
    from projectaria_tools.core import data_provider

    try:
        file = data_provider.create_vrs_data_provider(str(path))
    except RuntimeError:
        file = None
    if not (file and file.get_stream_id_from_label(_RGB) and file.get_device_calibration()):
        message = "It is not a whole VRS file with an RGB camera and its calibration."
        raise UmiError("unreadable", message, "Copy it from the glasses again, and record with a profile that has RGB.")
    return file


class RgbCamera:
    def __init__(self, path: Path) -> None:
        self._file = _open(path, path.stat().st_mtime_ns)
        from projectaria_tools.core.sensor_data import TimeDomain

        self._stream = self._file.get_stream_id_from_label(_RGB)
        self._device = self._file.get_device_calibration()
        self._calibration = self._device.get_camera_calib(_RGB)
        self.times = np.array(self._file.get_timestamps_ns(self._stream, TimeDomain.DEVICE_TIME)) / 1e9
        self.T_device_cam = self._calibration.get_transform_device_camera().to_matrix()
        self.serial = str(self._calibration.get_serial_number())

    @property
    def quarter_turns(self) -> int:
        """Anticlockwise, to bring its images upright. The first Aria's lie on their side."""
        down = -self._device.get_transform_cpf_sensor(_RGB).to_matrix()[1, :2]  # The glasses' own frame has y up.
        return round(-np.arctan2(*down) / (np.pi / 2)) % 4

    def imu(self) -> tuple[Imu, np.ndarray] | None:
        """The right IMU's calibrated samples on the frames' clock, and T_imu_cam."""
        stream = self._file.get_stream_id_from_label(_IMU)
        if not stream or (count := self._file.get_num_data(stream)) < 2:
            return None
        known = self._device.get_imu_calib(_IMU)
        rows = np.empty((count, 7))
        for row in range(count):
            sample = self._file.get_imu_data_by_index(stream, row)
            rows[row, 0] = sample.capture_timestamp_ns / 1e9 - self.times[0]
            rows[row, 1:4] = known.raw_to_rectified_gyro(sample.gyro_radsec)
            rows[row, 4:] = known.raw_to_rectified_accel(sample.accel_msec2)
        rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
        T_imu_cam = inverse(known.get_transform_device_imu().to_matrix()) @ self.T_device_cam
        return Imu(rows[:, 0], np.ascontiguousarray(rows[:, 1:])), T_imu_cam

    def lens(self) -> Lens:
        known = self._calibration
        width, height = known.get_image_size()
        start = Lens((int(width), int(height)), tuple(known.get_focal_lengths()), tuple(known.get_principal_point()))
        pixels = pixel_grid(start.size)
        pixels = pixels[norm(pixels - start.centre) < (known.get_valid_radius() or np.inf)]
        return nearest_lens(start, np.array([known.unproject_no_checks(pixel) for pixel in pixels]), pixels)

    def image(self, frame: int) -> np.ndarray:
        return self._file.get_image_data_by_index(self._stream, frame)[0].to_numpy_array()
