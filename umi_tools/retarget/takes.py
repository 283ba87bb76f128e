"""The jobs of retargeting: standing the robot for some takes, and having it follow one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.config import ArmSettings
from umi_tools.core.episode import ArmFit, Base
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import base_numbers, base_pose
from umi_tools.core.streams import POSE, Streams

from .body_streams import in_32_bits, with_gripper_states, with_robot_poses
from .checks import Stand, between_grippers
from .collision.surfaces import surfaces
from .dexterous.hands import follow_with_hands, with_fingers
from .kinematics.arm import Arm
from .kinematics.ik import Solver
from .models.robot import Robot
from .path_follower import OF_PLACE, Followed, follow, is_hindered, stands_along, with_lasting_breaches
from .placement.body import fit_turns, stand_in_the_persons_place
from .placement.fixed_base import place_arms, table_to_hit

FILMED_AT = "filmed_at"  # For each row: its time before any slowing.


@dataclass(frozen=True)
class Tools:
    sides: tuple[str, ...]
    are_bare_hands: bool


@dataclass(frozen=True)
class Retargeted:
    pieces: tuple[Streams, ...]
    findings: tuple[Finding, ...]
    bases: tuple[tuple[Base, ...], ...]  # For each piece.
    fit: ArmFit
    filmed_at: np.ndarray | None  # For each row, where the take was slowed.

    def on_its_clock(self, finding: Finding) -> Finding:
        """For one that was made before any slowing."""
        if self.filmed_at is None or finding.start_s is None or finding.end_s is None:
            return finding
        late_s = np.concatenate([piece.times for piece in self.pieces]) - self.filmed_at
        span = np.array([finding.start_s, finding.end_s])
        start_s, end_s = (span + np.interp(span, self.filmed_at, late_s)).tolist()
        return replace(finding, start_s=start_s, end_s=end_s)


def stand_arms(
    robot: Robot,
    table: float | None,
    floor: float | None,
    obstacles: dict[str, tuple[float, ...]],
    mapped: np.ndarray,
    pieces: list[Streams],
    tools: list[Tools],
) -> list[Stand]:
    seen = surfaces(mapped, pieces, table_to_hit(robot, table))
    if robot.hands:
        pieces = [with_fingers(robot, own.sides, piece) for own, piece in zip(tools, pieces, strict=True)]
    may_turn = not robot.hands and all(each.are_bare_hands for each in tools)
    return place_arms(Arm(robot), pieces, table, floor, obstacles, seen, may_turn)


def _plans(
    arm: Arm, pieces: list[Streams], stands: list[Stand] | None, may_turn: bool
) -> Iterator[tuple[list[list[Stand]], np.ndarray]]:
    """Each piece's stands, and each tool's T_filmed_tool. A lone arm first tries the poses as they were filmed."""
    count = pieces[0].robots
    arms = arm.for_tools(count)
    if stands is None:
        stances = stand_in_the_persons_place(Solver(*arms), pieces, may_turn)
        yield [[Stand(base_pose(each.base), None)] * count for each in stances], stances[0].T_filmed_tool
        return
    if not (may_turn and arm.robot.is_a_body):
        yield [stands] * len(pieces), np.tile(np.eye(4), (count, 1, 1))
    if may_turn:
        turns = [
            fit_turns(Solver(*arms[own]), [each[POSE][:, own] for each in pieces], stands[own.start].T_world_base)
            for own in arm.moved_together(count)
        ]
        yield [stands] * len(pieces), np.concatenate(turns)


def _follow_piece(
    arm: Arm, stands: list[Stand], piece: Streams, tools: Tools, T_filmed_tool: np.ndarray, settings: ArmSettings
) -> Followed:
    if arm.robot.hands:
        return follow_with_hands(arm, stands, piece, tools.sides, settings.retime)
    if not tools.are_bare_hands:
        return follow(arm, stands, piece, settings.retime, settings.fit_width)
    turned = with_robot_poses(piece, piece[POSE] @ T_filmed_tool)
    followed = follow(arm, stands, turned, settings.retime, settings.fit_width)
    followed = with_lasting_breaches(followed, [between_grippers(arm, followed.streams)] * piece.robots)
    return replace(followed, streams=with_gripper_states(followed.streams, arm.robot.gripper.stroke))


def _feasible_share(followed: list[Followed]) -> float:
    return float(np.concatenate([each.streams.feasible for each in followed]).mean())


def _is_usual(followed: list[Followed]) -> bool:
    return not any(finding.code == "other_branch" for each in followed for own in each.findings for finding in own)


def follow_take(
    pieces: list[Streams],
    sources: tuple[str, ...],
    tools: Tools,
    robot: Robot,
    stands: list[Stand] | None,
    mapped: np.ndarray,
    settings: ArmSettings,
) -> Retargeted:
    """With no stands, a body stands where the person did."""
    seen = surfaces(mapped, pieces, stands[0].table_height if stands else None)
    arm = Arm(robot, settings.payload_kg)
    if robot.hands:
        pieces = [with_fingers(robot, tools.sides, piece) for piece in pieces]
    tried = []
    for places, T_filmed_tool in _plans(arm, pieces, stands, tools.are_bare_hands and not robot.hands):
        followed = []
        late_s = 0.0  # By the slowing of the pieces before.
        for piece, own in zip(pieces, places, strict=True):
            later = replace(piece, times=piece.times + late_s)
            own = [replace(stand, surfaces=seen) for stand in own]
            followed.append(_follow_piece(arm, own, later, tools, T_filmed_tool, settings))
            late_s = followed[-1].streams.times[-1] - piece.times[-1]
        tried.append((followed, places, late_s))
        if _is_usual(followed) and not any(is_hindered(each, OF_PLACE) for each in followed):
            break
    followed, places, late_s = max(tried, key=lambda each: (_feasible_share(each[0]), _is_usual(each[0])))

    bases = tuple(
        tuple(base_numbers(stand.rows(0).T_world_base) for stand in stands_along(own, each.streams))
        for own, each in zip(places, followed, strict=True)
    )
    findings = []
    for each in followed:
        for tool, found in enumerate(each.findings):
            findings += [finding.about(sources[min(tool, len(sources) - 1)]) for finding in found]
    slowing = np.average([each.slowing or np.nan for each in followed], weights=[piece.seconds for piece in pieces])
    fit = ArmFit(
        bases=bases[0],
        feasible_share=_feasible_share(followed),
        slowing=None if np.isnan(slowing) else round(float(slowing), 3),
        replay_mm=round(1e3 * max(each.replay_m for each in followed), 4),
        replay_deg=round(max(each.replay_deg for each in followed), 4),
        mobile=bool(robot.drive),
    )
    rows = tuple(in_32_bits(each.streams) for each in followed)
    filmed_at = np.concatenate([piece.times[0] + each[FILMED_AT] for piece, each in zip(pieces, rows, strict=True)])
    return Retargeted(rows, tuple(findings), bases, fit, filmed_at if late_s else None)
