"""What leaving some demonstrations out would cost."""

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import norm

from .members import Member, grouped, zone_name, zones_of

_SAME_WAY_M, _WIPED_OUT = 0.08, 0.9


def _ways(members: list[Member]) -> dict[str, list[Member]]:
    """Those of a task that carry along a like curve, with the tool turned alike."""
    ways: dict[str, list[Member]] = {}
    for group in grouped(members, lambda m: [(m.peer.task, m.peer.signals.way.shape)] * m.shared_world).values():
        middles, own = np.zeros((0, len(group[0].peer.signals.way))), list[list[Member]]()
        for member in group:
            if len(apart := norm(middles - (way := member.peer.signals.way))) and apart.min() < _SAME_WAY_M:
                own[nearest := int(apart.argmin())].append(member)
                middles[nearest] += (way - middles[nearest]) / len(own[nearest])
            else:
                middles, own = np.vstack([middles, way]), [*own, [member]]
        ways |= {f"the way of doing the task that {each[0].name} shows": each for each in own if len(each) >= 3}
    return ways


def cost(members: list[Member], dropped: set[str], zone: float) -> list[Finding]:
    lost_s, all_s = (
        sum(m.peer.signals.seconds for m in members if m.name in names)
        for names in (dropped, {m.name for m in members})
    )
    message = f"The filters leave out {len(dropped)} of {len(members)} episodes, {lost_s:.0f} of {all_s:.0f} s."
    groups = _ways(members) | {"the recoveries": [member for member in members if member.recovery]}
    for kind in ("grasps", "releases"):
        zones = grouped(members, lambda member, kind=kind: zones_of(member, kind, zone))  # type: ignore[misc]
        groups |= {
            f"the {kind} near {zone_name(place, zone)}": group for place, group in zones.items() if len(group) >= 2
        }
    remedy = "Keep the best of them with `umi review`, or film more like them."
    return [
        Finding("filter_cost", message, "The sources keep everything."),
        *(
            Finding("filter_wipes_out", f"They take {gone} of the {len(group)} episodes with {name}.", remedy)
            for name, group in groups.items()
            if (gone := sum(member.name in dropped for member in group)) and gone >= _WIPED_OUT * len(group)
        ),
    ]
