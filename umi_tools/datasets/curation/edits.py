"""A review's edits, carried out: trims, splits and tasks.

Each can be carried out again on its own result with no change, so a dataset keeps its edits as metadata.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from umi_tools.core.captions import REVIEW
from umi_tools.core.episode import Episode, by_demonstration, load_take
from umi_tools.core.findings import Finding
from umi_tools.core.streams import Streams

from .decisions import CUTS

_NOTHING_LEFT = Finding("too_short", "The review's trim leaves nothing of it.", "Trim it again in `umi review`.")


def edit(review: Mapping[str, str], key: str) -> list[Any]:
    return json.loads(review.get(key, "[]"))


def is_cut(review: Mapping[str, str]) -> bool:
    return any(edit(review, key) for key in CUTS)


def _rows(load: Callable[[], Streams], rows: slice) -> Streams:
    return load().rows(rows)


def cut_rows(episode: Episode, frames: np.ndarray, spans: list[slice]) -> Iterator[Episode]:
    """An episode for each span of rows. `frames` has every row's frame, by which the later ones get their ids."""
    for span in spans:
        if span.stop - span.start == len(frames):
            yield episode
        elif span.stop - span.start > 1:
            yield replace(
                episode,
                id=episode.id if span == spans[0] else f"{episode.id}.{frames[span.start]}",
                load_streams=partial(_rows, episode.streams, span),
                provenance=replace(episode.provenance, end_poses=(), split_on_purpose=True),
            )


def _parts(episode: Episode, frames: np.ndarray) -> Iterator[Episode]:
    first, last = edit(episode.review, "kept_frames") or (frames[0], frames[-1])
    start = int(np.searchsorted(frames, first))
    stop = int(np.searchsorted(frames, last, "right"))
    splits = np.searchsorted(frames, edit(episode.review, "split_frames")).clip(start, stop).tolist()
    return cut_rows(episode, frames, [slice(*span) for span in pairwise(sorted({start, stop, *splits}))])


def _cut(take: list[Episode]) -> list[Episode]:
    """A finding about a stretch that is trimmed away goes with it."""
    parts = [part for episode in take for part in _parts(episode, episode.streams().source_frames[:, 0])]
    if not parts:
        return [take[0].failing(_NOTHING_LEFT)]
    before, after = load_take(take), load_take(parts)
    start_s = after[0].times[0] if after[0].times[0] > before[0].times[0] else -np.inf
    end_s = after[-1].times[-1] if after[-1].times[-1] < before[-1].times[-1] else np.inf

    def is_kept(finding: Finding) -> bool:
        return (
            finding.start_s is None or finding.end_s is None or (finding.end_s >= start_s and finding.start_s <= end_s)
        )

    return [replace(part, findings=tuple(filter(is_kept, part.findings))) for part in parts]


def apply_edits(episodes: list[Episode]) -> list[Episode]:
    """By the edits that are in their reviews."""
    found = []
    for take in by_demonstration(episodes).values():
        review = take[0].review
        parts = _cut(take) if take[0].has_rows and is_cut(review) else take
        task = review.get("corrected_task")
        found += [replace(part, tasks=(task,), task_by=REVIEW, phrasings=()) if task else part for part in parts]
    return found
