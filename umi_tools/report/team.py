"""Many sessions together: yield, cost and drift."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from umi_tools.calibration.lenses import difference_rad
from umi_tools.core.episode import Standing
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.lens import Lens
from umi_tools.datasets.summary import TakeSummary, reviewed_summary
from umi_tools.qa.yields import Attempt, Terms, by_group

_UNKNOWN = "unknown"
_DRIFT_DEG = 0.4
_DRIFT_MM = 1.0
_NO_CLOCK = Finding(
    "no_clock",
    "Some demonstrations have no start time, so their hours are only their footage.",
    "Set the cameras' clocks.",
)


def output_folders(folders: Iterable[Path]) -> list[Path]:
    found = []
    for parent, inside, files in (step for folder in folders for step in os.walk(folder)):
        inside[:] = sorted(name for name in inside if name[0] != ".")
        if "summary.json" in files:
            found.append(Path(parent).resolve())
            inside.clear()
    if not found:
        remedy = "Name output folders, or a folder that holds them."
        raise UmiError("no_outputs", "There is no output of `umi process` there.", remedy)
    return list(dict.fromkeys(found))


def session_name(output: Path, among: list[Path]) -> str:
    named = [each.parent if each.name == "umi_output" else each for each in (output, *among)]
    return named[0].relative_to(Path(os.path.commonpath([each.parent for each in named]))).as_posix()


def _loss(take: TakeSummary) -> tuple[str | None, bool]:
    """Why it is not usable, if it is not, and whether a review could change that."""
    codes = [finding.code for finding in take.findings if finding.code != "unsuccessful"]
    if take.standing == Standing.FAILED:
        return codes[-1] if codes else "failed", False
    if take.standing == Standing.REJECTED:
        return "rejected_in_review", False
    if take.metadata.get("success") == "false":
        return "unsuccessful", False
    return (codes[0], True) if take.standing == Standing.UNREVIEWED and codes else (None, False)


def _attempt(take: TakeSummary, session: str) -> Attempt:
    noted = take.metadata
    try:
        started = datetime.fromisoformat(noted.get("started", "")).replace(tzinfo=UTC)
    except ValueError:
        started = None
    day = noted.get("day") or (started.date().isoformat() if started else _UNKNOWN)
    who = noted.get("operator", _UNKNOWN), noted.get("rig", _UNKNOWN)
    return Attempt(session, *who, day, started.timestamp() if started else None, take.filmed_s, *_loss(take))


def _calibrated_parts(output: Path) -> dict[str, Lens | float]:
    """Each camera's lens, and how far apart each gripper's tags are when it is shut."""
    path = output / "calibration.json"
    if not path.is_file():
        return {}
    try:
        content = json.loads(path.read_bytes())
        lenses = {part: Lens(**camera["lens"]) for part, camera in content["cameras"].items() if "lens" in camera}
        parts = lenses | {part: float(rail["closed"]) for part, rail in content["rails"].items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        message = "It is empty or damaged, so this session is left out of the drift."
        raise UmiError("bad_calibration", message, "Run `umi process` on the session again.", path) from error
    return {part: value for part, value in parts.items() if not part.startswith(_UNKNOWN)}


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


def team_report(folders: Iterable[Path], terms: Terms) -> dict[str, Any]:
    outputs = output_folders(folders)
    attempts = []
    sessions = []
    findings = []
    seen: set[str] = set()
    for output in outputs:
        name = session_name(output, outputs)
        try:
            summary = reviewed_summary(output)
            # Those of `umi retarget` are another session's, and a session processed twice counts once.
            own = summary.episodes if summary.command == "process" else ()
            new = [take for take in own if not take.filmed_s or take.id not in seen]
            if copies := len(summary.episodes) - len(new):
                message = f"{copies} of its demonstrations are another folder's."
                findings.append(Finding("duplicate", message, "They count once.", source=name))
            seen |= {take.id for take in new}
            if made := [_attempt(take, name) for take in new]:
                attempts += made
                sessions.append((min(attempt.day for attempt in made), name, _calibrated_parts(output)))
        except UmiError as error:
            findings.append(error.finding)
    if not attempts:
        none = Finding("no_outputs", "They hold no demonstrations.", "Process a session first.")
        raise UmiError.of(findings[0] if findings else none)
    if any(attempt.start_s is None and attempt.seconds for attempt in attempts):
        findings.append(_NO_CLOCK)
    report = {"schema": 1, "terms": asdict(terms)} | by_group(attempts, terms)
    return report | {"drift": list(_drift(sessions)), "findings": list(map(asdict, findings))}
