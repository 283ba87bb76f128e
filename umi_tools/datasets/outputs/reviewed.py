"""An output folder's takes as they will be exported, while its datasets have yet to catch up with its review."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from umi_tools.config import load_settings
from umi_tools.core.episode import Episode, by_demonstration, load_take
from umi_tools.core.findings import UmiError
from umi_tools.datasets.curation.decisions import CUTS
from umi_tools.datasets.curation.edits import apply_edits, edit
from umi_tools.datasets.loader import open_dataset, original_dataset
from umi_tools.datasets.outputs import store
from umi_tools.runtime.atomic import stamp_of

from .summary import Segment, TakeSummary, count_parts


@lru_cache(maxsize=4)
def _takes_as_of(source: Path, stamp: object) -> dict[str, list[Episode]]:
    if source.name == store.INDEX.name:
        return by_demonstration(store.load_measured(source.parents[1]).episodes)
    return by_demonstration(open_dataset(source, load_settings()).episodes)


def takes_in(source: Path) -> dict[str, list[Episode]]:
    """Those of a folder's measured episodes, or of a dataset."""
    return _takes_as_of(source, stamp_of(source))


def whole_source(output: Path) -> Path:
    """Where a folder has its takes with no edit."""
    return output / store.INDEX if store.has_store(output) else original_dataset(output)


def edited(output: Path, id: str, said: Mapping[str, str]) -> list[Episode]:
    """A take's episodes, as a review would leave them. Empty where the folder no longer has its rows."""
    try:
        whole = takes_in(whole_source(output)).get(id, [])
    except UmiError:  # A team may keep only the summaries and reviews of old sessions.
        return []
    return apply_edits([replace(each, review=each.review | dict(said)) for each in whole if each.has_rows])


def as_it_will_be(output: Path, take: TakeSummary, said: Mapping[str, str]) -> TakeSummary:
    """Its checks are not run again, and its segments have no place in a dataset yet."""
    now = take.reviewed(said)
    is_cut_alike = all(edit(take.metadata, key) == edit(now.metadata, key) for key in CUTS)
    is_back = take.loss and not now.loss
    if is_back or not is_cut_alike:
        episodes = [each for each in edited(output, take.id, said) if each.has_rows]
        segments = tuple(Segment(-1, float(each.times[0]), float(each.times[-1])) for each in load_take(episodes))
        now = replace(now, segments=segments, parts=count_parts(episodes)) if episodes else now
    is_newly_lost = now.loss and (now.loss != take.loss or not take.segments)  # --keep may have kept it.
    return replace(now, segments=()) if is_newly_lost and now.segments else now
