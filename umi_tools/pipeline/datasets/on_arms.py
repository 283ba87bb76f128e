"""A source, with its episodes retargeted as they are loaded."""

from dataclasses import replace

from umi_tools.core.episode import Demonstration, World
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import base_numbers
from umi_tools.core.records import Card, Layout, Record, Source
from umi_tools.core.spans import spread
from umi_tools.qa.verdict import ARM_CODES, Quality, rejudged
from umi_tools.retarget.checks import Stand
from umi_tools.retarget.robot import Robot

from ..retargeting import EPISODES_TO_PLACE_BY, follow_all, given_stands, stand_arms
from ..settings import ArmSettings
from ..workers import Progress


def check_has_poses(source: Source) -> None:
    if not source.layout.robots:
        remedy = "Say what its state is, as in --set source.state=joints,degrees,percent --set source.robot=so101."
        raise UmiError("bad_setting", "What its state means is not known, so it has no poses.", remedy, source.name)


def world_of(card: Card) -> World:
    """A dataset that does not say is taken to be measured from its table, unless it is from its arms' bases."""
    return World(card.world or (World.MAP if card.bases else World.TABLE_TAG))


def for_robot(layout: Layout, robot: Robot, label: str) -> Layout:
    return replace(
        layout, robot=label, joint_names=tuple(joint.name for joint in robot.joints), stroke=robot.gripper.stroke
    )


def followed_card(card: Card, result: Demonstration, rules: Quality) -> Card:
    if result.replay is None:
        return card
    return rejudged(
        replace(card, bases=tuple(map(base_numbers, result.replay.T_world_bases))), result.findings, rules, ARM_CODES
    )


def on_arms(
    source: Source, robot: Robot, label: str, settings: ArmSettings, rules: Quality, progress: Progress
) -> Source:
    """Each episode is followed twice, for its card and for its rows, so that none need be kept."""
    check_has_poses(source)
    groups: dict[object, list[int]] = {}
    for index, card in enumerate(source.cards):
        if card.metric:
            groups.setdefault(card.demonstration if world_of(card) == World.OWN else world_of(card), []).append(index)
    stands: dict[int, list[Stand]] = {}
    for members in groups.values():
        world = world_of(source.cards[members[0]])
        tools = [source.load(members[index]).episode.tools for index in spread(len(members), EPISODES_TO_PLACE_BY)]
        table = settings.table_height if world == World.TABLE_TAG else None
        stands |= dict.fromkeys(
            members, given_stands(settings, world, len(tools[0])) or stand_arms(robot, table, tools)
        )

    def follow(index: int) -> tuple[Record, Demonstration]:
        record = source.load(index)
        taken = Demonstration((record.episode,), (), record.episode.seconds)
        if index not in stands:
            return record, taken
        result = follow_all(taken, ("",) * source.layout.robots, robot, stands[index], settings)
        return replace(record, episode=result.episodes[0], goals=None, packets=None), result

    cards = []
    for index, card in enumerate(source.cards):
        cards.append(followed_card(card, follow(index)[1], rules))
        progress(f"Retargeting to the {label}", index + 1, len(source.cards))
    return replace(
        source, layout=for_robot(source.layout, robot, label), cards=cards, load=lambda index: follow(index)[0]
    )
