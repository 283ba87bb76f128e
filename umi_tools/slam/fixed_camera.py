"""A camera that does not move."""

import numpy as np

from umi_tools.config import TableTag
from umi_tools.core.camera import Camera
from umi_tools.core.feature_tracks import Tracks
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import exp, inverse, norm, pose, turn_onto
from umi_tools.core.imu import Imu
from umi_tools.core.tracks import PoseTrack, World

from .table_tag import tag_poses

_STILL_SHARE = 0.003  # Of the image's width.
_LEVEL = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # Looking along y.


def is_still(tracks: Tracks) -> bool:
    """In every keyframe, most points are where they were first seen."""
    seen = tracks.seen
    first = np.searchsorted(seen.point, seen.point)
    moved = norm(seen.pixels - seen.pixels[first])
    later = first != np.arange(len(seen))
    counts = np.bincount(seen.keyframe[later], minlength=len(tracks.times))[1:]
    far = np.bincount(seen.keyframe[later], moved[later] > _STILL_SHARE * tracks.size[0], len(tracks.times))[1:]
    return bool(len(counts) and np.all(far < counts / 2))


def fixed_poses(
    tracks: Tracks, imu: Imu | None, camera: Camera, tag: TableTag, pitch: float, times: np.ndarray
) -> PoseTrack:
    """From the table tag if it is in view; else at the origin, and level by the IMU or by `pitch`, downwards."""
    world = World.OWN
    findings = []
    T = pose(exp(np.array([-pitch, 0, 0])) @ _LEVEL, np.zeros(3))
    if len(on_tag := tag_poses(tracks, camera.lens.resized(tracks.size), tag)[1]):
        typical = norm(on_tag[:, :3, 2] - np.median(on_tag[:, :3, 2], axis=0)).argmin()
        world = World.TABLE_TAG
        T = inverse(on_tag[typical])
    elif imu:
        up = T[:3, :3] @ (np.median(imu.readings[:, 3:], axis=0) @ camera.T_imu_cam[:3, :3])
        T[:3, :3] = turn_onto(up, np.array([0.0, 0, 1])) @ T[:3, :3]
    else:
        message = f"Nothing shows which way is up, so the camera is taken to look {np.degrees(pitch):.0f}° down."
        findings.append(Finding("up_assumed", message, "Lay the table tag in view, or set hands.camera_pitch."))
    no = np.zeros(len(times), bool)
    return PoseTrack(
        times, np.tile(T, (len(times), 1, 1)), np.zeros((len(times), 6, 6)), no, no, world, tuple(findings)
    )
