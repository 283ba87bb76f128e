"""Which demonstrations are held out for evaluation. One that ever was never goes into training."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from scipy.cluster.hierarchy import DisjointSet

from umi_tools.config import Export
from umi_tools.core.episode import Episode
from umi_tools.core.findings import UmiError
from umi_tools.datasets.loader import Dataset

_USUAL_SHARE = 0.1  # For `eval_by` with no share given.


@dataclass(frozen=True)
class Splitting:
    """A dataset remembers this, so that it holds for whatever is made from it."""

    share: float = 0.0
    by: str | None = None
    held_out: tuple[str, ...] = ()  # The ids of demonstrations and of their clips.


def _draw(name: str) -> float:
    """From 0 to 1, by the name alone, so that neither a filter nor new data moves anything."""
    return int.from_bytes(hashlib.sha256(f"split {name}".encode(errors="replace")).digest()[:6]) / 256**6


def families(links: Iterable[tuple[str, str]]) -> dict[str, str]:
    """For each take that is linked to any, the least id of all that it is linked to, directly or not."""
    found = DisjointSet()
    for first, second in links:
        found.add(first)
        found.add(second)
        found.merge(first, second)
    return {id: least for family in found.subsets() for least in [min(family)] for id in family}


def marks_of(episode: Episode) -> set[str]:
    """What its footage is known by. One clip can be in takes with different ids."""
    return {episode.demonstration, *(digest[:12] for digest in episode.provenance.digests)}


def value_of(episode: Episode, key: str) -> str:
    """Its task, its session, or a value of its metadata, however that was spelt."""
    provenance = episode.provenance
    known = {
        "task": episode.tasks[0],
        "session": provenance.session or episode.notes.get("dataset", provenance.dataset),
    }
    return " ".join((known | episode.metadata).get(key.lower(), "").casefold().split())


def _held_by_value(episodes: Sequence[Episode], key: str, share: float, held: set[str]) -> list[Episode]:
    values = {value_of(each, key) for each in episodes} - {""}
    if len(values) < 2:
        message = f"The episodes have {len(values)} value(s) of {key}, so none can be held out."
        raise UmiError("bad_setting", message, "Name session, task, or a key of their metadata.", "--eval-by")
    chosen = {value for value in values if _draw(value) < share}
    chosen |= {value_of(each, key) for each in episodes if marks_of(each) & held}
    chosen = (chosen - {""}) or {min(values, key=_draw)}
    return [each for each in episodes if value_of(each, key) in chosen]


def assign_splits(
    episodes: list[Episode], sources: Sequence[Dataset], rules: Export, family: dict[str, str]
) -> tuple[list[Episode], Splitting]:
    """Gives each episode its split, with those for training first. A split that a source has already stands.

    Copies and repeats go with their `family`.
    """

    def marks(episode: Episode) -> set[str]:
        return marks_of(episode) | {family.get(episode.demonstration, episode.demonstration)}

    by = rules.eval_by or next((each.eval_by for each in sources if each.eval_by), None)
    share = rules.eval_share
    if share is None:
        share = max(each.eval_share for each in sources) or (_USUAL_SHARE if by else 0.0)
    held = {mark for source in sources for mark in source.held_out}
    held |= {mark for source in sources for each in source.episodes if each.split == "eval" for mark in marks_of(each)}
    was_split = (each for each in sources if each.eval_share or any(e.split == "eval" for e in each.episodes))
    settled = {each.demonstration for source in was_split for each in source.episodes if each.split}
    usable = [each for each in episodes if each.has_rows]
    if by and (rules.eval_by or len({value_of(each, by) for each in usable}) > 1):
        drawn = _held_by_value(usable, by, share, held)
    else:
        settled = {family.get(id, id) for id in settled}
        heads = ((each, family.get(each.demonstration, each.demonstration)) for each in episodes)
        drawn = [each for each, head in heads if head not in settled and _draw(head) < share]
    held.update(*map(marks, drawn))
    while more := [own for own in map(marks, episodes) if own & held and not own <= held]:
        held.update(*more)
    split = [replace(each, split="eval" if each.demonstration in held else "train") for each in episodes]
    return sorted(split, key=lambda each: each.split == "eval"), Splitting(share, by, tuple(sorted(held)))
