"""Stands an arm for each gripper, and has the arms follow every demonstration."""

from dataclasses import replace

import numpy as np

from umi_tools.core.episode import Demonstration, Episode, ToolPath, World
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import exp, pose
from umi_tools.core.spans import spread
from umi_tools.retarget.arm import Arm, Robot
from umi_tools.retarget.following import retarget
from umi_tools.retarget.placement import place_base

from .entries import Entry
from .store import Job
from .workers import Workers

_EPISODES_TO_PLACE_BY = 24
Base = tuple[float, float, float, float]  # x, y, z, yaw.


def stand_arms(robot: Robot, height: float | None, tools: list[list[ToolPath]]) -> list[np.ndarray]:
    """`tools` has each episode's."""
    arm, bases = Arm(robot), list[np.ndarray]()
    for paths in zip(*tools, strict=True):
        bases.append(place_base(arm, list(paths), height, bases))
    return bases


def follow(taken: Demonstration, sources: tuple[str, ...], robot: Robot, bases: list[np.ndarray]) -> Demonstration:
    arm, episodes, findings = Arm(robot), [], list(taken.findings)
    for episode in taken.episodes:
        views = list(episode.views)
        for index, (tool, base) in enumerate(zip(episode.tools, bases, strict=True)):
            views[index], found = retarget(arm, base, tool)
            findings += [finding.about(sources[index]) for finding in found]
        episodes.append(Episode(tuple(views)))
    return replace(taken, episodes=tuple(episodes), findings=tuple(findings), T_world_bases=tuple(bases))


def _bases(entries: list[Entry], robot: Robot, given: list[Base]) -> Job[list[np.ndarray]] | list[np.ndarray]:
    world, tools = entries[0].result.world, [episode.tools for entry in entries for episode in entry.result.episodes]
    if not given or world == World.OWN:
        height = 0.0 if world == World.TABLE_TAG else None
        return Job(stand_arms, robot, height, [tools[index] for index in spread(len(tools), _EPISODES_TO_PLACE_BY)])
    if len(given) != len(tools[0]):
        message = f"It places {len(given)} arm(s), and the session has {len(tools[0])} gripper(s)."
        raise UmiError("bad_setting", message, "Give [X,Y,Z,YAW] for each in a list, the right one first.", "bases")
    return [pose(exp(np.array([0, 0, base[3]])), np.array(base[:3])) for base in given]


def retarget_all(entries: list[Entry], robot: Robot, given: list[Base], workers: Workers) -> list[Entry]:
    """Demonstrations in one world share their bases. One in a frame of its own gets its own."""
    kept = [entry for entry in entries if entry.result.episodes]
    groups = [[entry for entry in kept if entry.result.world == world] for world in (World.TABLE_TAG, World.MAP)]
    groups = [*filter(None, groups), *([entry] for entry in kept if entry.result.world == World.OWN)]
    bases = [_bases(group, robot, given) for group in groups]
    workers.run("Placing arms", {job: 1.0 for job in bases if isinstance(job, Job)})
    jobs = {
        e.id: Job(follow, e.result, e.sources, robot, base)
        for group, base in zip(groups, bases, strict=True)
        for e in group
    }
    workers.run("Retargeting", dict.fromkeys(jobs.values(), 1.0))

    def followed(entry: Entry) -> Entry:
        outcome = workers.outcome(jobs[entry.id])
        return entry.failing(outcome) if isinstance(outcome, Finding) else replace(entry, result=outcome)

    return [followed(entry) if entry.result.episodes else entry for entry in entries]
