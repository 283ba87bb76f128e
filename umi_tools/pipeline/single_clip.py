"""`umi slam` and `umi hands`: one recording by itself, with no session and no lasting cache."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from umi_tools.align.cutting import check_scaled, find_untrusted
from umi_tools.calibration.equipment import Equipment
from umi_tools.calibration.files import read_calibration
from umi_tools.calibration.priors import Priors
from umi_tools.config import Settings
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import position_sigma
from umi_tools.core.hand import SIDES, pinch
from umi_tools.core.tracks import PoseTrack
from umi_tools.gripper.decoding import Wanted
from umi_tools.gripper.single_clip import decode_alone
from umi_tools.gripper.stages import find_grasps
from umi_tools.hands.grip import width_of
from umi_tools.ingest.euroc import read_recording
from umi_tools.ingest.footage import Footage
from umi_tools.ingest.recordings import read_recordings
from umi_tools.runtime.cache import Cache
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress, Workers, cores
from umi_tools.slam.frontend.tracker import Tracker
from umi_tools.slam.stages import find_poses, observations
from umi_tools.slam.trajectory import estimate_trajectory

if TYPE_CHECKING:
    from umi_tools.hands.session import BareHands, Followed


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


@dataclass(frozen=True)
class HandsFound:
    """A row for each hand in each frame that shows it, in the frames' order."""

    frame_count: int
    frames: np.ndarray
    sides: np.ndarray
    values: np.ndarray  # The pinch in the camera's frame, the width, and the sigma.
    scale: tuple[str, ...]
    findings: list[Finding]


def _rows(first_pass: "BareHands", followed: "Followed") -> Iterator[np.ndarray]:
    done = -1
    for part, job in followed.hands.items():
        if isinstance(hands := first_pass.workers.outcome(job), Finding):
            raise UmiError.of(hands)
        frames = first_pass.workers.cache.result(first_pass.decoded[part]).frames
        for side, hand in enumerate(hands.tracks):
            rows = np.c_[frames, np.full(len(frames), side), pinch(hand.joints), width_of(hand.joints), hand.sigma]
            yield rows[hand.known & (frames > done)]
        done = frames[-1]


def hands_of(
    path: Path, settings: Settings, calibration: Path | None, overlay: Path | None, progress: Progress
) -> HandsFound:
    from umi_tools.hands.first_pass import decode_bare_hands  # Its libraries are slow to load.
    from umi_tools.hands.images.overlays import write_overlay

    use_one_thread()
    with Workers(Cache(), cores(), progress) as workers:
        equipment = Equipment(Priors.load(settings.default_camera, calibration), settings.gripper)
        recordings, unusable, _ = read_recordings([Footage(path, "video")], settings, workers)
        first_pass = decode_bare_hands(recordings, equipment, settings, workers)
        for file in (*unusable, *first_pass.unusable):
            raise UmiError.of(file.finding)
        located = first_pass.localiser.locate(first_pass.recordings, first_pass.equipment)
        followed = first_pass.follow(located.trajectories, located.equipment)
        rows = np.concatenate(list(_rows(first_pass, followed)))
        (take,) = first_pass.takes
        if overlay:
            write_overlay(take, followed.paths, settings.images.blur_faces, overlay)
    frames, sides = rows[:, :2].astype(int).T
    order = np.lexsort((sides, frames))
    found = frames[order], np.array(SIDES)[sides[order]], rows[order, 2:]
    last = take.sections[-1]
    return HandsFound(
        last.first + last.frames, *found, followed.sizes[take.id].sources, list(followed.remarks[take.id])
    )
