"""Many sessions together: yield, cost and drift."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np

from umi_tools.calibration.lenses import difference_rad
from umi_tools.core.episode import Status
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.text.documents import parse_json
from umi_tools.core.vision.lens import Lens
from umi_tools.datasets.curation import decisions
from umi_tools.datasets.outputs.reviewed import as_it_will_be
from umi_tools.datasets.outputs.summary import Outcome, TakeSummary
from umi_tools.qa.groups import usual_spellings
from umi_tools.qa.yields import DUPLICATE, UNKNOWN, Attempt, Terms, by_group
from umi_tools.runtime.log import FILE as LOG
from umi_tools.runtime.storage.stand_ins import fetch

from .corpus import copies_among, corpus
from .folders import Output, find_outputs

_DRIFT_DEG = 0.4
_DRIFT_MM = 1.0
_LEFT_OUT = "That folder is left out of every figure."
_SET_CLOCKS = "Set the cameras' clocks, and film takes one after another."


def _attempt(take: TakeSummary, session: str) -> Attempt:
    noted = take.metadata
    try:
        started = datetime.fromisoformat(noted.get("started", ""))
        started = started if started.tzinfo else started.replace(tzinfo=UTC)
    except ValueError:
        started = None
    day = noted.get("day") or (started.date().isoformat() if started else UNKNOWN)
    who = noted.get("operator", UNKNOWN), noted.get("rig", UNKNOWN)
    start_s = started.timestamp() if started and take.loss != DUPLICATE else None
    return Attempt(session, *who, day, start_s, take.filmed_s, take.loss, take.outcome == Outcome.TO_REVIEW, take.parts)


def _attempts(takes: list[TakeSummary], session: str) -> list[Attempt]:
    """A clip that cannot be read says neither when nor by what it was filmed, so it goes with most of its folder."""
    attempts = [_attempt(take, session) for take in takes]

    def usual(values: Iterable[str]) -> str:
        return mode([value for value in values if value != UNKNOWN] or [UNKNOWN])

    day = usual(each.day for each in attempts)
    rig = usual(each.rig for each in attempts)
    return [
        each
        if each.seconds
        else replace(each, day=each.day if each.day != UNKNOWN else day, rig=each.rig if each.rig != UNKNOWN else rig)
        for each in attempts
    ]


def _as_one_name(attempts: list[Attempt]) -> list[Attempt]:
    operators = usual_spellings(each.operator for each in attempts)
    rigs = usual_spellings(each.rig for each in attempts)
    return [replace(each, operator=operators[each.operator], rig=rigs[each.rig]) for each in attempts]


def _every_review(outputs: list[Output]) -> dict[str, dict[str, str]]:
    """By demonstration, from every folder. The newer word counts, but a rejection holds, as in an export."""
    steps = [step for output in outputs for step in decisions.read_steps(output.path)]
    reviews = defaultdict[str, dict[str, str]](dict)
    for step in sorted(steps, key=lambda step: step.at or 0):
        reviews[step.id] |= step.said()
    for output in outputs:
        for id, said in decisions.read_decisions(output.path).items():
            if said.get("decision") == "reject":
                reviews[id]["decision"] = "reject"
    return reviews


def _precedence(output: Output) -> tuple[object, ...]:
    """The later run is first, by its log. A copy has the same log, and was written later or has a longer name."""
    log = output.path / LOG
    times = re.findall(rb"^\d{4}-\d\d-\d\d [\d:,]+", fetch(log).read_bytes(), re.MULTILINE) if log.is_file() else []
    return max(times, default=b""), -(output.path / "summary.json").stat().st_mtime_ns, -len(output.name)


def _calibrated_parts(output: Path) -> dict[str, Lens | float]:
    """Each camera's lens, and how far apart each gripper's tags are when it is shut."""
    path = output / "calibration.json"
    if not path.is_file():
        return {}
    try:
        content = parse_json(path.read_bytes())
        lenses = {part: Lens(**camera["lens"]) for part, camera in content["cameras"].items() if "lens" in camera}
        parts = lenses | {part: float(rail["closed"]) for part, rail in content["rails"].items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        message = "It is empty or damaged, so this session is left out of the drift."
        raise UmiError("bad_calibration", message, "Run `umi process` on the session again.", path) from error
    return {part: value for part, value in parts.items() if not part.startswith(UNKNOWN)}


def _drift(sessions: list[tuple[str, str, dict[str, Lens | float]]]) -> Iterator[dict[str, Any]]:
    """Each camera and gripper in each session, against the first in which it was calibrated."""
    firsts: dict[str, Any] = {}
    for day, name, parts in sorted(sessions, key=lambda session: session[:2]):
        for part, now in parts.items():
            first = firsts.setdefault(part, now)
            if isinstance(now, Lens):
                change = float(np.degrees(difference_rad(first, now)))
                unit = "°"
                most = _DRIFT_DEG
            else:
                change = 1e3 * (now - first)
                unit = "mm"
                most = _DRIFT_MM
            where = {"part": part, "session": name, "day": day}
            yield where | {"change": round(change, 3), "unit": unit, "drifted": abs(change) > most}


def _identity(take: TakeSummary) -> tuple[str, str | None]:
    """The id of a clip that could not be used is only its name, which cards reuse."""
    return take.id, take.metadata.get("started") if take.status == Status.FAILED else None


def _not_yet_counted(output: Output, seen: set[tuple[str, str | None]]) -> list[TakeSummary]:
    """Those of `umi retarget` are another session's. An unreadable clip is a repeat only among repeats."""
    own = output.summary.episodes if output.summary.command == "process" else ()
    is_a_repeat = any(take.filmed_s and _identity(take) in seen for take in own)
    return [take for take in own if _identity(take) not in seen or not (take.filmed_s or is_a_repeat)]


