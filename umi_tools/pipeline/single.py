"""One stage on one recording, with no store: `umi slam` and `umi width`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from umi_tools.align.episodes import check_scaled, untrusted
from umi_tools.calibration.files import read_calibration
from umi_tools.core.episode import PoseTrack, WidthTrack
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import position_sigma
from umi_tools.core.gripper import Rail
from umi_tools.gripper.width import with_gaps_bridged
from umi_tools.ingest import video
from umi_tools.ingest.euroc import read_recording
from umi_tools.report.overlay import overlay_size, with_tags_drawn, write_mp4
from umi_tools.slam.solution import Observations
from umi_tools.slam.survey import survey
from umi_tools.slam.tracker import Tracker

from . import stages
from .cameras import Cameras, rail_key
from .looking import Look, Video, look
from .settings import Settings
from .watching import Wanted, Watched, watch
from .worker import use_one_thread

_UNSHUT = Finding(
    "no_gripper_calibration",
    "This clip does not show how far the gripper shuts, so the widths may all be off by the same amount.",
    "Give a calibration.json from `umi process` to --calibration, or set gripper.closed_separation.",
)


def watch_alone(path: Path, settings: Settings, cameras: Cameras, wanted: Wanted) -> tuple[Look, Watched]:
    use_one_thread()
    seen = look(path, settings.gripper)
    return seen, watch(Video(path, ""), seen, cameras.first_guess(seen), settings.gripper, wanted)


def _judged(poses: PoseTrack, settings: Settings) -> PoseTrack:
    check_scaled(poses, settings.episodes)
    lost, findings = untrusted(poses, position_sigma(poses.covariance), settings.episodes)
    return replace(poses, lost=lost, findings=(*poses.findings, *findings))


def _euroc_poses(folder: Path, settings: Settings, cameras: Cameras) -> PoseTrack:
    use_one_thread()
    recording = read_recording(folder)
    filed = cameras.filed if cameras.path else read_calibration(recording.calibration, cameras.default)
    height, width = next(recording.lumas()).shape
    camera = next(iter(filed.cameras.values()), cameras.default).resized((width, height))
    tracker = Tracker(camera, recording.imu, 1 / np.median(np.diff(recording.times)), None)
    for time_s, luma in zip(recording.times, recording.lumas(), strict=True):
        tracker.add(time_s, luma)
    observed = Observations(tracker.finish(), recording.imu, camera)
    poses = survey(observed, recording.times, (), settings.table_tag, settings.slam).poses
    return replace(_judged(poses, settings), times=poses.times + recording.zero_s)


def poses_of(path: Path, settings: Settings, calibration: Path | None, upright: bool = False) -> PoseTrack:
    """For the image as it is stored or, if `upright`, with the fingers at the bottom."""
    cameras = Cameras.load(settings.default_camera, calibration)
    if path.is_dir():
        return _euroc_poses(path, settings, cameras)
    seen, watched = watch_alone(path, settings, cameras, Wanted(tracks=True, fingers=True))
    grasps = stages.find_grasps(watched, settings.gripper)
    found = stages.find_poses(watched, seen, cameras.first_guess(seen), grasps, settings.table_tag, settings.slam)
    poses = found.poses
    findings = *seen.clip.findings, *watched.faults.findings, *poses.findings, *cameras.drift(found.camera, seen)
    T_upright_stored = np.diag([-1, -1, 1, 1]) if seen.upside_down and not upright else np.eye(4)
    return _judged(replace(poses, T_world_cam=poses.T_world_cam @ T_upright_stored, findings=findings), settings)


def widths_of(
    path: Path, settings: Settings, calibration: Path | None, rails: dict[str, Rail] | None = None
) -> tuple[Look, Watched, WidthTrack]:
    cameras = Cameras.load(settings.default_camera, calibration)
    seen, watched = watch_alone(path, settings, cameras, Wanted(fingers=True))
    rail = (rails or {}).get(rail_key(seen)) or cameras.rail(seen)
    if rail is None and stages.count_closings(watched) >= 2:
        rail = stages.find_rail(watched, watched.lens, settings.gripper)
    widths = stages.find_widths(watched, watched.lens, settings.gripper, rail)
    widths = with_gaps_bridged(widths, settings.width.longest_bridge_s)
    return seen, watched, widths if rail else replace(widths, findings=(_UNSHUT, *widths.findings))


def draw_widths(path: Path, seen: Look, watched: Watched, widths: WidthTrack, destination: Path) -> None:
    size = overlay_size(seen.clip.size)
    images = (frame.rgb(size) for frame in video.frames(path, seen.upside_down))
    corners = (watched.corners + 0.5) * size[1] / seen.clip.size[1] - 0.5
    write_mp4(destination, with_tags_drawn(images, corners, widths), seen.clip.fps)
