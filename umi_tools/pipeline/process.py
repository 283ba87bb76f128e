"""`umi process`: from a folder of footage to datasets, a report and a summary."""

import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from umi_tools.calibration.priors import Priors
from umi_tools.config import Settings
from umi_tools.core.findings import Finding, UmiError
from umi_tools.datasets.curation.decisions import read_decisions
from umi_tools.datasets.curation.selection import Filter
from umi_tools.datasets.ownership import check_output_folder, files_of_a_run
from umi_tools.datasets.store import save_measured
from umi_tools.datasets.summary import Summary
from umi_tools.ingest.encoder.log import find_logs
from umi_tools.ingest.footage import Footage, find_footage
from umi_tools.ingest.metadata import Metadata, Notes, read_metadata
from umi_tools.ingest.recorders import list_devices
from umi_tools.ingest.recordings import read_recordings
from umi_tools.ingest.sensors.options import read_options
from umi_tools.retarget.models.loader import robot_label, robot_or_none
from umi_tools.review import media
from umi_tools.runtime.cache import Cache
from umi_tools.runtime.locks import locked_folder
from umi_tools.runtime.log import logging_in
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress, Workers

from .finish import Recipe
from .measure import measure
from .output_folder import Run, make_outputs, save_run
from .tool_choice import choose_tool

_FILES = "calibration.json", "report.html", "recipe.json", "summary.json"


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
    footage = find_footage(request.session, list_devices())
    read_options(request.session)
    notes = read_metadata(request.session, request.sheet, request.notes)
    recipe = _recipe(request, settings, notes)
    read_decisions(output)
    check_output_folder(output, "process", request.formats, _FILES, settings)

    output.mkdir(parents=True, exist_ok=True)
    use_one_thread()
    with (
        locked_folder(output),
        logging_in(output),
        Workers(Cache(output), request.jobs, progress, settings.run.patience_s) as workers,
    ):
        workers.cache.tidy()
        settings, recognised = _choose_tool(request, footage, workers)
        recipe = recipe if settings is request.settings else _recipe(request, settings, notes)
        measured = measure(request.session, settings, priors, workers, output / "overlays", _known_files(request))
        save_run(output, Run(1, request.session.resolve().name, request.formats, recipe), workers.cache)
        save_measured(output, replace(measured, findings=(*recognised, *measured.findings)), workers)
        shutil.rmtree(output / media.FOLDER, ignore_errors=True)
        return make_outputs(output, workers)


def _choose_tool(request: ProcessRequest, footage: list[Footage], workers: Workers) -> tuple[Settings, list[Finding]]:
    if request.settings.tool == "hands" or find_logs(request.session):
        return request.settings, []
    videos, _, _ = read_recordings([each for each in footage if not each.device], request.settings, workers)
    return choose_tool(footage, videos, request.settings, workers)


def _recipe(request: ProcessRequest, settings: Settings, notes: Metadata) -> Recipe:
    robot = robot_or_none(settings.robot, settings.arm)
    if settings.images.draw_robot and not robot:
        raise UmiError("bad_setting", "There is no robot to draw.", "Add --robot NAME.", "images.draw_robot")
    return Recipe(
        settings,
        notes,
        robot,
        robot_label(settings.robot),
        robot_is_named=bool(settings.given & {"robot", "arm"}),
        rules=Filter(request.only_accepted),
        fps=request.fps,
        image_size=None if settings.images.whole_frame else settings.images.output_size,
    )


def _known_files(request: ProcessRequest) -> list[Path | None]:
    """Those that may lie in the session's folder, and are no footage."""
    settings = request.settings
    named = settings.robot, settings.default_camera, settings.images.gripper_mask, *settings.files
    return [*files_of_a_run(request.output), *map(Path, named), request.calibration, request.sheet]
