"""Writes a dataset, an episode at a time."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from umi_tools.core.episode import Episode, NativeForm
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.streams import BODY_JOINTS, Stream, finger_joints_of
from umi_tools.core.vision.views import View
from umi_tools.runtime.atomic import Staging, link_tree, replacing
from umi_tools.runtime.workers import Progress

from .actions.columns import ACTION, STATE, TOOL_GOAL, flat_names
from .companions import eval_path, files_with
from .contents import shared_contents
from .dataset_card import dataset_card
from .entries import Entries
from .kinds import one_of_each_kind
from .manifest import NATIVE, ExportOptions, ListedEpisode, ListedStream, Listing, Manifest, drop_repeat
from .mixes.embodiments import NOTE, Embodiment
from .mixes.mix import weighted
from .ownership import card_path, check_replaceable, has_our_card, keep_users_files, remove_dataset, sign_card
from .plan import Plan
from .privacy import join_private, private_path, public_listing, public_manifest, write_private
from .readers import open_reader
from .records import record_of, views_as_written
from .statistics import Statistics
from .versions.history import archive_of, history_of, holds_version, next_versions
from .writer import Record
from .writers import WRITERS

_ALL = None  # In place of an embodiment's name.
_StatisticsOf = dict[str | None, Statistics]


def _embodiments(kinds: list[Episode], plan: Plan, statistics: _StatisticsOf) -> list[Embodiment]:
    """As they are in the dataset."""
    written: dict[str, Embodiment] = {}
    for own in (padding.embodiment for padding in plan.mix.paddings.values()) if plan.mix else ():
        views = views_as_written(next(each for each in kinds if each.notes[NOTE] == own.name), plan)
        shapes = list(plan.layout.cameras.values())
        slots = dict(zip(own.layout.cameras, own.camera_slots, strict=True))
        layout = replace(own.layout, fps=plan.layout.fps, names={}, native=NativeForm())
        layout = replace(layout, cameras={name: shapes[slot] for name, slot in slots.items()})
        layout = replace(layout, views={name: views[slot] for name, slot in slots.items()})
        figures = statistics[own.name].summary()
        rows = figures[ACTION]["count"][0] if figures else 0
        written.setdefault(own.name, replace(own, layout=layout, rows=rows, statistics=figures))
    return weighted(list(written.values()), plan.settings.export.weights)


def _parts_of(stream: Stream | None) -> tuple[str, ...]:
    return tuple(flat_names(stream.feature.get("names"))) if stream else ()


def _manifest(episodes: Sequence[Episode], plan: Plan, last: Record, statistics: _StatisticsOf) -> Manifest:
    """All of it but its episodes and its versions."""
    kinds = one_of_each_kind(episodes)
    settings = plan.settings
    views = dict(zip(plan.layout.cameras, views_as_written(kinds[0], plan), strict=True))
    if plan.mix:  # Each embodiment has its own.
        views = {name: View(plan.layout.cameras[name][::-1], view.role) for name, view in views.items()}
    return Manifest(
        umi_version=version("umi-robot-tools"),
        format=plan.format,
        action=str(plan.convention or NATIVE),
        **vars(replace(plan.layout, views=views)),
        body_joint_names=_parts_of(last.streams.get(BODY_JOINTS)),
        finger_joint_names=_parts_of(last.streams.get(finger_joints_of(0))),
        embodiments=tuple(_embodiments(kinds, plan, statistics)),
        commanded=TOOL_GOAL in last.columns and plan.convention is not None and plan.convention.mode == "absolute",
        columns={name: values.dtype.name for name, values in last.columns.items()},
        streams={name: ListedStream.of(stream) for name, stream in last.streams.items()},
        eval_share=plan.splitting.share,
        eval_by=plan.splitting.by,
        held_out=plan.splitting.held_out,
        statistics=statistics[_ALL].summary(),
        export=ExportOptions(
            asdict(settings.images) | {"size": plan.size}, settings.export.codec, settings.export.action
        ),
        settings={key: used for each in kinds for key, used in each.provenance.settings.items()},
        calibrations={key: used for each in kinds for key, used in each.provenance.calibrations.items()},
        maps={key: each.provenance.maps[key] for each in episodes if (key := each.provenance.map)},
        rejected=plan.rejected,
        licence=plan.licence,
        episodes=Listing(Entries()),
    )


@dataclass(frozen=True)
class Place:
    """Where a dataset goes, and what it follows."""

    path: Path
    outside: bool = False  # Whether its private file goes outside its folder.
    before: Sequence[Manifest] = ()  # Of each split of the dataset that is there, if this is its next version.
    grows: bool = False  # Whether that one's episodes stay as they are, so that only the others are written.

    @property
    def entries(self) -> Entries:
        return Entries.joined(each.episodes.plain for each in self.before)


@dataclass(frozen=True)
class Written:
    manifest: Manifest  # It lists both splits.
    findings: list[Finding]


class _Part:
    """One dataset on the disk, with its card and its private file: both splits, or one."""

    def __init__(self, path: Path, plan: Plan, outside: bool, staging: Staging) -> None:
        self._path = path
        self._plan = plan
        self._staging = staging
        self._kind = kind = WRITERS[plan.format]
        self._private = private_path(path, outside)
        self._card_is_ours = has_our_card(path, kind, plan.settings)
        self._card = card_path(path, kind, self._card_is_ours)
        # Whenever this is stopped, the private file has the dataset that is there, and no card describes another.
        self._both = None if plan.licence else staging.path_for(self._private)
        if kind.suffixes:
            staging.then(partial(self._card.unlink, missing_ok=True))
        self.writer = kind(staging.path_for(path), plan.layout, plan.settings)
        self.entries = Entries()
        self._last: ListedEpisode | None = None

    def resume(self, manifest: Manifest) -> None:
        self.writer.resume(self._path, manifest)
        self.entries = Entries.joined([manifest.episodes.plain])

    def add(self, record: Record) -> None:
        self.writer.add(replace(record, listed=public_listing(record.listed)))
        self.entries.append(asdict(drop_repeat(record.listed, self._last)))
        self._last = record.listed

    def finish(self, manifest: Manifest) -> Iterator[Finding]:
        kind, name, staging = self._kind, self._path.name, self._staging
        manifest = replace(manifest, episodes=Listing(self.entries))
        public = public_manifest(manifest)
        self.writer.finish(public)
        keep_users_files(self._path, self.writer.path, kind)
        text = sign_card(dataset_card(public, name, kind.loading, kind.training(public, name)))
        card = staging.path_for(self._card) if kind.suffixes else self.writer.path / self._card.name
        card.write_text(text, "utf-8", "replace")
        if self._both:
            own = staging.path_for(self._private)
            write_private(replace(manifest, private_id=public.private_id), own)
            join_private(self._private, own, self._both)
        if not self._card_is_ours:
            message = f"Its card is not as umi wrote it, so it is kept. The card of the new dataset is {card.name}."
            yield Finding("card_kept", message, "Bring your own up to date from it.")


def _has_eval_beside(path: Path, plan: Plan) -> bool:
    try:
        manifest = open_reader(path, plan.settings).manifest
    except UmiError:
        return False
    return bool(manifest and manifest.eval_episodes_beside)


def form_of(episodes: Sequence[Episode], plan: Plan) -> tuple[Manifest, Callable[[Episode], ListedEpisode]]:
    """The manifest that a dataset of these would have, with no episodes, and a way to tell how it would list one."""
    padded = plan.mix.padded(episodes) if plan.mix else episodes
    kind = WRITERS[plan.format]
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(kind(Path(scratch, "form"), plan.layout, plan.settings)) as writer,
    ):
        record = shared_contents(padded, plan, writer).of(record_of(padded[0], plan))

    def listed(episode: Episode) -> ListedEpisode:
        return record_of(plan.mix.padded([episode])[0] if plan.mix else episode, plan).listed

    return _manifest(padded, plan, record, defaultdict(Statistics)), listed


def _archive(place: Place, id: str) -> Finding:
    """Keeps the dataset that is about to be replaced."""
    folder = archive_of(place.path, place.outside)
    folder.mkdir(exist_ok=True)
    with replacing(folder / id) as new:
        new.mkdir()
        for path in files_with(place.path):
            link_tree(path, new / path.name)
        for part in (place.path, eval_path(place.path)) if place.outside else ():
            link_tree(private_path(part, outside=True), private_path(new / part.name))
    message = f"The version before, {id}, is kept in {folder}."
    return Finding("version_kept", message, "Delete it there once no training run needs it.")


def write_dataset(
    place: Place, episodes: Sequence[Episode], plan: Plan, staging: Staging, progress: Progress
) -> Written:
    """Writes a dataset, whose training split must come first."""
    kind = WRITERS[plan.format]
    path, beside = place.path, eval_path(place.path)
    episodes = plan.mix.padded(episodes) if plan.mix else episodes
    are_apart = kind.ignores_splits and episodes[0].split != "eval" == episodes[-1].split
    if are_apart:
        check_replaceable(beside, kind, plan.settings)
    earlier = place.before if place.grows else ()
    old_ids = {each["id"] for each in place.entries} if earlier else set()
    new = [each for each in episodes if each.id not in old_ids]
    statistics: _StatisticsOf = defaultdict(Statistics)
    if earlier:
        statistics[_ALL] = Statistics(earlier[0].statistics)
        statistics |= {each.name: Statistics(each.statistics) for each in earlier[0].embodiments}

    with ExitStack() as stack:
        if not are_apart and beside.exists() and _has_eval_beside(path, plan):
            staging.then(partial(remove_dataset, beside, kind, plan.settings))
        parts = []
        for each in (path, beside) if are_apart else (path,):
            parts.append(_Part(each, plan, place.outside, staging))
            stack.enter_context(closing(parts[-1].writer))
        for part, old in zip(parts, earlier, strict=False):
            part.resume(old)
        contents = shared_contents(episodes, plan, parts[0].writer)
        for done, episode in enumerate(new):
            progress(f"Writing {path.name}", done, len(new))
            record = contents.of(record_of(episode, plan))
            parts[-1 if episode.split == "eval" else 0].add(record)
            if episode.split != "eval":
                trained = {name: record.columns[name] for name in (STATE, ACTION) if name in record.columns}
                for group in (_ALL, episode.notes[NOTE]) if plan.mix else (_ALL,):
                    statistics[group].add(trained)

        manifest = _manifest(episodes, plan, record if new else contents.of(record_of(episodes[0], plan)), statistics)
        manifest = replace(manifest, maps=earlier[0].maps | manifest.maps) if earlier else manifest
        entries = Entries.joined(part.entries for part in parts)
        history = history_of(place.before[0], place.entries) if place.before else ()
        manifest = replace(manifest, versions=next_versions(manifest, entries, history, place.entries))
        findings = [*plan.findings, *contents.findings]
        if history and not (place.grows or plan.licence or holds_version(manifest, entries, history[-1])):
            findings.append(_archive(place, history[-1].id))
        for part in parts:
            beside_it = len(parts[-1].entries) if part is not parts[-1] else 0
            findings += part.finish(replace(manifest, eval_episodes_beside=beside_it))
    progress(f"Writing {path.name}", len(new), len(new))
    whole = replace(manifest, episodes=Listing(entries), eval_episodes_beside=len(parts[-1].entries) * are_apart)
    return Written(whole, list(dict.fromkeys(findings)))
