"""From a session's clips to its demonstrations. `measure` reads as the list of stages."""

from dataclasses import dataclass, field, replace

from umi_tools.calibration.files import Calibration, rail_name
from umi_tools.core.camera import Camera
from umi_tools.core.clip import Role
from umi_tools.core.episode import Demonstration, PoseTrack
from umi_tools.core.findings import Finding
from umi_tools.core.gripper import Rail
from umi_tools.ingest.session import Footage
from umi_tools.slam.mapping import Map

from . import stages
from .cameras import Cameras, as_stored, carried_over
from .settings import Settings
from .store import Job
from .takes import Take, gather, is_gripper_calibration, with_mapping_named
from .watching import Wanted, Watched, watch
from .workers import Workers

_CALIBRATION_ATTEMPTS = 3
_NO_MAP = Finding(
    "no_map",
    "There is no usable mapping clip, so demonstrations that do not show the table tag are in frames of their own.",
    "Film half a minute all around the workspace with the table tag in view, and name it mapping.mp4.",
)
_NO_RAIL = Finding(
    "no_gripper_calibration",
    "No clip shows how far this gripper shuts, so its widths may all be off by a few millimetres.",
    "Film the gripper opening and shutting fully five times, or give an earlier calibration.json to --calibration.",
)


@dataclass(frozen=True)
class Entry:
    """One demonstration, failed or not."""

    id: str
    source: str
    result: Demonstration
    job: Job[Demonstration] | None = None
    watched: Job[Watched] | None = None


def failed(finding: Finding, *earlier: Finding) -> Demonstration:
    return Demonstration((), (*earlier, finding))


