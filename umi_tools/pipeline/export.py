"""`umi export`: from any sources to one dataset."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from umi_tools.config import Settings
from umi_tools.core import divergence
from umi_tools.core.episode import Episode, Status
from umi_tools.core.findings import Finding, UmiError
from umi_tools.datasets.companions import eval_path
from umi_tools.datasets.curation.fingerprints import with_fingerprint
from umi_tools.datasets.curation.selection import Filter
from umi_tools.datasets.dataset_writer import Place, write_dataset
from umi_tools.datasets.destination import destination_of
from umi_tools.datasets.loader import Dataset, dataset_of, describe_source, open_readers
from umi_tools.datasets.outputs.summary import summary_in
from umi_tools.datasets.ownership import check_export_place, check_replaceable
from umi_tools.datasets.privacy import private_path
from umi_tools.datasets.reader import Reader
from umi_tools.datasets.versions.append_options import check_keeps_up, inherit
from umi_tools.datasets.versions.growth import bearing_on, can_grow
from umi_tools.datasets.writers import WRITERS
from umi_tools.ingest.metadata import Notes, read_metadata
from umi_tools.qa.filter_cost import filter_cost
from umi_tools.retarget.models.names import robot_label, robot_or_none
from umi_tools.runtime.atomic import Staging
from umi_tools.runtime.cache import Cache
from umi_tools.runtime.locks import locked
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress, Workers, cores

from .finish import Finished, Recipe, finish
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
        there = path.exists() and (path.is_file() or any(path.iterdir()))
        readers = _open_earlier(path, request) if there else []
        if request.append and there:
            inherited = inherit(readers[0], request.settings, request.fps, request.images)
            request = replace(request, **vars(inherited))
        workers = stack.enter_context(Workers(Cache(borrowed=paths), cores(), progress))
        return _run(request, readers, path, format, workers)


def _open_earlier(path: Path, request: ExportRequest) -> list[Reader]:
    """The dataset that is there. One that is only to be replaced may be damaged, and then has no version to keep."""
    try:
        return open_readers(path, request.settings)
    except UmiError:
        if request.append:
            raise
        return []


def _recipe(request: ExportRequest) -> Recipe:
    settings = request.settings
    arm = settings.arm
    if not request.robot and (arm.hands or arm.mobile or arm.obstacles or arm.tips):
        raise UmiError("bad_setting", "--hand, --mobile, --obstacle and --tip need a robot.", "Add --robot NAME.")
    notes = read_metadata(None, request.sheet, request.notes)
    recipe = Recipe(settings, notes, rules=request.rules, fps=request.fps, image_size=settings.asked_image_size)
    if not request.robot:
        return recipe
    is_changed = arm.bases or arm.retime or arm.fit_width or arm.hands or arm.mobile or arm.obstacles
    robot = robot_or_none(request.robot, arm)
    return replace(recipe, robot=robot, robot_label=robot_label(request.robot), keep_recorded_joints=not is_changed)


def _finish(
    new: list[Dataset], recipe: Recipe, readers: list[Reader], place: Place, format: str, workers: Workers
) -> tuple[Finished, Place]:
    """`readers` have the dataset that is being added to. If it can grow, the result has only a few of its episodes."""
    if not readers:
        return finish(new, recipe, workers), place
    if place.before and WRITERS[format].can_grow and not recipe.settings.export.eval_by:
        new = [replace(each, episodes=list(map(with_fingerprint, each.episodes))) for each in new]
        ids = bearing_on(place.entries, new, place.before[0].eval_by)
        finished = finish(new, recipe, workers, dataset_of(readers, place.path, only=ids))
        if finished.chosen and can_grow(
            place, ids, finished.chosen, replace(finished.plan(format), as_they_are=str(place.path))
        ):
            return finished, replace(place, grows=True)
    return finish(new, recipe, workers, dataset_of(readers, place.path)), place


def _why_none_is_left(finished: Finished) -> Finding:
    reasons = ", ".join(f"{count} {reason}" for reason, count in finished.left_out.items()) or "the sources have none"
    message = f"No episode is left ({reasons})."
    remedies = [each.remedy for each in finished.findings if each.code == "left_out"]
    of_episodes = (finding for each in finished.episodes for finding in each.findings)
    if runaway := next((each for each in of_episodes if each.code == divergence.CODE), None):
        message += f" {runaway.message} ({runaway.code})"
        remedies.append(runaway.remedy)
    return Finding("no_episodes", message, remedies[0] if remedies else "Loosen the filters.")


def _run(request: ExportRequest, readers: list[Reader], path: Path, format: str, workers: Workers) -> dict[str, Any]:
    """`readers` have the dataset that is there, if there is one."""
    recipe = _recipe(request)
    new = [
        open_source(each, request.settings, workers, request.images, not recipe.robot)
        if isinstance(each, Path)
        else each
        for each in request.sources
    ]
    has_own_folder = request.destination.resolve() not in (path, Path.cwd()) and not summary_in(path.parent)
    outside = private_path(path, outside=True).exists() or (has_own_folder and not private_path(path).exists())
    place = Place(path, outside, [each.manifest for each in readers if each.manifest])
    base = readers if request.append else []
    finished, place = _finish(new, recipe, base, place, format, workers)
    chosen = finished.chosen
    added = [each for each in chosen if each.provenance.dataset != str(path)]
    check_keeps_up(added if base else (), request.fps)
    findings = [*finished.findings, *filter_cost(finished.episodes, added, request.settings.quality.zone)]

    listed = {each["id"]: (each["split"], each["status"]) for each in place.entries if place.grows}
    listed |= {each.id: (each.split, each.status) for each in chosen}
    report: dict[str, Any] = {"schema": 1, "dataset": None, "format": format, "episodes": len(listed)}
    report["sources"] = [describe_source(each) for each in new]
    report["left_out"] = dict(finished.left_out)
    report["eval_episodes"] = sum(split == "eval" for split, _ in listed.values())
    report["flagged"] = sum(status == Status.FLAGGED for _, status in listed.values())
    if request.dry_run:
        return report | {"findings": list(map(asdict, findings))}
    if not chosen:
        raise UmiError.of(_why_none_is_left(finished).about(path))

    chosen = list(map(request.treat, chosen)) if request.treat else chosen
    planned = replace(
        replace(finished, chosen=chosen).plan(format), licence=request.licence, as_they_are=str(path) if base else None
    )
    with Staging() as staging:
        written = write_dataset(place, chosen, planned, staging, workers.progress)
    manifest = written.manifest
    report |= {
        "dataset": str(path),
        "version": manifest.versions[-1].id,
        "rows": sum(each["rows"] for each in manifest.episodes.plain),
        "fps": round(manifest.fps, 3),
        "action": manifest.action,
    }
    if manifest.eval_episodes_beside:
        report["eval_dataset"] = str(eval_path(path))
    if manifest.embodiments:
        report["embodiments"] = {each.name: round(each.weight, 3) for each in manifest.embodiments}
    return report | {"findings": list(map(asdict, [*findings, *written.findings]))}
