"""Writes a dataset, an episode at a time."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from umi_tools.core.episode import Episode, NativeForm
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.streams import BODY_JOINTS, Stream, finger_joints_of
from umi_tools.core.vision.views import View
from umi_tools.runtime.atomic import Staging
from umi_tools.runtime.workers import Progress

from .actions.columns import ACTION, STATE, TOOL_GOAL, flat_names
from .companions import eval_path
from .contents import shared_contents
from .dataset_card import dataset_card
from .kinds import one_of_each_kind
from .manifest import NATIVE, ExportOptions, ListedEpisode, ListedStream, Manifest, drop_repeats
from .mixes.embodiments import NOTE, Embodiment
from .mixes.mix import weighted
from .ownership import card_path, check_replaceable, has_our_card, keep_users_files, remove_dataset, sign_card
from .plan import Plan
from .privacy import private_path, private_text, public_listing, public_manifest, read_private
from .readers import open_reader
from .records import record_of, views_as_written
from .statistics import Statistics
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


def _manifest(
    episodes: Sequence[Episode], plan: Plan, listing: list[ListedEpisode], last: Record, statistics: _StatisticsOf
) -> Manifest:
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
        episodes=drop_repeats(listing),
    )


def _write_part(
    path: Path,
    part: Sequence[Episode],
    every: Sequence[Episode],
    plan: Plan,
    statistics: _StatisticsOf,
    staging: Staging,
    progress: Progress,
    outside: bool,
) -> tuple[Manifest, list[Finding]]:
    """Writes some or all of a dataset's episodes as one dataset, with its card and its private file."""
    kind = WRITERS[plan.format]
    listing: list[ListedEpisode] = []
    private = private_path(path, outside)
    card_is_ours = has_our_card(path, kind, plan.settings)
    card = card_path(path, kind, card_is_ours)
    # Whenever this is stopped, the private file has the dataset that is there, and no card describes another.
    both = None if plan.licence else staging.path_for(private)
    if kind.suffixes:
        staging.then(partial(card.unlink, missing_ok=True))
    new = staging.path_for(path)
    with closing(kind(new, plan.layout, plan.settings)) as writer:
        contents = shared_contents(every, plan, writer)
        for episode in part:
            progress(f"Writing {path.name}", len(listing), len(part))
            record = contents.of(record_of(episode, plan))
            writer.add(replace(record, listed=public_listing(record.listed)))
            listing.append(record.listed)
            if episode.split != "eval":
                trained = {name: record.columns[name] for name in (STATE, ACTION) if name in record.columns}
                for group in (_ALL, episode.notes[NOTE]) if plan.mix else (_ALL,):
                    statistics[group].add(trained)
        manifest = _manifest(every, plan, listing, record, statistics)
        manifest = replace(manifest, eval_episodes_beside=len(every) - len(part) if part[0] is every[0] else 0)
        public = public_manifest(manifest)
        writer.finish(public)
    keep_users_files(path, new, kind)
    text = sign_card(dataset_card(public, path.name, kind.loading, kind.training(public, path.name)))
    (staging.path_for(card) if kind.suffixes else new / card.name).write_text(text, "utf-8", "replace")
    own = {public.private_id: asdict(replace(manifest, private_id=public.private_id))}
    if both:
        both.write_text(private_text(read_private(private) | own))
        staging.write_text(private, private_text(own))
    progress(f"Writing {path.name}", len(part), len(part))
    findings = list(contents.findings)
    if not card_is_ours:
        message = f"Its card is not as umi wrote it, so it is kept. The card of the new dataset is {card.name}."
        findings.append(Finding("card_kept", message, "Bring your own up to date from it."))
    return manifest, findings


def _has_eval_beside(path: Path, plan: Plan) -> bool:
    try:
        manifest = open_reader(path, plan.settings).manifest
    except UmiError:
        return False
    return bool(manifest and manifest.eval_episodes_beside)


def write_dataset(
    path: Path, episodes: Sequence[Episode], plan: Plan, staging: Staging, progress: Progress, outside: bool = False
) -> tuple[Manifest, list[Finding]]:
    """Writes a dataset, whose training split must come first. The manifest that it gives lists both splits.

    `outside` puts the private file outside the dataset's folder.
    """
    kind = WRITERS[plan.format]
    episodes = plan.mix.padded(episodes) if plan.mix else episodes
    trained = sum(each.split != "eval" for each in episodes)
    count = trained if kind.ignores_splits and trained else len(episodes)
    write = partial(
        _write_part,
        every=episodes,
        plan=plan,
        statistics=defaultdict(Statistics),
        staging=staging,
        progress=progress,
        outside=outside,
    )
    beside = eval_path(path)
    if count < len(episodes):
        check_replaceable(beside, kind, plan.settings)
    elif beside.exists() and _has_eval_beside(path, plan):
        staging.then(partial(remove_dataset, beside, kind, plan.settings))
    manifest, findings = write(path, episodes[:count])
    if count < len(episodes):
        manifest = replace(manifest, episodes=[*manifest.episodes, *write(beside, episodes[count:])[0].episodes])
    return manifest, [*plan.findings, *findings]
