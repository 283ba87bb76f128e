"""`umi retarget`: a finished dataset, tried on one arm or several."""

import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from umi_tools.config import Settings
from umi_tools.core.episode import Standing
from umi_tools.core.findings import Finding, UmiError
from umi_tools.datasets.outputs import store
from umi_tools.datasets.outputs.summary import Summary, summarise, summary_in
from umi_tools.datasets.ownership import check_output_folder, held_formats
from umi_tools.report.arm_picture import draw_arm
from umi_tools.retarget.models.loader import load_robot
from umi_tools.retarget.models.names import robot_labels
from umi_tools.runtime.atomic import Staging
from umi_tools.runtime.cache import Cache
from umi_tools.runtime.locks import locked_folder
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress, Workers

from .finish import Finished, Recipe, finish
from .output_folder import open_source, write_datasets, write_summary

_FILES = "arm.png", "summary.json"


@dataclass(frozen=True)
class RetargetRequest:
    source: Path
    robots: tuple[str, ...]
    settings: Settings
    output: Path | None = None  # Several arms each get a folder in it.
    formats: tuple[str, ...] = ()
    jobs: int = 1


def retarget_dataset(request: RetargetRequest, progress: Progress) -> dict[str, Summary]:
    """A summary for each arm, by its label."""
    settings = request.settings
    robots = {label: load_robot(name, settings.arm) for label, name in robot_labels(request.robots).items()}
    folders = _folders(request, list(robots))
    use_one_thread()
    summaries = {}
    with Workers(Cache(borrowed=[request.source]), request.jobs, progress) as workers:
        dataset = open_source(request.source, settings, workers, images=bool(request.output), joints=False)
        for label, robot in robots.items():
            recipe = Recipe(settings, robot=robot, robot_label=label, image_size=settings.asked_image_size)
            finished = _without_rejected(finish([dataset], recipe, workers), request.source)
            if label in folders and finished.chosen:
                summaries[label] = _write(folders[label], finished, _formats(request, folders[label]), workers)
            else:
                takes = summarise(finished.episodes, finished.chosen, settings.export.keep)
                findings = tuple(finished.findings)
                summaries[label] = Summary(command="retarget", robot=label, findings=findings, episodes=takes)
    return summaries


def _formats(request: RetargetRequest, folder: Path) -> tuple[str, ...]:
    return (*held_formats(folder), *request.formats) or ("zarr",)


def _folders(request: RetargetRequest, labels: list[str]) -> dict[str, Path]:
    if not request.output:
        return {}
    folders = {label: request.output / label if len(labels) > 1 else request.output for label in labels}
    source = request.source.resolve()
    for folder in folders.values():
        if folder.resolve() == source or (folder.resolve() == source.parent and not summary_in(source)):
            raise UmiError("bad_setting", "The output would be written over the source.", "Name another folder.", "-o")
        check_output_folder(folder, "retarget", _formats(request, folder), _FILES, request.settings)
    return folders


def _without_rejected(finished: Finished, source: Path) -> Finished:
    episodes = [each for each in finished.episodes if each.standing != Standing.REJECTED]
    if not episodes:
        raise UmiError("no_episodes", "Every episode was rejected in review.", "Accept some, or film more.", source)
    findings = list(finished.findings)
    if count := len(finished.episodes) - len(episodes):
        message = f"{count} episode(s) were rejected in review, and are left out."
        findings.append(Finding("rejected", message, "Nothing need be done."))
    return replace(finished, episodes=episodes, findings=findings)


def _write(folder: Path, finished: Finished, formats: tuple[str, ...], workers: Workers) -> Summary:
    assert finished.recipe.robot
    Cache(folder)  # It marks the folder as a run's, should this one be stopped.
    with locked_folder(folder), Staging() as staging:
        summary = replace(write_datasets(folder, finished, formats, staging, workers), command="retarget")
        draw_arm(folder / "arm.png", summary.robot, finished.recipe.robot, finished.chosen)
        staging.then(partial(shutil.rmtree, folder / store.FOLDER, ignore_errors=True))
        write_summary(folder, summary, staging)
    return summary
