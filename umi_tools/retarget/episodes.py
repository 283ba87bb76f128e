"""Stands an arm for each gripper, and has the arms follow every demonstration."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import asdict, replace
from functools import lru_cache, partial

import numpy as np

from umi_tools.align.resampling import at_times
from umi_tools.config import ArmSettings
from umi_tools.core.episode import DESCRIBE, Episode, by_demonstration, load_take
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import base_pose
from umi_tools.core.maths.spans import spread
from umi_tools.core.streams import (
    GOAL_JOINTS,
    GOAL_POSE,
    GOAL_WIDTH,
    HAND_JOINTS,
    POSE,
    WIDTH,
    Resampling,
    Stream,
    Streams,
    camera_pose_of,
    is_of_a_robot,
)
from umi_tools.core.tracks import World
from umi_tools.runtime.cache import Cache, Job
from umi_tools.runtime.workers import Workers

from .checks import Stand
from .dexterous.hands import hand_for, sides_of
from .habits import Habits
from .models.robot import Robot
from .path_follower import OF_PACE, OF_PLACE
from .placement.fixed_base import table_to_hit
from .takes import FILMED_AT, Retargeted, Tools, follow_take, stand_arms

ARM_CODES = OF_PLACE | OF_PACE | {"gripper_range", "other_branch", "unnatural_posture", "unusual_joints"}
_EPISODES_TO_PLACE_BY = 24
_TAKES_AT_A_TIME = 256  # Only so many are in memory.
_CORRECT = "If that is wrong, set arm.gripper, or give --tip for a URDF."
_NO_TABLE = Finding(
    "robot_assumed",
    "It stands beside the table, whose edges are not known, so only the map's points keep it out of the table.",
    "Name the table as a box: --obstacle table=X,Y,Z,X,Y,Z.",
)
_NO_SCENE = Finding(
    "robot_assumed",
    "Some takes are each in a frame of their own, so the obstacles are not placed for those.",
    "Film a mapping clip, so that all takes share one world.",
)
_COMMANDS_DROPPED = Finding(
    "columns_left_out",
    "Its teleoperator's commands were for another arm, so they are left out.",
    "To keep them, export it with no --robot.",
)


_Stands = Job[list[Stand]] | list[Stand] | None  # None for a body that stands where the person did.


def _tools(episode: Episode) -> Tools:
    return Tools(sides_of(episode), episode.provenance.hands is not None)


def _world(episode: Episode) -> World:
    """A dataset that does not say is taken to be measured from its table, unless it is from its arms' bases."""
    return episode.world or (World.MAP if episode.bases else World.TABLE_TAG)


def _in_world(settings: ArmSettings, world: World) -> ArmSettings:
    """Heights are from the table's tag. The user's bases and boxes mean nothing in a demonstration's own frame."""
    if world != World.TABLE_TAG:
        settings = replace(settings, table_height=None, floor_height=None)
    return replace(settings, bases=[], obstacles={}) if world == World.OWN else settings


def _mapped(episodes: list[Episode], settings: ArmSettings) -> np.ndarray:
    """The points of every map that they were filmed in."""
    by_map = {each.provenance.map: each.provenance for each in episodes if settings.surfaces}
    return np.concatenate([np.zeros((0, 3)), *(each.map_points for each in by_map.values())])


def _stands(episodes: list[Episode], robot: Robot, settings: ArmSettings) -> _Stands:
    """For episodes in one world."""
    settings = _in_world(settings, _world(episodes[0]))
    tools = episodes[0].layout.robots
    if robot.is_a_body and _world(episodes[0]) == World.OWN and _tools(episodes[0]).are_bare_hands:
        return None
    if not settings.bases:
        by_id = sorted(episodes, key=lambda each: each.id)  # So that their order makes no difference.
        some = [by_id[index] for index in spread(len(by_id), _EPISODES_TO_PLACE_BY)]
        needed = POSE, camera_pose_of(0), *((WIDTH, HAND_JOINTS) if robot.hands else ())
        pieces = [rows.without(*rows.named.keys() - needed) for rows in map(Episode.streams, some)]
        scene = settings.table_height, settings.floor_height, settings.obstacles, _mapped(some, settings)
        return Job(stand_arms, robot, *scene, pieces, list(map(_tools, some)))
    if robot.drive:
        raise UmiError("bad_setting", "A mobile base finds its own way.", "Add --mobile fixed to stand it.", "--base")
    if len(settings.bases) != (1 if robot.left else tools):
        message = f"It places {len(settings.bases)} arm(s), and there are {tools} gripper(s)."
        remedy = "Give it once for each, the right one first, or once for a body with two arms."
        raise UmiError("bad_setting", message, remedy, "--base")
    table = table_to_hit(robot, settings.table_height)
    return [Stand(base_pose(base), table, settings.obstacles) for base in settings.bases] * (tools if robot.left else 1)


