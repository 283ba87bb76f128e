"""Stands the arm, and has it follow every demonstration."""

from dataclasses import replace

import numpy as np

from umi_tools.core.episode import World
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import exp, pose
from umi_tools.retarget.arm import Robot

from . import stages
from .session import Entry, failed
from .store import Job
from .workers import Workers

Base = tuple[float, float, float, float]  # x, y, z, yaw.


def retarget_all(entries: list[Entry], robot: Robot, base: Base | None, workers: Workers) -> list[Entry]:
    """Demonstrations in one world share a base. One in a frame of its own gets its own."""
    kept, bases = [entry for entry in entries if entry.result.episodes], {}
    for world in (World.TABLE_TAG, World.MAP):
        if together := [entry.job for entry in kept if entry.result.world == world]:
            height = 0.0 if world == World.TABLE_TAG else None
            given = base and pose(exp(np.array([0, 0, base[3]])), np.array(base[:3]))
            bases[world] = Job(stages.stand_arm, robot, height, *together) if given is None else given
    workers.run("Placing the arm", {job: 1.0 for job in bases.values() if isinstance(job, Job)})
    stands = {e.id: bases.get(e.result.world or World.OWN, Job(stages.stand_arm, robot, None, e.job)) for e in kept}
    jobs = {entry.id: Job(stages.follow, entry.job, robot, stands[entry.id]) for entry in kept}
    workers.run("Retargeting", dict.fromkeys(jobs.values(), 1.0))

    def followed(entry: Entry) -> Entry:
        outcome = workers.outcome(jobs[entry.id])
        return replace(entry, job=jobs[entry.id], result=failed(outcome) if isinstance(outcome, Finding) else outcome)

    return [followed(entry) if entry.result.episodes else entry for entry in entries]
