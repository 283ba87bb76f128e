"""Writes a dataset, an episode at a time."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from umi_tools.core.episode import Episode
from umi_tools.core.findings import Finding
from umi_tools.runtime.atomic import replacing, write_text
from umi_tools.runtime.workers import Progress

from .columns import ACTION, STATE, TOOL_GOAL
from .contents import shared_contents
from .dataset_card import dataset_card
from .manifest import NATIVE, ExportOptions, ListedEpisode, ListedStream, Manifest
from .ownership import card_path, has_our_card, keep_users_files, signed
from .planning import Plan, one_of_each_kind
from .records import record_of
from .statistics import Statistics
from .writer import Record
from .writers import WRITERS


def _manifest(
    episodes: Sequence[Episode], plan: Plan, listing: list[ListedEpisode], last: Record, statistics: Statistics
) -> Manifest:
    kinds = one_of_each_kind(episodes)
    settings = plan.settings
    return Manifest(
        umi_version=version("umi-robot-tools"),
        format=plan.format,
        action=str(plan.convention or NATIVE),
        **vars(plan.layout),
        commanded=TOOL_GOAL in last.columns and plan.convention is not None and plan.convention.mode == "absolute",
        columns={name: values.dtype.name for name, values in last.columns.items()},
        streams={name: ListedStream.of(stream) for name, stream in last.streams.items()},
        eval_share=plan.eval_share,
        statistics=statistics.summary(),
        export=ExportOptions(asdict(settings.images) | {"size": plan.size}, settings.export.codec),
        settings={key: used for each in kinds for key, used in each.provenance.settings.items()},
        calibrations={key: used for each in kinds for key, used in each.provenance.calibrations.items()},
        rejected=plan.rejected,
        episodes=listing,
    )


def write_dataset(
    path: Path, episodes: Sequence[Episode], plan: Plan, progress: Progress
) -> tuple[Manifest, list[Finding]]:
    """It takes the place of any dataset at `path` only once it is whole. The training split must come first."""
    kind = WRITERS[plan.format]
    title = f"Writing {path.name}"
    listing: list[ListedEpisode] = []
    statistics = Statistics()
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
                    statistics.add({name: record.columns[name] for name in (STATE, ACTION) if name in record.columns})
            manifest = _manifest(episodes, plan, listing, record, statistics)
            writer.finish(manifest)
        keep_users_files(path, new, kind)
        card = card_path(path if kind.suffixes else new, kind, card_is_ours)
        write_text(card, signed(dataset_card(manifest, path.name, kind.loading)))
    progress(title, len(episodes), len(episodes))
    findings = list(contents.findings)
    if not card_is_ours:
        message = f"Its card is not as umi wrote it, so it is kept. The card of the new dataset is {card.name}."
        findings.append(Finding("card_kept", message, "Bring your own up to date from it."))
    return manifest, findings
