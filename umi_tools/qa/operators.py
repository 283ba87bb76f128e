"""Differences between operators, and fatigue over a shift."""

from typing import Any

import numpy as np

from .members import Member, figures, grouped

_FEWEST_TO_COMPARE, _FEWEST_FOR_FATIGUE = 5, 12


def _unlike(members: list[Member], others: list[Member], than: str) -> list[str]:
    """Differences in pace and in passing that are large, and beyond chance."""
    from scipy.stats import fisher_exact, mannwhitneyu  # Slow to load, and seldom needed.

    medians = {
        task: np.median([m.peer.length_s for m in g])
        for task, g in grouped([*members, *others], lambda m: [m.peer.task]).items()
    }
    a, b = ([member.peer.length_s / medians[member.peer.task] for member in group] for group in (members, others))
    passes = [[sum(m.passed for m in group), sum(not m.passed for m in group)] for group in (members, others)]
    slower, (rate, usual) = np.median(a) / np.median(b) - 1, (passed / (passed + failed) for passed, failed in passes)
    remarks = {
        f"takes {abs(slower):.0%} {'longer' if slower > 0 else 'less time'} than {than}": abs(slower) > 0.15
        and mannwhitneyu(a, b).pvalue < 0.01,
        f"passes {rate:.0%}, against {usual:.0%} for {than}": abs(rate - usual) > 0.15
        and fisher_exact(passes).pvalue < 0.01,
    }
    return [remark for remark, holds in remarks.items() if holds]


def by_operator(members: list[Member]) -> tuple[dict[str, Any], list[str], list[str]]:
    operators = grouped(members, lambda m: [m.metadata["operator"]] if "operator" in m.metadata else [])
    differences, fatigue = [], []
    for name, own in operators.items():
        others = [member for other, group in operators.items() if other != name for member in group]
        if min(len(own), len(others)) >= _FEWEST_TO_COMPARE:
            differences += [f"{name} {remark}." for remark in _unlike(own, others, "the others")]
    shifts = grouped(
        members,
        lambda m: (
            [(m.metadata.get("operator", "The operator"), m.metadata["started"][:10])]
            if "started" in m.metadata
            else []
        ),
    )
    for (name, day), shift in shifts.items():
        shift, third = sorted(shift, key=lambda member: member.metadata["started"]), len(shift) // 3
        if len(shift) >= _FEWEST_FOR_FATIGUE:
            fatigue += [
                f"Late on {day}, {name} {remark}."
                for remark in _unlike(shift[-third:], shift[:third], "the start of the shift")
            ]
    return {name: figures(group) for name, group in operators.items()}, differences, fatigue
