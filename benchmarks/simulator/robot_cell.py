"""A robot in the simulated room: what the camera on its arm sees, and its drives, which obey late."""

from collections.abc import Callable

import cv2
import numpy as np

from . import stamp
from .camera import Camera
from .gripper import GripperView
from .lens import Lens
from .recorder import furnished
from .scene import Box

_EXPOSURE_S = 1 / 240


class WristCamera:
    def __init__(self, camera: Camera, seed: int, rng: np.random.Generator, things: list[Box]) -> None:
        """`seed` chooses the room, and `things` are added to its furniture."""
        room, atlas = furnished(seed, False)
        self._rng = rng
        self._gripper = GripperView(camera, 0)
        self._lens = Lens(camera, [*room.fixed, *things], atlas, self._gripper.body)
        self._light = rng.uniform(0.9, 1.05)

    def frame(self, T_world_cam: Callable, t: float, width: float) -> np.ndarray:
        image = self._lens.see(T_world_cam, t, _EXPOSURE_S, self._light)
        self._gripper.draw(image, width, self._light, False)
        image = cv2.max(cv2.GaussianBlur(image, (3, 3), 0.6), (stamp.BLACK,) * 3)
        grain = cv2.GaussianBlur(4 * self._rng.standard_normal(image.shape[:2], np.float32), (0, 0), 0.6)
        return cv2.add(image, cv2.merge([grain] * 3), dtype=cv2.CV_8U)


class Drive:
    """Goes through the positions that it is sent, each a fixed time after it was sent."""

    def __init__(self, start: np.ndarray, latency_s: float) -> None:
        self._latency_s = latency_s
        self._times = np.array([-1.0])
        self._positions = start[None]

    def at(self, t: np.ndarray | float) -> np.ndarray:
        return np.stack([np.interp(t, self._times, column) for column in self._positions.T], -1)

    def schedule(self, now_s: float, send_s: np.ndarray, positions: np.ndarray) -> None:
        """In place of whatever has not been sent yet."""
        committed_s = now_s + self._latency_s
        kept = self._times < committed_s
        ahead = send_s > now_s
        self._positions = np.r_[self._positions[kept], self.at(committed_s)[None], positions[ahead]]
        self._times = np.r_[self._times[kept], committed_s, send_s[ahead] + self._latency_s]
