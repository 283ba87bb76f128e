"""Where finished datasets join the one path: an output folder, or a dataset in any format, as episodes."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from umi_tools.config import Settings
from umi_tools.core.episode import DEFAULT_TASK, Episode, Layout, Provenance, Standing, standing
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.streams import JOINTS, WIDTH, Stream, Streams
from umi_tools.core.versions import split_version
from umi_tools.core.vision.images import Image
from umi_tools.runtime.atomic import restore

from .actions.columns import OBSERVATION, OWN_COLUMNS, Columns, digest_of
from .actions.states import StateDecoder, decoder_for, is_metric
from .companions import eval_path
from .curation.annotations import Annotations, read_annotations
from .curation.decisions import CUTS, read_decisions, read_undone
from .curation.edits import is_cut
from .curation.label_columns import OF_THE_REVIEW
from .entries import Entries
from .manifest import ListedEpisode, Manifest
from .mixes.embodiments import NOTE, unpadded
from .outputs import outdated, store
from .outputs.summary import FILE as SUMMARY
from .outputs.summary import Summary, TakeSummary, read_summary, summary_in
from .reader import Reader, image_skew
from .readers import open_reader, reading
from .versions.history import archive_of, as_of, history_of, holds_version

_WIDEST_M = 0.3
_WANTED_AFTER_REVIEW = Finding(
    "not_in_dataset", "It is wanted after review, but the last run left it out.", "Run `umi process` again."
)
_CUT_OTHERWISE = Finding(
    "not_in_dataset",
    "The last run cut it as the review then said, and those cuts stay though the review has changed.",
    "Run `umi process` again.",
)


@dataclass(frozen=True)
class Dataset:
    path: Path
    episodes: list[Episode]
    findings: tuple[Finding, ...] = ()  # About it as a whole.
    eval_share: float = 0.0
    format: str = ""
    meaning: str = ""  # How its states and actions were understood.
    decisions: dict[str, dict[str, str]] = field(default_factory=dict)  # In its own folder's review, by demonstration.
    left_out: tuple[str, ...] = ()  # The demonstrations that a review elsewhere kept out of it.
    undone: set[tuple[str, str]] = field(default_factory=set)  # Ids and keys that its review no longer says.
    eval_by: str | None = None
    held_out: tuple[str, ...] = ()  # What it remembers to be for evaluation.
    most_fps: float | None = None  # The rate that its run was asked for, where its rows are closer than that.
    annotations: Annotations = field(default_factory=dict)  # Its own folder's.


def dataset_in(path: Path, even_outdated: bool = False) -> Path:
    """The dataset at a path. An output folder stands for its least lossy one."""
    path = path.absolute()
    restore(path)
    if not (path / SUMMARY).is_file():
        return path
    names = sorted(read_summary(path).datasets, key=lambda name: "zarr" not in name)
    if not names:
        raise UmiError("bad_dataset", "Its run wrote no dataset.", "See summary.json for why.", path)
    dataset = outdated.place_of(path, Path(names[0]).name)
    if dataset.parent != path and not even_outdated:
        raise UmiError("outdated", "Its review has changed since its datasets were made.", outdated.REMEDY, path)
    return dataset


def original_dataset(output: Path) -> Path:
    """For an output folder with no measured episodes: its dataset, as it was before any review was carried out."""
    return dataset_in(kept if ((kept := output / store.FOLDER) / SUMMARY).is_file() else output, even_outdated=True)


def output_of(dataset: Path) -> Path:
    """The output folder that a run's dataset belongs to."""
    is_put_away = dataset.parent.name in (outdated.FOLDER, store.FOLDER) and summary_in(dataset.parent.parent)
    return dataset.parent.parent if is_put_away else dataset.parent


def summary_listing(dataset: Path) -> Summary | None:
    """The summary of the run that wrote this dataset, if it lies beside it."""
    summary = summary_in(dataset.parent) or summary_in(output_of(dataset))
    return summary if summary and dataset.name in summary.datasets else None


def _listed_by_its_rows(reader: Reader, decoder: StateDecoder, index: int, is_split: bool) -> ListedEpisode:
    columns = reader.columns(index)
    digest = digest_of(columns)
    at_origin = ((0.0, 0.0, 0.0, 0.0),) * decoder.layout.robots
    return ListedEpisode(
        digest[:12],
        digest[:12],
        sources=(reader.name(index),),
        tasks=reader.tasks(index) or (DEFAULT_TASK,),
        metadata={"dataset": reader.path.name},
        split=("train" if reader.splits(index) == ["train"] else "eval") if is_split else None,
        bases=(decoder.bases or at_origin) if decoder.arm else (),
        rows=len(columns["timestamp"]),
        digest=digest,
        metric=not decoder.layout.robots or is_metric(columns),
        joints_recorded=bool(decoder.arm),
        end_poses=reader.end_poses(index),
        offset_s=-float(np.nan_to_num(columns["timestamp"][:1]).sum()),
    )


