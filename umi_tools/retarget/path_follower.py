"""The joints that follow an episode, and where the arms cannot. The path itself is never changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from umi_tools.align.resampling import at_times
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import base_poses, norm
from umi_tools.core.streams import BASE_ACTION, BASE_POSE, BODY_JOINTS, FEASIBLE, GRASPING, JOINTS, POSE, WIDTH, Streams

from . import checks, posture, widths
from .body_streams import FILMED_POSE, with_base_path, with_body_streams
from .checks import Stand
from .kinematics.arm import Arm
from .kinematics.branches import Attempt, attempt, choose, start_of
from .kinematics.ik import Solver
from .kinematics.slowing import slowed_times
from .placement import mobile_base

OF_PLACE = {"out_of_reach", "joint_limit", "singularity", "collision", "orientation", "balance"}
OF_PACE = {"joint_speed", "joint_acceleration", "torque"}
_MARGINS = 0.97, 0.9, 0.8, 0.7, 0.55, 0.4
_NOTICED_TURN_DEG = 2.0
_OTHER_BRANCH = Finding(
    "other_branch",
    "The arm's usual elbow and wrist cannot do this episode, so it takes another posture throughout.",
    "Stand the arm elsewhere, or leave the episode out if a policy learns from joints.",
)


@dataclass(frozen=True)
class Followed:
    streams: Streams
    findings: list[list[Finding]]  # For each arm.
    slowing: float | None  # How many times longer it takes within the dynamic limits; None if slowing is no cure.
    replay_m: float  # The worst distance of a reached row from the path.
    replay_deg: float  # The worst turn from it.

    @property
    def feasible_share(self) -> float:
        return float(self.streams.feasible.mean())


def stands_along(stands: list[Stand], streams: Streams) -> list[Stand]:
    """Where they are in each row, if the base is mobile."""
    if BASE_POSE not in streams:
        return stands
    moving = base_poses(streams[BASE_POSE], stands[0].T_world_base[2, 3])
    return [replace(stand, T_world_base=moving) for stand in stands]


def _targets(stands: list[Stand], streams: Streams) -> np.ndarray:
    """By row and tool, each in the frame of its arm's base."""
    return np.stack([stand.local(streams[POSE][:, tool]) for tool, stand in enumerate(stands)], 1)


def _attempts(arm: Arm, stands: list[Stand], streams: Streams, before: list[Attempt] | None = None) -> list[Attempt]:
    """For each tool. With `before`, on the branches that those chose."""
    stands = stands_along(stands, streams)
    targets = _targets(stands, streams)
    arms = arm.for_tools(len(stands))
    attempts = []
    for tools in arm.moved_together(len(arms)):
        solver = Solver(*arms[tools])
        task = solver, stands[tools.start], streams.times, targets[:, tools]
        if before:
            again = attempt(*task, start_of(solver, before[tools]))
            attempts += [replace(each, usual=before[tools.start].usual) for each in again]
        else:
            attempts += choose(*task)
    return attempts


def _slowed(arm: Arm, stands: list[Stand], streams: Streams, attempts: list[Attempt]) -> tuple[Streams, list[Attempt]]:
    """At the same rate, with more rows. Smoothing hides less of a slower path, so this checks and goes round again."""
    times = filmed_at = streams.times
    period = 1 / streams.fps
    for margin in _MARGINS:
        reached_at = slowed_times(arm, times, [each.solved for each in attempts], margin)
        times = times[0] + period * np.arange(np.ceil((reached_at[-1] - times[0]) / period - 1e-6) + 1)
        filmed_at = np.interp(np.linspace(times[0], reached_at[-1], len(times)), reached_at, filmed_at)
        slowed = replace(at_times(streams, filmed_at), times=times)
        attempts = _attempts(arm, stands, slowed, attempts)
        if not any(each.dynamics for each in attempts):
            break
    return slowed, attempts


def _too_heavy(arm: Arm, each: Attempt) -> bool:
    joints = each.solved.joints[each.solved.reached]
    return bool((np.abs(arm.torque(joints, 0 * joints, 0 * joints)) > arm.torques).any())


def _breaches(arm: Arm, stands: list[Stand], streams: Streams, attempts: list[Attempt]) -> list[list[checks.Breach]]:
    """For each arm."""
    # A bare hand opens wider than it needs to.
    needed = streams[WIDTH] * streams[GRASPING] if FILMED_POSE in streams and GRASPING in streams else streams[WIDTH]
    breaches = [
        [*each.postures, *each.dynamics, checks.opening(arm, width)]
        for each, width in zip(attempts, needed.T, strict=True)
    ]
    for a, b in () if arm.robot.left else combinations(range(len(stands)), 2):
        first, second = (stands[i].links(arm, attempts[i].solved.joints) for i in (a, b))
        breach = checks.between(first, second, attempts[a].solved.reached & attempts[b].solved.reached)
        breaches[a].append(breach)
        breaches[b].append(breach)
    return breaches


