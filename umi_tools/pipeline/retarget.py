"""`umi retarget`: a finished dataset, tried on one arm or several."""

from dataclasses import dataclass, replace
from pathlib import Path

from umi_tools.config import Settings
from umi_tools.core.episode import Episode
from umi_tools.core.findings import Finding, UmiError
from umi_tools.datasets.curation import curated
from umi_tools.datasets.labels import reconcile_reviews, rejected_ids, with_decisions
from umi_tools.datasets.opening import Dataset, open_dataset
from umi_tools.datasets.ownership import check_output_folder, remove_stale_datasets
from umi_tools.datasets.planning import plan
from umi_tools.datasets.selection import Filter, select, settled_splits, with_splits
from umi_tools.datasets.summary import Summary, summarise
from umi_tools.datasets.writers import WRITERS
from umi_tools.datasets.writing import write_dataset
from umi_tools.qa.judging import judge_unjudged
from umi_tools.qa.scoring import scored
from umi_tools.report.arm_picture import draw_arm
from umi_tools.retarget.episodes import retarget
from umi_tools.retarget.loading import load_robot, robot_labels
from umi_tools.runtime.atomic import write_text
from umi_tools.runtime.cache import CACHE
from umi_tools.runtime.locks import locked
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress, scratch_workers

_FILES = "arm.png", "summary.json"


@dataclass(frozen=True)
class RetargetRequest:
    source: Path
    robots: tuple[str, ...]
    settings: Settings
    output: Path | None = None  # Several arms each get a folder in it.
    formats: tuple[str, ...] = ("zarr",)
    jobs: int = 1


def retarget_dataset(request: RetargetRequest, progress: Progress) -> dict[str, Summary]:
    """A summary for each arm, by its label."""
    settings = request.settings
    robots = {label: load_robot(name, settings.arm) for label, name in robot_labels(request.robots).items()}
    dataset = open_dataset(request.source, settings, images=bool(request.output))
    folders = _folders(request, list(robots), dataset)

    use_one_thread()
    reviews, conflicts = reconcile_reviews([dataset])
    filmed = judge_unjudged(dataset.episodes, settings, progress)
    filmed, left_out = select(scored(curated(with_decisions(filmed, reviews)), settings.quality), Filter())
    if not filmed:
        raise UmiError(
            "no_episodes", "Every episode was rejected in review.", "Accept some, or film more.", request.source
        )
    findings = [*dataset.findings, *conflicts]
    findings += [
        Finding("rejected", f"{count} episode(s) were {why}, and are left out.", "Nothing need be done.")
        for why, count in left_out.items()
    ]

    summaries = {}
    with scratch_workers(request.jobs, progress) as workers:
        for label, robot in robots.items():
            episodes, losses = retarget(filmed, robot, label, settings.arm, workers)
            episodes = with_splits(scored(episodes, settings.quality), dataset.eval_share, settled_splits([dataset]))
            chosen, _ = select(episodes, Filter())
            entries = summarise(episodes, chosen)
            summaries[label] = Summary(command="retarget", robot=label, findings=(*findings, *losses), episodes=entries)
            if label in folders and chosen:
                folder = folders[label]
                folder.mkdir(parents=True, exist_ok=True)
                with locked(folder, folder / ".umi-lock"):
                    written = _write(request, folder, chosen, dataset.eval_share, rejected_ids(reviews), progress)
                    draw_arm(folder / "arm.png", label, robot, chosen)
                    summaries[label] = _finish(folder, summaries[label], *written, settings)
    return summaries


def _folders(request: RetargetRequest, labels: list[str], dataset: Dataset) -> dict[str, Path]:
    if not request.output:
        return {}
    folders = {label: request.output / label if len(labels) > 1 else request.output for label in labels}
    for folder in folders.values():
        if folder.resolve() in (dataset.path.resolve(), dataset.path.resolve().parent):
            raise UmiError("bad_setting", "The output would be written over the source.", "Name another folder.", "-o")
        check_output_folder(folder, "retarget", request.formats, _FILES, request.settings)
    return folders


def _write(
    request: RetargetRequest,
    folder: Path,
    episodes: list[Episode],
    share: float,
    rejected: tuple[str, ...],
    progress: Progress,
) -> tuple[tuple[str, ...], list[Finding]]:
    """Gives the datasets' names, and what they could not hold."""
    (folder / CACHE).mkdir(exist_ok=True)  # It marks the folder as a run's, should this one be stopped.
    names = []
    findings = []
    for format in dict.fromkeys(request.formats):
        planned = plan(episodes, format, request.settings, None, request.settings.asked_image_size)
        names.append(WRITERS[format].file_name)
        findings += write_dataset(
            folder / names[-1], episodes, replace(planned, eval_share=share, rejected=rejected), progress
        )[1]
    return tuple(names), findings


def _finish(
    folder: Path, summary: Summary, datasets: tuple[str, ...], remarks: list[Finding], settings: Settings
) -> Summary:
    removed = remove_stale_datasets(folder, datasets, settings)
    summary = replace(summary, datasets=datasets, removed=removed, findings=(*summary.findings, *remarks))
    write_text(folder / "summary.json", summary.as_json())
    return summary
