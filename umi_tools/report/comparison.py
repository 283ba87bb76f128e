"""The table that compares arms."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from rich.text import Text

from umi_tools.core.episode import UNSCALED
from umi_tools.core.tracks import World
from umi_tools.datasets.outputs.summary import Summary, TakeSummary
from umi_tools.retarget.episodes import ARM_CODES
from umi_tools.retarget.path_follower import OF_PACE

from .terminal import Rows

_HARMLESS = {"other_branch", "unnatural_posture", "unusual_joints"}


def _obstacles(take: TakeSummary) -> set[str]:
    """What would still stop the arm after slowing."""
    if take.arm is None:
        return set(take.codes) if take.metric else {UNSCALED.code}
    if take.arm.feasible_share == 1:
        return set()
    findings = [finding for finding in take.findings if finding.code in ARM_CODES]
    hard = {finding.code for finding in findings if finding.start_s is not None} - OF_PACE - _HARMLESS
    return hard or (set() if take.arm.slowing else {finding.code for finding in findings} - _HARMLESS)


def verdict(summary: Summary) -> dict[str, Any]:
    takes = summary.episodes
    fits = [take.arm for take in takes if take.arm]
    slowings = [take.arm.slowing or 1 for take in takes if take.arm and not _obstacles(take)]
    has_one_place = len({fit.bases for fit in fits}) == 1 and not (fits[0].mobile or takes[0].world == World.OWN)
    return {
        "episodes": len(takes),
        "feasible": sum(fit.feasible_share == 1 for fit in fits),
        "feasible_if_slowed": len(slowings),
        "median_slowing": round(float(np.median(slowings)), 2) if slowings else None,
        "most_slowing": max(slowings, default=None),
        "stopped_by": dict(Counter(code for take in takes for code in sorted(_obstacles(take))).most_common()),
        "bases": fits[0].bases if has_one_place else [],
    }


def comparison(verdicts: dict[str, dict[str, Any]]) -> Rows:
    rows = []
    for name, each in verdicts.items():
        slowing = f"{each['median_slowing']:.2f}x, worst {each['most_slowing']:.2f}x" if each["most_slowing"] else ""
        stopped = ", ".join(f"{code} ({count})" for code, count in each["stopped_by"].items())
        rows.append(
            (name, f"{each['feasible']} of {each['episodes']}", str(each["feasible_if_slowed"]), slowing, stopped)
        )
    return Rows(("Arm", "Feasible", "If slowed", "Median slowing", "What stops the rest"), rows)


def base_lines(verdicts: dict[str, dict[str, Any]]) -> Iterator[Text]:
    for name, each in verdicts.items():
        if bases := dict.fromkeys(map(tuple, each["bases"])):
            options = (f"--base {','.join(f'{value:.3f}' for value in base)}" for base in bases)
            yield Text(f"{name} stands at {' '.join(options)}")
