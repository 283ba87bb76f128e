"""Differences between operators, and fatigue over a shift."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from umi_tools.datasets.outputs.summary import Outcome, TakeSummary

from .groups import grouped, usual_spellings
from .yields import DUPLICATE

_FEWEST_TO_COMPARE = 5
_FEWEST_FOR_FATIGUE = 12
_LARGE = 0.15
_BEYOND_CHANCE = 0.01


def _length_s(take: TakeSummary) -> float:
    return take.filmed_s / take.parts


def group_figures(takes: list[TakeSummary]) -> dict[str, Any]:
    counted = [take for take in takes if take.loss != DUPLICATE]
    usable, lost = (
        sum(take.parts for take in counted if take.outcome == each) for each in (Outcome.USABLE, Outcome.LOST)
    )
    return {
        "episodes": sum(take.parts for take in takes),
        "pass_rate": round(usable / (usable + lost), 3) if usable + lost else None,
        "median_score": round(float(np.median([take.score for take in takes])), 3),
        "median_seconds": round(float(np.median(list(map(_length_s, takes)))), 2),
    }


def _differences(members: list[TakeSummary], others: list[TakeSummary], than: str) -> Iterator[str]:
    """Those in pace and in passing that are large, and beyond chance."""
    from scipy.stats import fisher_exact, mannwhitneyu  # Slow to load, and seldom needed.

    tasks = grouped([*members, *others], lambda member: [member.tasks[:1]])
    medians = {task: np.median([_length_s(member) for member in group]) for task, group in tasks.items()}
    ours, theirs = ([_length_s(member) / medians[member.tasks[:1]] for member in group] for group in (members, others))
    slower = np.median(ours) / np.median(theirs) - 1
    if abs(slower) > _LARGE and mannwhitneyu(ours, theirs).pvalue < _BEYOND_CHANCE:
        yield f"takes {abs(slower):.0%} {'longer' if slower > 0 else 'less time'} than {than}"
    counts = [np.bincount([m.outcome != Outcome.USABLE for m in group], minlength=2) for group in (members, others)]
    rate, usual = (passed / (passed + failed) for passed, failed in counts)
    if abs(rate - usual) > _LARGE and fisher_exact(counts).pvalue < _BEYOND_CHANCE:
        yield f"has {rate:.0%} of all takes usable so far, against {usual:.0%} for {than}"


def by_operator(members: list[TakeSummary]) -> dict[str, list[TakeSummary]]:
    named = [member for member in members if "operator" in member.metadata]
    spelling = usual_spellings(member.metadata["operator"] for member in named)
    return grouped(named, lambda member: [spelling[member.metadata["operator"]]])


def operator_differences(members: list[TakeSummary]) -> Iterator[str]:
    operators = by_operator(members)
    for name, own in operators.items():
        others = [member for other, group in operators.items() if other != name for member in group]
        if min(len(own), len(others)) >= _FEWEST_TO_COMPARE:
            yield from (f"{name} {remark}." for remark in _differences(own, others, "the others"))


def fatigue(members: list[TakeSummary]) -> Iterator[str]:
    timed = sorted((m for m in members if "started" in m.metadata), key=lambda m: m.metadata["started"])
    shifts = grouped(timed, lambda m: [(m.metadata.get("operator", "The operator"), m.metadata["started"][:10])])
    for (name, day), shift in shifts.items():
        if len(shift) >= _FEWEST_FOR_FATIGUE:
            third = len(shift) // 3
            for remark in _differences(shift[-third:], shift[:third], "the start of the shift"):
                yield f"Late on {day}, {name} {remark}."
