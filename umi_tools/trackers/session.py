"""A session's trackers, which take the place of its videos' poses."""

from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from umi_tools.align.cutting import Cut
from umi_tools.align.log_clocks import LogClocks
from umi_tools.calibration.session import Session
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import log
from umi_tools.core.spans import spread
from umi_tools.core.tracks import PoseTrack, World
from umi_tools.ingest.decoding import Decoded
from umi_tools.ingest.recordings import Recording, by_camera
from umi_tools.ingest.sensors.sensor import Readings
from umi_tools.ingest.sensors.trackers import tracker_log
from umi_tools.runtime.cache import Job

from . import worlds
from .checking import Checked
from .fitting import Fitted, fit_tracker
from .motion import Seen

_TURN_SIGMA_RAD = 0.001
_OF_THE_IMU = "no_telemetry", "imu_too_slow", "imu_gap"
_MISNAMED = "Name the log for its gripper's tags: tracker0 has 0 and 1, and tracker1 has 6 and 7."
_RECENTRED = Finding(
    "tracker_jump",
    "Its world moves during the session, so later takes are not in the frame of earlier ones.",
    "Train on relative actions, or film a mapping clip with the table tag.",
)


@dataclass(frozen=True)
class _Take:
    id: str
    seen: Seen
    checked: Checked
    start_s: float  # On the tracker's clock.
    tracker: Readings

    @property
    def trusted(self) -> np.ndarray:
        return ~(self.checked.bridged | self.checked.lost)

    @property
    def anchor(self) -> np.ndarray | None:
        """T_world_room, by its own video."""
        if not (self.seen.level and (self.seen.good & self.trusted).any()):
            return None
        return worlds.anchor(self.seen, self.checked.T_room_cam, self.trusted)


def _seen(session: Session, poses: Job[PoseTrack], decoded: Job[Decoded]) -> Seen | None:
    if isinstance(found := session.workers.outcome(poses), PoseTrack):
        return Seen.of(found)
    frames = session.workers.outcome(decoded)
    return Seen.nothing(frames.times) if isinstance(frames, Decoded) else None


def _figures(fitted: Fitted, clips: list[Recording]) -> dict[str, object]:
    T = fitted.mounting.T_tracker_cam
    matched = {n: place for n, place in fitted.places.items() if place.matched}
    figures: dict[str, Any] = {
        "camera_position_m": T[:3, 3],
        "camera_rotation_vector": log(T[:3, :3]),
        "sigma_mm": 1e3 * fitted.mounting.sigma_m,
    }
    figures["sigma_ms"] = 1e3 * max(place.sigma_s for place in matched.values())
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


def _poses(session: Session, takes: list[_Take]) -> dict[str, PoseTrack]:
    """For trackers in one world. Each take is anchored as the nearest in time is that was localised in the map."""
    anchored = [(take, T) for take in takes if (T := take.anchor) is not None]
    if mapped := [(take, T) for take, T in anchored if take.seen.world == World.TABLE_TAG]:
        starts = np.array([take.start_s for take, _ in mapped])
        anchors = [mapped[index][1] for index in spread(len(mapped), 50)]
        poses = {}
        for take in takes:
            own = mapped[np.abs(starts - take.start_s).argmin()][1]
            where = take.checked.T_room_cam[take.trusted, :3, 3][::10]
            poses[take.id] = _in_world(take, worlds.agreed([own, *anchors], own, where), World.TABLE_TAG)
        return poses
    first = takes[0].tracker
    held = np.concatenate([take.checked.T_room_cam[take.trusted][::10] for take in takes])
    T_world_room, findings = worlds.levelling(held, [T[2, :3] for _, T in anchored], first.options.up)
    last_s = max(take.start_s for take in takes)
    session.note(first.source, *findings)
    if any(take.checked.moved and take.start_s < last_s - np.ptp(take.seen.times) for take in takes):
        session.note(first.source, _RECENTRED)
    return {take.id: _in_world(take, T_world_room, World.MAP) for take in takes}


def _fitted(
    session: Session, tracker: Readings, clips: list[Recording], seen: list[Seen], clocks: LogClocks
) -> list[_Take]:
    try:
        fitted = fit_tracker(tracker_log(tracker), seen, np.array([each.start_s for each in clips], float))
    except UmiError as error:
        session.note(tracker.source, error.finding)
        return []
    session.note(tracker.source, *fitted.log.findings)
    session.trackers[tracker.name] = _figures(fitted, clips)
    clocks.add(tracker.options.clock, "tracker", {clips[n].id: place for n, place in fitted.places.items()})
    return [_Take(clips[n].id, seen[n], each, fitted.places[n].start_s, tracker) for n, each in fitted.clips.items()]


def tracked_poses(
    session: Session,
    trackers: Mapping[int, Readings],
    demonstrations: list[Recording],
    poses: Mapping[str, Job[PoseTrack]],
    decoded: Mapping[str, Job[Decoded]],
    clocks: LogClocks,
) -> tuple[dict[str, PoseTrack], dict[str, Finding]]:
    """By the recordings' ids: the poses, and why a gripper's tracker has none. It adds their clocks to `clocks`."""
    numbers = {each.gripper for each in demonstrations}
    rooms = defaultdict[str, list[_Take]](list)
    unmatched: dict[str, Finding] = {}
    for number, tracker in trackers.items():
        own = [each for each in demonstrations if each.gripper == number or len(numbers) == len(trackers) == 1]
        if not own:
            session.note(tracker.source, Finding("tracker_unmatched", f"No clip shows gripper {number}.", _MISNAMED))
        seen = {each.id: motion for each in own if (motion := _seen(session, poses[each.id], decoded[each.id]))}
        for clips in by_camera(each for each in own if each.id in seen).values():
            rooms[tracker.options.clock] += _fitted(session, tracker, clips, [seen[each.id] for each in clips], clocks)
        message = f"It cannot be found in {tracker.source}, so only its video gives its poses."
        unmatched |= dict.fromkeys(seen, Finding("tracker_unmatched", message, "Keep the tracker running throughout."))
    found: dict[str, PoseTrack] = {}
    for takes in filter(None, rooms.values()):
        own_poses = _poses(session, takes)
        if found:  # Two systems share a world only through the table tag.
            own_poses = {
                id: replace(each, world=World.OWN) if each.world == World.MAP else each
                for id, each in own_poses.items()
            }
        found |= own_poses
    return found, {id: finding for id, finding in unmatched.items() if id not in found}


def with_trackers_noted(
    cuts: Mapping[str, Cut], recordings: list[Recording], tracked: Container[str], untracked: Mapping[str, Finding]
) -> dict[str, Cut]:
    """A clip that a tracker follows needs no IMU."""
    noted = dict(cuts)
    for each in recordings:
        if each.id in tracked:
            findings = tuple(finding for finding in cuts[each.id].findings if finding.code not in _OF_THE_IMU)
            noted[each.id] = replace(cuts[each.id], findings=findings)
        elif each.id in untracked:
            noted[each.id] = cuts[each.id].noting(untracked[each.id].about(each.name))
    return noted
