"""`umi batch`: many sessions, on this machine or on a Ray cluster. Either way each goes through `process`."""

import errno
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from contextlib import ExitStack, redirect_stdout
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from umi_tools.calibration.priors import Priors
from umi_tools.config import Settings, load_settings
from umi_tools.core.episode import Status
from umi_tools.core.findings import Finding, UmiError
from umi_tools.datasets.curation.selection import Filter
from umi_tools.hands.detection.model import hand_model
from umi_tools.ingest.batches import find_sessions
from umi_tools.ingest.folders import shown
from umi_tools.retarget.models.names import robot_or_none
from umi_tools.runtime.cluster import LOST, ClusterWorkers, joined_cluster, run_tasks
from umi_tools.runtime.storage.addresses import address_of, with_urls
from umi_tools.runtime.storage.mirror import local, mirroring
from umi_tools.runtime.versions import version_of
from umi_tools.runtime.workers import Progress, Workers, quiet

from .export import ExportRequest, export
from .process import process
from .request import ProcessRequest

_Row = dict[str, Any]
_LOOSE = Finding("unused", "It lies beside sessions, and in none of them.", "Move it into a session's folder.")
_BAD_NODE = Finding(
    "bad_node",
    "A node has another version of umi, or does not see the session or a file that the options name.",
    "Install one version on all, and keep those in a bucket or on a shared disk.",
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
    # Ray prints its news of lost workers.
    with redirect_stdout(sys.stderr), ExitStack() as stack:
        nodes = stack.enter_context(joined_cluster(request.ray)) if request.ray else []
        for index, row in _results(requests, nodes, progress):
            name = shown(requests[index].session, root if requests[index].session != root else root.parent)
            rows[index] = {"session": name} | (row or _failed(LOST))
            progress("Sessions", len(rows), len(requests))
        ordered = [rows[index] for index in range(len(requests))]
        outputs = [row["output"] for row in ordered if row["output"]]
        merged = None
        if request.merge and outputs:
            call = outputs, request.merge.absolute(), each
            is_on_a_node = nodes and all(map(address_of, (*outputs, request.merge)))
            merged = next(run_tasks(_merge, [(*call, quiet)], 1))[1] if is_on_a_node else _merge(*call, progress)
            merged = merged or {"dataset": None, "findings": [asdict(LOST)]}
    findings = [asdict(_LOOSE.about(shown(path, root))) for path in loose]
    return {"schema": 1, "sessions": ordered, "merged": merged, "findings": findings}


def _results(requests: list[ProcessRequest], nodes: list[int], progress: Progress) -> Iterable[tuple[int, _Row | None]]:
    """`nodes` has each node's cores, on a cluster. A task that is run again goes on from what the cache has."""
    if not (nodes and requests):
        return enumerate(_run_session(each, progress) for each in requests)
    first = requests[0]
    is_in_buckets = address_of(first.session) and address_of(first.output)
    spread = bool(is_in_buckets and len(requests) < len(nodes) and not first.settings.hands.overlay)
    cores = 1 if spread else min(first.jobs, max(nodes))
    shared = version_of(__name__), Path.cwd(), os.environ.get("UMI_HAND_MODEL"), spread
    return run_tasks(_task, [(replace(each, jobs=cores), *shared) for each in requests], cores)


def _task(request: ProcessRequest, version: str, folder: Path, model: str | None, spread: bool) -> _Row:
    named = filter(None, (request.session, request.calibration, request.sheet))
    if version != version_of(__name__) or not all(address_of(each) or each.exists() for each in named):
        return _failed(_BAD_NODE)
    if folder.is_dir():
        os.chdir(folder)  # Settings may name files by relative paths.
    hands = replace(request.settings.hands, model=request.settings.hands.model or model)
    request = replace(request, settings=replace(request.settings, hands=hands))
    workers = partial(ClusterWorkers, str(request.session), partial(_prepare_node, request.settings))
    return _run_session(request, quiet, workers if spread else Workers)


def _prepare_node(settings: Settings) -> None:
    if settings.tool == "hands":
        hand_model(settings.hands.model)


def _failed(finding: Finding) -> _Row:
    return {"output": None, "accepted": 0, "flagged": 0, "failed": 0, "kept_s": 0.0, "findings": [asdict(finding)]}


def _run_session(request: ProcessRequest, progress: Progress, workers: Callable[..., Workers] = Workers) -> _Row:
    """Only a full disk stops the batch, since it would spoil every later session too."""
    try:
        with mirroring():
            places: dict[str, Any] = {key: local(path) for key, path in vars(request).items() if isinstance(path, Path)}
            summary = process(replace(request, **places), progress, workers)
    except UmiError as error:
        return _failed(error.finding)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        cause = traceback.format_exception_only(error)[-1].strip()
        return _failed(Finding("crashed", f"umi failed on it ({cause}).", "Please report it, with its umi.log."))
    failures = [finding for take in summary.episodes if take.status == Status.FAILED for finding in take.findings]
    return {
        "output": with_urls(str(request.output)) if summary.datasets else None,
        **{status.value: summary.count(status) for status in Status},
        "kept_s": round(sum(take.kept_s for take in summary.episodes), 2),
        "findings": list(map(asdict, (*summary.findings, *failures))),
    }


def _merge(outputs: list[str], destination: Path, each: ProcessRequest, progress: Progress) -> dict[str, Any]:
    """The sessions' images have been treated, and their takes judged, already."""
    images = replace(load_settings().images, level=each.settings.images.level)
    settings = replace(each.settings, images=images, given=frozenset())
    try:
        with mirroring():
            places = tuple(map(local, outputs)), local(destination)
            rules = Filter(each.only_accepted)
            return export(
                ExportRequest(*places, next(iter(each.formats), None), settings, each.fps, rules=rules), progress
            )
    except UmiError as error:
        return {"dataset": None, "findings": [asdict(error.finding)]}
