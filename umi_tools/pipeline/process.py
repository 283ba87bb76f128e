"""`umi process`, from end to end."""

import json
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from umi_tools.calibration.files import as_json
from umi_tools.core.findings import Finding
from umi_tools.formats import FORMATS
from umi_tools.ingest.encoder_log import find_logs
from umi_tools.ingest.metadata import Notes, read_metadata
from umi_tools.ingest.session import find_footage, other_videos
from umi_tools.qa.insights import insights
from umi_tools.qa.verdict import Status
from umi_tools.report.pages import report_page
from umi_tools.report.summary import summary
from umi_tools.retarget.robot import Robot

from .calibrating import Calibrator
from .cameras import Cameras
from .datasets.from_entries import source_of
from .datasets.on_arms import for_robot
from .datasets.planning import plan
from .datasets.selecting import merged, split_of
from .datasets.writing import check_replaceable, write_dataset
from .decisions import read_decisions
from .entries import Entry
from .judging import examine, judged, with_notes
from .locking import locked
from .replacing import restore
from .retargeting import load_robot, retarget_all, robot_label
from .session import Session
from .settings import Settings
from .store import Store, key_of
from .worker import use_one_thread
from .workers import Progress, Workers


@dataclass(frozen=True)
class Request:
    session: Path
    output: Path
    settings: Settings
    calibration: Path | None = None
    formats: tuple[str, ...] = ("zarr",)
    fps: float | None = None
    only_accepted: bool = False
    jobs: int = 1
    notes: Notes = field(default_factory=dict)
    sheet: Path | None = None


def _measure(
    request: Request, calibrator: Calibrator, workers: Workers
) -> tuple[list[Entry], list[Finding], dict[str, Any]]:
    """The demonstrations, the findings about the session, and its cameras' clocks."""
    if request.settings.tool == "hands":
        from .egocentric.session import EgocentricSession  # Its libraries are slow to load.

        hands = EgocentricSession(request.settings, calibrator, workers)
        return hands.measure(request.session, request.output), hands.findings, {}
    session = Session(request.settings, calibrator, workers)
    entries = session.measure(find_footage(request.session), find_logs(request.session))
    clocks = {
        name: {"ahead_s": sync.offset_s, "drift_ppm": 1e6 * sync.drift} for name, sync in session.rig.syncs.items()
    }
    return entries, session.findings, clocks


def _is_exported(entry: Entry, only_accepted: bool) -> bool:
    decision, status = entry.metadata.get("decision"), entry.verdict and entry.verdict.status
    return (
        status != Status.FAILED
        and decision != "reject"
        and bool(decision or not only_accepted or status == Status.ACCEPTED)
    )


def _mixed_rates(entries: list[Entry]) -> list[Finding]:
    rates = sorted({round(entry.result.episodes[0].fps) for entry in entries})
    message = f"Demonstrations were filmed at {' and '.join(map(str, rates))} fps, so all are brought to one rate."
    return [Finding("mixed_modes", message, "Use one video mode throughout.")] * (len(rates) > 1)


def _export(
    entries: list[Entry],
    request: Request,
    robot: Robot | None,
    calibration: str | None,
    store: Store,
    progress: Progress,
) -> list[str]:
    settings = request.settings
    source = source_of(entries, entries[0].sources[0], settings, calibration, store)
    source = replace(source, layout=for_robot(source.layout, robot, robot_label(settings.robot))) if robot else source
    slowest = source.layout.fps if _mixed_rates(entries) else None
    share = settings.export.eval_share or 0
    chosen = merged([source], share)[0]
    for format in request.formats:
        path = request.output / FORMATS[format].name
        planned = plan(
            [source],
            format,
            request.fps or (FORMATS[format].fps is None and slowest) or None,
            settings,
            settings.images.output_size,
            share,
        )
        key = key_of(
            planned, source.cards, source.provenance, [(entry.result.episodes, entry.watched) for entry in entries]
        )
        store.write_once(path, key, partial(write_dataset, path=path, chosen=chosen, plan=planned, progress=progress))
    return [FORMATS[format].name for format in request.formats]


def _process(request: Request, cameras: Cameras, robot: Robot | None, progress: Progress) -> dict[str, Any]:
    settings, output, store = request.settings, request.output, Store(request.output)
    metadata = read_metadata(request.session, request.sheet, request.notes)
    read_decisions(output)  # So that a spoilt file is found before the long part.
    store.tidy()
    with closing(Workers(store, request.jobs, progress, settings.run.patience_s)) as workers:
        calibrator = Calibrator(cameras, workers)
        entries, findings, clocks = _measure(request, calibrator, workers)
        examined = examine(entries, settings, workers)
        if robot:
            entries = retarget_all(entries, robot, settings.arm, workers, robot_label(settings.robot))
    entries, unmatched = with_notes(entries, metadata, read_decisions(output))
    entries, members = judged(entries, examined, settings)
    entries.sort(key=lambda entry: split_of(entry.id, settings.export.eval_share or 0) == "eval")
    exported = [entry for entry in entries if _is_exported(entry, request.only_accepted)]
    calibration = as_json(calibrator.result) if calibrator.result.cameras else None
    datasets = _export(exported, request, robot, calibration, store, progress) if exported else []
    rows = [entry.row(_is_exported(entry, request.only_accepted)) for entry in entries]
    content = summary(
        rows,
        [*findings, *unmatched, *other_videos(request.session), *_mixed_rates(exported)],
        datasets,
        robot_label(settings.robot),
        clocks,
    )
    content["insights"] = insights(members, settings.quality.zone)
    page = report_page(request.session.resolve().name, content, {id: each.portrait for id, each in examined.items()})
    # The summary goes last: with it there, the run is whole.
    for name, text in {
        "calibration.json": calibration,
        "report.html": page,
        "summary.json": json.dumps(content, indent=1),
    }.items():
        if text:
            store.write_once(
                output / name, key_of(text), partial(Path.write_text, data=text, encoding="utf-8", errors="replace")
            )
    return content


def process(request: Request, progress: Progress) -> dict[str, Any]:
    """Gives what it writes to summary.json."""
    settings, output = request.settings, request.output
    cameras = Cameras.load(settings.default_camera, request.calibration)
    robot = None if settings.robot.lower() == "none" else load_robot(settings.robot, settings.arm)
    find_footage(request.session, needed=settings.tool == "gripper")
    output.mkdir(parents=True, exist_ok=True)
    use_one_thread()
    with locked(output, output / ".umi-lock"):
        for format in (format for format in request.formats if not FORMATS[format].suffixes):
            restore(output / FORMATS[format].name)
            check_replaceable(output / FORMATS[format].name, format)
        return _process(request, cameras, robot, progress)
