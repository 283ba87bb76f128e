"""`umi slam`: one recording's poses, with no session and no cache."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from umi_tools.align.cutting import check_scaled, find_untrusted
from umi_tools.calibration.files import read_calibration
from umi_tools.calibration.priors import Priors
from umi_tools.config import Settings
from umi_tools.core.geometry import position_sigma
from umi_tools.core.tracks import PoseTrack
from umi_tools.gripper.decoding import Wanted
from umi_tools.gripper.single_clip import decode_alone
from umi_tools.gripper.stages import find_grasps
from umi_tools.ingest.euroc import read_recording
from umi_tools.runtime.worker import use_one_thread
from umi_tools.slam.frontend.tracker import Tracker
from umi_tools.slam.stages import find_poses, observations
from umi_tools.slam.trajectory import estimate_trajectory


def poses_of(path: Path, settings: Settings, calibration: Path | None, upright: bool = False) -> PoseTrack:
    """For the image as it is stored or, if `upright`, with the fingers at the bottom."""
    priors = Priors.load(settings.default_camera, calibration)
    if path.is_dir():
        return _euroc_poses(path, settings, priors)
    probe, decoded = decode_alone(path, settings, priors, Wanted(tracks=True, fingers=True))
    grasps = find_grasps(decoded, settings.gripper)
    found = find_poses(decoded, probe.clip, priors.camera(probe), grasps, settings.slam, settings.table_tag)
    findings = *probe.clip.findings, *decoded.faults.findings, *found.poses.findings, *priors.drift(found.camera, probe)
    T_upright_stored = np.diag([-1, -1, 1, 1]) if probe.upside_down and not upright else np.eye(4)
    poses = replace(found.poses, T_world_cam=found.poses.T_world_cam @ T_upright_stored, findings=findings)
    return _without_untrusted(poses, settings)


def _euroc_poses(folder: Path, settings: Settings, priors: Priors) -> PoseTrack:
    use_one_thread()
    recording = read_recording(folder)
    filed = priors.filed if priors.path else read_calibration(recording.calibration, priors.default)
    height, width = next(recording.lumas()).shape
    camera = next(iter(filed.cameras.values()), priors.default).resized((width, height))
    tracker = Tracker(camera, recording.imu, 1 / np.median(np.diff(recording.times)), None)
    for time_s, luma in zip(recording.times, recording.lumas(), strict=True):
        tracker.add(time_s, luma)
    observed = observations(tracker.finish(), recording.imu, camera, (), settings.slam)
    poses = estimate_trajectory(observed, recording.times, (), settings.table_tag, settings.slam).poses
    return replace(_without_untrusted(poses, settings), times=poses.times + recording.zero_s)


def _without_untrusted(poses: PoseTrack, settings: Settings) -> PoseTrack:
    check_scaled(poses, settings.episodes)
    lost, findings = find_untrusted(poses, position_sigma(poses.covariance), settings.episodes)
    return replace(poses, lost=lost, findings=(*poses.findings, *findings))