@dataclass
class Session:
    settings: Settings
    cameras: Cameras
    workers: Workers
    findings: list[Finding] = field(default_factory=list)
    calibration: Calibration = field(default_factory=Calibration)
    _watched: dict[str, Job[Watched]] = field(default_factory=dict)
    _found: dict[str, Camera] = field(default_factory=dict)  # By camera name, for the upright image.

    def measure(self, footage: list[Footage]) -> list[Entry]:
        takes, unusable, self.findings = gather(footage, self.settings, self.workers)
        takes = with_mapping_named(takes, self.settings.table_tag.number)
        takes, map = self._watch_and_map(takes)
        demonstrations = [take for take in takes if take.role == Role.DEMONSTRATION]
        self._calibrate_cameras(demonstrations, map)
        rails = self._calibrate_grippers(takes)
        entries = self._demonstrations(demonstrations, map, rails)
        for file in unusable:
            if file.role in (None, Role.DEMONSTRATION):
                entries.append(Entry(file.id, file.name, failed(file.finding)))
            else:
                self.findings.append(file.finding.about(file.name))
        if demonstrations and not map:
            self.findings.append(_NO_MAP)
        return sorted(entries, key=lambda entry: entry.source)

    def _watch_and_map(self, takes: list[Take]) -> tuple[list[Take], Job[Map] | None]:
        """Also gives every take its role."""
        settings, costs = self.settings, dict[Job, float]()
        wanted = {Role.MAPPING: Wanted(tracks=True), Role.GRIPPER_CALIBRATION: Wanted(fingers=True)}
        maps, closings = {}, {}
        for take in takes:
            camera, everything = self.cameras.first_guess(take.look), Wanted(True, True, settings.images.side)
            job = Job(
                watch,
                take.video,
                take.look,
                camera,
                settings.gripper,
                wanted.get(take.role or Role.DEMONSTRATION, everything),
            )
            self._watched[take.id] = job
            if take.role == Role.MAPPING:
                maps[take.id] = Job(stages.make_map, job, take.look, camera, settings.table_tag)
            else:
                closings[take.id] = Job(stages.count_closings, job)
            costs[maps.get(take.id) or closings[take.id]] = take.look.clip.frames
        self.workers.run("Tracking and mapping", costs)
        for index, take in enumerate(takes):
            count = self.workers.outcome(closings[take.id]) if take.role is None else 0
            calibrates = isinstance(count, int) and is_gripper_calibration(take, count)
            takes[index] = replace(
                take, role=take.role or (Role.GRIPPER_CALIBRATION if calibrates else Role.DEMONSTRATION)
            )
        return takes, self._chosen_map([(take, maps[take.id]) for take in takes if take.id in maps])

    def _chosen_map(self, candidates: list[tuple[Take, Job[Map]]]) -> Job[Map] | None:
        chosen = None
        for take, job in sorted(candidates, key=lambda candidate: -candidate[0].look.clip.seconds):
            outcome = self.workers.outcome(job)
            if chosen:
                findings = [
                    Finding("unused", "A longer mapping clip is used instead.", "Keep one mapping clip in a session.")
                ]
            elif isinstance(outcome, Finding):
                findings = [*take.look.clip.findings, outcome]
            else:
                chosen, findings = job, [*take.look.clip.findings, *outcome.findings]
                self._calibrated(take, outcome.camera)
            self.findings += [finding.about(take.name) for finding in findings]
        return chosen

    def _calibrated(self, take: Take, camera: Camera) -> None:
        name, camera = take.look.clip.camera_name, camera.resized(take.look.clip.size)
        self._found[name], self.calibration.cameras[name] = camera, as_stored(camera, take.look)
        self.findings += [finding.about(take.name) for finding in self.cameras.drift(camera, take.look)]

    def _camera(self, take: Take) -> Camera:
        found = self._found.get(take.look.clip.camera_name)
        return carried_over(found) if found else self.cameras.first_guess(take.look)

    def _poses(self, take: Take, map: Job[Map] | None) -> Job[tuple[PoseTrack, Camera]]:
        return Job(
            stages.find_poses, self._watched[take.id], take.look, self._camera(take), map, self.settings.table_tag
        )

    def _calibrate_cameras(self, takes: list[Take], map: Job[Map] | None) -> None:
        """A camera that did not film the map is calibrated on its longest demonstration that works."""
        untried = sorted(takes, key=lambda take: (bool(take.look.clip.imu), take.look.clip.seconds))
        for _ in range(_CALIBRATION_ATTEMPTS):
            tried = {t.look.clip.camera_name: t for t in untried if t.look.clip.camera_name not in self._found}
            jobs = {self._poses(take, map): take for take in tried.values()}
            self.workers.run("Calibrating cameras", dict.fromkeys(jobs, 1.0))
            for job, take in jobs.items():
                untried = [other for other in untried if other is not take]
                if not isinstance(outcome := self.workers.outcome(job), Finding):
                    self._calibrated(take, outcome[1])

    def _calibrate_grippers(self, takes: list[Take]) -> dict[str, Rail | None]:
        """The rail for each demonstration."""
        rails, gripper = self.calibration.rails, self.settings.gripper
        names = {t.id: rail_name(t.look.clip.serial, t.look.fingers.numbers) for t in takes if t.look.fingers}
        for take in (take for take in takes if take.role == Role.GRIPPER_CALIBRATION):
            watched, lens = self._watched[take.id], self._camera(take).lens
            closings = self.workers.outcome(Job(stages.count_closings, watched))
            rail = (
                closings
                if isinstance(closings, Finding)
                else self.workers.outcome(Job(stages.find_rail, watched, lens, gripper))
            )
            if isinstance(rail, Finding) or not closings:
                self.findings.append((rail if isinstance(rail, Finding) else _NO_RAIL).about(take.name))
            else:
                rails.setdefault(names[take.id], rail)
        for name, take in {names[t.id]: t for t in takes if t.role == Role.DEMONSTRATION and t.id in names}.items():
            if known := rails.get(name) or self.cameras.rail(take.look):
                rails[name] = known
            else:
                self.findings.append(_NO_RAIL.about(f"camera {take.look.clip.camera_name}"))
        return {take.id: rails.get(names.get(take.id, "")) for take in takes}

    def _demonstrations(self, takes: list[Take], map: Job[Map] | None, rails: dict[str, Rail | None]) -> list[Entry]:
        settings, jobs = self.settings, {}
        for take in takes:
            watched, lens = self._watched[take.id], self._camera(take).lens
            widths = Job(
                stages.find_widths, watched, lens, settings.gripper, rails[take.id], settings.width.longest_bridge_s
            )
            jobs[
                Job(
                    stages.join, watched, take.look, self._poses(take, map), widths, settings.gripper, settings.episodes
                )
            ] = take
        self.workers.run("Localising", {job: take.look.clip.frames for job, take in jobs.items()})
        entries = []
        for job, take in jobs.items():
            outcome = self.workers.outcome(job)
            result = failed(outcome, *take.look.clip.findings) if isinstance(outcome, Finding) else outcome
            entries.append(Entry(take.id, take.name, result, job, self._watched[take.id]))
        return entries
