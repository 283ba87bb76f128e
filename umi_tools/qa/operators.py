"""Differences between operators, and fatigue over a shift."""

from collections.abc import Iterator

import numpy as np

from .examination import Examined
from .groups import grouped
from .names import usual_spellings

_FEWEST_TO_COMPARE = 5
_FEWEST_FOR_FATIGUE = 12
_LARGE = 0.15
_BEYOND_CHANCE = 0.01


def _differences(members: list[Examined], others: list[Examined], than: str) -> Iterator[str]:
    """Those in pace and in passing that are large, and beyond chance."""
    from scipy.stats import fisher_exact, mannwhitneyu  # Slow to load, and seldom needed.

    tasks = grouped([*members, *others], lambda member: [member.task])
    medians = {task: np.median([member.length_s for member in group]) for task, group in tasks.items()}
    ours, theirs = ([member.length_s / medians[member.task] for member in group] for group in (members, others))
    slower = np.median(ours) / np.median(theirs) - 1
    if abs(slower) > _LARGE and mannwhitneyu(ours, theirs).pvalue < _BEYOND_CHANCE:
        yield f"takes {abs(slower):.0%} {'longer' if slower > 0 else 'less time'} than {than}"
    counts = [[sum(m.passed for m in group), sum(not m.passed for m in group)] for group in (members, others)]
    rate, usual = (passed / (passed + failed) for passed, failed in counts)
    if abs(rate - usual) > _LARGE and fisher_exact(counts).pvalue < _BEYOND_CHANCE:
        yield f"passes {rate:.0%}, against {usual:.0%} for {than}"


def by_operator(members: list[Examined]) -> dict[str, list[Examined]]:
    named = [member for member in members if "operator" in member.first.notes]
    spelling = usual_spellings(member.first.notes["operator"] for member in named)
    return grouped(named, lambda member: [spelling[member.first.notes["operator"]]])


def operator_differences(members: list[Examined]) -> Iterator[str]:
    operators = by_operator(members)
    for name, own in operators.items():
        others = [member for other, group in operators.items() if other != name for member in group]
        if min(len(own), len(others)) >= _FEWEST_TO_COMPARE:
            yield from (f"{name} {remark}." for remark in _differences(own, others, "the others"))


def fatigue(members: list[Examined]) -> Iterator[str]:
    timed = sorted((m for m in members if "started" in m.first.notes), key=lambda m: m.first.notes["started"])
    shifts = grouped(timed, lambda m: [(m.first.notes.get("operator", "The operator"), m.first.notes["started"][:10])])
    for (name, day), shift in shifts.items():
        if len(shift) >= _FEWEST_FOR_FATIGUE:
            third = len(shift) // 3
            for remark in _differences(shift[-third:], shift[:third], "the start of the shift"):
                yield f"Late on {day}, {name} {remark}."