def team_report(folders: Iterable[Path], terms: Terms) -> dict[str, Any]:
    outputs, left_out = find_outputs(folders)
    findings = [replace(each, message=f"{each.message} {_LEFT_OUT}") for each in left_out]
    reviews = _every_review(outputs)
    attempts = []
    sessions = []
    takes = []
    seen: set[tuple[str, str | None]] = set()
    copied = copies_among(outputs)
    for output in sorted(outputs, key=_precedence, reverse=True):
        new = [as_it_will_be(output.path, take, reviews.get(take.id, {})) for take in _not_yet_counted(output, seen)]
        new = [replace(take, held_back=DUPLICATE) if take.id in copied else take for take in new]
        seen |= set(map(_identity, new))
        takes += new
        if copies := len(output.summary.episodes) - len(new):
            message = f"{copies} of its demonstrations are another folder's."
            findings.append(Finding("duplicate", message, "They count once, with both reviews.", source=output.name))
        if made := _attempts(new, output.name):
            attempts += made
            try:
                sessions.append((min(attempt.day for attempt in made), output.name, _calibrated_parts(output.path)))
            except UmiError as error:
                findings.append(error.finding)
    if not attempts:
        none = Finding("no_outputs", "They hold no demonstrations.", "Process a session first.")
        raise UmiError.of(findings[0] if findings else none)
    report: dict[str, Any] = {"schema": 1, "terms": asdict(terms)} | by_group(_as_one_name(attempts), terms)
    if untimed := report["total"]["untimed"]:
        message = (
            f"{untimed} take(s) have no start time, or no other take near them, so rates and costs leave them out."
        )
        findings.append(Finding("no_clock", message, _SET_CLOCKS))
    if "check clocks" in (each["certification"] for each in report["by"]["operator"].values()):
        message = (
            "An operator passes only if the cameras' clocks are right, and by those some takes overlap or interleave."
        )
        findings.append(Finding("clock_skew", message, "Compare the cameras' clocks before you certify."))
    return report | {"corpus": corpus(takes), "drift": list(_drift(sessions)), "findings": list(map(asdict, findings))}
