"""SLAM over a whole session: which maps serve, and every demonstration localised in them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from umi_tools.calibration.equipment import Equipment
from umi_tools.config import Settings
from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding, all_about
from umi_tools.core.tracks import World
from umi_tools.ingest.recordings import Recording, by_part
from umi_tools.ingest.roles import with_role
from umi_tools.runtime.cache import Job
from umi_tools.runtime.workers import Results, Workers

from .mapping.maps import Map
from .stages import find_poses, grow_map, make_map, read_device_poses
from .trajectory import Trajectory

_CALIBRATION_ATTEMPTS = 3
_GROWING_ROUNDS = 3
_TAKES_A_ROUND = 3
_SURFACE_SIGMA_M = 0.01
_UNUSED_MAP = Finding(
    "unused", "It has no table tag to tie it to the mapping clip that is used.", "Film the tag in each."
)


@dataclass(frozen=True)
class Located:
    """Where every demonstration's camera was."""

    trajectories: dict[str, Job[Trajectory]]  # By section.
    equipment: Equipment  # With the cameras calibrated.
    map_points: list[np.ndarray]  # The well-placed ones of each map that is used.
    findings: list[Finding]


def map_arguments(recording: Recording, decoded: Job, equipment: Equipment, settings: Settings) -> tuple:
    """Those of `make_map`."""
    return decoded, recording.clip, equipment.camera(recording), settings.slam, settings.table_tag


def _choose_maps(clips: list[Recording], built: Results[str, Map]) -> tuple[list[tuple[Recording, Map]], list[Finding]]:
    """The maps that serve, the longest first. Several can only if each has the table tag, which ties them together."""
    outcomes = [(each, built[each.id]) for each in clips]
    outcomes.sort(key=lambda each: (getattr(each[1], "world", None) != World.TABLE_TAG, -each[0].clip.seconds))
    chosen: list[tuple[Recording, Map]] = []
    findings = []
    for recording, outcome in outcomes:
        own = list(recording.clip.findings)
        if isinstance(outcome, Finding):
            own.append(outcome)
        elif chosen and outcome.world != World.TABLE_TAG:
            own.append(_UNUSED_MAP)
        else:
            own += outcome.findings
            chosen.append((recording, outcome))
        findings += all_about(recording.name, own)
    return chosen, findings


def _sort_out(found: Results[str, Trajectory]) -> tuple[dict[str, int], list[str]]:
    """The novelty of each section that is localised, and the sections that are not."""
    novelty = {}
    adrift = []
    for part, outcome in found.items():
        if isinstance(outcome, Finding) or outcome.source != "slam":
            continue
        if outcome.poses.world == World.OWN:
            adrift.append(part)
        else:
            novelty[part] = outcome.novelty
    return novelty, adrift


@dataclass(frozen=True)
class Localiser:
    """Finds the cameras' poses. Its mappings are by section."""

    settings: Settings
    workers: Workers
    decoded: Mapping[str, Job]
    grasps: Mapping[str, Job] = field(default_factory=dict)
    stage: Callable[..., Trajectory] = find_poses
    extras: Mapping[str, tuple] = field(default_factory=dict)  # What another stage takes just before the maps.

    def _inputs(self, part: str, take: Recording, equipment: Equipment) -> tuple:
        return self.decoded[part], take.clip, equipment.camera(take), self.grasps.get(part, ()), self.settings.slam

    def _solve(
        self, title: str, takes: Mapping[str, Recording], equipment: Equipment, maps: list[Job[Map]]
    ) -> Results[str, Trajectory]:
        calls = {
            part: (*self._inputs(part, take, equipment), self.settings.table_tag, *self.extras.get(part, ()), *maps)
            for part, take in takes.items()
        }
        return self.workers.map(title, self.stage, calls, {part: takes[part].parts[part].frames for part in takes})

    def _calibrate_cameras(self, takes: list[Recording], equipment: Equipment, maps: list[Job[Map]]) -> Equipment:
        """Calibrates a camera that did not film the map, on its longest demonstration that works."""
        untried = [take for take in takes if take.clip.imu or self.settings.tool == "gripper"]
        untried.sort(key=lambda take: (bool(take.clip.imu), take.clip.seconds))
        for _ in range(_CALIBRATION_ATTEMPTS):
            best = {take.clip.camera_name: take for take in untried if not equipment.is_calibrated(take)}
            tried = {take.id: take for take in best.values()}
            untried = [take for take in untried if take.id not in tried]
            for id, outcome in self._solve("Calibrating cameras", tried, equipment, maps).items():
                if isinstance(outcome, Trajectory) and outcome.source == "slam":
                    equipment = equipment.with_camera(tried[id], outcome.camera)
        return equipment

    def _localise(
        self, takes: Mapping[str, Recording], equipment: Equipment, maps: list[Job[Map]]
    ) -> dict[str, Job[Trajectory]]:
        """Where some takes are not recognised, the map grows from those that are, and they are tried again."""
        found = self._solve("Localising", takes, equipment, maps)
        trajectories = dict(found.jobs)
        novelty, adrift = _sort_out(found) if maps else ({}, [])
        for _ in range(_GROWING_ROUNDS):
            if not (adrift and novelty):
                break
            for part in sorted(novelty, key=novelty.__getitem__, reverse=True)[:_TAKES_A_ROUND]:
                del novelty[part]
                inputs = *self._inputs(part, takes[part], equipment), maps[0]
                grown = self.workers.map("Growing the map", grow_map, {part: inputs})
                maps = [grown.jobs[part] if isinstance(grown[part], Map) else maps[0]]
            retried = self._solve("Localising", {part: takes[part] for part in adrift}, equipment, maps)
            joined, adrift = _sort_out(retried)
            trajectories |= {part: retried.jobs[part] for part in joined}
            novelty |= joined
        return trajectories

    def locate(self, recordings: list[Recording], equipment: Equipment) -> Located:
        """Builds the maps, calibrates the cameras, and gives each demonstration its poses: its device's, or SLAM's."""
        clips = with_role(recordings, Role.MAPPING)
        calls = {each.id: map_arguments(each, self.decoded[each.id], equipment, self.settings) for each in clips}
        built = self.workers.map("Mapping", make_map, calls)
        chosen, findings = _choose_maps(clips, built)
        for recording, map in chosen:
            equipment = equipment.with_camera(recording, map.camera)
        maps = [built.jobs[recording.id] for recording, _ in chosen]

        takes = with_role(recordings, Role.DEMONSTRATION)
        videos = [each for each in takes if not each.probe.device]
        equipment = self._calibrate_cameras(videos, equipment, maps)
        trajectories = self._localise(by_part(videos), equipment, maps)
        for each in takes:
            if capture := each.probe.capture:
                trajectories[each.id] = Job(
                    read_device_poses, capture, equipment.camera(each), self.decoded.get(each.id)
                )
        points = [map.landmarks.within(_SURFACE_SIGMA_M) for _, map in chosen]
        return Located(trajectories, equipment, points, [*findings, *equipment.find_drift()])
