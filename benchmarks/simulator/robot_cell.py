"""What a camera on a robot's arm sees of the simulated room."""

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
