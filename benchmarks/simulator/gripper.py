"""The gripper as its own camera sees it: body, side mirrors, and two tagged fingers."""

import cv2
import numpy as np
from numba import njit

from . import textures
from .camera import IMAGE_CIRCLE_RAD, NATIVE, Camera

TAG_SIZE, TAG_DEPTH, TAG_DROP, TAG_CLOSED_X = 0.016, 0.072, 0.048, 0.0195
_TEXELS_PER_M = 12000
_BODY = [
    (1352, 1745),
    (1100, 1715),
    (700, 1540),
    (640, 1420),
    (575, 1095),
    (310, 1150),
    (0, 1400),
    (0, 2028),
    (1352, 2028),
]
_MIRROR = [(520, 1640), (630, 1440), (560, 1125), (335, 1175), (335, 1640)]


def _finger(tag_id: int, side: int, tag_depth: float) -> np.ndarray:
    """RGBA top view; columns run outwards from the gripping face, rows away from the camera."""

    def texels(*points: tuple[float, float]) -> np.ndarray:
        return np.round(np.array(points) * _TEXELS_PER_M).astype(np.int32)

    image = np.zeros((*texels(0.23, 0.04), 4), np.uint8)
    cv2.fillPoly(image, [texels((0.001, 0.085), (0.032, 0.085), (0.005, 0.222), (0.001, 0.222))], (238, 108, 30, 255))
    for z in np.arange(0.1, 0.2, 0.012):
        outer = 0.028 - (z - 0.085) * 0.197
        cv2.fillPoly(
            image, [texels((0.005, z), (outer, z), (outer, z + 0.005), (0.005, z + 0.005))], (120, 45, 12, 255)
        )
    cv2.fillPoly(image, [texels((0, 0.095), (0.002, 0.095), (0.002, 0.222), (0, 0.222))], (25, 25, 25, 255))
    cv2.fillPoly(
        image,
        [texels((0.002, 0.03), (0.037, 0.03), (0.037, 0.086), (0.02, 0.095), (0.002, 0.095))],
        (214, 214, 210, 255),
    )
    for screw in ((0.006, 0.088), (0.033, 0.058), (0.006, 0.056)):
        cv2.circle(image, texels(*screw).tolist(), 24, (35, 35, 35, 255), -1)
    tag = textures.aruco(tag_id, round(TAG_SIZE * _TEXELS_PER_M / 6))[::-1, ::side]
    x, z = texels(TAG_CLOSED_X, tag_depth) - len(tag) // 2
    image[z : z + len(tag), x : x + len(tag), :3] = tag
    return cv2.GaussianBlur(image, (0, 0), 1.5)


@njit(cache=True, fastmath=True)
def _draw_fingers(image, pixels, on_finger, sprites, half_width, gain):
    for n in range(len(pixels)):
        red = green = blue = cover = 0.0
        middle = abs(on_finger[n, 0, 0]) - half_width
        if middle < -40 or middle > sprites.shape[2] + 40:
            continue
        for s in range(on_finger.shape[1]):
            x, row = on_finger[n, s, 0], int(on_finger[n, s, 1])
            column, side = abs(x) - half_width, int(x > 0)
            if 0 <= column < sprites.shape[2] and row < sprites.shape[1]:
                texel = sprites[side, row, int(column)]
                red, green, blue, cover = red + texel[0], green + texel[1], blue + texel[2], cover + texel[3]
        count = on_finger.shape[1]
        for channel, value in enumerate((red, green, blue)):
            behind = image[pixels[n, 0], pixels[n, 1], channel]
            image[pixels[n, 0], pixels[n, 1], channel] = min(
                behind * (1 - cover / 255 / count) + gain * value / count, 255.0
            )


class GripperView:
    def __init__(self, camera: Camera, gripper_id: int):
        self.camera = camera
        width, height = camera.size
        self.body, mirrors = self._both_sides(_BODY), self._both_sides(_MIRROR)
        y, x = np.mgrid[:height, :width]
        theta = np.arccos(camera.rays(x, y)[..., 2])
        shade = (1 - 0.16 * theta**2) * np.clip((IMAGE_CIRCLE_RAD - theta) / 0.08, 0, 1)
        self.body_image = (shade[..., None] * [222, 222, 216]).astype(np.uint8)
        self.mirror = np.nonzero(mirrors & (theta < IMAGE_CIRCLE_RAD - 0.05))
        rows, columns = self.mirror
        outer = np.where(columns < width / 2, 0.66 * width - columns, 1.34 * width - columns)
        self.mirrored = (rows - round(0.17 * height), outer.astype(int))
        off_nominal = np.random.default_rng(int(camera.serial[1:])).uniform(-0.003, 0.003, 2)
        depth, self.drop = off_nominal + np.array([TAG_DEPTH, TAG_DROP])
        self.sprites = np.stack([_finger(6 * gripper_id, -1, depth), _finger(6 * gripper_id + 1, 1, depth)])
        self.pixels, self.on_finger = self._finger_lookup(~self.body & (y > 0.6 * height))

    def _both_sides(self, polygon: list[tuple[int, int]]) -> np.ndarray:
        mask = np.zeros(self.camera.size[::-1], np.uint8)
        corners = (np.array(polygon) - np.array(NATIVE) / 2) * self.camera.radius(1.0) / 766 + np.array(
            self.camera.size
        ) / 2
        cv2.fillPoly(mask, [np.ceil(corners).astype(np.int32)], 1)
        return (mask | mask[:, ::-1]).astype(bool)

    def _finger_lookup(self, region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where 3x3 rays a pixel meet the fingers' top: level up to the blade, then sloping to the tip."""
        pixels = np.argwhere(region)
        dy, dx = (np.mgrid[-1:2, -1:2] / 3).reshape(2, 1, 9)
        x, y, z = np.moveaxis(self.camera.rays(pixels[:, 1:] + dx, pixels[:, :1] + dy), -1, 0)
        slope, knee = 0.27, 0.095
        level, sloped = self.drop / y, (self.drop - slope * knee) / np.maximum(y - slope * z, 1e-6)
        reach = np.where(level * z < knee, level, sloped)
        on_finger = np.stack([reach * x, np.clip(reach * z, 0, 1)], -1)
        keep = (np.abs(on_finger[:, 4]) < [0.085, 0.24]).all(1)
        return pixels[keep], (on_finger[keep] * _TEXELS_PER_M).astype(np.float32)

    def draw(self, image: np.ndarray, width_m: float, gain: float, tags_covered: bool) -> None:
        _draw_fingers(image, self.pixels, self.on_finger, self.sprites, width_m / 2 * _TEXELS_PER_M, gain)
        if tags_covered:
            w, h = self.camera.size
            cv2.ellipse(
                image,
                (w // 2, int(0.76 * h)),
                (int(0.24 * w), int(0.09 * h)),
                0,
                0,
                360,
                (70, 110, 90),
                -1,
                cv2.LINE_AA,
            )
        cv2.copyTo(cv2.convertScaleAbs(self.body_image, alpha=gain), self.body.view(np.uint8), image)
        image[self.mirror] = image[self.mirrored]
