"""A session's trackers, which take the place of its videos' poses."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from umi_tools.align.cutting import Cut
from umi_tools.align.log_clocks import LogClocks
from umi_tools.core.findings import Finding, UmiError, all_about
from umi_tools.core.geometry import log
from umi_tools.core.maths.spans import spread
from umi_tools.core.tracks import PoseTrack, Scenery, World
from umi_tools.ingest.decoding import Decoded
from umi_tools.ingest.recordings import Recording, by_camera, by_part, start_times
from umi_tools.ingest.sensors.sensor import Readings
from umi_tools.ingest.sensors.trackers import tracker_log
from umi_tools.runtime.cache import Job
from umi_tools.runtime.workers import Workers
from umi_tools.slam.session import Located
from umi_tools.slam.trajectory import Trajectory

from . import worlds
from .checking import Checked
from .fitting import Fitted, fit_tracker
from .motion import Seen

_TURN_SIGMA_RAD = 0.001
_OF_THE_IMU = "no_telemetry", "imu_too_slow", "imu_gap"
_MISNAMED = "Name the log for its gripper's tags: tracker0 has 0 and 1, and tracker1 has 6 and 7."
_KEEP_RUNNING = "Keep the tracker running throughout."
_RECENTRED = Finding(
    "tracker_jump",
    "Its world moves during the session, so later takes are not in the frame of earlier ones.",
    "Train on relative actions, or film a mapping clip with the table tag.",
)


@dataclass(frozen=True)
class _Take:
    part: str
    seen: Seen
    checked: Checked
    start_s: float  # On the tracker's clock.
    tracker: Readings

    @property
    def trusted(self) -> np.ndarray:
        return ~(self.checked.bridged | self.checked.lost)


@dataclass(frozen=True)
class Tracked:
    """What a session's trackers gave."""

    trajectories: dict[str, Trajectory]  # By section.
    unmatched: dict[str, Finding]  # By recording: why its tracker gives it no poses.
    figures: dict[str, dict[str, object]]  # By the trackers' names.
    clocks: LogClocks
    findings: tuple[Finding, ...]

    def amend(self, recording: Recording, cut: Cut) -> Cut:
        """Puts a cut's findings right: a clip that a tracker follows needs no IMU."""
        if recording.id in self.trajectories:
            return replace(cut, findings=tuple(each for each in cut.findings if each.code not in _OF_THE_IMU))
        return cut.noting(self.unmatched[recording.id].about(recording.name)) if recording.id in self.unmatched else cut


def _seen(trajectory: Job[Trajectory], decoded: Job[Decoded] | None, workers: Workers) -> Seen | None:
    if isinstance(found := workers.outcome(trajectory), Trajectory):
        return Seen.of(found.poses)
    frames = workers.outcome(decoded) if decoded else None
    return Seen.nothing(frames.times) if isinstance(frames, Decoded) else None


def _figures(fitted: Fitted, clips: list[Recording]) -> dict[str, object]:
    T = fitted.mounting.T_carrier_cam
    matched = {n: place for n, place in fitted.places.items() if place.matched}
    figures: dict[str, Any] = {
        "camera_position_m": T[:3, 3],
        "camera_rotation_vector": log(T[:3, :3]),
        "sigma_mm": 1e3 * fitted.mounting.sigma_m,
        "sigma_ms": 1e3 * max(place.sigma_s for place in matched.values()),
    }
    if timed := [(clips[n].start_s or 0, place) for n, place in matched.items() if clips[n].start_s is not None]:
        figures["ahead_s"] = np.median([place.start_s - start_s for start_s, place in timed])
        figures["drift_ppm"] = 1e6 * (timed[0][1].rate - 1)
    return {name: np.round(value, 4).tolist() for name, value in figures.items()}


def _in_world(take: _Take, T_world_room: np.ndarray, world: World) -> PoseTrack:
    clip = take.checked
    covariance = np.zeros((len(clip.lost), 6, 6))
    covariance[:, :3, :3] = _TURN_SIGMA_RAD**2 * np.eye(3)
    covariance[:, 3:, 3:] = clip.sigma_m[:, None, None] ** 2 / 3 * np.eye(3)
    return PoseTrack(
        take.seen.times, T_world_room @ clip.T_room_cam, covariance, clip.bridged, clip.lost, world, clip.findings
    )


