"""A camera that does not move."""

import numpy as np

from umi_tools.config import TableTag
from umi_tools.core.geometry import inverse, norm, pose, rotation_from_axes
from umi_tools.core.imu import Imu
from umi_tools.core.tracks import World
from umi_tools.core.vision.camera import Camera
from umi_tools.core.vision.feature_tracks import Tracks

from .mapping.table_tag import tag_poses

_STILL_SHARE = 0.003  # Of the image's width.


def is_still(tracks: Tracks) -> bool:
    """In every keyframe, most points are where they were first seen."""
    seen = tracks.seen
    first = np.searchsorted(seen.point, seen.point)
    moved = norm(seen.pixels - seen.pixels[first])
    later = first != np.arange(len(seen))
    counts = np.bincount(seen.keyframe[later], minlength=len(tracks.times))[1:]
    far = np.bincount(seen.keyframe[later], moved[later] > _STILL_SHARE * tracks.size[0], len(tracks.times))[1:]
    return bool(len(counts) and np.all(far < counts / 2))


def fixed_pose(tracks: Tracks, imu: Imu | None, camera: Camera, tag: TableTag) -> tuple[np.ndarray | None, World]:
    """T_world_cam: from the table tag if it is in view, or else at the origin and level by the IMU, or else None."""
    if len(on_tag := tag_poses(tracks, camera.lens.resized(tracks.size), tag)[1]):
        typical = norm(on_tag[:, :3, 2] - np.median(on_tag[:, :3, 2], axis=0)).argmin()
        return inverse(on_tag[typical]), World.TABLE_TAG
    if not imu:
        return None, World.OWN
    up = np.median(imu.readings[:, 3:], axis=0) @ camera.T_imu_cam[:3, :3]
    return pose(rotation_from_axes(np.array([1.0, 0, 0]), up).T, np.zeros(3)), World.OWN
