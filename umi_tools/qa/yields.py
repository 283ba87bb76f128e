"""How much usable data people make in an hour, and what it costs.

Each person and each camera has one timeline, whatever folders the takes are in. A take is charged with the time since
the last take on any of its timelines ended. No minute of a person or of a rig is therefore counted twice, and every way
of grouping the takes adds up to the same total. Takes that overlap on one timeline show that their clocks disagree.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median_high
from typing import Any

UNKNOWN = "unknown"
DUPLICATE = "duplicate"  # A copy is lost to the dataset, but nobody failed at it.
_CLOCK_STEP_S = 2.0  # Start times are in whole seconds.
_BREAK_S = 15 * 60  # A longer gap between takes is not work.
FEWEST_TAKES = 10  # That are timed, for certification.


@dataclass(frozen=True)
class Terms:
    hourly_rate: float | None
    certify_rate: float
    certify_pass: float
    certify_hours: float = 0.25


@dataclass(frozen=True)
class Attempt:
    session: str
    operator: str
    rig: str
    day: str
    start_s: float | None
    seconds: float
    loss: str | None  # Why it is lost.
    undecided: bool
    parts: int = 1  # The demonstrations in it.

    @property
    def is_usable(self) -> bool:
        return not (self.loss or self.undecided)

    @property
    def timelines(self) -> list[tuple[str, str]]:
        """A rig is its cameras. Takes that name nobody and nothing share one."""
        named = [("operator", self.operator), *(("rig", camera) for camera in self.rig.split("+"))]
        return [each for each in named if each[1] != UNKNOWN] or named


@dataclass(frozen=True)
class Charge:
    attempt: Attempt
    seconds: float
    is_timed: bool  # Whether it is one of a run of takes, so that the time between them is known.
    is_doubtful: bool = False  # Whether two takes of its own camera overlap on that day, as after a reset of its clock.


def _clashes(clocked: list[tuple[float, Attempt]]) -> set[tuple[tuple[str, str], str]]:
    """The timelines and days on which two takes overlap. Nobody films two at once, so a clock is wrong there."""
    ends: dict[tuple[str, str], float] = {}
    found = set()
    for start_s, attempt in clocked:
        for line in attempt.timelines:
            if start_s < ends.get(line, -math.inf) - _CLOCK_STEP_S:
                found.add((line, attempt.day))
            ends[line] = max(ends.get(line, -math.inf), start_s + attempt.seconds)
    return found


def charges(attempts: list[Attempt], trust_clocks: bool = True) -> list[Charge]:
    """A take that starts a run is given its operator's usual reset. Without trust, no two rigs share a clock."""
    clocked = [(each.start_s, each) for each in attempts if each.start_s is not None]
    clocked.sort(key=lambda pair: (pair[0], pair[1].seconds, pair[1].operator, pair[1].rig))
    clashes = _clashes(clocked)

    def timelines(each: Attempt) -> list[tuple[str, ...]]:
        apart = {
            line
            for line in each.timelines
            if line[0] == "operator" and (not trust_clocks or (line, each.day) in clashes)
        }
        return [(*line, each.rig) if line in apart else line for line in each.timelines]

    latest: dict[tuple[str, ...], tuple[float, int]] = {}  # When each timeline's work ends, and with which take.
    worked: dict[int, float] = {}
    in_a_run = set[int]()
    resets = defaultdict[str, list[float]](list)
    for index, (start_s, attempt) in enumerate(clocked):
        end_s = start_s + attempt.seconds
        free_s, before = max((latest[line] for line in timelines(attempt) if line in latest), default=(-math.inf, 0))
        if start_s - free_s < _BREAK_S:
            worked[index] = max(end_s - free_s, 0)
            resets[attempt.operator].append(max(start_s - free_s, 0))
            in_a_run |= {index, before}
        for line in timelines(attempt):
            latest[line] = max(latest.get(line, (-math.inf, 0)), (end_s, index))
    usual = defaultdict(float, {operator: median_high(own) for operator, own in resets.items()})
    found = [Charge(each, each.seconds, False) for each in attempts if each.start_s is None]
    for index, (_, attempt) in enumerate(clocked):
        seconds = worked.get(index, attempt.seconds + usual[attempt.operator])
        is_doubtful = any((line, attempt.day) in clashes for line in attempt.timelines if line[0] == "rig")
        found.append(Charge(attempt, seconds, index in in_a_run, is_doubtful))
    return found


