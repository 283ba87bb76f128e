"""`umi batch`: many sessions, on this machine or on a Ray cluster. Either way each goes through `process`."""

import errno
import sys
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from umi_tools.core.findings import Finding, UmiError
from umi_tools.ingest.batches import find_sessions
from umi_tools.ingest.walking import shown

from . import process
from .cameras import Cameras
from .datasets import exporting
from .datasets.selecting import Filter
from .retargeting import load_robot
from .settings import load_settings
from .workers import Progress, quiet

Row = dict[str, Any]
_LOOSE = Finding("unused", "It lies beside sessions, and in none of them.", "Move it into a session's folder.")


@dataclass(frozen=True)
class Request:
    root: Path
    output: Path | None
    each: process.Request  # But for its session and its output.
    merge: Path | None = None
    ray: str | None = None
    shard: tuple[int, int] = (0, 1)


def failed_row(finding: Finding) -> Row:
    return {"output": None, "accepted": 0, "flagged": 0, "failed": 0, "kept_s": 0.0, "findings": [asdict(finding)]}


def run_session(request: process.Request, progress: Progress = quiet) -> Row:
    """Only a full disk stops the batch, since it would spoil every later session too."""
    try:
        summary = process.process(request, progress)
    except UmiError as error:
        return failed_row(error.finding)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        cause = traceback.format_exception_only(error)[-1].strip()
        return failed_row(Finding("crashed", f"umi failed on it ({cause}).", "Run `umi process` on it alone."))
    episodes = summary["episodes"]
    counts = Counter(episode["status"] for episode in episodes)
    return {
        "output": str(request.output) if summary["datasets"] else None,
        **{status: counts[status] for status in ("accepted", "flagged", "failed")},
        "kept_s": round(
            sum(each["end_s"] - each["start_s"] for episode in episodes for each in episode["segments"]), 2
        ),
        "findings": [
            *summary["findings"],
            *(f for episode in episodes if episode["status"] == "failed" for f in episode["findings"]),
        ],
    }


def _locally(requests: list[process.Request], progress: Progress) -> Iterator[tuple[int, Row]]:
    return ((index, run_session(request, progress)) for index, request in enumerate(requests))


def _merge(request: Request, outputs: tuple[Path, ...], progress: Progress) -> dict[str, Any]:
    """The sessions' images have been treated already."""
    assert request.merge
    each = request.each
    settings = replace(each.settings, images=replace(load_settings().images, level=each.settings.images.level))
    try:
        return exporting.export(
            exporting.Request(
                outputs, request.merge, each.formats[0], settings, each.fps, rules=Filter(each.only_accepted)
            ),
            progress,
        )
    except UmiError as error:
        return {"dataset": None, "findings": [asdict(error.finding)]}


def batch(request: Request, progress: Progress) -> dict[str, Any]:
    root, each = request.root.absolute(), request.each
    # A wrong call is found now, and not once for each session.
    Cameras.load(each.settings.default_camera, each.calibration)
    if each.settings.robot.lower() != "none":
        load_robot(each.settings.robot, each.settings.arm)
    sessions, loose = find_sessions(root, each.settings.tool == "hands")
    if not sessions:
        raise UmiError("no_footage", "There is no footage under it.", "Name the folder that holds the sessions.", root)
    sessions = sessions[request.shard[0] :: request.shard[1]]
    requests = [
        replace(
            each,
            session=session,
            output=request.output.absolute() / session.relative_to(root) if request.output else session / "umi_output",
        )
        for session in sessions
    ]
    if request.ray:
        from .cluster import on_ray  # Ray is optional.

        results = on_ray(requests, request.ray)
    else:
        results = _locally(requests, progress)
    rows: dict[int, Row] = {}
    progress("Sessions", 0, len(requests))
    with redirect_stdout(sys.stderr):  # Ray prints its news of lost workers.
        for index, row in results:
            rows[index] = {"session": shown(sessions[index], root if sessions[index] != root else root.parent)} | row
            progress("Sessions", len(rows), len(requests))
    ordered = [rows[index] for index in range(len(requests))]
    outputs = tuple(Path(row["output"]) for row in ordered if row["output"])
    merged = _merge(request, outputs, progress) if request.merge and outputs else None
    return {
        "schema": 1,
        "sessions": ordered,
        "merged": merged,
        "findings": [asdict(_LOOSE.about(shown(path, root))) for path in loose],
    }
