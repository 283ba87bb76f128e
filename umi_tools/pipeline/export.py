"""`umi export`: from any sources to one dataset."""

from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from umi_tools.config import Settings
from umi_tools.core.episode import Episode, Status
from umi_tools.core.findings import Finding, UmiError
from umi_tools.datasets.appending import check_keeps_up, inherit
from umi_tools.datasets.curation import curated
from umi_tools.datasets.destination import destination_of
from umi_tools.datasets.labels import reconcile_reviews, rejected_ids, with_decisions, with_notes
from umi_tools.datasets.opening import Dataset, dataset_in, open_dataset, understood
from umi_tools.datasets.ownership import check_export_place, check_replaceable
from umi_tools.datasets.planning import plan
from umi_tools.datasets.readers import open_reader
from umi_tools.datasets.selection import Filter, merged, select, settled_splits, with_splits
from umi_tools.datasets.writers import WRITERS
from umi_tools.datasets.writing import write_dataset
from umi_tools.ingest.metadata import Notes, read_metadata
from umi_tools.qa.filter_cost import filter_cost
from umi_tools.qa.judging import judge_unjudged
from umi_tools.qa.scoring import scored
from umi_tools.runtime.locks import locked
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress, Workers, cores, scratch_workers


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


def export(request: ExportRequest, progress: Progress) -> dict[str, Any]:
    use_one_thread()
    path, format = destination_of(request.destination, request.format, request.append, request.settings)
    check_export_place(path, [dataset_in(each) for each in request.sources if isinstance(each, Path)])
    with ExitStack() as stack:
        if not request.dry_run:
            check_replaceable(path, WRITERS[format], request.settings)
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(path))
        old = []
        if request.append and path.exists() and (path.is_file() or any(path.iterdir())):
            inherited = inherit(open_reader(path, request.settings), request.settings, request.fps, request.images)
            request = replace(request, **vars(inherited))
            old = [open_dataset(path, request.settings)]
        return _run(request, old, path, format, stack.enter_context(scratch_workers(cores(), progress)))


def _run(request: ExportRequest, old: list[Dataset], path: Path, format: str, workers: Workers) -> dict[str, Any]:
    """`old` has the dataset that is being added to, if there is one. Notes, arms and filters do not touch it."""
    settings = request.settings
    new = [open_dataset(each, settings, request.images) if isinstance(each, Path) else each for each in request.sources]
    datasets = [*old, *new]
    reviews, conflicts = reconcile_reviews(datasets)
    share = (
        max(each.eval_share for each in datasets) if settings.export.eval_share is None else settings.export.eval_share
    )
    splits = settled_splits(datasets)

    episodes, copies = merged([each.episodes for each in new])
    episodes, unmatched = with_notes(episodes, read_metadata(None, request.sheet, request.notes))
    episodes = judge_unjudged(episodes, settings, workers.progress)
    episodes = curated(with_decisions(episodes, reviews))
    episodes, losses = _on_the_arm(episodes, request, workers)
    episodes = with_splits(scored(episodes, settings.quality), share, splits)
    chosen, left_out = select(episodes, request.rules)
    findings = [finding for each in new for finding in each.findings]
    findings += [*unmatched, *conflicts, *copies, *losses, *filter_cost(episodes, chosen, settings.quality.zone)]
    for dataset in old:
        check_keeps_up(chosen, request.fps)
        kept = scored(with_decisions(dataset.episodes, reviews), settings.quality)
        kept, rejected = select([each for each in kept if each.has_rows], Filter())
        chosen, copies = merged([kept, chosen])
        chosen = with_splits(chosen, share, splits)
        left_out |= rejected
        findings += copies

    report: dict[str, Any] = {"schema": 1, "dataset": None, "format": format, "episodes": len(chosen)}
    report["sources"] = [understood(each) for each in new]
    report["left_out"] = dict(left_out)
    report["eval_episodes"] = sum(each.split == "eval" for each in chosen)
    report["flagged"] = sum(each.status == Status.FLAGGED for each in chosen)
    if request.dry_run:
        return report | {"findings": list(map(asdict, findings))}
    if not chosen:
        reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items()) or "the sources have none"
        raise UmiError("no_episodes", f"No episode is left ({reasons}).", "Loosen the filters.", path)

    planned = plan(chosen, format, settings, request.fps, settings.asked_image_size)
    planned = replace(planned, eval_share=share, rejected=rejected_ids(reviews), as_they_are=str(path) if old else None)
    manifest, remarks = write_dataset(path, chosen, planned, workers.progress)
    report["dataset"] = str(path)
    report |= {
        "rows": sum(each.rows for each in manifest.episodes),
        "fps": round(manifest.fps, 3),
        "action": manifest.action,
    }
    if manifest.embodiments:
        report["embodiments"] = {each.name: round(each.weight, 3) for each in manifest.embodiments}
    return report | {"findings": list(map(asdict, [*findings, *remarks]))}


def _on_the_arm(
    episodes: list[Episode], request: ExportRequest, workers: Workers
) -> tuple[list[Episode], list[Finding]]:
    """What this very robot recorded is left as it is, unless a change of base, pace or width is asked for."""
    arm = request.settings.arm
    if not request.robot and (arm.hands or arm.mobile or arm.obstacles or arm.tips):
        raise UmiError("bad_setting", "Which robot those options are for is not said.", "Add --robot NAME.")
    if not request.robot or request.robot.lower() == "none":
        return episodes, []
    from umi_tools.retarget.episodes import retarget  # Pinocchio is slow to load.
    from umi_tools.retarget.loading import load_robot, robot_label

    label = robot_label(request.robot)
    as_recorded = not (arm.bases or arm.retime or arm.fit_width or arm.hands or arm.mobile or arm.obstacles)
    own = {each.id: each for each in episodes if each.provenance.joints_recorded and each.layout.robot == label}
    kept = own if as_recorded else {}
    others = [each for each in episodes if each.id not in kept]
    fitted, losses = retarget(others, load_robot(request.robot, arm), label, arm, workers)
    places = {each.demonstration: place for place, each in enumerate(episodes)}
    return sorted([*kept.values(), *fitted], key=lambda each: places[each.demonstration]), losses
