"""What place recognition compares. A package can add a descriptor, as an entry point in `umi_tools.descriptors`."""

from collections.abc import Callable

import cv2
import numpy as np

from umi_tools.core.geometry import unit
from umi_tools.core.registry import load_added
from umi_tools.slam.backend.scene import Scene

SIDE = 32
SAME = 0.93  # The product of two descriptors of one thing is usually more, and of two different things less.
_RAD_A_PIXEL = 0.005
_CAMERA_SHARE = 0.3  # Of which way is down. Gravity alone does not say, for a point right below the camera.

# From grey patches (count, SIDE, SIDE) to vectors of unit length, which are alike where their product is near one.
Descriptor = Callable[[np.ndarray], np.ndarray]


def root_sift(patches: np.ndarray) -> np.ndarray:
    middle = (SIDE - 1) / 2
    keypoints = [cv2.KeyPoint(middle, middle + SIDE * row, SIDE / 8, 0) for row in range(len(patches))]
    histograms = cv2.SIFT.create(nOctaveLayers=1, sigma=1.0).compute(patches.reshape(-1, SIDE), keypoints)[1]
    return np.sqrt(histograms / np.maximum(histograms.sum(1, keepdims=True), 1))


def named(name: str) -> Descriptor:
    return root_sift if name == "root_sift" else load_added("descriptors", name)


def upright_patches(
    scene: Scene, keyframe: int, image: np.ndarray, pixels: np.ndarray, zoom: float = 1.0, roll: float = 0.0
) -> np.ndarray:
    """The surroundings of each pixel, as a level pinhole camera would see them. So they are alike in any lens."""
    lens = scene.camera.lens
    step = _RAD_A_PIXEL * zoom
    rays = lens.rays(pixels)
    down = unit(scene.gravity) @ scene.T_world_cam[keyframe, :3, :3] + [0, _CAMERA_SHARE, 0]
    right = unit(np.cross(down, rays))
    right = right * np.cos(roll) + np.cross(rays, right) * np.sin(roll)
    warps = np.stack([lens.project(rays + step * axis) - pixels for axis in (right, np.cross(rays, right))], 1)
    scale = min(1 / (step * lens.focal[0]), 1)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    grid = np.stack(np.meshgrid(*[np.arange(SIDE) - (SIDE - 1) / 2] * 2), -1).reshape(-1, 2)
    sources = ((pixels[:, None] + 0.5 + grid @ warps) * scale - 0.5).astype(np.float32)
    patches = cv2.remap(small, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return patches.reshape(-1, SIDE, SIDE)
