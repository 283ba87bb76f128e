"""pycolmap's robust estimators, on rays."""

import numpy as np
import pycolmap

from umi_tools.core.geometry import inverse

_FOCAL = 1000.0
# Equidistant, so that an error in pixels is the same angle all over the view.
_FISHEYE = pycolmap.Camera(model="OPENCV_FISHEYE", width=1, height=1, params=[_FOCAL, _FOCAL, 0, 0, 0, 0, 0, 0])
_PINHOLE = pycolmap.Camera(model="SIMPLE_PINHOLE", width=1, height=1, params=[_FOCAL, 0, 0])
_LEAST_COSINE = 0.1
_LEAST_PINHOLE_COSINE = 0.3


def _options(error_rad: float) -> dict[str, float]:
    return {"max_error": _FOCAL * error_rad, "min_num_trials": 50, "max_num_trials": 3000, "random_seed": 0}


def _matrix(rigid: pycolmap.Rigid3d) -> np.ndarray:
    return np.vstack([rigid.matrix(), [0, 0, 0, 1]])


def absolute_pose(
    rays: np.ndarray, points: np.ndarray, error_rad: float, fewest: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """T_world_cam, and the indices of the points that agree with it."""
    ahead = np.flatnonzero((rays[:, 2] > _LEAST_COSINE) & np.isfinite(points[:, 0]))
    if len(ahead) < fewest:
        return None
    pixels = _FISHEYE.img_from_cam(rays[ahead])
    found = pycolmap.estimate_absolute_pose(pixels, points[ahead], _FISHEYE, {"ransac": _options(error_rad)})
    if not found or found["num_inliers"] < fewest:
        return None
    return inverse(_matrix(found["cam_from_world"])), ahead[found["inlier_mask"]]


def rig_pose(
    rays: np.ndarray, points: np.ndarray, cameras: np.ndarray, T_rig_cams: np.ndarray, error_rad: float, fewest: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """T_world_rig, and the indices of the points that agree with it. `cameras` says which camera each ray is in."""
    ahead = np.flatnonzero(rays[:, 2] > _LEAST_COSINE)
    if len(ahead) < fewest:
        return None
    rig = [pycolmap.Rigid3d(T[:3]) for T in inverse(T_rig_cams)], [_FISHEYE] * len(T_rig_cams)
    seen = _FISHEYE.img_from_cam(rays[ahead]), points[ahead], cameras[ahead].tolist()
    found = pycolmap.estimate_generalized_absolute_pose(*seen, *rig, pycolmap.RANSACOptions(**_options(error_rad)))
    if not found or found["inlier_mask"].sum() < fewest:
        return None
    return inverse(_matrix(found["rig_from_world"])), ahead[found["inlier_mask"]]


def relative_pose(first: np.ndarray, second: np.ndarray, error_rad: float) -> tuple[np.ndarray, np.ndarray] | None:
    """T_first_second with a unit of travel, and the indices of the rays that agree with it."""
    ahead = np.flatnonzero(np.minimum(first[:, 2], second[:, 2]) > _LEAST_PINHOLE_COSINE)
    views = _PINHOLE, _PINHOLE.img_from_cam(first[ahead]), _PINHOLE, _PINHOLE.img_from_cam(second[ahead])
    found = pycolmap.estimate_relative_pose(*views, pycolmap.RANSACOptions(**_options(error_rad)))
    return (inverse(_matrix(found["cam2_from_cam1"])), ahead[found["inlier_mask"]]) if found else None
