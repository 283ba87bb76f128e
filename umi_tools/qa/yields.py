"""How much usable data people make in an hour, and what it costs."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

_BREAK_S = 15 * 60  # A longer gap between takes is not work.


@dataclass(frozen=True)
class Terms:
    hourly_rate: float | None
    certify_rate: float
    certify_pass: float


@dataclass(frozen=True)
class Attempt:
    session: str
    operator: str
    rig: str
    day: str
    start_s: float | None
    seconds: float
    loss: str | None  # Why it is not usable.
    undecided: bool


def worked_seconds(attempts: list[Attempt]) -> list[float]:
    """For each: its own time and the reset before it. A first one is given the usual reset of its session."""
    shifts = defaultdict(list)
    worked = [attempt.seconds for attempt in attempts]
    for index, attempt in enumerate(attempts):
        if attempt.start_s is not None:
            shifts[attempt.session, attempt.operator, attempt.rig].append((attempt.start_s, index))
    for shift in map(sorted, shifts.values()):
        gaps = {i: start - before - attempts[b].seconds for (before, b), (start, i) in pairwise(shift)}
        resets = {index: max(gap, 0) for index, gap in gaps.items() if gap < _BREAK_S}
        usual = sorted(resets.values())[len(resets) // 2] if resets else 0
        for _, index in shift:
            worked[index] += resets.get(index, usual)
    return worked


def figures(attempts: list[tuple[Attempt, float]], terms: Terms) -> dict[str, Any]:
    usable = sum(not attempt.loss for attempt, _ in attempts)
    hours = sum(seconds for _, seconds in attempts) / 3600
    timed = any(attempt.start_s is not None for attempt, _ in attempts)
    rate = usable / hours if hours else None
    passing = usable / len(attempts)
    return {
        "demonstrations": len(attempts),
        "usable": usable,
        "to_review": sum(attempt.undecided for attempt, _ in attempts),
        "hours": round(hours, 3),
        "usable_an_hour": rate and round(rate, 1),
        "pass_rate": round(passing, 3),
        "cost_each": round(terms.hourly_rate * hours / usable, 3) if terms.hourly_rate is not None and usable else None,
        # With no clock, the time between takes is unknown, and the rate is too high.
        "certified": bool(rate and rate >= terms.certify_rate and passing >= terms.certify_pass) if timed else None,
        "losses": dict(Counter(attempt.loss for attempt, _ in attempts if attempt.loss).most_common()),
    }


def by_group(attempts: list[Attempt], terms: Terms) -> dict[str, Any]:
    timed = list(zip(attempts, worked_seconds(attempts), strict=True))
    groups = {}
    for kind in ("operator", "rig", "day", "session"):
        members = defaultdict(list)
        for pair in timed:
            members[getattr(pair[0], kind)].append(pair)
        groups[kind] = {name: figures(members[name], terms) for name in sorted(members)}
    return {"total": figures(timed, terms), "by": groups}
