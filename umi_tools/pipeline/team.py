"""`umi report`: many sessions together."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from umi_tools.calibration.lenses import difference_rad
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.lens import Lens
from umi_tools.qa.yields import Attempt, Terms, by_group

from .decisions import read_decisions

_UNKNOWN = "unknown"
_DRIFT_DEG, _DRIFT_MM = 0.4, 1.0


def output_folders(folders: Iterable[Path]) -> list[Path]:
    found = []
    for parent, inside, files in (step for folder in folders for step in os.walk(folder)):
        inside[:] = [] if "summary.json" in files else sorted(name for name in inside if name[0] != ".")
        found += [Path(parent).resolve()] * ("summary.json" in files)
    if not found:
        raise UmiError(
            "no_outputs",
            "There is no output of `umi process` there.",
            "Name output folders, or a folder that holds them.",
        )
    return list(dict.fromkeys(found))


def read_summary(output: Path) -> dict[str, Any]:
    """With the review's decisions, as they are now, in each entry's metadata."""
    decisions = read_decisions(output)
    try:
        content = json.loads((output / "summary.json").read_bytes())
        if content["schema"] != 1:
            raise ValueError("it is from a later umi")
        for entry in content["episodes"]:
            noted = {
                key: value for key, value in entry.get("metadata", {}).items() if key not in ("decision", "success")
            }
            before = {"success": entry["noted_success"]} if entry.get("noted_success") else {}
            entry["metadata"] = noted | before | decisions.get(entry["id"], {})
        return content
    except (ValueError, KeyError, TypeError) as error:
        raise UmiError(
            "bad_summary", f"It is not umi's summary: {error}.", "Run `umi process` again.", output / "summary.json"
        ) from error


def session_name(output: Path, among: list[Path]) -> str:
    named = [each.parent if each.name == "umi_output" else each for each in (output, *among)]
    return named[0].relative_to(Path(os.path.commonpath([each.parent for each in named]))).as_posix()


def _attempt(entry: dict[str, Any], session: str) -> Attempt:
    noted, codes = entry["metadata"], [each["code"] for each in entry["findings"] if each["code"] != "unsuccessful"]
    undecided = (
        entry["status"] == "flagged" and "decision" not in noted and bool(codes) and noted.get("success") != "false"
    )
    losses = {
        codes[-1] if codes else "failed": entry["status"] == "failed",
        "rejected_in_review": noted.get("decision") == "reject",
        "unsuccessful": noted.get("success") == "false",
    }
    loss = next((name for name, lost in losses.items() if lost), codes[0] if undecided else None)
    try:
        started = datetime.fromisoformat(noted.get("started", "")).replace(tzinfo=UTC)
    except ValueError:
        started = None
    day = noted.get("day") or (started.date().isoformat() if started else _UNKNOWN)
    return Attempt(
        session,
        noted.get("operator", _UNKNOWN),
        noted.get("rig", _UNKNOWN),
        day,
        started.timestamp() if started else None,
        entry["filmed_s"],
        loss,
        undecided,
    )


def _drift(sessions: list[tuple[str, str, Path]]) -> Iterator[dict[str, Any]]:
    """Each camera and gripper in each session, against the first in which it was calibrated."""
    firsts: dict[str, Any] = {}
    for day, name, output in sorted(sessions):
        if not (output / "calibration.json").is_file():
            continue
        content = json.loads((output / "calibration.json").read_bytes())
        lenses = {part: Lens(**camera["lens"]) for part, camera in content["cameras"].items() if "lens" in camera}
        for part, now in (lenses | {part: rail["closed"] for part, rail in content["rails"].items()}).items():
            if not part.startswith(_UNKNOWN):
                first, is_lens = firsts.setdefault(part, now), part in lenses
                change = float(np.degrees(difference_rad(first, now)) if is_lens else 1e3 * (now - first))
                drifted = abs(change) > (_DRIFT_DEG if is_lens else _DRIFT_MM)
                yield {
                    "part": part,
                    "session": name,
                    "day": day,
                    "change": round(change, 3),
                    "unit": "°" if is_lens else "mm",
                    "drifted": drifted,
                }


def team_report(folders: Iterable[Path], terms: Terms) -> dict[str, Any]:
    outputs, attempts, sessions, findings, seen = output_folders(folders), [], [], list[Finding](), set()
    for output in outputs:
        name = session_name(output, outputs)
        try:
            entries = read_summary(output)["episodes"]
        except UmiError as error:
            findings.append(error.finding)
            continue
        # Those of `umi retarget` are another session's, and a session processed twice counts once.
        new = [
            entry
            for entry in entries
            if not entry["id"].startswith("episode_") and (not entry["filmed_s"] or entry["id"] not in seen)
        ]
        if len(new) < len(entries):
            findings.append(
                Finding(
                    "duplicate",
                    f"{len(entries) - len(new)} of its demonstrations are another folder's.",
                    "They count once.",
                    source=name,
                )
            )
        seen |= {entry["id"] for entry in new}
        attempts += (own := [_attempt(entry, name) for entry in new])
        sessions += [(min(attempt.day for attempt in own), name, output)] if own else []
    if not attempts:
        raise UmiError.of(
            findings[0]
            if findings
            else Finding("no_outputs", "They hold no demonstrations.", "Process a session first.")
        )
    if any(attempt.start_s is None and attempt.seconds for attempt in attempts):
        findings.append(
            Finding(
                "no_clock",
                "Some demonstrations have no start time, so their hours are only their footage.",
                "Set the cameras' clocks.",
            )
        )
    return {
        "schema": 1,
        "terms": asdict(terms),
        **by_group(attempts, terms),
        "drift": list(_drift(sessions)),
        "findings": list(map(asdict, findings)),
    }
