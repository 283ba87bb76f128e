"""What one camera sees of a set of boxes: fisheye, rolling shutter, motion blur, vignetting."""

import numpy as np

from . import raycast
from .camera import IMAGE_CIRCLE_RAD, Camera
from .scene import Box


class Lens:
    def __init__(self, camera: Camera, boxes: list[Box], atlas: tuple[np.ndarray, ...], hidden: np.ndarray):
        """`hidden` marks the pixels that something else will be drawn over."""
        self.camera, self.boxes, self.atlas = camera, boxes, atlas
        width, height = camera.size
        self.step = step = max(2, round(width / 338))
        xs, ys = (np.arange(-(-n // step) + 1) * step - 0.5 for n in (width, height))
        self.grid = np.stack(np.meshgrid(xs, ys), -1) - camera.centre
        self.rays = camera.rays(xs[None], ys[:, None])
        self.row_delay = (ys / height - 0.5) * camera.readout_s
        theta = np.arccos(self.rays[..., 2])
        self.vignette = (1 - 0.12 * theta**2) * np.clip((IMAGE_CIRCLE_RAD - theta) / 0.08, 0, 1)
        shown = np.zeros(((len(ys) - 1) * step, (len(xs) - 1) * step), bool)
        shown[:height, :width] = ~hidden
        needed = shown.reshape(len(ys) - 1, step, -1, step).any((1, 3)) & (theta[:-1, :-1] < IMAGE_CIRCLE_RAD)
        self.tiles = np.argwhere(needed)
        nodes = sum(np.pad(needed, ((a, 1 - a), (b, 1 - b))) for a in (0, 1) for b in (0, 1)) > 0
        self.inside = np.column_stack([nodes.argmax(1), (len(xs) - nodes[:, ::-1].argmax(1)) * nodes.any(1)])
        self.half = np.array([box.size for box in boxes]) / 2
        self.faces = np.array([box.faces for box in boxes]).ravel()
        self.surface = np.zeros(theta.shape, np.int64)
        self.found = np.zeros((*theta.shape, 4))
        self.sharp = np.zeros(shown.shape, np.int64)

    def see(self, T_world_cam, t: float, exposure_s: float, gain: float) -> np.ndarray:
        """The RGB frame whose middle row is half exposed at time t."""
        camera, span = self.camera, self.camera.readout_s / 2
        times = t + np.array([-span, 0, span, exposure_s])
        T_box_cam = np.linalg.inv(np.stack([box.poses(times) for box in self.boxes], 1)) @ T_world_cam(times)[:, None]
        s = self.row_delay / span
        parabola = np.stack([s * (s - 1) / 2, 1 - s * s, s * (s + 1) / 2], 1)
        rows = np.tensordot(parabola, T_box_cam[:3, :, :3], 1)
        T_cam_box = np.linalg.inv(T_box_cam)
        raycast.cast_grid(
            self.rays, self.inside, rows, self.half, self._cones(T_cam_box[1, :, :3, 3]), self.surface, self.found
        )
        raycast.shade(
            self.rays,
            self.tiles,
            self.step,
            1 / camera.focal,
            rows,
            self.half,
            self.faces,
            self.surface,
            self.found,
            *self.atlas,
            self.sharp,
        )
        image = np.zeros((*self.sharp.shape, 3), np.uint8)
        raycast.blur(
            self.sharp,
            self.rays,
            self.grid,
            self.tiles,
            self.step,
            self.surface,
            self.found,
            T_cam_box[3] @ T_box_cam[1],
            camera.focal,
            camera.distortion,
            self.vignette * gain,
            image,
        )
        return np.ascontiguousarray(image[: camera.size[1], : camera.size[0]])

    def _cones(self, centres: np.ndarray) -> np.ndarray:
        """Axis and cosine of a cone around each box, wide enough for the readout."""
        distance = np.linalg.norm(centres, axis=1)
        sine = (np.linalg.norm(self.half, axis=1) + 0.02) / distance
        cosine = np.where(sine < 1, np.cos(np.arcsin(np.minimum(sine, 1)) + 0.06), -2)
        return np.column_stack([centres / distance[:, None], cosine])
