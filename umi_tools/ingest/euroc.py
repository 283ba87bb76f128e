"""A recording in the EuRoC MAV layout: images and IMU samples listed in CSV files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.imu import Imu

_LAYOUT = "A EuRoC folder holds mav0/cam0/{data/,data.csv,sensor.yaml} and, for an IMU, mav0/imu0/data.csv."


@dataclass(frozen=True)
class Recording:
    zero_s: float  # The first image's time on the recording's own clock.
    times: np.ndarray
    images: list[Path]
    imu: Imu | None
    calibration: Path

    def lumas(self) -> Iterator[np.ndarray]:
        for path in self.images:
            image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) if path.is_file() else None
            if image is None:
                raise UmiError("unreadable", "The image is missing or damaged.", "Unpack the recording again.", path)
            yield image


def _table(path: Path, columns: np.dtype) -> np.ndarray:
    try:
        table = np.loadtxt(path, columns, delimiter=",", ndmin=1, encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise UmiError("unreadable", f"It cannot be read: {error}", _LAYOUT, path) from error
    if len(table) < 2 or (np.diff(table["ns"]) <= 0).any():
        raise UmiError("unreadable", "It needs at least two rows, with times that increase.", _LAYOUT, path)
    return table


def read_recording(folder: Path) -> Recording:
    root = folder / "mav0" if (folder / "mav0").is_dir() else folder
    listed = _table(root / "cam0/data.csv", np.dtype([("ns", "i8"), ("name", "U255")]))
    zero = listed["ns"][0]
    imu = None
    if (root / "imu0").exists():
        samples = _table(root / "imu0/data.csv", np.dtype([("ns", "i8"), ("readings", "f8", 6)]))
        imu = Imu((samples["ns"] - zero) / 1e9, np.ascontiguousarray(samples["readings"]))
    images = [root / "cam0/data" / name.strip() for name in listed["name"]]
    return Recording(zero / 1e9, (listed["ns"] - zero) / 1e9, images, imu, root / "cam0/sensor.yaml")
