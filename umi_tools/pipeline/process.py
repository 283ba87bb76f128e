"""`umi process`: from a folder of footage to datasets, a report and a summary."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from umi_tools.calibration.files import calibration_text
from umi_tools.calibration.priors import Priors
from umi_tools.calibration.session import Session
from umi_tools.config import Settings
from umi_tools.core.episode import Episode
from umi_tools.core.findings import Finding, UmiError
from umi_tools.datasets.curation import curated
from umi_tools.datasets.decisions import read_decisions
from umi_tools.datasets.labels import rejected_ids, with_decisions, with_notes
from umi_tools.datasets.manifest import ListedEpisode, without_repeats
from umi_tools.datasets.ownership import RUN_FILES, card_path, check_output_folder, remove_stale_datasets
from umi_tools.datasets.planning import Plan, plan
from umi_tools.datasets.selection import Filter, select, with_splits
from umi_tools.datasets.summary import Summary, summarise
from umi_tools.datasets.writers import WRITERS
from umi_tools.datasets.writing import write_dataset
from umi_tools.ingest.devices import find_recordings
from umi_tools.ingest.leftovers import leftovers
from umi_tools.ingest.metadata import Metadata, Notes, read_metadata
from umi_tools.ingest.sensors.options import read_options
from umi_tools.ingest.session import find_footage
from umi_tools.qa.examination import examine, up_to_date
from umi_tools.qa.insights import with_insights
from umi_tools.qa.judging import judge
from umi_tools.qa.scoring import scored
from umi_tools.report.pages import report_page
from umi_tools.retarget.drawing import with_robot_drawn
from umi_tools.retarget.episodes import retarget, without_arm_findings
from umi_tools.retarget.loading import robot_label, robot_or_none
from umi_tools.retarget.robot import Robot
from umi_tools.review.media import keep_for_review
from umi_tools.runtime.atomic import write_text
from umi_tools.runtime.cache import Cache, key_of
from umi_tools.runtime.locks import locked
from umi_tools.runtime.log import logging_in
from umi_tools.runtime.versions import version_of
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress, Workers

from .gripper_session import measure_grippers
from .tool_choice import is_of_bare_hands

_FILES = "calibration.json", "report.html", "summary.json"


@dataclass(frozen=True)
class ProcessRequest:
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


def process(request: ProcessRequest, progress: Progress) -> Summary:
    # A wrong call is found before the long part.
    settings = request.settings
    output = request.output
    priors = Priors.load(settings.default_camera, request.calibration)
    robot = robot_or_none(settings.robot, settings.arm)
    if settings.images.draw_robot and not robot:
        raise UmiError("bad_setting", "There is no robot to draw.", "Add --robot NAME.", "images.draw_robot")
    find_footage(request.session, needed=not any(find_recordings(request.session)))
    read_options(request.session)
    metadata = read_metadata(request.session, request.sheet, request.notes)
    read_decisions(output)
    check_output_folder(output, "process", request.formats, _FILES, settings)

    output.mkdir(parents=True, exist_ok=True)
    use_one_thread()
    with locked(output, output / ".umi-lock"), logging_in(output):
        cache = Cache(output)
        cache.tidy()
        with closing(Workers(cache, request.jobs, progress, settings.run.patience_s)) as workers:
            session = Session(settings, priors, workers)
            if is_of_bare_hands(session, request.session):
                session.settings = settings.for_hands()
                request = replace(request, settings=session.settings)
                robot = robot_or_none(session.settings.robot, session.settings.arm)
            return _run(request, session, robot, metadata)


def _run(request: ProcessRequest, session: Session, robot: Robot | None, metadata: Metadata) -> Summary:
    settings = request.settings
    label = robot_label(settings.robot)

    episodes = sorted(_measure(request, session), key=lambda each: each.provenance.sources)
    episodes, unmatched = with_notes(episodes, metadata)
    examined, _ = examine(episodes, session.workers.progress)
    episodes = judge(episodes, examined, settings.quality)
    if robot:
        episodes, assumed = retarget(episodes, robot, label, settings.arm, session.workers)
        session.findings += assumed
        if not settings.given & {"robot", "arm"}:
            episodes, remarks = without_arm_findings(episodes, label)
            session.findings += remarks
        if settings.images.draw_robot:
            episodes = [with_robot_drawn(each, robot) for each in episodes]
    decisions = read_decisions(request.output)
    as_filmed = with_decisions(episodes, decisions)
    episodes = scored(curated(as_filmed), settings.quality)
    episodes = with_splits(episodes, settings.export.eval_share or 0)
    chosen, _ = select(episodes, Filter(request.only_accepted))
    plans = [
        _plan(request, session.settings, chosen, format, rejected_ids(decisions))
        for format in request.formats
        if chosen
    ]
    datasets = tuple(_write(request, session, chosen, each) for each in plans)
    notes = dict.fromkeys(finding for each in plans for finding in each.findings)

    examined = up_to_date(examined, episodes)
    summary = Summary(
        datasets=datasets,
        removed=remove_stale_datasets(request.output, datasets, settings),
        robot=label,
        clocks=session.clocks,
        trackers=session.trackers,
        findings=(*session.findings, *unmatched, *_leftovers(request, session), *_mixed_rates(chosen), *notes),
        episodes=summarise(episodes, chosen),
    )
    summary = with_insights(summary, examined, settings.quality.zone)
    keep_for_review(request.output, as_filmed, chosen, session.workers)
    if session.calibration.cameras:
        _write_text(request, session, "calibration.json", calibration_text(session.calibration))
    failed = [each for each in episodes if not each.has_rows]
    page = report_page(request.session.resolve().name, summary, examined, failed, session.masks)
    _write_text(request, session, "report.html", page)
    _write_text(request, session, "summary.json", summary.as_json())  # Last: with it there, the run is whole.
    return summary


def _measure(request: ProcessRequest, session: Session) -> list[Episode]:
    if request.settings.tool == "gripper":
        return measure_grippers(session, request.session)
    from .hand_session import measure_hands  # Its libraries are slow to load.

    return measure_hands(session, request.session, request.output)


def _leftovers(request: ProcessRequest, session: Session) -> list[Finding]:
    settings = request.settings
    datasets = {request.output / WRITERS[name].file_name: WRITERS[name] for name in WRITERS}
    written = [
        *datasets,
        *(card_path(*each) for each in datasets.items()),
        *(request.output / name for name in RUN_FILES),
    ]
    named = [
        Path(name) for name in (settings.robot, settings.default_camera, settings.images.gripper_mask, *settings.files)
    ]
    return leftovers(request.session, [*session.used, *written, *named, request.calibration, request.sheet])


def _mixed_rates(episodes: list[Episode]) -> Iterator[Finding]:
    if len(rates := sorted({round(each.layout.fps) for each in episodes})) > 1:
        message = f"Demonstrations were filmed at {' and '.join(map(str, rates))} fps, so all are brought to one rate."
        yield Finding("mixed_modes", message, "Use one video mode throughout.")


def _plan(
    request: ProcessRequest, settings: Settings, episodes: list[Episode], format: str, rejected: tuple[str, ...]
) -> Plan:
    planned = plan(episodes, format, settings, request.fps, settings.images.output_size)
    return replace(planned, eval_share=settings.export.eval_share or 0, rejected=rejected)


def _write(request: ProcessRequest, session: Session, episodes: list[Episode], planned: Plan) -> str:
    """Gives the dataset's name. It is not written again if nothing that shapes it has changed."""
    format = planned.format
    listing = without_repeats(list(map(ListedEpisode.of, episodes)))
    contents = [key_of(listed, each.streams(), each.images) for listed, each in zip(listing, episodes, strict=True)]
    code = [version_of(each.__module__) for each in (write_dataset, WRITERS[format])]
    path = request.output / WRITERS[format].file_name
    write = partial(write_dataset, path, episodes, planned, session.workers.progress)
    session.workers.cache.write_once(path, key_of(planned, contents, code, WRITERS.versions()), write)
    return path.name


def _write_text(request: ProcessRequest, session: Session, name: str, text: str) -> None:
    path = request.output / name
    session.workers.cache.write_once(path, key_of(text), partial(write_text, path, text))