def _place(episodes: list[Episode], robot: Robot, settings: ArmSettings, unsafe: Container[str]) -> dict[str, _Stands]:
    """By demonstration. Those of one source, or one body of a mix, in one world share their bases."""
    worlds = defaultdict(list)
    for each in episodes:
        frame = each.demonstration if _world(each) == World.OWN else _world(each)
        worlds[each.provenance.dataset, frame, id(each.layout) if each.provenance.from_mix else None].append(each)
    stands: dict[str, _Stands] = {}
    for members in worlds.values():
        safe = [each for each in members if each.id not in unsafe] or members
        stands |= dict.fromkeys((each.demonstration for each in members), _stands(safe, robot, settings))
    return stands


def _for_the_arm(streams: Streams) -> Streams:
    """Without what the arm has no use for. Carried streams may be large, and join again by `FILMED_AT`."""
    filmed_at = Stream(streams.times - streams.times[0], "s", Resampling.LINEAR)
    carried = streams.carried.keys() - {camera_pose_of(0)}
    return streams.without(GOAL_POSE, GOAL_WIDTH, GOAL_JOINTS, *carried).with_streams({FILMED_AT: filmed_at})


def _load(cache: Cache, key: str, piece: int, before: Episode) -> Streams:
    followed: Streams = cache.load(key).pieces[piece]
    filmed = before.streams()
    carried = Streams(filmed.times, {name: each for name, each in filmed.carried.items() if not is_of_a_robot(name)})
    if len(followed) != len(filmed):
        carried = at_times(carried, filmed.times[0] + followed[FILMED_AT])
    return followed.without(FILMED_AT).with_streams(carried.named)


def _followed(take: list[Episode], job: Job[Retargeted], workers: Workers, habits: Habits) -> list[Episode]:
    outcome = workers.outcome(job)
    if isinstance(outcome, Finding):
        return [take[0].failing(outcome)]
    for piece, bases in zip(outcome.pieces, outcome.bases, strict=True):
        habits.add(take[0].demonstration, piece, bases)
    earlier = [outcome.on_its_clock(each) for each in take[0].findings if each.code not in ARM_CODES]
    return [
        replace(
            episode,
            findings=(*earlier, *outcome.findings),
            load_streams=partial(_load, workers.cache, job.key, piece, episode),
            provenance=replace(episode.provenance, offset_s=0.0, joints_recorded=False),
            score_parts={name: part for name, part in episode.score_parts.items() if name not in ARM_CODES},
            bases=outcome.bases[piece],
            arm=outcome.fit,
        )
        for piece, episode in enumerate(take)
    ]


def _with_layouts(episodes: list[Episode], robot: Robot, label: str) -> list[Episode]:
    names = tuple(joint.name for joint in robot.joints)
    stroke = None if robot.hands else robot.gripper.stroke
    armed = {}
    for key, each in {id(each.layout): each for each in episodes}.items():
        hands = [hand_for(robot, side) for side in sides_of(each)] if robot.hands else []  # One for each tool.
        model = asdict(replace(robot, hands=hands))
        armed[key] = replace(each.layout, robot=label, joint_names=names, stroke=stroke, robot_model=model)
    return [replace(each, layout=armed[id(each.layout)]) for each in episodes]


