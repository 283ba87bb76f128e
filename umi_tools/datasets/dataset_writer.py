"""Writes a dataset, an episode at a time."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

from umi_tools.core.episode import Episode, NativeForm
from umi_tools.core.findings import Finding
from umi_tools.core.streams import BODY_JOINTS, Stream, finger_joints_of
from umi_tools.core.vision.views import View
from umi_tools.runtime.atomic import replacing, write_text
from umi_tools.runtime.workers import Progress

from .actions.columns import ACTION, STATE, TOOL_GOAL, flat_names
from .contents import shared_contents
from .dataset_card import dataset_card
from .kinds import one_of_each_kind
from .manifest import NATIVE, ExportOptions, ListedEpisode, ListedStream, Manifest, drop_repeats
from .mixes.embodiments import NOTE, Embodiment
from .mixes.mix import weighted
from .ownership import card_path, has_our_card, keep_users_files, sign_card
from .plan import Plan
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
        eval_share=plan.eval_share,
        statistics=statistics[_ALL].summary(),
        export=ExportOptions(
            asdict(settings.images) | {"size": plan.size}, settings.export.codec, settings.export.action
        ),
        settings={key: used for each in kinds for key, used in each.provenance.settings.items()},
        calibrations={key: used for each in kinds for key, used in each.provenance.calibrations.items()},
        maps={key: each.provenance.maps[key] for each in episodes if (key := each.provenance.map)},
        rejected=plan.rejected,
        episodes=drop_repeats(listing),
    )


def write_dataset(
    path: Path, episodes: Sequence[Episode], plan: Plan, progress: Progress
) -> tuple[Manifest, list[Finding]]:
    """It takes the place of any dataset at `path` only once it is whole. The training split must come first."""
    kind = WRITERS[plan.format]
    title = f"Writing {path.name}"
    listing: list[ListedEpisode] = []
    statistics: _StatisticsOf = defaultdict(Statistics)
    episodes = plan.mix.padded(episodes) if plan.mix else episodes
    card_is_ours = has_our_card(path, kind, plan.settings)
    with replacing(path) as new:
        with closing(kind(new, plan.layout, plan.settings)) as writer:
            contents = shared_contents(episodes, plan, writer)
            for episode in episodes:
                progress(title, len(listing), len(episodes))
                record = contents.of(record_of(episode, plan))
                writer.add(record)
                listing.append(record.listed)
                if episode.split != "eval":
                    trained = {name: record.columns[name] for name in (STATE, ACTION) if name in record.columns}
                    for group in (_ALL, episode.notes[NOTE]) if plan.mix else (_ALL,):
                        statistics[group].add(trained)
            manifest = _manifest(episodes, plan, listing, record, statistics)
            writer.finish(manifest)
        keep_users_files(path, new, kind)
        card = card_path(path if kind.suffixes else new, kind, card_is_ours)
        write_text(card, sign_card(dataset_card(manifest, path.name, kind.loading, kind.training(manifest, path.name))))
    progress(title, len(episodes), len(episodes))
    findings = [*plan.findings, *contents.findings]
    if not card_is_ours:
        message = f"Its card is not as umi wrote it, so it is kept. The card of the new dataset is {card.name}."
        findings.append(Finding("card_kept", message, "Bring your own up to date from it."))
    return manifest, findings
