"""What a session shows of its own cameras and grippers."""

from collections.abc import Callable
from dataclasses import dataclass, field

from umi_tools.calibration.files import Calibration
from umi_tools.core.camera import Camera
from umi_tools.core.clip import Role
from umi_tools.core.episode import World
from umi_tools.core.findings import Finding
from umi_tools.core.gripper import Gripper, Rail
from umi_tools.slam.mapping import Map
from umi_tools.slam.survey import Survey

from . import stages
from .cameras import Cameras, as_stored, carried_over, rail_key
from .store import Job
from .takes import Take
from .watching import Watched
from .workers import Workers

_ATTEMPTS = 3
_UNUSED_MAP = Finding(
    "unused", "It has no table tag to tie it to the mapping clip that is used.", "Film the tag in each."
)
_NO_RAIL = Finding(
    "no_gripper_calibration",
    "No clip shows how far this gripper shuts, so its widths may all be off by a few millimetres.",
    "Film the gripper opening and shutting fully five times, or give an earlier calibration.json to --calibration.",
)


@dataclass
class Calibrator:
    cameras: Cameras
    workers: Workers
    result: Calibration = field(default_factory=Calibration)
    findings: list[Finding] = field(default_factory=list)
    _upright: dict[str, Camera] = field(default_factory=dict)

    def camera(self, take: Take, guess: Camera | None = None) -> Camera:
        """The best that is known of it so far."""
        found = self._upright.get(take.look.clip.camera_name)
        return carried_over(found) if found else guess or self.cameras.first_guess(take.look)

    def rail(self, take: Take) -> Rail | None:
        return self.result.rails.get(rail_key(take.look))

    def adopt(self, take: Take, camera: Camera) -> None:
        name, camera = take.look.clip.camera_name, camera.resized(take.look.clip.size)
        self._upright[name], self.result.cameras[name] = camera, as_stored(camera, take.look)
        self.findings += [finding.about(take.name) for finding in self.cameras.drift(camera, take.look)]

    def choose_maps(self, maps: list[tuple[Take, Job[Map]]]) -> list[Job[Map]]:
        """The longest first. Several can serve only if each has the table tag, which is what ties them together."""
        chosen, worlds = list[Job[Map]](), set[World]()
        outcomes = [(take, job, self.workers.outcome(job)) for take, job in maps]
        for take, job, outcome in sorted(
            outcomes, key=lambda each: (getattr(each[2], "world", None) != World.TABLE_TAG, -each[0].look.clip.seconds)
        ):
            if isinstance(outcome, Map) and worlds and worlds | {outcome.world} != {World.TABLE_TAG}:
                outcome = _UNUSED_MAP
            findings = [outcome] if isinstance(outcome, Finding) else outcome.findings
            self.findings += [finding.about(take.name) for finding in (*take.look.clip.findings, *findings)]
            if isinstance(outcome, Map):
                chosen, worlds = [*chosen, job], worlds | {outcome.world}
                if take.look.clip.camera_name not in self._upright:
                    self.adopt(take, outcome.camera)
        return chosen

    def calibrate_cameras(self, takes: list[Take], poses: Callable[[Take], Job[Survey]]) -> None:
        """A camera that did not film the map is calibrated on its longest demonstration that works."""
        untried = sorted(takes, key=lambda take: (bool(take.look.clip.imu), take.look.clip.seconds))
        for _ in range(_ATTEMPTS):
            tried = {t.look.clip.camera_name: t for t in untried if t.look.clip.camera_name not in self._upright}
            jobs = {poses(take): take for take in tried.values()}
            self.workers.run("Calibrating cameras", dict.fromkeys(jobs, 1.0))
            for job, take in jobs.items():
                untried = [other for other in untried if other is not take]
                if not isinstance(outcome := self.workers.outcome(job), Finding):
                    self.adopt(take, outcome.camera)

    def calibrate_grippers(self, takes: list[Take], watched: dict[str, Job[Watched]], gripper: Gripper) -> None:
        rails = self.result.rails
        clips = [take for take in takes if take.role == Role.GRIPPER_CALIBRATION]
        jobs = [Job(stages.calibrate_rail, watched[take.id], self.camera(take).lens, gripper) for take in clips]
        self.workers.run("Calibrating grippers", dict.fromkeys(jobs, 1.0))
        for take, outcome in zip(clips, map(self.workers.outcome, jobs), strict=True):
            if isinstance(outcome, Finding):
                self.findings.append(outcome.about(take.name))
            else:
                rails.setdefault(rail_key(take.look), outcome)
        for key, take in {
            rail_key(t.look): t for t in takes if t.role == Role.DEMONSTRATION and t.look.fingers
        }.items():
            if known := rails.get(key) or self.cameras.rail(take.look):
                rails[key] = known
            else:
                self.findings.append(_NO_RAIL.about(f"camera {take.camera}"))
