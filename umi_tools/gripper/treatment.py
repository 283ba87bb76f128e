"""The original UMI's image options, for images that are the middles of whole frames."""

import cv2
import numpy as np

from umi_tools.core.gripper import Gripper
from umi_tools.core.vision.images import middle_of
from umi_tools.core.vision.lens import Lens
from umi_tools.core.vision.views import ImageOptions


class Treatment:
    def __init__(self, wanted: ImageOptions, stored_size: tuple[int, int], lens: Lens | None, gripper: Gripper) -> None:
        """`lens` is the whole frame's, and is needed for a field of view."""
        self._wanted = wanted
        self._where = None
        frame_size = lens.size if lens else gripper.outline_size
        self._mirrors = middle_of(gripper.mask(frame_size, ["mirror"]), stored_size) > 127
        if wanted.fov and lens:
            x, y = (np.arange(side) - (side - 1) / 2 for side in wanted.size)
            focal = wanted.size[1] / 2 / np.tan(np.radians(wanted.fov) / 2)
            rays = np.stack(np.broadcast_arrays(x, y[:, None], focal), -1)
            self._where = lens.resized(stored_size).project(rays).astype(np.float32)

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        if self._wanted.mirrors != "keep":
            instead = rgb[:, ::-1] if self._wanted.mirrors == "swap" else np.uint8(0)
            rgb = np.where(self._mirrors[..., None], instead, rgb)
        if self._where is None:
            return middle_of(rgb, self._wanted.size)
        return cv2.remap(rgb, self._where, None, cv2.INTER_LINEAR)
