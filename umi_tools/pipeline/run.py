"""One run over a session: what it was asked for, measure, finish, and the output folder."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from umi_tools.calibration.priors import Priors
from umi_tools.config import Settings
from umi_tools.core import shipped
from umi_tools.core.captions import SCRATCHED
from umi_tools.core.episode import DEFAULT_TASK, Standing
from umi_tools.core.findings import Finding, UmiError
from umi_tools.datasets.curation.annotations import read_annotations
from umi_tools.datasets.curation.decisions import read_decisions
from umi_tools.datasets.curation.selection import Filter
from umi_tools.datasets.outputs.store import Measured, save_measured
from umi_tools.datasets.outputs.summary import Summary, TakeSummary, summarise, summary_in
from umi_tools.datasets.ownership import check_output_folder, files_of_a_run, held_formats
from umi_tools.ingest.encoder.log import find_logs
from umi_tools.ingest.footage import Footage, find_footage
from umi_tools.ingest.metadata import Metadata, Notes, read_metadata, read_notes_file
from umi_tools.ingest.recorders import list_devices
from umi_tools.ingest.recordings import read_recordings
from umi_tools.ingest.sensors.options import read_options
from umi_tools.retarget.models.names import robot_label, robot_or_none
from umi_tools.review import media
from umi_tools.runtime.atomic import Staging
from umi_tools.runtime.cache import Cache, key_of
from umi_tools.runtime.locks import locked_folder
from umi_tools.runtime.log import logging_in
from umi_tools.runtime.storage.addresses import with_urls
from umi_tools.runtime.storage.mirror import local
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress, Workers

from .finish import Finished, Recipe
from .measure import measure
from .output_folder import RECIPE, Asked, Run, finish_run, load_run, save_run, write_outputs
from .request import ProcessRequest
from .tool_choice import choose_tool

_FILES = "calibration.json", "report.html", RECIPE, "summary.json"
_KEPT = Finding(
    "result_kept",
    "This run gave no episode, so the folder keeps the datasets, the report and the options of the run before.",
    "Mend the causes above, and run it again.",
)


def run_session(request: ProcessRequest, progress: Progress, kind: Callable[..., Workers]) -> Summary:
    # A wrong call is found before the long part.
    output = request.output
    footage = find_footage(request.session, list_devices())
    read_options(request.session)
    read_decisions(output)
    read_annotations(output)
    check_output_folder(
        output, "process", request.formats or held_formats(output) or ["zarr"], _FILES, request.settings
    )
    run = _plan_run(request)
    settings = run.recipe.settings
    priors = Priors.load(settings.default_camera, local(run.asked.calibration) if run.asked.calibration else None)

    output.mkdir(parents=True, exist_ok=True)
    use_one_thread()
    with (
        locked_folder(output),
        logging_in(output),
        kind(Cache(output), request.jobs, progress, settings.run.patience_s) as workers,
    ):
        workers.cache.tidy()
        settings, recognised = _choose_tool(request.session, footage, settings, workers)
        run = run if settings is run.recipe.settings else replace(run, recipe=_with_settings(run.recipe, settings))
        measured = measure(request.session, settings, priors, workers, output / "overlays", _known_files(request, run))
        episodes = [
            replace(each, provenance=replace(each.provenance, session=run.asked.session)) for each in measured.episodes
        ]
        return _finish(
            output, run, replace(measured, episodes=episodes, findings=(*recognised, *measured.findings)), workers
        )


def _finish(output: Path, run: Run, measured: Measured, workers: Workers) -> Summary:
    with Staging() as staging:
        measured = save_measured(output, measured, staging, workers)
        finished = finish_run(output, run, measured, workers)
        if _would_lose_the_last_result(output, finished):
            staging.abandon()
            findings = *measured.findings, *finished.findings, _KEPT
            return Summary(robot=run.recipe.robot_label, findings=findings, episodes=summarise(finished.episodes, ()))
        save_run(output, run, staging)
        staging.then(partial(shutil.rmtree, output / media.FOLDER, ignore_errors=True))
        return write_outputs(output, run, measured, finished, staging, workers)


def _would_lose_the_last_result(output: Path, finished: Finished) -> bool:
    """Whether the folder has datasets, and this run has nothing for them though no person said so."""
    is_by_people = (
        each.standing == Standing.REJECTED or each.metadata.get("success") == "false" or SCRATCHED in each.codes
        for each in finished.episodes
    )
    return bool(held_formats(output) and not finished.chosen and not any(is_by_people))


def _absolute(changes: Any) -> Any:
    """With every file that they name found from anywhere, since a later run may start in another folder."""
    if isinstance(changes, dict):
        return {key: _absolute(value) for key, value in changes.items()}
    if isinstance(changes, list | tuple):
        return type(changes)(map(_absolute, changes))
    is_file = isinstance(changes, str) and len(changes) < 255 and Path(changes).suffix and Path(changes).is_file()
    return str(Path(changes).absolute()) if is_file else changes


def _typed_labels(take: TakeSummary) -> Notes:
    """Its notes, and its task unless that came from a review or an annotation."""
    labels: Notes = {key: (value,) for key, value in take.notes.items()}
    is_typed = take.tasks not in ((), (DEFAULT_TASK,)) and "corrected_task" not in take.metadata and not take.task_by
    return labels | {"task": take.tasks} if is_typed else labels


def _earlier_run(request: ProcessRequest) -> Run:
    """What the folder remembers. One from before recipe.json has its labels and its robot in its summary."""
    nothing = Run(
        1, "", (), Recipe(request.settings), Asked(session=key_of(with_urls(str(request.session.resolve())))[:12])
    )
    if request.afresh or not (summary := summary_in(request.output)):
        return nothing
    if (request.output / RECIPE).exists():
        return load_run(request.output)
    labels = {take.id: _typed_labels(take) for take in summary.episodes}
    robots = {"none", *shipped.known("calibration/robots"), *shipped.known("calibration/bodies")} - {"ur5e"}
    asked = replace(nothing.asked, changes=({"robot": summary.robot},) if summary.robot in robots else ())
    return replace(nothing, recipe=replace(nothing.recipe, notes=Metadata(earlier=labels)), asked=asked)


def _plan_run(request: ProcessRequest) -> Run:
    """This run changes only what it names."""
    before = _earlier_run(request)
    settings = request.settings.over(before.asked.changes) if before.asked.changes else request.settings
    asked = Asked(
        _absolute(settings.changes),
        before.asked.notes | request.notes,
        read_notes_file(request.sheet) if request.sheet else before.asked.sheet,
        str(request.calibration.absolute()) if request.calibration else before.asked.calibration,
        before.asked.session,
    )
    notes = replace(read_metadata(request.session, asked.sheet, asked.notes), earlier=before.recipe.notes.earlier)
    rules = Filter(request.only_accepted or before.recipe.rules.only_accepted)
    recipe = _with_settings(Recipe(settings, notes, rules=rules, fps=request.fps or before.recipe.fps), settings)
    formats = tuple(dict.fromkeys((*held_formats(request.output), *request.formats))) or before.formats or ("zarr",)
    return Run(1, request.session.resolve().name, formats, recipe, asked, str(request.session.resolve()))


def _with_settings(recipe: Recipe, settings: Settings) -> Recipe:
    robot = robot_or_none(settings.robot, settings.arm)
    if settings.images.draw_robot and not robot:
        raise UmiError("bad_setting", "There is no robot to draw.", "Add --robot NAME.", "images.draw_robot")
    return replace(
        recipe,
        settings=settings,
        robot=robot,
        robot_label=robot_label(settings.robot),
        robot_is_named=bool(settings.given & {"robot", "arm"}),
        image_size=None if settings.images.whole_frame else settings.images.output_size,
    )


def _choose_tool(
    session: Path, footage: list[Footage], settings: Settings, workers: Workers
) -> tuple[Settings, list[Finding]]:
    if settings.tool == "hands" or find_logs(session):
        return settings, []
    videos, _, _ = read_recordings([each for each in footage if not each.device], settings, workers)
    return choose_tool(footage, videos, settings, workers)


def _known_files(request: ProcessRequest, run: Run) -> list[Path | None]:
    """Those that may lie in the session's folder, and are no footage."""
    settings = run.recipe.settings
    named = (
        settings.robot,
        settings.default_camera,
        settings.images.gripper_mask,
        run.asked.calibration,
        *settings.files,
    )
    return [*files_of_a_run(request.output), *map(Path, filter(None, named)), request.sheet]
