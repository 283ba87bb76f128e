"""A camera with its IMU: everything that calibration finds, and how sure it is."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.geometry import exp, log, pose

from .lens import Lens

# Where each quantity sits in a step, and in the covariance. Lens steps are in focal lengths, so any resolution fits.
FOCAL = 0
ASPECT = 1
CENTRE = slice(2, 4)
RADIAL = slice(4, 8)
TANGENTIAL = slice(8, 10)
ROTATION = slice(10, 13)
LEVER = slice(13, 16)
DELAY = 16
READOUT = 17
GAINS = slice(18, 24)
PARAMETERS = 24


def _covariance(lens: list[float], rotation: float, lever: float, delay: float, readout: float) -> np.ndarray:
    return np.diag(np.square([*lens, *[rotation] * 3, *[lever] * 3, delay, readout, *[0.005] * 6]))


UNKNOWN = _covariance([0.15, 0.003, 0.03, 0.03, 0.1, 0.05, 0.02, 0.005, 3e-4, 3e-4], 0.03, 0.03, 0.02, 0.008)
FROM_FILE = _covariance([0.01, 0.003, 0.01, 0.01, 0.01, 0.005, 0.002, 5e-4, 3e-4, 3e-4], 0.01, 0.01, 0.02, 0.005)


@dataclass(frozen=True)
class Camera:
    lens: Lens
    T_imu_cam: np.ndarray
    imu_delay_s: float  # An instant is stamped this much later by the IMU than by the video.
    readout_s: float  # From the top row to the bottom one. A frame's time is its middle row's.
    imu_gains: np.ndarray  # Gyroscope x, y, z, then accelerometer: what to multiply readings by.
    covariance: np.ndarray

    @property
    def known(self) -> np.ndarray:
        """For each parameter: whether a file or footage has said anything of it."""
        return np.diag(self.covariance) < np.diag(UNKNOWN) / 2

    def plus(self, step: np.ndarray) -> "Camera":
        lens = self.lens
        lens = replace(
            lens,
            focal=(lens.focal[0] * np.exp(step[FOCAL]), lens.focal[1] * np.exp(step[FOCAL] + step[ASPECT])),
            centre=tuple(lens.centre + step[CENTRE] * lens.focal[0]),
            radial=tuple(lens.radial + step[RADIAL]),
            tangential=tuple(lens.tangential + step[TANGENTIAL]),
        )
        return replace(
            self,
            lens=lens,
            T_imu_cam=pose(self.T_imu_cam[:3, :3] @ exp(step[ROTATION]), self.T_imu_cam[:3, 3] + step[LEVER]),
            imu_delay_s=self.imu_delay_s + step[DELAY],
            readout_s=self.readout_s + step[READOUT],
            imu_gains=self.imu_gains + step[GAINS],
        )

    def minus(self, other: "Camera") -> np.ndarray:
        """The step that takes `other` here."""
        a = self.lens.packed
        b = other.lens.packed
        zoom = np.log(a[:2] / b[:2])
        return np.r_[
            zoom[0],
            zoom[1] - zoom[0],
            (a[2:4] - b[2:4]) / b[0],
            a[4:] - b[4:],
            log(other.T_imu_cam[:3, :3].T @ self.T_imu_cam[:3, :3]),
            self.T_imu_cam[:3, 3] - other.T_imu_cam[:3, 3],
            self.imu_delay_s - other.imu_delay_s,
            self.readout_s - other.readout_s,
            self.imu_gains - other.imu_gains,
        ]

    def resized(self, size: tuple[int, int]) -> "Camera":
        return replace(self, lens=self.lens.resized(size))

    def upside_down(self) -> "Camera":
        """For this camera's images turned by half a turn."""
        T_imu_cam = self.T_imu_cam @ np.diag([-1.0, -1, 1, 1])
        return replace(self, lens=self.lens.upside_down(), T_imu_cam=T_imu_cam, readout_s=-self.readout_s)
