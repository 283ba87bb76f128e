"""Adding to a dataset at the cost of what is new. Only the old episodes that bear on the new ones are looked at."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from umi_tools.core.episode import Episode, Fingerprint
from umi_tools.datasets.curation.copies import prints_of
from umi_tools.datasets.curation.likeness import find_overlaps, find_repeats
from umi_tools.datasets.dataset_writer import Place, form_of
from umi_tools.datasets.entries import Entries
from umi_tools.datasets.loader import Dataset
from umi_tools.datasets.manifest import Manifest
from umi_tools.datasets.plan import Plan

from .history import content_of

_FORM = "format", "action", "cameras", "robots", "robot", "joint_names", "stroke", "names", "commanded", "columns"


def _kind(entry: dict[str, Any], eval_by: str | None) -> str:
    """Episodes of one kind call for the same columns, and fall on the same side of the split."""
    metadata = entry.get("metadata", {})
    value = {"task": entry["tasks"][0], "session": entry.get("session") or metadata.get("dataset")} | metadata
    labels = bool(entry.get("captions")), bool(entry.get("phrasings") or entry["tasks"][1:]), "success" in metadata
    form = metadata.get("embodiment"), entry.get("metric"), entry.get("lacks"), (entry.get("hands") or {}).get("sides")
    return repr((entry["split"], form, labels, metadata.get("decision"), eval_by and value.get(eval_by.lower())))


def bearing_on(entries: Entries, sources: Sequence[Dataset], eval_by: str | None) -> set[str]:
    """The ids of one old episode of each kind, and of all that the sources have again, have reviewed, or resemble."""
    episodes = [each for source in sources for each in source.episodes]
    named = {each.demonstration for each in episodes}
    prints = [
        (each["demonstration"], Fingerprint(**each["fingerprint"])) for each in entries if each.get("fingerprint")
    ]
    prints = [*(each for each in prints if each[0] not in named), *prints_of(episodes)]
    alike = {each.second for each in find_overlaps(prints, named)} | {other for _, other in find_repeats(prints, named)}
    for source in sources:
        named |= {*source.decisions, *source.left_out, *source.held_out, *(id for id, _ in source.undone)}
    named |= alike | {each.notes.get("copy_of", "") for each in episodes}
    clips = {digest for each in episodes for digest in each.provenance.digests}
    firsts: dict[str, str] = {}
    for each in entries:
        firsts.setdefault(_kind(each, eval_by), each["demonstration"])
    named |= {
        *firsts.values(),
        *(each["demonstration"] for each in entries if clips.intersection(each.get("digests", ()))),
    }
    return {each["id"] for each in entries if each["demonstration"] in named}


def _form(manifest: Manifest, embodiments: int) -> str:
    streams = {
        name: (each.dtype, each.shape, each.unit, each.feature.get("names")) for name, each in manifest.streams.items()
    }
    bodies = [
        (each.name, each.robot_slots, each.camera_slots, each.streams) for each in manifest.embodiments[:embodiments]
    ]
    return json.dumps(
        [[getattr(manifest, name) for name in _FORM], f"{manifest.fps:.3f}", streams, bodies], sort_keys=True
    )


def can_grow(place: Place, looked_at: set[str], chosen: Sequence[Episode], plan: Plan) -> bool:
    """Whether the dataset keeps its form, and each old episode that was looked at stays just as it is."""
    old = {each["id"]: each for each in place.entries if each["id"] in looked_at}
    manifest, listed = form_of(chosen, plan)
    first = place.before[0]
    splits = [{entry["split"] for entry in each.episodes.plain} for each in place.before]
    if splits not in ([{"train"}], [{"train"}, {"eval"}]) or bool(first.eval_episodes_beside) != (len(splits) > 1):
        return False
    if _form(manifest, len(first.embodiments)) != _form(first, len(first.embodiments)):
        return False

    def summary(entry: dict[str, Any]) -> object:
        return content_of(entry), entry["metadata"], list(entry["findings"])

    again = [each for each in chosen if each.id in old]
    return len(again) == len(old) and all(summary(asdict(listed(each))) == summary(old[each.id]) for each in again)
