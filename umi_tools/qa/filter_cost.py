"""What leaving some episodes out would cost."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from umi_tools.core.episode import Episode
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import norm

from .examination import Examined, examine_take
from .groups import grouped, zone_name, zones_of

_SAME_WAY_M = 0.08
_WIPED_OUT = 0.9


def _ways(members: list[Examined]) -> dict[str, list[Examined]]:
    """Groups of a task that carry along a like curve, with the tool turned alike."""
    comparable = (member for member in members if member.shared_world)
    ways: dict[str, list[Examined]] = {}
    for group in grouped(comparable, lambda member: [(member.task, member.measures.way.shape)]).values():
        middles = np.zeros((0, len(group[0].measures.way)))
        clusters: list[list[Examined]] = []
        for member in group:
            way = member.measures.way
            apart = norm(middles - way)
            if apart.min(initial=np.inf) < _SAME_WAY_M:
                nearest = int(apart.argmin())
                clusters[nearest].append(member)
                middles[nearest] += (way - middles[nearest]) / len(clusters[nearest])
            else:
                middles = np.vstack([middles, way])
                clusters.append([member])
        ways |= {f"the way of doing the task that {each[0].name} shows": each for each in clusters if len(each) >= 3}
    return ways


def _groups(members: list[Examined], zone: float) -> dict[str, list[Examined]]:
    groups = _ways(members) | {"the recoveries": [member for member in members if member.is_recovery]}
    for kind in ("grasps", "releases"):
        for place, group in grouped(members, partial(zones_of, kind=kind, size=zone)).items():
            if len(group) >= 2:
                groups[f"the {kind} near {zone_name(place, zone)}"] = group
    return groups


def filter_cost(every: Sequence[Episode], kept: Sequence[Episode], zone: float) -> list[Finding]:
    dropped = {each.id for each in every} - {each.id for each in kept}
    if not dropped:
        return []
    members = []
    for episode in (each for each in every if each.has_rows):
        with suppress(UmiError):  # A spoilt episode costs nothing to lose.
            members.append(examine_take([episode], images=False))
    lost = [member.measures.seconds for member in members if member.first.id in dropped]
    all_s = sum(member.measures.seconds for member in members)
    message = f"The filters leave out {len(lost)} of {len(members)} episodes, {sum(lost):.0f} of {all_s:.0f} s."
    findings = [Finding("filter_cost", message, "The sources keep everything.")]
    for name, group in _groups(members, zone).items():
        gone = sum(member.first.id in dropped for member in group)
        if gone and gone >= _WIPED_OUT * len(group):
            remedy = "Keep the best of them with `umi review`, or film more like them."
            findings.append(
                Finding("filter_wipes_out", f"They take {gone} of the {len(group)} episodes with {name}.", remedy)
            )
    return findings
