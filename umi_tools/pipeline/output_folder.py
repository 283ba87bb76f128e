"""An output folder: its measured episodes, its recipe and its review make its datasets, its report and its summary."""

import json
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from umi_tools.config import Settings, load_settings
from umi_tools.core import shipped
from umi_tools.core.episode import Episode, Standing
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.text.documents import parse_json
from umi_tools.datasets.companions import files_with
from umi_tools.datasets.curation.annotations import annotations_digest, read_annotations
from umi_tools.datasets.curation.decisions import EDITS, read_decisions, read_undone
from umi_tools.datasets.dataset_writer import Place, write_dataset
from umi_tools.datasets.loader import Dataset, open_dataset, original_dataset, output_of, summary_listing
from umi_tools.datasets.manifest import ListedEpisode, drop_repeats
from umi_tools.datasets.outputs import outdated, store
from umi_tools.datasets.outputs.own_videos import with_own_videos
from umi_tools.datasets.outputs.summary import FILE as SUMMARY
from umi_tools.datasets.outputs.summary import Summary, read_summary, summarise
from umi_tools.datasets.ownership import remove_dataset, stale_datasets
from umi_tools.datasets.plan import plan
from umi_tools.datasets.readers import open_reader
from umi_tools.datasets.records import treat_images
from umi_tools.datasets.versions.append_options import inherit
from umi_tools.datasets.writers import WRITERS
from umi_tools.ingest.metadata import Metadata, Notes
from umi_tools.qa.examination import refresh_examined
from umi_tools.qa.insights import add_insights, as_reviewed
from umi_tools.report.pages import report_page
from umi_tools.runtime.atomic import Staging, replacing
from umi_tools.runtime.cache import Cache, key_of
from umi_tools.runtime.locks import locked_folder
from umi_tools.runtime.storage.addresses import with_urls
from umi_tools.runtime.versions import version_of
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress, Workers, cores

from .finish import Finished, Recipe, finish

RECIPE = "recipe.json"


@dataclass(frozen=True)
class Asked:
    """What the user has named, over all the runs into one folder."""

    changes: tuple[dict[str, Any], ...] = ()  # To the settings.
    notes: Notes = field(default_factory=dict)
    sheet: Metadata | None = None
    calibration: str | None = None
    session: str = ""  # Its id.


@dataclass(frozen=True)
class Run:
    """recipe.json."""

    schema: Literal[1]
    title: str
    formats: tuple[str, ...]
    recipe: Recipe
    asked: Asked
    footage: str = ""  # The session's folder.


def _stage_text(path: Path, text: str, staging: Staging) -> None:
    text = with_urls(text)
    if not (path.is_file() and path.read_bytes() == text.encode(errors="replace")):
        staging.write_text(path, text)


def save_run(output: Path, run: Run, staging: Staging) -> None:
    _stage_text(output / RECIPE, json.dumps(asdict(run), default=sorted), staging)


def load_run(output: Path) -> Run:
    try:
        return shipped.validated(Run, parse_json((output / RECIPE).read_bytes()), None)
    except (OSError, ValueError, UmiError) as error:
        remedy = "Run `umi process --afresh` on its footage, or upgrade umi."
        raise UmiError(
            "bad_dataset", "It is missing, damaged, or from a later umi.", remedy, output / RECIPE
        ) from error


def _under_review(output: Path, episodes: list[Episode]) -> Dataset:
    """Measured episodes bear no edits, so any that their review does not say are undone."""
    unsaid = {(each.demonstration, key) for each in episodes for key in EDITS}
    decisions, undone = read_decisions(output), read_undone(output) | unsaid
    return Dataset(output, episodes, decisions=decisions, undone=undone, annotations=read_annotations(output))


def _open_measured(output: Path, with_joints: bool, workers: Workers) -> Dataset:
    """A run's episodes as its datasets would be now, but at their full rate, and with those that are left out."""
    recipe = load_run(output).recipe
    whole = replace(
        recipe.settings.export,
        action=None,
        keep=["failures", "diverged", "scratched", "duplicates"],
        steps_as_episodes=False,
    )
    recipe = replace(recipe, settings=replace(recipe.settings, export=whole))
    if not (with_joints or recipe.settings.images.draw_robot):
        recipe = replace(recipe, robot=None)
    source = _under_review(output, store.load_measured(output).episodes)
    finished = finish([source], recipe, workers)
    chosen = {each.id for each in finished.chosen}
    episodes = [each for each in finished.episodes if each.id in chosen or each.standing == Standing.REJECTED]
    if not episodes:
        raise UmiError("bad_dataset", "Its run gave no episode.", "See summary.json for why.", output)
    episodes = treat_images(episodes, plan(episodes, "zarr", recipe.settings, None, recipe.image_size))
    episodes = [replace(each, provenance=replace(each.provenance, dataset=str(output))) for each in episodes]
    episodes = with_own_videos(episodes, output, recipe.settings)
    return replace(
        source,
        format="output folder",
        meaning="as umi measured it",
        episodes=episodes,
        eval_share=finished.splitting.share,
        eval_by=finished.splitting.by,
        most_fps=recipe.fps,
        annotations={},  # They are applied.
    )


def open_source(path: Path, settings: Settings, workers: Workers, images: bool = True, joints: bool = True) -> Dataset:
    """The episodes of any dataset or output folder. Without `joints`, a run's own robot need not be fitted."""
    path = path.absolute()
    if summary_listing(path) and store.has_store(output_of(path)) and outdated.is_behind(output_of(path)):
        path = output_of(path)
    if not store.has_store(path):
        return open_dataset(original_dataset(path) if (path / SUMMARY).is_file() else path, settings, images)
    dataset = _open_measured(path, joints, workers)
    if images:
        return dataset
    layouts = {id(each.layout): replace(each.layout, cameras={}) for each in dataset.episodes}
    return replace(dataset, episodes=[replace(each, layout=layouts[id(each.layout)]) for each in dataset.episodes])


