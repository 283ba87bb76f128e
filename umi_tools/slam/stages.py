"""SLAM's cached stages. Each takes a decoded clip."""

from dataclasses import replace

from umi_tools.config import Slam, TableTag
from umi_tools.core.camera import Camera
from umi_tools.core.clip import Clip
from umi_tools.core.feature_tracks import Tracks
from umi_tools.core.imu import Imu
from umi_tools.core.tracks import PoseTrack
from umi_tools.ingest.decoding import Decoded

from .held_objects import Grasp
from .mapping import Map, build_map
from .solution import Observations
from .trajectory import Trajectory, estimate_trajectory, grown_by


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
    return grown_by(map, observations(decoded.tracks, clip.imu, camera, grasps, settings))


def poses_of(trajectory: Trajectory) -> PoseTrack:
    return trajectory.poses
