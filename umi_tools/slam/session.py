"""SLAM over a whole session: which maps serve, and every demonstration localised in them."""

from collections.abc import Iterable
from dataclasses import dataclass

from umi_tools.calibration.session import Session
from umi_tools.core.camera import Camera
from umi_tools.core.findings import Finding
from umi_tools.core.tracks import World
from umi_tools.ingest.decoding import Decoded
from umi_tools.ingest.recordings import Recording
from umi_tools.runtime.cache import Job

from .held_objects import Grasp
from .mapping import Map
from .stages import find_poses, grow_map, make_map
from .trajectory import Trajectory

_CALIBRATION_ATTEMPTS = 3
_GROWING_ROUNDS = 3
_TAKES_A_ROUND = 3
_SURFACE_SIGMA_M = 0.01
_UNUSED_MAP = Finding(
    "unused", "It has no table tag to tie it to the mapping clip that is used.", "Film the tag in each."
)


def mapping_job(session: Session, recording: Recording, decoded: Job, camera: Camera) -> Job[Map]:
    return Job(make_map, decoded, recording.clip, camera, session.settings.slam, session.settings.table_tag)


def choose_maps(session: Session, maps: list[tuple[Recording, Job[Map]]]) -> list[Job[Map]]:
    """The longest first. Several can serve only if each has the table tag, which is what ties them together."""
    outcomes = [(recording, job, session.workers.outcome(job)) for recording, job in maps]
    outcomes.sort(key=lambda each: (getattr(each[2], "world", None) != World.TABLE_TAG, -each[0].clip.seconds))
    chosen: list[Job[Map]] = []
    for recording, job, outcome in outcomes:
        session.note(recording.name, *recording.clip.findings)
        if isinstance(outcome, Finding):
            session.note(recording.name, outcome)
        elif chosen and outcome.world != World.TABLE_TAG:
            session.note(recording.name, _UNUSED_MAP)
        else:
            session.note(recording.name, *outcome.findings)
            chosen.append(job)
            session.map_points.append(outcome.landmarks.within(_SURFACE_SIGMA_M))
            if not session.is_calibrated(recording):
                session.adopt(recording, outcome.camera)
    return chosen


@dataclass(frozen=True)
class Localiser:
    """The jobs are by each recording's id."""

    session: Session
    decoded: dict[str, Job[Decoded]]
    grasps: dict[str, Job[tuple[Grasp, ...]]]

    def _inputs(self, take: Recording) -> tuple:
        camera = self.session.camera(take)
        return self.decoded[take.id], take.clip, camera, self.grasps[take.id], self.session.settings.slam

    def _trajectories(self, title: str, takes: Iterable[Recording], maps: list[Job[Map]]) -> dict[str, Job[Trajectory]]:
        jobs = {}
        costs = {}
        for take in takes:
            jobs[take.id] = Job(find_poses, *self._inputs(take), self.session.settings.table_tag, *maps)
            costs[jobs[take.id]] = take.clip.frames
        self.session.workers.run(title, costs)
        return jobs

    def calibrate_cameras(self, takes: list[Recording], maps: list[Job[Map]]) -> None:
        """A camera that did not film the map is calibrated on its longest demonstration that works."""
        untried = sorted(takes, key=lambda take: (bool(take.clip.imu), take.clip.seconds))
        for _ in range(_CALIBRATION_ATTEMPTS):
            best = {take.clip.camera_name: take for take in untried if not self.session.is_calibrated(take)}
            jobs = self._trajectories("Calibrating cameras", best.values(), maps)
            untried = [take for take in untried if take.id not in jobs]
            for take in best.values():
                outcome = self.session.workers.outcome(jobs[take.id])
                if isinstance(outcome, Trajectory):
                    self.session.adopt(take, outcome.camera)

    def _sorted_out(self, jobs: dict[str, Job[Trajectory]]) -> tuple[dict[str, int], list[str]]:
        """The novelty of each take that is localised, and the takes that are not."""
        novelty = {}
        adrift = []
        for id, job in jobs.items():
            outcome = self.session.workers.outcome(job)
            if isinstance(outcome, Finding):
                continue
            if outcome.poses.world == World.OWN:
                adrift.append(id)
            else:
                novelty[id] = outcome.novelty
        return novelty, adrift

    def _grown(self, map: Job[Map], take: Recording) -> Job[Map]:
        larger = Job(grow_map, *self._inputs(take), map)
        self.session.workers.run("Growing the map", [larger])
        return larger if isinstance(self.session.workers.outcome(larger), Map) else map

    def localise(self, takes: list[Recording], maps: list[Job[Map]]) -> dict[str, Job[Trajectory]]:
        """Where some takes are not recognised, the map grows from those that are, and they are tried again."""
        by_id = {take.id: take for take in takes}
        trajectories = self._trajectories("Localising", takes, maps)
        novelty, adrift = self._sorted_out(trajectories)
        for _ in range(_GROWING_ROUNDS):
            if not (maps and adrift and novelty):
                break
            for id in sorted(novelty, key=novelty.__getitem__, reverse=True)[:_TAKES_A_ROUND]:
                del novelty[id]
                maps = [self._grown(maps[0], by_id[id])]
            retried = self._trajectories("Localising", [by_id[id] for id in adrift], maps)
            joined, adrift = self._sorted_out(retried)
            trajectories |= {id: retried[id] for id in joined}
            novelty |= joined
        return trajectories
