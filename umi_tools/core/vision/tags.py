"""ArUco tags: finding them, and their geometry.

A tag's place is a homography from its own plane, where it spans -1 to 1 with y up, to the camera's rays.
"""

import cv2
import numpy as np

from umi_tools.core.geometry import dot, exp, norm, pose, skew, turn_onto, unit

from .lens import Lens

CORNERS = np.array([[-1.0, 1, 1], [1, 1, 1], [1, -1, 1], [-1, -1, 1]])  # In OpenCV's order.
DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
_SMALLEST_SIDE_PX = 8  # None smaller can be read, and in a small image looking for them is half the work.


def detect(image: np.ndarray, exactly: bool = False) -> dict[int, np.ndarray]:
    """The corners of each tag, by its number: rough ones, unless `exactly`. Of two with one number, the larger."""
    parameters = cv2.aruco.DetectorParameters()
    parameters.polygonalApproxAccuracyRate = 0.05  # A fisheye bends the edges.
    if exactly:
        parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    least_perimeter = 4 * _SMALLEST_SIDE_PX / max(image.shape)
    parameters.minMarkerPerimeterRate = max(parameters.minMarkerPerimeterRate, least_perimeter)
    corners, ids, _ = cv2.aruco.ArucoDetector(DICTIONARY, parameters).detectMarkers(image)
    found = sorted(zip(corners, [] if ids is None else ids.ravel(), strict=True), key=lambda f: cv2.contourArea(f[0]))
    return {int(tag): quad.reshape(4, 2).astype(float) for quad, tag in found}


def homography(corners: np.ndarray, lens: Lens) -> np.ndarray:
    """Its columns are two half sides of the tag, of about unit length, and its position."""
    rays = lens.rays(corners)
    # Opposite corners of a square have the same sum, which fixes their distances.
    distances = np.linalg.solve((rays[..., :3, :] * [[1], [-1], [1]]).mT, rays[..., 3, :, None])
    H = np.concatenate([rays[..., :3, :] * distances, rays[..., 3:, :]], -2).mT @ CORNERS
    return H / np.sqrt(norm(H[..., 0]) * norm(H[..., 1]))[..., None, None]


def corners_of(H: np.ndarray, lens: Lens) -> np.ndarray:
    return lens.project(CORNERS @ H.mT)


def corner_points(size_m: float) -> np.ndarray:
    return CORNERS * [size_m / 2, size_m / 2, 0]


def locate(corners: np.ndarray, lens: Lens, size_m: float) -> np.ndarray:
    """T_cam_tag, from the tag's known size."""
    return locate_points(corner_points(size_m), lens.rays(corners))


def locate_points(points: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """The pose of something small enough to be faced by a pinhole camera."""
    R_facing_cam = turn_onto(rays.mean(0), np.array([0.0, 0, 1]))
    rays = rays @ R_facing_cam.T
    view = points, rays[:, :2] / np.maximum(rays[:, 2:], 0.05), np.eye(3), None
    _, rotvec, position = cv2.solvePnP(*view, flags=cv2.SOLVEPNP_SQPNP)
    rotvec, position = cv2.solvePnPRefineLM(*view, rotvec, position)
    return pose(R_facing_cam.T @ exp(rotvec.ravel()), R_facing_cam.T @ position.ravel())


def refitted(corners: np.ndarray, fitted_with: Lens, lens: Lens) -> np.ndarray:
    """The corners that a fit would have given with a better lens, which bends the tag's edges differently."""
    grid = np.array([[x, y, 1] for x in (-0.9, -0.3, 0.3, 0.9) for y in (-0.9, -0.3, 0.3, 0.9)])
    rays = lens.rays(fitted_with.project(grid @ homography(corners, fitted_with).mT))
    rows = np.einsum("...nij,nk->...nijk", skew(rays), grid).reshape(*corners.shape[:-2], 3 * len(grid), 9)
    H = np.linalg.eigh(rows.mT @ rows)[1][..., 0].reshape(*corners.shape[:-2], 3, 3)
    return corners_of(H * np.sign(dot(H[..., 2], rays.mean(-2)))[..., None, None], lens)


def centre_rays(corners: np.ndarray, lens: Lens) -> np.ndarray:
    """The ray to the middle of each tag, where its diagonals cross."""
    a, b, c, d = np.moveaxis(lens.rays(corners), -2, 0)
    crossing = unit(np.cross(np.cross(a, c), np.cross(b, d)))
    return crossing * np.sign((crossing * a).sum(-1, keepdims=True))
