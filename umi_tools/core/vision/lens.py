"""One lens model for every camera: Kannala-Brandt with two tangential terms. Pixel centres are whole numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from umi_tools.core.geometry import norm
from umi_tools.core.maths.compiled import inline, kernel

WIDEST_RAD = 1.75
_GRID = 21
_CLOSE_PX = 0.03
_OPENCV_TERMS = 14


@inline
def project_point(lens: np.ndarray, x: float, y: float, z: float) -> tuple[float, float]:
    """The pixel of a point in the camera's frame, given `Lens.packed`."""
    r = math.sqrt(x * x + y * y) + 1e-12
    theta = math.atan2(r, z)
    s = theta * theta
    scale = theta * (1 + s * (lens[4] + s * (lens[5] + s * (lens[6] + s * lens[7])))) / r
    a, b = x * scale, y * scale
    u = a + 2 * lens[8] * a * b + lens[9] * (3 * a * a + b * b)
    v = b + 2 * lens[9] * a * b + lens[8] * (a * a + 3 * b * b)
    return lens[0] * u + lens[2], lens[1] * v + lens[3]


@kernel
def _project(lens: np.ndarray, points: np.ndarray, pixels: np.ndarray) -> None:
    for n in range(len(points)):
        pixels[n, 0], pixels[n, 1] = project_point(lens, points[n, 0], points[n, 1], points[n, 2])


@kernel
def _in_view(lens: np.ndarray, points: np.ndarray, margin: float, right: int, bottom: int, cosine: float) -> np.ndarray:
    """`right` and `bottom` are the last pixels, and `cosine` is that of the widest angle that the lens maps."""
    seen = np.empty(len(points), np.bool_)
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        u, v = project_point(lens, x, y, z)
        inside = margin <= u <= right - margin and margin <= v <= bottom - margin
        seen[n] = inside and z > cosine * math.sqrt(x * x + y * y + z * z)
    return seen


@dataclass(frozen=True)
class Lens:
    size: tuple[int, int]  # Width, height.
    focal: tuple[float, float]
    centre: tuple[float, float]
    radial: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    tangential: tuple[float, ...] = (0.0, 0.0)

    @cached_property
    def packed(self) -> np.ndarray:
        return np.array([*self.focal, *self.centre, *self.radial, *self.tangential], float)

    def with_packed(self, packed: np.ndarray) -> "Lens":
        """A lens of this size, with those figures."""
        fx, fy, x, y, *terms = packed.tolist()
        return Lens(self.size, (fx, fy), (x, y), tuple(terms[:4]), tuple(terms[4:]))

    @cached_property
    def _radius_table(self) -> tuple[np.ndarray, np.ndarray]:
        """Radius in focal lengths against angle, as far as it keeps growing."""
        theta = np.linspace(0, WIDEST_RAD, 4096)
        radius = theta * np.polyval([*self.radial[::-1], 1], theta**2)
        growing = np.logical_and.accumulate(np.diff(radius, prepend=-1) > 0)
        return radius[growing], theta[growing]

    def project(self, points: np.ndarray) -> np.ndarray:
        pixels = np.empty((*points.shape[:-1], 2))
        _project(self.packed, np.ascontiguousarray(points, float).reshape(-1, 3), pixels.reshape(-1, 2))
        return pixels

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Unit rays through pixels."""
        u = (pixels[..., 0] - self.centre[0]) / self.focal[0]
        v = (pixels[..., 1] - self.centre[1]) / self.focal[1]
        p1, p2 = self.tangential
        a = u
        b = v
        for _ in range(3 * any(self.tangential)):
            a, b = u - 2 * p1 * a * b - p2 * (3 * a * a + b * b), v - 2 * p2 * a * b - p1 * (a * a + 3 * b * b)
        radius = np.maximum(np.hypot(a, b), 1e-12)
        theta = np.interp(radius, *self._radius_table)
        scale = np.sin(theta) / radius
        return np.stack([a * scale, b * scale, np.cos(theta)], -1)

    def sees(self, points: np.ndarray, margin: float = 0) -> np.ndarray:
        """Which points land in the image, at least `margin` pixels from its edge."""
        listed = np.ascontiguousarray(points, float).reshape(-1, 3)
        cosine = math.cos(self._radius_table[1][-1])
        seen = _in_view(self.packed, listed, float(margin), self.size[0] - 1, self.size[1] - 1, cosine)
        return seen.reshape(points.shape[:-1])

    def local_warps(self, pixels: np.ndarray, move: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The 2x2 map of each pixel's surroundings under `move`, which takes rays (3, N, 3) to new pixels."""
        moved = move(self.rays(pixels + np.array([[[0, 0]], [[1, 0]], [[0, 1]]])))
        return np.stack([moved[1] - moved[0], moved[2] - moved[0]], -1)

    def resized(self, size: tuple[int, int]) -> "Lens":
        """For an image scaled to cover `size`, and cropped about its middle where the shapes differ."""
        scale = max(size[0] / self.size[0], size[1] / self.size[1])
        x, y = (np.array(self.centre) - (np.array(self.size) - 1) / 2) * scale + (np.array(size) - 1) / 2
        return replace(self, size=size, focal=(self.focal[0] * scale, self.focal[1] * scale), centre=(x, y))

    def padded(self, shape: tuple[int, int]) -> "Lens":
        """For its image with as much added on two sides as gives it this shape."""
        scale = max(self.size[0] / shape[0], self.size[1] / shape[1])
        size = round(scale * shape[0]), round(scale * shape[1])
        return replace(self, size=size, centre=tuple(self.centre + np.subtract(size, self.size) / 2))

    def upside_down(self) -> "Lens":
        centre = (self.size[0] - 1 - self.centre[0], self.size[1] - 1 - self.centre[1])
        return replace(self, centre=centre, tangential=tuple(-p for p in self.tangential))


