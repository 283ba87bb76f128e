"""`umi export`: from any sources to one dataset."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from umi_tools.config import Settings
from umi_tools.core import divergence
from umi_tools.core.episode import Episode, Status
from umi_tools.core.findings import UmiError
from umi_tools.datasets.append_options import check_keeps_up, inherit
from umi_tools.datasets.companions import eval_path
from umi_tools.datasets.curation.selection import Filter
from umi_tools.datasets.dataset_writer import write_dataset
from umi_tools.datasets.destination import destination_of
from umi_tools.datasets.loader import Dataset, describe_source, open_dataset
from umi_tools.datasets.ownership import check_export_place, check_replaceable
from umi_tools.datasets.privacy import private_path
from umi_tools.datasets.readers import open_reader
from umi_tools.datasets.summary import summary_in
from umi_tools.datasets.writers import WRITERS
from umi_tools.ingest.metadata import Notes, read_metadata
from umi_tools.qa.filter_cost import filter_cost
from umi_tools.runtime.atomic import Staging
from umi_tools.runtime.cache import Cache
from umi_tools.runtime.locks import locked
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress, Workers, cores

from .finish import Recipe, finish
from .output_folder import open_source


@dataclass(frozen=True)
class ExportRequest:
    sources: tuple[Path | Dataset, ...]
    destination: Path
    format: str | None
    settings: Settings
    fps: float | None = None
    robot: str | None = None
    notes: Notes = field(default_factory=dict)
    rules: Filter = field(default_factory=Filter)
    images: bool = True
    append: bool = False
    dry_run: bool = False
    sheet: Path | None = None
    licence: str | None = None
    treat: Callable[[Episode], Episode] | None = None  # The last thing that is done to each, before it is written.


def export(request: ExportRequest, progress: Progress) -> dict[str, Any]:
    use_one_thread()
    path, format = destination_of(request.destination, request.format, request.append, request.settings)
    paths = [each for each in request.sources if isinstance(each, Path)]
    check_export_place(path, paths)
    with ExitStack() as stack:
        if not request.dry_run:
            check_replaceable(path, WRITERS[format], request.settings)
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(path))
        base = None
        if request.append and path.exists() and (path.is_file() or any(path.iterdir())):
            inherited = inherit(open_reader(path, request.settings), request.settings, request.fps, request.images)
            request = replace(request, **vars(inherited))
            base = open_dataset(path, request.settings)
        workers = stack.enter_context(Workers(Cache(borrowed=paths), cores(), progress))
        return _run(request, base, path, format, workers)


def _recipe(request: ExportRequest) -> Recipe:
    settings = request.settings
    arm = settings.arm
    if not request.robot and (arm.hands or arm.mobile or arm.obstacles or arm.tips):
        raise UmiError("bad_setting", "--hand, --mobile, --obstacle and --tip need a robot.", "Add --robot NAME.")
    notes = read_metadata(None, request.sheet, request.notes)
    recipe = Recipe(settings, notes, rules=request.rules, fps=request.fps, image_size=settings.asked_image_size)
    if not request.robot:
        return recipe
    from umi_tools.retarget.models.loader import robot_label, robot_or_none  # Pinocchio is slow to load.

    is_changed = arm.bases or arm.retime or arm.fit_width or arm.hands or arm.mobile or arm.obstacles
    robot = robot_or_none(request.robot, arm)
    return replace(recipe, robot=robot, robot_label=robot_label(request.robot), keep_recorded_joints=not is_changed)


def _run(request: ExportRequest, base: Dataset | None, path: Path, format: str, workers: Workers) -> dict[str, Any]:
    """`base` is the dataset that is being added to, if there is one."""
    recipe = _recipe(request)
    new = [
        open_source(each, request.settings, workers, request.images, not recipe.robot)
        if isinstance(each, Path)
        else each
        for each in request.sources
    ]
    finished = finish(new, recipe, workers, base)
    chosen, left_out = finished.chosen, finished.left_out
    added = [each for each in chosen if each.provenance.dataset != str(path)]
    check_keeps_up(added if base else (), request.fps)
    findings = [*finished.findings, *filter_cost(finished.episodes, added, request.settings.quality.zone)]

    report: dict[str, Any] = {"schema": 1, "dataset": None, "format": format, "episodes": len(chosen)}
    report["sources"] = [describe_source(each) for each in new]
    report["left_out"] = dict(left_out)
    report["eval_episodes"] = sum(each.split == "eval" for each in chosen)
    report["flagged"] = sum(each.status == Status.FLAGGED for each in chosen)
    if request.dry_run:
        return report | {"findings": list(map(asdict, findings))}
    if not chosen:
        reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items()) or "the sources have none"
        told = [each for each in findings if each.code == "left_out"]
        told += [finding for each in finished.episodes for finding in each.findings if finding.code == divergence.CODE][
            :1
        ]
        message = " ".join(
            [
                f"No episode is left ({reasons}).",
                *(f"{each.message} ({each.code})" for each in told if each.code != "left_out"),
            ]
        )
        raise UmiError("no_episodes", message, told[0].remedy if told else "Loosen the filters.", path)

    chosen = list(map(request.treat, chosen)) if request.treat else chosen
    planned = replace(
        replace(finished, chosen=chosen).plan(format), licence=request.licence, as_they_are=str(path) if base else None
    )
    has_own_folder = request.destination.resolve() not in (path, Path.cwd()) and not summary_in(path.parent)
    outside = private_path(path, outside=True).exists() or (has_own_folder and not private_path(path).exists())
    with Staging() as staging:
        manifest, remarks = write_dataset(path, chosen, planned, staging, workers.progress, outside)
    report["dataset"] = str(path)
    report |= {
        "rows": sum(each.rows for each in manifest.episodes),
        "fps": round(manifest.fps, 3),
        "action": manifest.action,
    }
    if manifest.eval_episodes_beside:
        report["eval_dataset"] = str(eval_path(path))
    if manifest.embodiments:
        report["embodiments"] = {each.name: round(each.weight, 3) for each in manifest.embodiments}
    return report | {"findings": list(map(asdict, [*findings, *remarks]))}
