"""`umi batch`: many sessions, on this machine or on a Ray cluster. Either way each goes through `process`."""

import errno
import os
import sys
import traceback
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from umi_tools.calibration.priors import Priors
from umi_tools.config import load_settings
from umi_tools.core.episode import Status
from umi_tools.core.findings import Finding, UmiError
from umi_tools.datasets.curation.selection import Filter
from umi_tools.ingest.batches import find_sessions
from umi_tools.ingest.folders import shown
from umi_tools.retarget.models.loader import robot_or_none
from umi_tools.runtime.cluster import RETRIES, on_ray
from umi_tools.runtime.versions import version_of
from umi_tools.runtime.workers import Progress, quiet

from .export import ExportRequest, export
from .process import process
from .request import ProcessRequest

_Row = dict[str, Any]
_LOOSE = Finding("unused", "It lies beside sessions, and in none of them.", "Move it into a session's folder.")
_LOST = Finding(
    "crashed", f"Its Ray worker was lost {RETRIES + 1} times.", "Run the command again; finished work is kept."
)
_BAD_NODE = Finding(
    "bad_node",
    "A node has another version of umi, or does not see the session or the working folder.",
    "Install one version on all, and run from shared storage.",
)


@dataclass(frozen=True)
class BatchRequest:
    root: Path
    output: Path | None
    each: ProcessRequest  # But for its session and its output.
    merge: Path | None = None
    ray: str | None = None
    shard: tuple[int, int] = (0, 1)


def batch(request: BatchRequest, progress: Progress) -> dict[str, Any]:
    root = request.root.absolute()
    each = request.each
    # A wrong call is found now, and not once for each session.
    Priors.load(each.settings.default_camera, each.calibration)
    robot_or_none(each.settings.robot, each.settings.arm)
    sessions, loose = find_sessions(root, each.settings.tool == "hands")
    if not sessions:
        raise UmiError("no_footage", "There is no footage under it.", "Name the folder that holds the sessions.", root)

    requests = []
    for session in sessions[request.shard[0] :: request.shard[1]]:
        output = request.output.absolute() / session.relative_to(root) if request.output else session / "umi_output"
        requests.append(replace(each, session=session, output=output))
    rows: dict[int, _Row] = {}
    progress("Sessions", 0, len(requests))
    with redirect_stdout(sys.stderr):  # Ray prints its news of lost workers.
        for index, row in _results(requests, request.ray, progress):
            session = requests[index].session
            rows[index] = {"session": shown(session, root if session != root else root.parent)} | (
                row or _failed(_LOST)
            )
            progress("Sessions", len(rows), len(requests))

    ordered = [rows[index] for index in range(len(requests))]
    outputs = tuple(Path(row["output"]) for row in ordered if row["output"])
    merged = _merge(outputs, request.merge, each, progress) if request.merge and outputs else None
    findings = [asdict(_LOOSE.about(shown(path, root))) for path in loose]
    return {"schema": 1, "sessions": ordered, "merged": merged, "findings": findings}


def _results(requests: list[ProcessRequest], ray: str | None, progress: Progress) -> Iterable[tuple[int, _Row | None]]:
    if not (ray and requests):
        return enumerate(_run_session(each, progress) for each in requests)
    # A task that is run again elsewhere goes on from what the cache has.
    shared = version_of(__name__), Path.cwd(), os.environ.get("UMI_HAND_MODEL")
    return on_ray(_task, [(each, *shared) for each in requests], ray, requests[0].jobs)


def _task(given: tuple[ProcessRequest, str, Path, str | None], cores: int) -> _Row:
    request, version, folder, model = given
    if version != version_of(__name__) or not request.session.is_dir() or not folder.is_dir():
        return _failed(_BAD_NODE)
    os.chdir(folder)  # Settings may name files by relative paths.
    hands = replace(request.settings.hands, model=request.settings.hands.model or model)
    return _run_session(replace(request, settings=replace(request.settings, hands=hands), jobs=cores), quiet)


def _failed(finding: Finding) -> _Row:
    return {"output": None, "accepted": 0, "flagged": 0, "failed": 0, "kept_s": 0.0, "findings": [asdict(finding)]}


def _run_session(request: ProcessRequest, progress: Progress) -> _Row:
    """Only a full disk stops the batch, since it would spoil every later session too."""
    try:
        summary = process(request, progress)
    except UmiError as error:
        return _failed(error.finding)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        cause = traceback.format_exception_only(error)[-1].strip()
        return _failed(Finding("crashed", f"umi failed on it ({cause}).", "Please report it, with its umi.log."))
    failures = [finding for take in summary.episodes if take.status == Status.FAILED for finding in take.findings]
    return {
        "output": str(request.output) if summary.datasets else None,
        **{status.value: summary.count(status) for status in Status},
        "kept_s": round(sum(take.kept_s for take in summary.episodes), 2),
        "findings": list(map(asdict, (*summary.findings, *failures))),
    }


def _merge(outputs: tuple[Path, ...], destination: Path, each: ProcessRequest, progress: Progress) -> dict[str, Any]:
    """The sessions' images have been treated, and their takes judged, already."""
    images = replace(load_settings().images, level=each.settings.images.level)
    settings = replace(each.settings, images=images, given=frozenset())
    request = ExportRequest(
        outputs, destination, next(iter(each.formats), None), settings, each.fps, rules=Filter(each.only_accepted)
    )
    try:
        return export(request, progress)
    except UmiError as error:
        return {"dataset": None, "findings": [asdict(error.finding)]}