def _all_terms(opencv: list[float]) -> np.ndarray:
    return np.pad(np.array(opencv, float), (0, _OPENCV_TERMS - len(opencv)))


def pinhole_pixels(
    rays: np.ndarray, focal: tuple[float, float], centre: tuple[float, float], opencv: list[float]
) -> np.ndarray:
    """Where OpenCV's own model puts the rays."""
    K = np.array([[focal[0], 0, centre[0]], [0, focal[1], centre[1]], [0, 0, 1]])
    return cv2.projectPoints(rays, np.zeros(3), np.zeros(3), K, _all_terms(opencv))[0][:, 0]


def from_pinhole(
    size: tuple[int, int], focal: tuple[float, float], centre: tuple[float, float], opencv: list[float]
) -> Lens:
    """`opencv` is k1, k2, p1, p2, k3, k4, k5, k6 and the terms of a prism and a tilt, or the first few of them."""
    k1, k2, p1, p2, k3, k4, k5, k6, *prism_and_tilt = _all_terms(opencv).tolist()
    corner = norm(np.maximum(centre, np.subtract(size, centre)) / focal)
    theta = np.linspace(0.001, 1.4, 1000)
    flat = np.tan(theta)
    radius = flat * np.polyval([k3, k2, k1, 1], flat**2) / np.polyval([k6, k5, k4, 1], flat**2)
    inside = np.logical_and.accumulate((radius < corner) & (np.diff(radius, prepend=0) > 0))
    # Weighed by the share of the image at each radius, which is small in the corners.
    weights = np.sqrt(radius * np.clip(1.02 - radius / corner, 0, 0.3) ** 2, where=inside, out=0 * radius)
    zoom, *radial = np.linalg.lstsq(weights[:, None] * theta[:, None] ** [1, 3, 5, 7, 9], weights * radius)[0]
    lens = Lens(size, (zoom * focal[0], zoom * focal[1]), centre, tuple(radial / zoom), (p1, p2))
    if not any([p1, p2, *prism_and_tilt]):
        return lens
    # Our tangential terms act on angles and OpenCV's on their tangents, so they are fitted over the image.
    rays = lens.rays(pixel_grid(size))
    rays = rays[(np.arccos(rays[:, 2]) <= theta[inside].max()) & (rays[:, 2] > 0)]
    pixels = pinhole_pixels(rays, focal, centre, opencv)
    return nearest_lens(lens, rays, pixels, "soft_l1")  # So that the corners do not spoil the rest.


def nearest_lens(start: Lens, rays: np.ndarray, pixels: np.ndarray, loss: str = "linear") -> Lens:
    """Ours for another model of lens, which puts these rays at these pixels."""
    from scipy.optimize import least_squares  # Slow to load.

    def misses(x: np.ndarray) -> np.ndarray:
        return (start.with_packed(x).project(rays) - pixels).ravel()

    return start.with_packed(least_squares(misses, start.packed, x_scale="jac", loss=loss, f_scale=_CLOSE_PX).x)


def pixel_grid(size: tuple[int, int]) -> np.ndarray:
    return np.stack(np.meshgrid(*(np.linspace(0, side - 1, _GRID) for side in size)), -1).reshape(-1, 2)