def _poses(takes: list[_Take]) -> tuple[dict[str, PoseTrack], list[Finding]]:
    """The poses from trackers in one world. Each take is anchored as the nearest in time is that the map localised."""
    by_video = ((take, worlds.anchor(take.seen, take.checked.T_room_cam, take.trusted)) for take in takes)
    anchored = [(take, T) for take, T in by_video if T is not None]
    if mapped := [(take, T) for take, T in anchored if take.seen.world == World.TABLE_TAG]:
        starts = np.array([take.start_s for take, _ in mapped])
        anchors = [mapped[index][1] for index in spread(len(mapped), 50)]
        poses = {}
        for take in takes:
            own = mapped[np.abs(starts - take.start_s).argmin()][1]
            where = take.checked.T_room_cam[take.trusted, :3, 3][::10]
            poses[take.part] = _in_world(take, worlds.agreed([own, *anchors], own, where), World.TABLE_TAG)
        return poses, []
    first = takes[0].tracker
    held = np.concatenate([take.checked.T_room_cam[take.trusted][::10] for take in takes])
    T_world_room, findings = worlds.levelling(held, [T[2, :3] for _, T in anchored], first.options.up)
    last_s = max(take.start_s for take in takes)
    if any(take.checked.moved and take.start_s < last_s - np.ptp(take.seen.times) for take in takes):
        findings = [*findings, _RECENTRED]
    return {take.part: _in_world(take, T_world_room, World.MAP) for take in takes}, all_about(first.source, findings)


def _scenery(video: Trajectory | Finding, take: _Take, track: PoseTrack) -> Scenery:
    """The video's points in the tracker's world and metres. They show how far away a bare hand is."""
    if isinstance(video, Finding) or take.checked.scale <= 0:
        return Scenery.none()
    return video.scenery.moved(take.seen.times, take.seen.T_world_cam, track, take.checked.scale)


def apply_trackers(
    trackers: Mapping[int, Readings],
    demonstrations: list[Recording],
    located: Located,
    decoded: Mapping[str, Job[Decoded]],
    workers: Workers,
) -> Tracked:
    """Finds each clip in its tracker's log, and takes its poses from there."""
    numbers = {each.gripper for each in demonstrations}
    rooms = defaultdict[str, list[_Take]](list)
    unmatched: dict[str, Finding] = {}
    figures = {}
    clocks = LogClocks()
    findings = []
    for number, tracker in trackers.items():
        own = [each for each in demonstrations if each.gripper == number or len(numbers) == len(trackers) == 1]
        if not own:
            message = f"No clip shows gripper {number}."
            findings.append(Finding("tracker_unmatched", message, _MISNAMED, source=tracker.source))
        seen = {part: _seen(located.trajectories[part], decoded.get(part), workers) for part in by_part(own)}
        message = f"It cannot be found in {tracker.source}, so only its video gives its poses."
        unmatched |= dict.fromkeys(filter(seen.get, seen), Finding("tracker_unmatched", message, _KEEP_RUNNING))
        for recordings in by_camera(each for each in own if seen[each.id]).values():
            sections = [(part, each, motion) for part, each in by_part(recordings).items() if (motion := seen[part])]
            parts, clips, motions = map(list, zip(*sections, strict=True))
            try:
                fitted = fit_tracker(tracker_log(tracker), motions, start_times(clips))
            except UmiError as error:
                findings.append(error.finding.about(tracker.source))
                continue
            findings += all_about(tracker.source, fitted.log.findings)
            figures[tracker.name] = _figures(fitted, clips)
            places = {clips[n].id: place for n, place in fitted.places.items()}
            clocks = clocks.with_places(tracker.options.clock, "tracker", places)
            rooms[tracker.options.clock] += [
                _Take(parts[n], motions[n], each, fitted.places[n].start_s, tracker) for n, each in fitted.clips.items()
            ]
    trajectories = {}
    recording_of = by_part(demonstrations)
    for room, takes in enumerate(filter(None, rooms.values())):
        poses, remarks = _poses(takes)
        findings += remarks
        for take in takes:
            part, each = take.part, poses[take.part]
            is_apart = room and each.world == World.MAP  # Two systems share a world only through the table tag.
            camera = located.equipment.camera(recording_of[part])
            track = replace(each, world=World.OWN) if is_apart else each
            scenery = _scenery(workers.outcome(located.trajectories[part]), take, track)
            trajectories[part] = Trajectory(track, camera, scenery, source="tracker")
    return Tracked(trajectories, unmatched, figures, clocks, tuple(findings))