def _with_breaches(followed: Followed, breaches: list[list[checks.Breach]]) -> Followed:
    """With each tool's breaches marked in its rows, and among its findings."""
    streams = followed.streams
    feasible = streams[FEASIBLE].copy()
    findings = [list(own) for own in followed.findings]
    for tool, own in enumerate(breaches):
        for breach in own:
            feasible[breach.rows, tool] = False
            findings[tool] += breach.findings(streams.times)
    return replace(followed, streams=streams.with_values({FEASIBLE: feasible}), findings=findings)


def with_lasting_breaches(followed: Followed, breaches: list[list[checks.Breach]]) -> Followed:
    """Those of a part that retiming does not look after."""
    marked = _with_breaches(followed, breaches)
    return marked if marked.findings == followed.findings else replace(marked, slowing=None)


def is_hindered(followed: Followed, codes: set[str]) -> bool:
    """Whether some rows have one of those findings."""
    return any(finding.code in codes and finding.start_s is not None for own in followed.findings for finding in own)


def _remarks(arm: Arm, streams: Streams, each: Attempt, turn_deg: float) -> Iterator[Finding]:
    if not each.usual:
        yield _OTHER_BRANCH
    if turn_deg > _NOTICED_TURN_DEG and not any(breach.code == "orientation" for breach in each.postures):
        message = f"With its few joints the arm keeps the position, and gives up {turn_deg:.0f}° of orientation."
        yield Finding("orientation", message, "Train on the joints, which the arm can do.")
    for habit in posture.unnatural(arm, each.solved, streams.fps):
        yield from habit.findings(streams.times)


def _judged(
    arm: Arm, stands: list[Stand], streams: Streams, attempts: list[Attempt], slowing: float | None
) -> Followed:
    stands = stands_along(stands, streams)
    every = zip(arm.for_tools(len(stands)), attempts, _targets(stands, streams).swapaxes(0, 1), strict=True)
    remarks = []
    worst_m = worst_deg = 0.0
    for own, each, targets in every:
        turn_deg = float(checks.turn_given_up(own, each.solved, targets).max())
        remarks.append(list(_remarks(own, streams, each, turn_deg)))
        off = norm(own.replay(each.solved.joints)[:, :3, 3] - targets[:, :3, 3])
        worst_m = max(worst_m, float(off[each.solved.reached].max(initial=0)))
        worst_deg = max(worst_deg, turn_deg)
    joints = np.stack([each.solved.joints for each in attempts], 1)
    feasible = np.ones(joints.shape[:2], bool)
    streams = with_body_streams(arm.robot, streams.with_values({JOINTS: joints, FEASIBLE: feasible}))
    followed = Followed(streams, remarks, slowing, worst_m, worst_deg)
    followed = _with_breaches(followed, _breaches(arm, stands, streams, attempts))
    of_the_body = posture.balance(arm, joints)
    if drive := arm.robot.drive:
        of_the_body += mobile_base.breaches(drive, stands[0], streams.times, streams[BASE_POSE])
    lasting = [[*checks.jolts(arm, streams.fps, each.solved), *of_the_body] for each in attempts]
    return with_lasting_breaches(followed, lasting)


def _follow_on_its_way(arm: Arm, stands: list[Stand], streams: Streams, retime: bool) -> Followed:
    attempts = _attempts(arm, stands, streams)
    if not any(each.dynamics for each in attempts):
        return _judged(arm, stands, streams, attempts, 1.0)
    every = zip(arm.for_tools(len(stands)), attempts, strict=True)
    if any(_too_heavy(own, each) or (each.postures and not retime) for own, each in every):
        return _judged(arm, stands, streams, attempts, None)
    slowed, again = _slowed(arm, stands, streams, attempts)
    slowing = None if any(each.dynamics for each in again) else slowed.seconds / streams.seconds
    if retime and slowing:
        return _judged(arm, stands, slowed, again, slowing)
    return _judged(arm, stands, streams, attempts, slowing)


def follow(arm: Arm, stands: list[Stand], streams: Streams, retime: bool, fit_width: bool) -> Followed:
    streams = streams.without(JOINTS, FEASIBLE, BODY_JOINTS, BASE_POSE, BASE_ACTION)
    if fit_width:
        narrowed = [widths.fitted(width, arm.robot.gripper.stroke) for width in streams[WIDTH].T]
        streams = streams.with_values({WIDTH: np.stack(narrowed, 1)})
    if not (drive := arm.robot.drive):
        return _follow_on_its_way(arm, stands, streams, retime)
    home = np.array([each.home_pose for each in arm.for_tools(len(stands))])
    tried = []
    for path in mobile_base.ways(drive, stands[0], streams, home):
        tried.append(_follow_on_its_way(arm, stands, with_base_path(streams, path), retime))
        # It does not set off for speed alone, which slowing cures.
        if not is_hindered(tried[-1], {*OF_PLACE, posture.UNNATURAL, *(OF_PACE if tried[1:] else ())}):
            break
    best = max(tried, key=lambda each: (each.feasible_share, not is_hindered(each, {posture.UNNATURAL})))
    if best is tried[-1]:
        return best
    why = [
        replace(first, message=f"It cannot drive after the tools. {first.message}", start_s=None, end_s=None)
        for breach in mobile_base.breaches(drive, stands[0], streams.times, path)
        if (first := next(breach.findings(streams.times), None))
    ]
    return replace(best, findings=[[*own, *why] for own in best.findings], slowing=None) if why else best
