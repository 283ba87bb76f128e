"""A right hand pinching at the tool centre point, drawn as smoothly joined capsules."""

import math

import cv2
import numpy as np
from numba import njit

from .camera import Camera
from .lens import Lens

_PAD = 0.007  # From a fingertip's landmark to its skin.
_WRIST, _ELBOW = (0.036, -0.022, -0.128), (0.15, 0.02, -0.40)
# Thumb to little finger, in the tool's frame: first joint, bone lengths, the way it bows, radius.
_FINGERS = [
    ((0.004, -0.014, -0.094), (0.045, 0.035, 0.029), (-1, -0.3, 0), 0.0115),
    ((0.040, -0.040, -0.046), (0.043, 0.026, 0.023), (0.6, -1, 0.4), 0.0095),
    ((0.060, -0.031, -0.046), (0.047, 0.029, 0.024), (0.6, -1, 0.4), 0.0095),
    ((0.076, -0.019, -0.052), (0.044, 0.027, 0.023), (0.6, -1, 0.4), 0.0088),
    ((0.088, -0.004, -0.062), (0.034, 0.020, 0.020), (0.6, -1, 0.4), 0.0080),
]


def landmarks(width_m: float) -> np.ndarray:
    """The 21 joints in MediaPipe's order, in the tool's frame; bones keep their lengths."""
    gap = width_m / 2 + _PAD
    tips = [
        (-gap, 0, 0),
        (gap, 0, 0),
        (0.058 + gap / 2, 0.008, 0.030),
        (0.086 + gap / 3, 0.020, 0.018),
        (0.112 + gap / 4, 0.022, -0.004),
    ]
    joints = [np.array(_WRIST)]
    for (root, lengths, bow, _), tip in zip(_FINGERS, tips, strict=True):
        chain = np.linspace(root, tip, 4) + np.outer([0, 0.015, 0.012, 0], bow)
        for _ in range(30):
            chain[0] = root
            for i in (1, 2, 3):
                chain[i] = chain[i - 1] + (chain[i] - chain[i - 1]) * lengths[i - 1] / math.dist(chain[i], chain[i - 1])
            chain[3] = tip
            for i in (2, 1, 0):
                chain[i] = chain[i + 1] + (chain[i] - chain[i + 1]) * lengths[i] / math.dist(chain[i], chain[i + 1])
        joints += list(chain)
    return np.array(joints)


def _capsules(joints: np.ndarray) -> np.ndarray:
    """Rows of (start, end, start radius, end radius, blend)."""
    rows = [
        (*joints[0], *_ELBOW, 0.024, 0.038, 0.01),
        (*(joints[1] + joints[2]) / 2, *(3 * joints[5] + joints[0]) / 4, 0.014, 0.012, 0.014),
    ]
    for f, (*_, radius) in enumerate(_FINGERS):
        first = 1 + 4 * f
        rows.append((*joints[0], *joints[first], 0.019, radius * 1.15, 0.012))
        radii = radius * np.array([1.5 if f == 0 else 1.1, 1.0, 0.88, 0.76])
        rows += [(*joints[first + i], *joints[first + i + 1], radii[i], radii[i + 1], 0.003) for i in range(3)]
    return np.array(rows)


@njit(inline="always", fastmath=True)
def _distance(capsules, x, y, z):
    nearest = 1.0
    for n in range(len(capsules)):
        px, py, pz = x - capsules[n, 0], y - capsules[n, 1], z - capsules[n, 2]
        ax, ay, az = capsules[n, 3] - capsules[n, 0], capsules[n, 4] - capsules[n, 1], capsules[n, 5] - capsules[n, 2]
        s = min(max((px * ax + py * ay + pz * az) / (ax * ax + ay * ay + az * az), 0.0), 1.0)
        d = (
            math.sqrt((px - s * ax) ** 2 + (py - s * ay) ** 2 + (pz - s * az) ** 2)
            - capsules[n, 6] * (1 - s)
            - capsules[n, 7] * s
        )
        nearest = min(nearest, d) - max(capsules[n, 8] - abs(nearest - d), 0.0) ** 2 / (4 * capsules[n, 8])
    return nearest


@njit(cache=True, fastmath=True, error_model="numpy")
def _march(image, rays, pixels, capsules, depth, step, gain):
    start = _distance(capsules, 0.0, 0.0, 0.0)
    for r, c in pixels:
        x, y, z, t, d = rays[r, c, 0], rays[r, c, 1], rays[r, c, 2], start, 1.0
        limit = min(depth[(r + step // 2) // step, (c + step // 2) // step], 0.95)
        while t < limit and d > 6e-4:
            d = _distance(capsules, t * x, t * y, t * z)
            t += d
        if t >= limit:
            continue
        x, y, z, e = t * x, t * y, t * z, 1e-3
        d = _distance(capsules, x, y, z)
        nx, ny, nz = (
            (_distance(capsules, x + e, y, z) - d) / e,
            (_distance(capsules, x, y + e, z) - d) / e,
            (_distance(capsules, x, y, z + e) - d) / e,
        )
        openness = min(max(_distance(capsules, x + 0.012 * nx, y + 0.012 * ny, z + 0.012 * nz) / 0.012, 0.0), 1.0)
        light = gain * (0.5 + 0.55 * max(-0.25 * nx - 0.5 * ny - 0.83 * nz, 0.0)) * (0.55 + 0.45 * openness)
        for channel, skin in enumerate((222 * light**0.85, 165 * light, 140 * light**1.1)):
            image[r, c, channel] = min(skin, 255.0)


class HandView:
    def __init__(self, camera: Camera):
        self.camera = camera
        y, x = np.mgrid[: camera.size[1], : camera.size[0]]
        self.rays = camera.rays(x, y)

    def draw(self, image: np.ndarray, T_cam_tcp: np.ndarray, width_m: float, gain: float, lens: Lens) -> None:
        capsules = _capsules(landmarks(width_m))
        ends = capsules[:, :6].reshape(-1, 3) @ T_cam_tcp[:3, :3].T + T_cam_tcp[:3, 3]
        capsules[:, :6] = ends.reshape(-1, 6)
        outline = np.zeros(image.shape[:2], np.uint8)
        for capsule in capsules:
            axis = np.linspace(capsule[:3], capsule[3:6], 12)
            radii = 1.25 * self.camera.focal * (np.linspace(*capsule[6:8], 12) + 0.004) / np.linalg.norm(axis, axis=1)
            for centre, radius in zip(self.camera.project(axis).astype(int).tolist(), radii, strict=True):
                cv2.circle(outline, centre, int(radius), 1, -1)
        _march(image, self.rays, np.argwhere(outline), capsules, lens.found[..., 3], lens.step, gain)
