"""Stands an arm for each gripper, and has the arms follow every demonstration."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from umi_tools.align.resampling import at_times
from umi_tools.core import shipped
from umi_tools.core.episode import Demonstration, Replay, ToolPath, World
from umi_tools.core.findings import Finding, UmiError, naming
from umi_tools.core.geometry import base_pose
from umi_tools.core.spans import spread
from umi_tools.retarget.arm import Arm
from umi_tools.retarget.checks import Stand
from umi_tools.retarget.following import follow
from umi_tools.retarget.placement import place_arms
from umi_tools.retarget.robot import Hand, Robot
from umi_tools.retarget.urdf import from_urdf

from .entries import Entry
from .settings import ArmSettings
from .store import Job
from .workers import Workers

EPISODES_TO_PLACE_BY = 24
_LARGEST_URDF = 8 << 20


def load_robot(name: str, settings: ArmSettings) -> Robot:
    path = shipped.find("calibration/robots", name)
    if path.suffix.lower() in (".yaml", ".yml"):
        robot = shipped.load(Robot, "calibration/robots", name)
    elif path.stat().st_size > _LARGEST_URDF:
        raise UmiError("bad_robot", f"A URDF is limited to {_LARGEST_URDF >> 20} MB.", "Name the robot's URDF.", path)
    else:
        with naming(path):
            robot = from_urdf(path.read_text("utf-8-sig", errors="replace"))
    return replace(robot, gripper=shipped.validated(Hand, asdict(robot.gripper) | settings.gripper, "arm.gripper"))


def robot_label(name: str) -> str:
    return Path(name).stem.lower()


def stand_arms(robot: Robot, table: float | None, tools: list[list[ToolPath]]) -> list[Stand]:
    return place_arms(Arm(robot), tools, table)


def follow_all(
    taken: Demonstration, sources: tuple[str, ...], robot: Robot, stands: list[Stand], settings: ArmSettings
) -> Demonstration:
    arm, findings = Arm(robot, settings.payload_kg), list(taken.findings)
    followed = [
        follow(arm, stands, episode, at_times, settings.retime, settings.fit_width) for episode in taken.episodes
    ]
    for each in followed:
        findings += [
            finding.about(source) for source, found in zip(sources, each.findings, strict=False) for finding in found
        ]
    lengths = [
        (each.slowing or np.nan) * episode.seconds for each, episode in zip(followed, taken.episodes, strict=True)
    ]
    slowing = sum(lengths) / sum(episode.seconds for episode in taken.episodes)
    worst = np.max([(each.replay_m, each.replay_deg) for each in followed], axis=0).tolist()
    replay = Replay(tuple(stand.T_world_base for stand in stands), None if np.isnan(slowing) else slowing, *worst)
    return replace(taken, episodes=tuple(each.episode for each in followed), findings=tuple(findings), replay=replay)


def given_stands(settings: ArmSettings, world: World | None, arms: int) -> list[Stand]:
    """Those that the user named. They mean nothing in a demonstration's own frame."""
    if not settings.bases or world == World.OWN:
        return []
    if len(settings.bases) != arms:
        message = f"It places {len(settings.bases)} arm(s), and there are {arms} gripper(s)."
        raise UmiError("bad_setting", message, "Give it once for each, the right one first.", "--base")
    return [
        Stand(base_pose(base), settings.table_height if world == World.TABLE_TAG else None) for base in settings.bases
    ]


def _stands(entries: list[Entry], robot: Robot, settings: ArmSettings) -> Job[list[Stand]] | list[Stand]:
    world, tools = entries[0].result.world, [episode.tools for entry in entries for episode in entry.result.episodes]
    table, some = settings.table_height if world == World.TABLE_TAG else None, spread(len(tools), EPISODES_TO_PLACE_BY)
    return given_stands(settings, world, len(tools[0])) or Job(
        stand_arms, robot, table, [tools[index] for index in some]
    )


def retarget_all(entries: list[Entry], robot: Robot, settings: ArmSettings, workers: Workers, name: str) -> list[Entry]:
    """Demonstrations in one world share their bases. One in a frame of its own gets its own, if it has a scale."""
    kept = [entry for entry in entries if entry.result.episodes and entry.result.metric]
    groups = [[entry for entry in kept if entry.result.world == world] for world in (World.TABLE_TAG, World.MAP)]
    groups = [*filter(None, groups), *([entry] for entry in kept if entry.result.world == World.OWN)]
    stands = [_stands(group, robot, settings) for group in groups]
    workers.run(f"Placing the {name}", {job: 1.0 for job in stands if isinstance(job, Job)})
    jobs = {
        entry.id: Job(follow_all, entry.result, entry.sources, robot, stand, settings)
        for group, stand in zip(groups, stands, strict=True)
        for entry in group
    }
    workers.run(f"Retargeting to the {name}", dict.fromkeys(jobs.values(), 1.0))

    def followed(entry: Entry) -> Entry:
        outcome = workers.outcome(jobs[entry.id])
        return entry.failing(outcome) if isinstance(outcome, Finding) else replace(entry, result=outcome)

    return [followed(entry) if entry.id in jobs else entry for entry in entries]
