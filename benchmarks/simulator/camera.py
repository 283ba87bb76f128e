"""One physical GoPro: a fisheye lens, a rolling shutter and an IMU, each a little off nominal."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from .motion import pose

NATIVE = (2704, 2028)
T_CAM_TCP = pose([0, 0.086, 0.21965])
GRAVITY = np.array([0, 0, -9.80665])
IMAGE_CIRCLE_RAD = 1.6
_DISTORTION = np.array([-0.021961, -0.018960, 0.001694, -0.000168])
_T_IMU_CAM = pose([-0.0132, -0.0033, -0.0518], [[0, -1, 0], [-1, 0, 0], [0, 0, -1]])


@dataclass(frozen=True)
class Camera:
    model: str
    serial: str
    size: tuple[int, int]
    focal: float
    centre: np.ndarray
    distortion: np.ndarray
    readout_s: float
    T_imu_cam: np.ndarray
    imu_hz: float
    imu_lag_s: float  # An instant is stamped this much later on the IMU track than on the video.
    gyro_bias: np.ndarray
    accel_bias: np.ndarray
    accel_gain: np.ndarray
    clock_error_s: float
    tilt: np.ndarray | None = None  # Of an add-on lens against the sensor; no radial model fits it.

    @classmethod
    def random(cls, rng: np.random.Generator, width: int, clock_error_s: float = 0.0) -> "Camera":
        scale = width / NATIVE[0]
        misalignment = Rotation.from_rotvec(np.array([0.0072, -0.0063, 0.0016]) + rng.normal(0, 0.003, 3))
        return cls(
            model="HERO9 Black",
            serial=f"C34413{rng.integers(10**8):08d}",
            size=(width, round(NATIVE[1] * scale / 2) * 2),
            focal=796.85 * scale * (1 + rng.normal(0, 0.003)),
            centre=(np.array([1354.4, 1011.5]) + rng.normal(0, 3, 2) + 0.5) * scale - 0.5,
            distortion=_DISTORTION + rng.normal(0, 1, 4) * [1e-3, 3e-4, 0, 0],
            readout_s=0.0145,
            T_imu_cam=_T_IMU_CAM @ pose([0, 0, 0], misalignment.as_matrix()),
            imu_hz=rng.uniform(197, 203),
            imu_lag_s=rng.uniform(-0.010, 0.010),
            gyro_bias=rng.normal(0, 0.004, 3),
            accel_bias=rng.normal(0, 0.08, 3),
            accel_gain=1 + rng.normal(0, 0.003, 3),
            clock_error_s=clock_error_s + rng.uniform(-0.008, 0.008),
        )

    def as_other_model(self, rng: np.random.Generator) -> "Camera":
        """A camera that no shipped calibration fits: a longer lens, another IMU position, a later IMU."""
        return replace(
            self,
            model="HERO13 Black",
            serial=self.serial.replace("C344", "C353", 1),
            focal=self.focal * rng.uniform(1.15, 1.28),
            distortion=np.array([0.03, -0.012, 0.001, 0]) + rng.normal(0, 1, 4) * [8e-3, 2e-3, 0, 0],
            readout_s=rng.uniform(0.006, 0.012),
            imu_lag_s=rng.uniform(0.02, 0.05),
            T_imu_cam=pose(rng.normal([-0.005, 0, -0.022], 0.004), self.T_imu_cam[:3, :3]),
        )

    def as_openicc(self) -> dict:
        """The lens, as OpenImuCameraCalibrator writes it."""
        lens = {
            "focal_length": self.focal,
            "aspect_ratio": 1.0,
            "skew": 0.0,
            "principal_pt_x": self.centre[0],
            "principal_pt_y": self.centre[1],
        }
        lens |= {f"radial_distortion_{i + 1}": k for i, k in enumerate(self.distortion)}
        return {
            "intrinsic_type": "FISHEYE",
            "image_width": self.size[0],
            "image_height": self.size[1],
            "intrinsics": lens,
        }

    def radius(self, theta: np.ndarray | float) -> np.ndarray:
        """Distance from the image centre, in pixels, of a ray `theta` off the axis."""
        return self.focal * theta * np.polyval([*self.distortion[::-1], 1], theta**2)

    def rays(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Unit rays through pixels; pixel centres are at whole numbers."""
        dx, dy = np.broadcast_arrays(x - self.centre[0], y - self.centre[1])
        if self.tilt is not None:
            keystone = 1 + (self.tilt[0] * dx + self.tilt[1] * dy) / self.focal
            dx = dx * keystone
            dy = dy * keystone
        r = np.maximum(np.hypot(dx, dy), 1e-9)
        table = np.linspace(0, IMAGE_CIRCLE_RAD + 0.1, 20000)
        theta = np.interp(r, self.radius(table), table)
        return np.stack([np.sin(theta) * dx / r, np.sin(theta) * dy / r, np.cos(theta)], -1)

    def project(self, points: np.ndarray) -> np.ndarray:
        r = np.maximum(np.hypot(points[..., 0], points[..., 1]), 1e-12)
        theta = np.minimum(np.arctan2(r, points[..., 2]), IMAGE_CIRCLE_RAD + 0.1)
        return self.centre + points[..., :2] * (self.radius(theta) / r)[..., None]

    def imu(self, rng: np.random.Generator, T_world_cam: Callable, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Gyroscope (rad/s) and accelerometer (m/s^2) readings at true times t."""
        h = 1e-3
        before, now, after = (T_world_cam(t + d) @ np.linalg.inv(self.T_imu_cam) for d in (-h, 0, h))
        turn = before[:, :3, :3].transpose(0, 2, 1) @ after[:, :3, :3]
        gyro = Rotation.from_matrix(turn).as_rotvec() / (2 * h)
        force = (before - 2 * now + after)[:, :3, 3] / h**2 - GRAVITY
        accel = np.einsum("nji,nj->ni", now[:, :3, :3], force) * self.accel_gain

        def noise(density: float, walk: float) -> np.ndarray:
            white, steps = rng.normal(size=(2, len(t), 3))
            return white * density * self.imu_hz**0.5 + steps.cumsum(0) * walk / self.imu_hz**0.5

        return (
            gyro + self.gyro_bias + rng.normal(0, 5e-4, 3) + noise(2e-4, 3e-5),
            accel + self.accel_bias + rng.normal(0, 0.01, 3) + noise(2.5e-3, 1e-3),
        )
