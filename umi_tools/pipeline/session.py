"""From a session's clips to its demonstrations. `measure` reads as the list of stages."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from umi_tools.core.clip import Role
from umi_tools.core.episode import Demonstration, WidthTrack
from umi_tools.core.findings import Finding
from umi_tools.ingest.session import Footage
from umi_tools.slam.mapping import Map
from umi_tools.slam.survey import Survey

from . import stages
from .calibrating import Calibrator
from .combining import combine, finished, remarks
from .encoders import with_encoders
from .entries import Entry, Filmed
from .localising import Localiser
from .pairing import Rig, find_rig, with_chapters_timed, with_extra_views_named
from .settings import Settings
from .store import Job
from .takes import Take, gather, is_gripper_calibration, with_mapping_named
from .watching import Wanted, Watched, watch
from .workers import Workers

_NO_MAP = Finding(
    "no_map",
    "There is no usable mapping clip, so demonstrations that do not show the table tag are in frames of their own.",
    "Film half a minute all around the workspace with the table tag in view, and name it mapping.mp4.",
)


@dataclass
class Session:
    settings: Settings
    calibrator: Calibrator
    workers: Workers
    findings: list[Finding] = field(default_factory=list)
    rig: Rig = field(default_factory=Rig)
    _watched: dict[str, Job[Watched]] = field(default_factory=dict)
    _maps: list[Job[Map]] = field(default_factory=list)

    def measure(self, footage: list[Footage], encoder_logs: dict[int, Path]) -> list[Entry]:
        settings = self.settings
        takes, unusable, self.findings = gather(footage, settings, self.workers)
        takes = with_mapping_named(with_chapters_timed(takes), settings.table_tag.number)
        if settings.cameras.together:
            self.rig, findings = find_rig(takes, self.workers)
            self.findings += findings
        takes = self._watch_and_map(with_extra_views_named(takes, self.rig))
        demonstrations = [take for take in takes if take.role == Role.DEMONSTRATION]
        localiser = Localiser(settings, self.calibrator, self.workers, self._watched)
        self.calibrator.calibrate_cameras(demonstrations, lambda take: localiser.survey(take, self._maps))
        surveys = localiser.localise(demonstrations, self._maps)
        self.calibrator.calibrate_grippers(takes, self._watched, settings.gripper)
        clips = self._cut(takes, surveys, self._widths(takes, encoder_logs))
        entries = combine(takes, clips, self.rig, settings.cameras.right_gripper)
        self.findings += remarks(takes, entries, settings.episodes)
        entries = [replace(entry, result=finished(entry.result, settings.episodes)) for entry in entries]
        for file in unusable:
            if file.role in (None, Role.DEMONSTRATION):
                entries.append(Entry.of_clip(file.id, file.name, Demonstration((), (file.finding,))))
            else:
                self.findings.append(file.finding.about(file.name))
        self.findings += [*self.calibrator.findings, *([_NO_MAP] if demonstrations and not self._maps else [])]
        return sorted(entries, key=lambda entry: entry.sources)

    def _watch_and_map(self, takes: list[Take]) -> list[Take]:
        """Gives the takes back, each with a role."""
        settings, size, then = self.settings, self.settings.images.stored_size, dict[str, Job]()
        wanted: dict[Role | None, Wanted] = {
            Role.MAPPING: Wanted(tracks=True),
            Role.GRIPPER_CALIBRATION: Wanted(fingers=True),
            Role.EXTRA_VIEW: Wanted(image_size=size),
        }
        for take in takes:
            camera = self.calibrator.camera(take)
            job = Job(
                watch, take.video, take.look, camera, settings.gripper, wanted.get(take.role, Wanted(True, True, size))
            )
            self._watched[take.id], then[take.id] = job, Job(stages.count_closings, job)
            if take.role == Role.MAPPING:
                then[take.id] = Job(stages.make_map, job, take.look, camera, settings.table_tag, settings.slam)
        self.workers.run("Tracking and mapping", {then[take.id]: take.look.clip.frames for take in takes})
        self._maps = self.calibrator.choose_maps([(take, then[take.id]) for take in takes if take.role == Role.MAPPING])

        def role(take: Take) -> Role:
            closings = self.workers.outcome(then[take.id])
            calibrates = isinstance(closings, int) and is_gripper_calibration(take, closings)
            return Role.GRIPPER_CALIBRATION if calibrates else Role.DEMONSTRATION

        return [replace(take, role=take.role or role(take)) for take in takes]

    def _widths(self, takes: list[Take], encoder_logs: dict[int, Path]) -> dict[str, WidthTrack | Finding]:
        known, gripper = self.calibrator, self.settings.gripper
        jobs = {
            take.id: Job(stages.find_widths, self._watched[take.id], known.camera(take).lens, gripper, known.rail(take))
            for take in takes
            if take.role in (Role.DEMONSTRATION, Role.GRIPPER_CALIBRATION)
        }
        self.workers.run("Measuring widths", dict.fromkeys(jobs.values(), 1.0))
        outcomes = {id: self.workers.outcome(job) for id, job in jobs.items()}
        tracks = {id: track for id, track in outcomes.items() if isinstance(track, WidthTrack)}
        encoded = with_encoders(takes, tracks, encoder_logs, self.workers)
        self.findings += encoded.findings
        return outcomes | encoded.widths

    def _cut(
        self, takes: list[Take], surveys: dict[str, Job[Survey]], widths: dict[str, WidthTrack | Finding]
    ) -> dict[str, Entry]:
        """An entry for each clip of a demonstration."""
        settings, jobs = self.settings, {}
        for take in takes:
            watched = self._watched[take.id]
            if take.role == Role.EXTRA_VIEW:
                jobs[Job(stages.cut_view, watched, take.look, settings.episodes)] = take
            elif take.role == Role.DEMONSTRATION:
                rules = settings.gripper, settings.width.longest_bridge_s, settings.episodes
                jobs[Job(stages.cut_clip, watched, take.look, surveys[take.id], widths[take.id], *rules)] = take
        self.workers.run("Cutting episodes", dict.fromkeys(jobs, 1.0))
        entries = {}
        for job, take in jobs.items():
            result = self.workers.outcome(job)
            if isinstance(result, Finding):
                result = Demonstration((), (*take.look.clip.findings, result), take.look.clip.seconds)
            clip = Filmed(take.video.digest, self.calibrator.camera(take).lens, take.look.clip.serial, take.start_s)
            entries[take.id] = Entry.of_clip(take.id, take.name, result, self._watched[take.id], clip=clip)
        return entries
