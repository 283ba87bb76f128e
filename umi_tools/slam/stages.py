"""SLAM's cached stages. Each takes a decoded clip."""

from dataclasses import replace

import numpy as np

from umi_tools.config import Slam, TableTag
from umi_tools.core.clip import Clip
from umi_tools.core.imu import Imu
from umi_tools.core.maths.spans import nearest
from umi_tools.core.tracks import PoseTrack, Scenery
from umi_tools.core.vision.camera import Camera
from umi_tools.core.vision.feature_tracks import Tracks
from umi_tools.ingest.capture import Capture
from umi_tools.ingest.decoding import Decoded

from .backend.solution import Observations
from .frontend.held_objects import Grasp
from .mapping.maps import Map, build_map
from .trajectory import Trajectory, estimate_trajectory, grow_by


def observations(
    tracks: Tracks | None, imu: Imu | None, camera: Camera, grasps: tuple[Grasp, ...], settings: Slam
) -> Observations:
    assert tracks
    if imu:
        gyroscope = settings.gyroscope_noise or imu.gyroscope_noise
        accelerometer = settings.accelerometer_noise or imu.accelerometer_noise
        imu = replace(imu, gyroscope_noise=gyroscope, accelerometer_noise=accelerometer)
    return Observations(tracks, imu, camera, grasps)


def make_map(decoded: Decoded, clip: Clip, camera: Camera, settings: Slam, tag: TableTag) -> Map:
    return build_map(observations(decoded.tracks, clip.imu, camera, (), settings), tag, settings)


def find_poses(
    decoded: Decoded, clip: Clip, camera: Camera, grasps: tuple[Grasp, ...], settings: Slam, tag: TableTag, *maps: Map
) -> Trajectory:
    observed = observations(decoded.tracks, clip.imu, camera, grasps, settings)
    return estimate_trajectory(observed, decoded.times, maps, tag, settings)


def grow_map(decoded: Decoded, clip: Clip, camera: Camera, grasps: tuple[Grasp, ...], settings: Slam, map: Map) -> Map:
    return grow_by(map, observations(decoded.tracks, clip.imu, camera, grasps, settings))


def read_device_poses(capture: Capture, camera: Camera, decoded: Decoded | None) -> Trajectory:
    """The poses that a phone or a headset recorded, at its frames. It does not say how sure it is."""
    times = decoded.times if decoded else capture.times
    T_world_cam = capture.T_world_cam[nearest(capture.times, times)]
    return Trajectory(PoseTrack.of(times, T_world_cam, np.nan), camera, Scenery.none(), source="device")
