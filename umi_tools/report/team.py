"""Many sessions together: yield, cost and drift."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np

from umi_tools.calibration.lenses import difference_rad
from umi_tools.core.documents import parse_json
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.vision.lens import Lens
from umi_tools.datasets.curation import decisions
from umi_tools.datasets.summary import Outcome, TakeSummary
from umi_tools.qa.names import usual_spellings
from umi_tools.qa.yields import UNKNOWN, Attempt, Terms, by_group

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
    start_s = started.timestamp() if started else None
    return Attempt(session, *who, day, start_s, take.filmed_s, take.loss, take.outcome == Outcome.TO_REVIEW)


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

    def changed(output: Output) -> float:
        path = output.path / decisions.FILE
        return path.stat().st_mtime if path.exists() else 0

    reviews: dict[str, dict[str, str]] = {}
    for output in sorted(outputs, key=changed):
        for id, said in decisions.read_decisions(output.path).items():
            before = reviews.get(id, {})
            reviews[id] = before | said | ({"decision": "reject"} if before.get("decision") == "reject" else {})
    return reviews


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


def _not_yet_counted(output: Output, seen: set[str]) -> list[TakeSummary]:
    """Those of `umi retarget` are another session's. An unreadable clip's id is only its name, which cards reuse."""
    own = output.summary.episodes if output.summary.command == "process" else ()
    is_a_repeat = any(take.filmed_s and take.id in seen for take in own)
    return [take for take in own if take.id not in seen or not (take.filmed_s or is_a_repeat)]


def team_report(folders: Iterable[Path], terms: Terms) -> dict[str, Any]:
    outputs, left_out = find_outputs(folders)
    findings = [replace(each, message=f"{each.message} {_LEFT_OUT}") for each in left_out]
    reviews = _every_review(outputs)
    attempts = []
    sessions = []
    seen: set[str] = set()
    # A session that was processed twice counts by its later run.
    for output in sorted(outputs, key=lambda each: -(each.path / "summary.json").stat().st_mtime):
        new = [take.reviewed(reviews.get(take.id, {})) for take in _not_yet_counted(output, seen)]
        seen |= {take.id for take in new}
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
    return report | {"drift": list(_drift(sessions)), "findings": list(map(asdict, findings))}