def _listed_by_its_run(listed: ListedEpisode, take: TakeSummary, piece: int) -> ListedEpisode:
    """For a dataset from before manifests listed episodes."""
    return replace(
        listed,
        id=f"{take.id}-{piece}",
        demonstration=take.id,
        sources=take.sources,
        status=take.status,
        score=take.score,
        score_parts={"kept": take.score} | dict.fromkeys(take.codes, 1.0),
        findings=take.codes,
        world=take.world,
        bases=take.arm.bases if take.arm else (),
    )


def list_episodes(reader: Reader, decoder: StateDecoder) -> Iterator[ListedEpisode]:
    """Lists the episodes as a manifest would. An older dataset has some of that only in the summary beside it."""
    summary = summary_listing(reader.path)
    places = {
        segment.episode_index: (take, piece)
        for take in (summary.episodes if summary else ())
        for piece, segment in enumerate(take.segments)
    }
    is_split = any(name != "train" for index in range(reader.count) for name in reader.splits(index))
    for index in range(reader.count):
        listed = reader.listed(index) or _listed_by_its_rows(reader, decoder, index, is_split)
        take, piece = places.get(index, (None, 0))
        if take and not reader.manifest:
            listed = _listed_by_its_run(listed, take, piece)
        if take and take.id == listed.demonstration and not listed.filmed_s:
            start_s = take.segments[piece].start_s
            listed = replace(listed, finding_details=take.findings, filmed_s=take.filmed_s, offset_s=start_s)
        yield listed


def _check_usable(columns: Columns, name: str) -> None:
    for column, values in columns.items():
        if column in OWN_COLUMNS and values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            raise ValueError(f"in {name}, {column} has no number in row {np.argwhere(~finite)[0, 0]}")
    if len({len(values) for values in columns.values()}) > 1:
        raise ValueError(f"the columns of {name} differ in length")
    if len(columns["timestamp"]) < 2 or (np.diff(columns["timestamp"]) <= 0).any():
        raise ValueError(f"{name} has fewer than two rows, or its timestamps do not increase")


def _check_widths(widths: np.ndarray, name: str, format: str) -> None:
    if (widest := np.abs(widths).max()) > _WIDEST_M:
        message = f"In {name}, its gripper's opening would be {widest:.3g} m."
        remedy = "Say what the opening is in source.state, as `percent`, or `normalised,closed` with source.stroke."
        if format == "zarr":  # Whose widths are metres by definition.
            message += " The original's pipeline gives such widths from a lens file or a tag size that is another's."
            remedy = "Run `umi process` on its footage, which finds the lens by itself."
        raise UmiError("units", message, remedy)


def carried_streams(reader: Reader, index: int, columns: Columns) -> dict[str, Stream]:
    carried = reader.streams(index)
    for name, listed in reader.manifest.streams.items() if reader.manifest else ():
        stream = listed.stream(carried.pop(name).values if name in carried else columns[name])
        if OF_THE_REVIEW not in listed.feature:
            carried[name.removeprefix(OBSERVATION) if listed.observed else name] = stream
    return carried


class _Stored(NamedTuple):
    """Where an episode is read from."""

    reader: Reader
    decoder: StateDecoder
    number: int
    rows: int

    def streams(self) -> Streams:
        reader, decoder, index, _ = self
        with reading(reader.path):
            columns = reader.columns(index)
            _check_usable(columns, reader.name(index))
            carried = carried_streams(reader, index, columns)
            if any(len(stream.values) != len(columns["timestamp"]) for stream in carried.values()):
                raise ValueError(f"the columns of {reader.name(index)} differ in length")
            streams = decoder.streams(columns)
            if not reader.manifest and WIDTH in streams:
                _check_widths(streams[WIDTH], reader.name(index), reader.format)
            return streams.with_streams(carried)

    def images(self, camera: int, rows: np.ndarray) -> Iterator[Image]:
        """The images of these rows. One too few or too many would put others on wrong poses, so all are counted."""
        reader, _, index, stored = self
        repeats = np.bincount(rows, minlength=stored).tolist()
        with reading(reader.path):
            count = 0
            for count, image in enumerate(islice(reader.images(index, camera), stored + 1), 1):
                yield from [image] * repeats[count - 1] if count <= stored else ()
            if count != stored:
                found = f"only {count}" if count < stored else "more"
                message = f"{reader.name(index).capitalize()} has {stored} rows, and {found} images."
                raise UmiError("video_rows", message, "Encode its video again, or leave it out with --where id!=ID.")

    def packets(self, camera: int, rows: np.ndarray, fps: float) -> Iterator[bytes] | None:
        is_as_stored = fps == self.reader.layout.fps and np.array_equal(rows, np.arange(self.rows))
        return self.reader.packets(self.number, camera) if is_as_stored else None


