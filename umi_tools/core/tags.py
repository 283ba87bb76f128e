"""ArUco tags: found by OpenCV, then fitted to the image, since its corners sit inside the true ones.

A tag's place is a homography from its own plane, where it spans -1 to 1 with y up, to the camera's rays.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from .geometry import exp, pose, turn_onto, unit
from .lens import Lens

CORNERS = np.array([[-1.0, 1, 1], [1, 1, 1], [1, -1, 1], [-1, -1, 1]])  # In OpenCV's order.
_DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
_CELLS = 6
_MARGIN_CELLS = 0.3  # Of white around the tag; real fingers have little more.
_BLUR_CELLS = 0.16
_APPEARANCE = 5  # The first columns of a pattern's basis; the other eight move it.


def detect(image: np.ndarray) -> dict[int, np.ndarray]:
    """The rough corners of each tag, by its number. Of two with one number, the larger."""
    parameters = cv2.aruco.DetectorParameters()
    parameters.polygonalApproxAccuracyRate = 0.05  # A fisheye bends the edges.
    corners, ids, _ = cv2.aruco.ArucoDetector(_DICTIONARY, parameters).detectMarkers(image)
    found = sorted(zip(corners, [] if ids is None else ids.ravel(), strict=True), key=lambda f: cv2.contourArea(f[0]))
    return {int(tag): quad.reshape(4, 2).astype(float) for quad, tag in found}


def homography(corners: np.ndarray, lens: Lens) -> np.ndarray:
    rays = lens.rays(corners)
    # Opposite corners of a square have the same sum, which fixes their distances.
    distances = np.r_[np.linalg.solve((rays[:3] * [[1], [-1], [1]]).T, rays[3]), 1]
    return np.linalg.lstsq(CORNERS, rays * distances[:, None])[0].T


def corners_of(H: np.ndarray, lens: Lens) -> np.ndarray:
    return lens.project(CORNERS @ H.T)


def corner_points(size_m: float) -> np.ndarray:
    return CORNERS * [size_m / 2, size_m / 2, 0]


def locate(corners: np.ndarray, lens: Lens, size_m: float) -> np.ndarray:
    """T_cam_tag, from the tag's known size."""
    rays = lens.rays(corners)
    R_facing_cam = turn_onto(rays.mean(0), np.array([0.0, 0, 1]))
    rays = rays @ R_facing_cam.T
    view = corner_points(size_m), rays[:, :2] / rays[:, 2:], np.eye(3), None
    _, rotvec, position = cv2.solvePnP(*view, flags=cv2.SOLVEPNP_SQPNP)
    rotvec, position = cv2.solvePnPRefineLM(*view, rotvec, position)
    return pose(R_facing_cam.T @ exp(rotvec.ravel()), R_facing_cam.T @ position.ravel())


@cache
def _pattern(tag: int, per_cell: int) -> tuple[np.ndarray, np.ndarray]:
    """Sample points on the tag, and the ways in which their brightness can differ from the ideal."""
    fine = 3 * per_cell
    image = np.pad(cv2.aruco.generateImageMarker(_DICTIONARY, tag, _CELLS * fine), fine, constant_values=255)
    ideal = cv2.GaussianBlur(image / 255.0, (0, 0), _BLUR_CELLS * fine)[::-1]
    axis = (np.arange(len(ideal)) - (len(ideal) - 1) / 2) / (fine * _CELLS / 2)
    x, y = np.meshgrid(axis, axis)
    dy, dx = np.gradient(ideal, axis, axis)
    blur_x, blur_y = np.gradient(dx, axis, axis=1), np.gradient(dy, axis, axis=0)
    ink_spread, outward = np.hypot(dx, dy), dx * x + dy * y
    appearance = [ideal, np.ones_like(x), blur_x, blur_y, ink_spread]
    motion = [dx * x, dx * y, dx, dy * x, dy * y, dy, -outward * x, -outward * y]
    used = 3 * np.flatnonzero(np.abs(axis[1::3]) < 1 + _MARGIN_CELLS * 2 / _CELLS) + 1
    samples = np.stack([x, y, np.ones_like(x), *appearance, *motion], -1)[np.ix_(used, used)]
    return np.ascontiguousarray(samples[..., :3]), samples[..., 3:].reshape(len(used) ** 2, -1)


@dataclass(frozen=True)
class Fit:
    H: np.ndarray
    match: float  # Correlation with the tag's pattern, over the part in view.
    visible: float  # The share of the tag that looks as it should.


def fit(image: np.ndarray, lens: Lens, tag: int, H: np.ndarray, per_cell: int = 5) -> Fit | None:
    """Move H until the tag's whole pattern lies on the image. Blur, spread ink and a hidden part do not bias it."""
    points, basis = _pattern(tag, per_cell)
    outline = corners_of(H, lens)
    cell_px = np.sqrt(cv2.contourArea(outline.astype(np.float32))) / _CELLS
    if not cell_px > 1.5 or not lens.sees(CORNERS @ H.T).all():
        return None
    left, top = np.maximum(outline.min(0) - 2.5 * cell_px, 0).astype(int)
    right, bottom = (outline.max(0) + 2.5 * cell_px).astype(int)
    crop = cv2.GaussianBlur(image[top:bottom, left:right].astype(np.float32), (0, 0), 0.6 * cell_px / per_cell)
    weights = np.ones(len(basis))
    for _ in range(12):
        where = (lens.project(points @ H.T) - [left, top]).astype(np.float32)
        seen = cv2.remap(crop, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).ravel()
        weighted = basis.T * weights
        normal = weighted @ basis
        found = np.linalg.solve(normal + 1e-6 * np.eye(len(normal)), weighted @ seen)
        contrast = found[0]
        if contrast < 4:
            return None
        error = (seen - basis @ found) / contrast
        weights = 1 / (1 + (error / 0.2) ** 2) ** 2
        step = found[_APPEARANCE:] / contrast
        if np.abs(step).max() > 0.5:
            return None
        H = H @ np.linalg.inv(np.eye(3) + np.r_[step, 0].reshape(3, 3))
        if np.abs(step).max() < 1.5e-3:
            break
    (spread_a, shared), (_, spread_b) = np.cov(seen, basis[:, 0], aweights=weights)
    return Fit(H / np.linalg.norm(H[:, 2]), shared / np.sqrt(spread_a * spread_b), float(np.mean(np.abs(error) < 0.25)))


def centre_rays(corners: np.ndarray, lens: Lens) -> np.ndarray:
    """The ray to the middle of each tag, where its diagonals cross."""
    a, b, c, d = np.moveaxis(lens.rays(corners), -2, 0)
    crossing = unit(np.cross(np.cross(a, c), np.cross(b, d)))
    return crossing * np.sign((crossing * a).sum(-1, keepdims=True))