def _rounded(value: float, digits: int, threshold: float) -> float:
    """Never up to a threshold that it misses."""
    near = round(value, digits)
    return math.floor(value * 10**digits) / 10**digits if value < threshold <= near else near


def _count(attempts: Iterable[Attempt]) -> int:
    return sum(each.parts for each in attempts)


def _timed(charged: list[Charge]) -> tuple[list[Attempt], float]:
    """And their hours."""
    timed = [each for each in charged if each.is_timed]
    return [each.attempt for each in timed], math.fsum(each.seconds for each in timed) / 3600


def _certification(charged: list[Charge], terms: Terms) -> str:
    every = [each.attempt for each in charged if each.attempt.loss != DUPLICATE]
    timed, hours = _timed(charged)
    if _count(timed) < FEWEST_TAKES or not hours or hours < terms.certify_hours:
        return "too little"

    def passes(pending: bool) -> bool:
        """If all that await review were accepted, or none."""
        timely, usable = (
            _count(each for each in group if each.is_usable or (pending and each.undecided)) for group in (timed, every)
        )
        return timely / hours >= terms.certify_rate - 1e-9 and usable / _count(every) >= terms.certify_pass - 1e-9

    return "yes" if passes(False) else "after review" if passes(True) else "no"


def figures(charged: list[Charge], warily: list[Charge], terms: Terms) -> dict[str, Any]:
    """Rates and costs are of the timed takes alone. The others' footage would make them look too good.

    `warily` are the same takes, charged as if no two rigs' clocks agreed.
    """
    every = [each.attempt for each in charged]
    timed, timed_hours = _timed(charged)
    usable, timely = (_count(each for each in group if each.is_usable) for group in (every, timed))
    losses = Counter[str]()
    lost_s = defaultdict[str, float](float)
    for each in every:
        if each.loss:
            losses[each.loss] += each.parts
            lost_s[each.loss] += each.seconds
    decided = usable + losses.total() - losses[DUPLICATE]
    certification = _certification(charged, terms)
    is_doubtful = any(each.is_doubtful for each in charged) or _certification(warily, terms) == "no"
    if certification in ("yes", "after review") and is_doubtful:
        certification = "check clocks"
    return {
        "demonstrations": _count(every),
        "usable": usable,
        "to_review": _count(each for each in every if each.undecided),
        "hours": round(math.fsum(each.seconds for each in charged if each.attempt.loss != DUPLICATE) / 3600, 3),
        "usable_an_hour": _rounded(timely / timed_hours, 1, terms.certify_rate) if timed_hours else None,
        "pass_rate": _rounded(usable / decided, 3, terms.certify_pass) if decided else None,
        "cost_each": round(terms.hourly_rate * timed_hours / timely, 3)
        if terms.hourly_rate is not None and timely
        else None,
        "losses": dict(sorted(losses.items(), key=lambda pair: (-round(lost_s[pair[0]], 3), -pair[1], pair[0]))),
        "certification": certification,
        "timed_hours": round(timed_hours, 3),
        "untimed": _count(every) - _count(timed) - losses[DUPLICATE],
    }


def by_group(attempts: list[Attempt], terms: Terms) -> dict[str, Any]:
    both = charges(attempts), charges(attempts, trust_clocks=False)
    groups = {}
    for kind in ("operator", "rig", "day", "session"):
        members = defaultdict[str, tuple[list[Charge], list[Charge]]](lambda: ([], []))
        for way, charged in enumerate(both):
            for charge in charged:
                members[getattr(charge.attempt, kind)][way].append(charge)
        groups[kind] = {name: figures(*members[name], terms) for name in sorted(members)}
    return {"total": figures(*both, terms), "by": groups}