def _check_fits(episode: Episode, robot: Robot, label: str) -> None:
    source = episode.provenance.dataset or label
    tools = episode.layout.robots
    if not tools:
        raise UmiError("bad_setting", "What its state means is not known, so it has no poses.", DESCRIBE, source)
    if tools > 1 and (robot.is_a_body or robot.drive) and tools != (2 if robot.left else 1):
        remedy = "Use a body with two arms, such as g1 or tiago_pro, or give --tip for each arm of a URDF."
        raise UmiError("bad_setting", f"It has {tools} tools, and this body has not as many arms.", remedy, source)
    if robot.left and sides_of(episode) == ("left",):
        remedy = "Use a single arm, or give the body's URDF with the left arm's --tip."
        raise UmiError(
            "bad_setting", "It shows only a left hand, and a lone tool goes to the right arm.", remedy, source
        )
    if robot.hands and len({len(hand_for(robot, side).joints) for side in sides_of(episode)}) > 1:
        raise UmiError("bad_setting", "The two hands differ in their number of joints.", "Use one make.", "--hand")


def _assumed(episodes: list[Episode], robot: Robot, label: str, settings: ArmSettings) -> Iterator[Finding]:
    if robot.reading:
        yield Finding("robot_assumed", robot.reading, _CORRECT, source=label)
    worlds = set(map(_world, episodes))
    if World.TABLE_TAG in worlds and table_to_hit(robot, 0) is None and not settings.obstacles:
        yield _NO_TABLE.about(label)
    if World.OWN in worlds and settings.obstacles:
        yield _NO_SCENE.about(label)


def retarget(
    episodes: list[Episode],
    robot: Robot,
    label: str,
    settings: ArmSettings,
    workers: Workers,
    unsafe: Container[str] = (),
) -> tuple[list[Episode], list[Finding]]:
    """Gives the episodes joints, and this arm's findings in place of any other's. One with no scale is passed over.

    The episodes whose ids are in `unsafe` have no say in where the arm stands.
    """
    scaled = [each for each in episodes if each.has_rows and each.metric]
    for each in scaled:
        _check_fits(each, robot, label)
    losses = list(_assumed(scaled, robot, label, settings))
    for each in {each.provenance.dataset: each for each in scaled}.values():
        if GOAL_POSE in each.streams():
            losses.append(_COMMANDS_DROPPED.about(each.provenance.dataset))
    stands = _place(scaled, robot, settings, unsafe)
    workers.run(f"Placing the {label}", [each for each in stands.values() if isinstance(each, Job)])

    takes = by_demonstration(episodes)
    by_map = {each.provenance.map: each for each in scaled}
    points_of = lru_cache(maxsize=1)(lambda key: _mapped([by_map[key]], settings))
    habits = Habits()
    ids = list(stands)
    for start in range(0, len(ids), _TAKES_AT_A_TIME):
        jobs = {}
        for id in ids[start : start + _TAKES_AT_A_TIME]:
            pieces = list(map(_for_the_arm, load_take(takes[id])))
            jobs[id] = Job(
                follow_take,
                pieces,
                takes[id][0].provenance.sources or (id,),
                _tools(takes[id][0]),
                robot,
                stands[id],
                points_of(takes[id][0].provenance.map),
                settings,
            )
        workers.run(f"Retargeting to the {label}", jobs.values())
        takes |= {id: _followed(takes[id], job, workers, habits) for id, job in jobs.items()}
    takes |= {id: [each.with_findings([found]) for each in takes[id]] for id, found in habits.findings().items()}
    return _with_layouts([each for take in takes.values() for each in take], robot, label), losses


def drop_arm_findings(episodes: list[Episode], label: str) -> tuple[list[Episode], list[Finding]]:
    """For an arm that nobody named: it gives joints, and has no say in any score or status."""
    count = len({each.demonstration for each in episodes if ARM_CODES.intersection(each.codes)})
    message = f"The joints are for a {label}, the default, which cannot follow all of {count} demonstration(s)."
    remedy = "Name your own arm with --robot to see where and why, or add --robot none."
    remarks = [Finding("robot_assumed", message, remedy)] if count else []
    return [each.with_findings((), replacing=ARM_CODES) for each in episodes], remarks