def write_datasets(
    output: Path, finished: Finished, formats: Iterable[str], staging: Staging, workers: Workers
) -> Summary:
    """Writes each format, unless nothing that shapes it has changed. The summary that it gives is not yet written."""
    episodes = finished.chosen
    listing = drop_repeats(list(map(ListedEpisode.of, episodes)))
    contents = [key_of(listed, each.streams(), each.images) for listed, each in zip(listing, episodes, strict=True)]
    names = []
    remarks: dict[Finding, None] = {}
    for format in dict.fromkeys(formats) if episodes else ():
        planned = finished.plan(format)
        names.append(WRITERS[format].file_name)
        path = outdated.place_of(output, names[-1])
        code = [version_of(each.__module__) for each in (write_dataset, WRITERS[format])]
        key = key_of(planned, contents, code, WRITERS.versions())
        remarks |= dict.fromkeys(planned.findings)
        if not workers.cache.has_written(key, *files_with(path)):
            remarks |= dict.fromkeys(write_dataset(Place(path), episodes, planned, staging, workers.progress).findings)
            staging.then(partial(workers.cache.note_written, key, *files_with(path)))
    stale = stale_datasets(output, names)
    for path, kind in stale.items():
        staging.then(partial(remove_dataset, path, kind, finished.recipe.settings))
    return Summary(
        datasets=tuple(names),
        removed=tuple(path.name for path in stale),
        robot=finished.recipe.robot_label,
        findings=(*finished.findings, *remarks),
        episodes=summarise(finished.episodes, episodes, finished.recipe.settings.export.keep),
    )


def write_summary(output: Path, summary: Summary, staging: Staging) -> None:
    """Writes summary.json, which comes last: with it there, a run is whole."""
    _stage_text(output / SUMMARY, summary.as_json(), staging)
    staging.then(partial(outdated.settle, output))


def _mixed_rates(episodes: list[Episode]) -> Iterator[Finding]:
    if len(rates := sorted({round(each.layout.fps) for each in episodes})) > 1:
        message = f"Demonstrations were filmed at {' and '.join(map(str, rates))} fps, so all are brought to one rate."
        yield Finding("mixed_modes", message, "Use one video mode throughout.")


def finish_run(output: Path, run: Run, measured: store.Measured, workers: Workers) -> Finished:
    return finish([_under_review(output, measured.episodes)], run.recipe, workers)


def write_outputs(
    output: Path, run: Run, measured: store.Measured, finished: Finished, staging: Staging, workers: Workers
) -> Summary:
    """Writes a run's datasets, its report and its summary."""
    summary = write_datasets(output, finished, run.formats, staging, workers)
    findings = *measured.findings, *summary.findings, *_mixed_rates(finished.chosen)
    summary = replace(summary, clocks=measured.clocks, trackers=measured.trackers, findings=findings)
    summary = replace(summary, annotations=annotations_digest(output))
    examined = refresh_examined(finished.examined, finished.episodes)
    summary = add_insights(summary, examined, run.recipe.settings.quality.zone)
    if measured.calibration:
        _stage_text(output / "calibration.json", measured.calibration, staging)
    failed = [each for each in finished.episodes if not each.has_rows]
    _stage_text(output / "report.html", report_page(run.title, summary, examined, failed, measured.masks), staging)
    write_summary(output, summary, staging)
    return summary


def _remake_from_dataset(output: Path, staging: Staging, workers: Workers) -> Summary:
    """Remakes a folder that has no measured episodes, such as `umi retarget`'s, from a copy of its first dataset."""
    kept = output / store.FOLDER
    if not (kept / SUMMARY).is_file():
        first = original_dataset(output)
        with replacing(kept) as new:
            new.mkdir()
            for path in filter(Path.exists, files_with(first)):
                (shutil.copytree if path.is_dir() else shutil.copy)(path, new / path.name)
            shutil.copy(output / SUMMARY, new)
    before = read_summary(kept)
    defaults = load_settings()
    reader = open_reader(original_dataset(output), defaults)
    own = inherit(reader, defaults, None, images=True)
    asked = reader.manifest and reader.manifest.export.action
    settings = replace(defaults, export=replace(own.settings.export, action=asked or None))
    finished = finish([open_dataset(reader.path, settings)], Recipe(settings), workers)

    formats = [name for name in WRITERS if WRITERS[name].file_name in before.datasets]
    now = write_datasets(output, finished, formats, staging, workers)
    remade = {take.id: take for take in now.episodes}
    takes = [
        take.as_remade(remade[take.id]) if take.id in remade else replace(take, segments=())
        for take in before.reviewed(read_decisions(output)).episodes
    ]
    summary = as_reviewed(replace(before, datasets=now.datasets, removed=now.removed, episodes=tuple(takes)))
    summary = replace(summary, annotations=annotations_digest(output))
    write_summary(output, summary, staging)
    return summary


def apply_review(output: Path, progress: Progress) -> Summary:
    """Brings a folder's datasets up to date with its review and its annotations."""
    use_one_thread()
    with locked_folder(output), Workers(Cache(output), cores(), progress) as workers:
        outdated.settle(output)
        if not outdated.is_behind(output):
            return read_summary(output)
        with Staging() as staging:
            if not store.has_store(output):
                return _remake_from_dataset(output, staging, workers)
            run, measured = load_run(output), store.load_measured(output)
            return write_outputs(output, run, measured, finish_run(output, run, measured, workers), staging, workers)
