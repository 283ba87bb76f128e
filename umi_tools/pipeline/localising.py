"""Localises a session's demonstrations. Where some are not recognised, the map grows from those that are."""

from dataclasses import dataclass

from umi_tools.core.episode import World
from umi_tools.slam.held_objects import Grasp
from umi_tools.slam.mapping import Map
from umi_tools.slam.survey import Survey

from . import stages
from .calibrating import Calibrator
from .settings import Settings
from .store import Job
from .takes import Take
from .watching import Watched
from .workers import Workers

_ROUNDS = 3
_TAKES_A_ROUND = 3


@dataclass(frozen=True)
class Localiser:
    settings: Settings
    calibrator: Calibrator
    workers: Workers
    watched: dict[str, Job[Watched]]

    def _grasps(self, take: Take) -> Job[tuple[Grasp, ...]]:
        return Job(stages.find_grasps, self.watched[take.id], self.settings.gripper)

    def _observed(self, take: Take) -> tuple:
        return self.watched[take.id], take.look, self.calibrator.camera(take), self._grasps(take)

    def survey(self, take: Take, maps: list[Job[Map]]) -> Job[Survey]:
        return Job(stages.find_poses, *self._observed(take), self.settings.table_tag, self.settings.slam, *maps)

    def _sorted_out(self, takes: list[Take], surveys: dict[str, Job[Survey]]) -> tuple[dict[str, int], list[Take]]:
        """The novelty of each take that is localised, and the takes that are not."""
        self.workers.run("Localising", {surveys[take.id]: take.look.clip.frames for take in takes})
        novelty, adrift = {}, []
        for take in takes:
            outcome = self.workers.outcome(surveys[take.id])
            if isinstance(outcome, Survey) and outcome.poses.world == World.OWN:
                adrift.append(take)
            elif isinstance(outcome, Survey):
                novelty[take.id] = outcome.novelty
        return novelty, adrift

    def localise(self, takes: list[Take], maps: list[Job[Map]]) -> dict[str, Job[Survey]]:
        by_id = {take.id: take for take in takes}
        surveys = {take.id: self.survey(take, maps) for take in takes}
        novelty, adrift = self._sorted_out(takes, surveys)
        for _ in range(_ROUNDS):
            if not (maps and adrift and novelty):
                break
            map = maps[0]
            for id in sorted(novelty, key=novelty.__getitem__, reverse=True)[:_TAKES_A_ROUND]:
                del novelty[id]
                larger = Job(stages.grow_map, map, *self._observed(by_id[id]))
                self.workers.run("Growing the map", {larger: 1.0})
                map = larger if isinstance(self.workers.outcome(larger), Map) else map
            maps = [map]
            retried = {take.id: self.survey(take, maps) for take in adrift}
            joined, adrift = self._sorted_out(adrift, retried)
            surveys |= {id: retried[id] for id in joined}
            novelty |= joined
        return surveys