def _with_review(dataset: Dataset) -> Dataset:
    """An output folder's decisions may be newer than its datasets."""
    summary = summary_listing(dataset.path)
    if not summary:
        return dataset
    output = output_of(dataset.path)
    decisions = read_decisions(output)
    takes = {take.id: take for take in summary.episodes}
    episodes = []
    for episode in dataset.episodes:
        if take := takes.get(episode.demonstration):
            review = take.earlier_review | decisions.get(take.id, {})
            episode = replace(episode, notes=episode.notes | take.notes, review=review)
            if not take.noted_success:
                episode.notes.pop("success", None)
        episodes.append(episode)
    findings = list(dataset.findings)
    for take in takes.values():
        now = standing(take.status, decisions.get(take.id, {}))
        if not take.segments and now != take.standing and now != Standing.REJECTED:
            findings.append(_WANTED_AFTER_REVIEW.about(take.sources[0]))
        said = take.earlier_review | decisions.get(take.id, {})
        if take.segments and is_cut(take.metadata) and any(take.metadata.get(key) != said.get(key) for key in CUTS):
            findings.append(_CUT_OTHERWISE.about(take.sources[0]))
    left_out = tuple(id for id in dataset.left_out if id not in takes)
    return replace(
        dataset,
        episodes=episodes,
        findings=tuple(findings),
        decisions=decisions,
        left_out=left_out,
        undone=read_undone(output),
        annotations=read_annotations(output),
    )


def _findings(reader: Reader, decoder: StateDecoder, path: Path) -> tuple[Finding, ...]:
    findings = [*decoder.remarks, *(() if reader.manifest else image_skew(reader))]
    if reader.unread:
        message = f"These have no value of their own for each row, so are not carried: {', '.join(reader.unread)}."
        findings.append(Finding("columns_left_out", message, "Keep the source if you need them."))
    return tuple(finding.about(finding.source or path) for finding in findings)


def _meaning(reader: Reader, decoder: StateDecoder) -> str:
    if reader.manifest:
        return f"written by umi, with actions as {reader.manifest.action}"
    layout = decoder.layout
    if not layout.robots:
        return "its numbers are carried unchanged, since what they mean is not known"
    whose = f" of {layout.robots} {layout.robot}" if decoder.arm else f", for {layout.robots} tool(s)"
    commanded = decoder.has_goals(reader.columns(0))
    actions = "its actions are commands in the same form" if commanded else "actions are made from the path"
    return f"its state is {decoder.convention}{whose}; {actions}"


def describe_source(dataset: Dataset) -> dict[str, Any]:
    """How a source was read, for the user to check."""
    layout = dataset.episodes[0].layout
    try:
        streams = list(dataset.episodes[0].streams().carried)
    except UmiError:  # Whatever goes on to use that episode says why.
        streams = []
    return {
        "path": str(dataset.path),
        "format": dataset.format,
        "episodes": len(dataset.episodes),
        "fps": round(layout.fps, 3),
        "cameras": list(layout.cameras),
        "meaning": dataset.meaning,
        "carried": [name for name in streams if name not in layout.native.joined],
    }


def _layout_key(episode: Episode) -> tuple[str, tuple[str, ...]]:
    """Episodes of one dataset with the same one share a layout."""
    return episode.notes.get(NOTE, ""), episode.provenance.lacks


def _out_of_the_mix(episodes: list[Episode], manifest: Manifest, images: bool) -> list[Episode]:
    embodiments = {each.name: each for each in manifest.embodiments}
    layouts: dict[tuple[str, tuple[str, ...]], Layout] = {}
    found = []
    for episode in episodes:
        if not (own := embodiments.get(episode.notes.get(NOTE, ""))):
            message = f"Its manifest gives episode {episode.id} no embodiment of the mix."
            raise UmiError("bad_dataset", message, "Export it again.", episode.provenance.dataset)
        if (key := _layout_key(episode)) not in layouts:
            layout = own.layout.without_arm() if JOINTS in episode.provenance.lacks else own.layout
            layouts[key] = replace(layout, cameras=layout.cameras if images else {})
        found.append(unpadded(episode, own, layouts[key]))
    return found


def _open_both_splits(path: Path, settings: Settings) -> list[Reader]:
    first = open_reader(dataset_in(path), settings)
    if first.manifest and (held := first.manifest.eval_episodes_beside):
        beside = eval_path(first.path)
        if beside.exists():
            return [first, open_reader(beside, settings)]
        message = f"Its {held} evaluation episode(s) are in {beside.name}, which is not beside it."
        remedy = "Put it there if you want them. They stay out of training."
        first.remarks.append(Finding("eval_missing", message, remedy))
    return [first]


