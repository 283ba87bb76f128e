"""How much usable data people make in an hour, and what it costs.

Each person and each camera has one timeline, whatever folders the takes are in. A take is charged with the time since
the last take on any of its timelines ended. No minute of a person or of a rig is therefore counted twice, and every way
of grouping the takes adds up to the same total.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import median_high
from typing import Any

UNKNOWN = "unknown"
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


def charges(attempts: list[Attempt]) -> list[Charge]:
    """A take that starts a run is given its operator's usual reset."""
    clocked = [(each.start_s, each) for each in attempts if each.start_s is not None]
    clocked.sort(key=lambda pair: (pair[0], pair[1].seconds, pair[1].operator, pair[1].rig))
    latest: dict[tuple[str, str], tuple[float, int]] = {}  # When each timeline's work ends, and with which take.
    worked: dict[int, float] = {}
    in_a_run = set[int]()
    resets = defaultdict[str, list[float]](list)
    for index, (start_s, attempt) in enumerate(clocked):
        end_s = start_s + attempt.seconds
        free_s, before = max((latest[line] for line in attempt.timelines if line in latest), default=(-math.inf, 0))
        if start_s - free_s < _BREAK_S:
            worked[index] = max(end_s - free_s, 0)
            resets[attempt.operator].append(max(start_s - free_s, 0))
            in_a_run |= {index, before}
        for line in attempt.timelines:
            latest[line] = max(latest.get(line, (-math.inf, 0)), (end_s, index))
    usual = defaultdict(float, {operator: median_high(own) for operator, own in resets.items()})
    found = [Charge(each, each.seconds, False) for each in attempts if each.start_s is None]
    for index, (_, attempt) in enumerate(clocked):
        found.append(Charge(attempt, worked.get(index, attempt.seconds + usual[attempt.operator]), index in in_a_run))
    return found


def pass_rate(usable: int, lost: int) -> float | None:
    return round(usable / (usable + lost), 3) if usable + lost else None


def _rounded(value: float, digits: int, threshold: float) -> float:
    """Never up to a threshold that it misses."""
    near = round(value, digits)
    return math.floor(value * 10**digits) / 10**digits if value < threshold <= near else near


def _certification(every: list[Attempt], timed: list[Attempt], hours: float, terms: Terms) -> str:
    if len(timed) < FEWEST_TAKES or not hours or hours < terms.certify_hours:
        return "too little"

    def passes(pending: bool) -> bool:
        """If all that await review were accepted, or none."""
        timely, usable = (
            sum(each.is_usable or (pending and each.undecided) for each in group) for group in (timed, every)
        )
        return timely / hours >= terms.certify_rate - 1e-9 and usable / len(every) >= terms.certify_pass - 1e-9

    return "yes" if passes(False) else "after review" if passes(True) else "no"


def figures(charged: list[Charge], terms: Terms) -> dict[str, Any]:
    """Rates and costs are of the timed takes alone. The others' footage would make them look too good."""
    every = [each.attempt for each in charged]
    timed = [each.attempt for each in charged if each.is_timed]
    timed_hours = math.fsum(each.seconds for each in charged if each.is_timed) / 3600
    usable = sum(each.is_usable for each in every)
    timely = sum(each.is_usable for each in timed)
    losses = Counter(each.loss for each in every if each.loss)
    decided = usable + losses.total()
    certification = _certification(every, timed, timed_hours, terms)
    return {
        "demonstrations": len(every),
        "usable": usable,
        "to_review": sum(each.undecided for each in every),
        "hours": round(math.fsum(each.seconds for each in charged) / 3600, 3),
        "usable_an_hour": _rounded(timely / timed_hours, 1, terms.certify_rate) if timed_hours else None,
        "pass_rate": _rounded(usable / decided, 3, terms.certify_pass) if decided else None,
        "cost_each": round(terms.hourly_rate * timed_hours / timely, 3)
        if terms.hourly_rate is not None and timely
        else None,
        "losses": dict(sorted(losses.items(), key=lambda pair: (-pair[1], pair[0]))),
        "certification": certification,
        "timed_hours": round(timed_hours, 3),
        "untimed": len(every) - len(timed),
    }


def by_group(attempts: list[Attempt], terms: Terms) -> dict[str, Any]:
    charged = charges(attempts)
    groups = {}
    for kind in ("operator", "rig", "day", "session"):
        members = defaultdict(list)
        for charge in charged:
            members[getattr(charge.attempt, kind)].append(charge)
        groups[kind] = {name: figures(members[name], terms) for name in sorted(members)}
    return {"total": figures(charged, terms), "by": groups}
