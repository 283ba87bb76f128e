"""The joints that follow an episode, and where the arms cannot. The path itself is never changed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from umi_tools.core.episode import Episode, ToolPath, View
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import norm, transform

from . import checks, widths
from .arm import Arm
from .branches import Attempt, attempt, choose
from .checks import Stand
from .retiming import slowed_times

_MARGINS = 0.97, 0.9, 0.8, 0.7, 0.55, 0.4
_NOTICED_TURN_DEG = 2.0
_OTHER_BRANCH = Finding(
    "other_branch",
    "The arm's usual elbow and wrist cannot do this episode, so it takes another posture throughout.",
    "Stand the arm elsewhere, or leave the episode out if a policy learns from joints.",
)
Resample = Callable[[View, np.ndarray], View]


@dataclass(frozen=True)
class Followed:
    episode: Episode
    findings: list[list[Finding]]  # For each arm.
    slowing: float | None  # How many times longer it takes within the dynamic limits; None if slowing is no cure.
    replay_m: float  # The worst distance of a reached row from the path,
    replay_deg: float  # and the worst turn.


def _slowed(
    arm: Arm, stands: list[Stand], episode: Episode, attempts: list[Attempt], resample: Resample
) -> tuple[Episode, list[Attempt]]:
    """At the same rate, with more rows. Smoothing hides less of a slower path, so this checks and goes round again."""
    times = filmed = episode.times
    period, slowed = np.median(np.diff(filmed)), episode
    for margin in _MARGINS:
        reached_at = slowed_times(arm, times, [each.solved for each in attempts], margin)
        times = times[0] + period * np.arange(np.ceil((reached_at[-1] - times[0]) / period - 1e-6) + 1)
        filmed = np.interp(np.linspace(times[0], reached_at[-1], len(times)), reached_at, filmed)
        slowed = Episode(tuple(replace(resample(view, filmed), times=times) for view in episode.views))
        attempts = [
            replace(
                attempt(arm, stand, times, stand.local(tool.T_world_tool), before.solved.joints[0]), usual=before.usual
            )
            for stand, tool, before in zip(stands, slowed.tools, attempts, strict=True)
        ]
        if not any(each.dynamics for each in attempts):
            break
    return slowed, attempts


def _too_heavy(arm: Arm, each: Attempt) -> bool:
    joints = each.solved.joints[each.solved.miss == 0]
    return bool((np.abs(arm.torque(joints, 0 * joints, 0 * joints)) > arm.torques).any()) if len(joints) else False


def _judged(
    arm: Arm, stands: list[Stand], episode: Episode, attempts: list[Attempt], slowing: float | None
) -> Followed:
    breaches = [
        [*each.postures, *each.dynamics, *checks.opening(arm, tool.width)]
        for each, tool in zip(attempts, episode.tools, strict=True)
    ]
    for a, b in combinations(range(len(stands)), 2):
        first, second = (transform(stands[i].T_world_base, arm.skeleton(attempts[i].solved.joints)) for i in (a, b))
        breach = checks.between(arm, first, second, attempts[a].solved.miss + attempts[b].solved.miss == 0)
        breaches[a], breaches[b] = [*breaches[a], breach], [*breaches[b], breach]
    tools, findings, worst = list[ToolPath](), [], np.zeros(2)
    for stand, tool, each, found in zip(stands, episode.tools, attempts, breaches, strict=True):
        solved, targets = each.solved, stand.local(tool.T_world_tool)
        off = (norm(arm.replay(solved.joints)[:, :3, 3] - targets[:, :3, 3]) * (solved.miss == 0)).max()
        turn = checks.turn_given_up(arm, solved, targets).max()
        feasible = ~np.any([np.zeros(len(tool), bool), *(breach.rows for breach in found)], axis=0)
        tools.append(replace(tool, joints=solved.joints, feasible=feasible))
        findings.append(
            [finding for breach in found for finding in breach.findings(tool.times)]
            + [_OTHER_BRANCH] * (not each.usual)
        )
        if turn > _NOTICED_TURN_DEG and not any(breach.code == "orientation" for breach in found):
            message = f"With its few joints the arm keeps the position, and gives up {turn:.0f}° of orientation."
            findings[-1].append(Finding("orientation", message, "Train on the joints, which the arm can do."))
        worst = np.maximum(worst, [off, turn])
    return Followed(Episode((*tools, *episode.views[len(tools) :])), findings, slowing, *worst.tolist())


def follow(
    arm: Arm, stands: list[Stand], episode: Episode, resample: Resample, retime: bool, fit_width: bool
) -> Followed:
    """`resample` gives a view at other times."""
    if fit_width:
        narrowed = [replace(tool, width=widths.fitted(tool.width, arm.robot.gripper.stroke)) for tool in episode.tools]
        episode = Episode((*narrowed, *episode.views[len(narrowed) :]))
    episode = Episode(
        tuple(replace(v, joints=None, feasible=None) if isinstance(v, ToolPath) else v for v in episode.views)
    )
    attempts = [
        choose(arm, stand, tool.times, stand.local(tool.T_world_tool))
        for stand, tool in zip(stands, episode.tools, strict=True)
    ]
    if not any(each.dynamics for each in attempts):
        return _judged(arm, stands, episode, attempts, 1.0)
    if any(_too_heavy(arm, each) or (each.postures and not retime) for each in attempts):
        return _judged(arm, stands, episode, attempts, None)
    slowed, again = _slowed(arm, stands, episode, attempts, resample)
    slowing = None if any(each.dynamics for each in again) else slowed.seconds / episode.seconds
    episode, attempts = (slowed, again) if retime and slowing else (episode, attempts)
    return _judged(arm, stands, episode, attempts, slowing)