def entries_of(readers: Sequence[Reader]) -> Entries:
    """The episodes of both splits, as their manifests list them."""
    return Entries.joined(each.manifest.episodes.plain for each in readers if each.manifest)


def _open_version(readers: list[Reader], name: str, settings: Settings) -> list[Reader]:
    path, manifest = readers[0].path, readers[0].manifest
    history = history_of(manifest, entries_of(readers)) if manifest else ()
    named = [
        each for number, each in enumerate(history, 1) if name == str(number) or (name[3:] and each.id.startswith(name))
    ]
    if not named:
        known = ", ".join(f"{number} ({each.id})" for number, each in enumerate(history, 1)) or "it has none"
        raise UmiError("bad_setting", f"It has no version {name}.", f"Name one of its versions: {known}.", path)
    version = named[0]
    later = [each.id for each in history[history.index(version) :]]
    kept = (archive_of(path, outside) / id / path.name for id in later for outside in (False, True))
    for found in chain([readers], (_open_both_splits(each, settings) for each in kept if each.exists())):
        if found[0].manifest and holds_version(found[0].manifest, entries_of(found), version):
            for each in found:
                assert each.manifest
                each.manifest = as_of(each.manifest, version)
                each.statistics = each.statistics if len(each.manifest.episodes) == each.count else {}
                each.count = len(each.manifest.episodes)
            return [each for each in found if each.count]
    message = f"Its version {version.id} was replaced, and is no longer in {archive_of(path).name}."
    raise UmiError("bad_dataset", message, "Put that folder back beside it.", path)


def open_readers(path: Path, settings: Settings) -> list[Reader]:
    """The reader of the dataset at a path, and that of its evaluation episodes if they lie beside it.

    With `@` and a version after the path, they have that version's episodes.
    """
    dataset, version = split_version(path)
    readers = _open_both_splits(dataset, settings)
    return _open_version(readers, version, settings) if version else readers


def open_dataset(path: Path, settings: Settings, images: bool = True) -> Dataset:
    return dataset_of(open_readers(path, settings), path, images)


def dataset_of(
    readers: Sequence[Reader], path: Path, images: bool = True, only: Container[str] | None = None
) -> Dataset:
    """`only` has the ids of the episodes that are wanted, of a dataset with a manifest."""
    first, *rest = (_open(reader, path, images, only) for reader in readers)
    layouts = {_layout_key(each): each.layout for each in first.episodes}
    held = []
    for episode in chain.from_iterable(part.episodes for part in rest):
        provenance = replace(episode.provenance, dataset=str(first.path))
        held.append(replace(episode, layout=layouts.get(_layout_key(episode), episode.layout), provenance=provenance))
    return _with_review(replace(first, episodes=[*first.episodes, *held]))


def _open(reader: Reader, path: Path, images: bool, only: Container[str] | None) -> Dataset:
    manifest = reader.manifest
    with reading(reader.path):
        for fault in reader.faults:
            if fault.code != "episode_spans" and (images or fault.code not in ("missing_video", "video_rows")):
                raise UmiError.of(fault)
        decoder = decoder_for(reader)
    layout = decoder.layout if images else replace(decoder.layout, cameras={})
    shared = Provenance(dataset=str(reader.path))
    if manifest:
        shared = replace(shared, settings=manifest.settings, calibrations=manifest.calibrations, maps=manifest.maps)
    elif summary := summary_listing(reader.path):
        layout = replace(layout, robot=summary.robot)
    our_h264 = manifest and reader.format.startswith("lerobot")
    listing: Iterable[tuple[int, ListedEpisode]] = enumerate(list_episodes(reader, decoder))
    if manifest and only is not None:
        wanted = (index for index, each in enumerate(manifest.episodes.plain) if each["id"] in only)
        listing = ((index, manifest.episodes[index]) for index in wanted)
    episodes = []
    with reading(reader.path):
        for index, listed in listing:
            stored = _Stored(reader, decoder, index, listed.rows)
            episode = listed.episode(layout, shared, stored.streams)
            episodes.append(replace(episode, images=stored.images, packets=stored.packets if our_h264 else None))
    if manifest and manifest.embodiments:
        episodes = _out_of_the_mix(episodes, manifest, images)
    findings = _findings(reader, decoder, path)
    dataset = Dataset(reader.path, episodes, findings, format=reader.format, meaning=_meaning(reader, decoder))
    if manifest:
        dataset = replace(dataset, eval_share=manifest.eval_share, eval_by=manifest.eval_by)
        dataset = replace(dataset, held_out=manifest.held_out, left_out=manifest.rejected)
    return dataset
