"""Gives episodes their steps and instructions, from annotations and reviews. A person's words outrank a model's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from umi_tools.core.captions import (
    KINDS,
    LONGEST_TEXT,
    LOOKS_UNFINISHED,
    REVIEW,
    SCRATCHED,
    SOURCE,
    Annotation,
    Caption,
    caption_numbers,
    is_model,
)
from umi_tools.core.episode import DEFAULT_TASK, Episode, Standing, by_demonstration
from umi_tools.core.findings import Finding
from umi_tools.core.streams import Streams

from .annotations import Annotations
from .edits import cut_rows, edit

_TO_THE_END = 2**31 - 1  # As a last frame.
_LEAST_OVERLAP = 0.25  # Of the shorter of a step and an episode. With less, the step is no part of its instruction.
_SHORTEST_STEP_S = 0.25
_ANNOTATE = "Give it steps with `umi annotate` or `umi review`."


def ranked(annotations: Mapping[str, Annotation]) -> list[Annotation]:
    return [annotations[kind] for kind in KINDS if kind in annotations]


def best_captions(annotations: Mapping[str, Annotation]) -> tuple[Caption, ...]:
    return next((each.captions for each in ranked(annotations) if each.captions), ())


def review_captions(captions: Sequence[Caption], review: Mapping[str, str]) -> list[Caption]:
    """The steps as a review has left them. One that it has neither changed nor accepted keeps its origin."""
    accepted = set(edit(review, "accepted_frames"))
    given = {each.first_frame: replace(each, by=REVIEW) if each.first_frame in accepted else each for each in captions}
    if not (starts := sorted(edit(review, "subtask_frames"))):
        return list(given.values())
    found = []
    for (first, text), (following, _) in pairwise([*starts, (_TO_THE_END + 1, "")]):
        before = given.get(first, Caption(first, first, "", REVIEW))
        own = before if before.text == text else Caption(first, first, text, REVIEW, before.hand)
        found += [replace(own, last_frame=following - 1)] if text else []
    return found


def _overlap(caption: Caption, first: int, last: int) -> float:
    shared = min(caption.last_frame, last) - max(caption.first_frame, first) + 1
    return shared / (min(caption.last_frame - caption.first_frame, last - first) + 1)


def _with_task_from(episode: Episode, steps: Sequence[Caption]) -> Episode:
    """Its steps in turn become its instruction."""
    if not steps:
        return episode
    by = next((each.by for each in steps if is_model(each.by)), steps[0].by)
    if len(steps) == 1:
        return replace(episode, tasks=(steps[0].text, *steps[0].phrasings), task_by=by, phrasings=())
    texts = [steps[0].text, *(step.text for before, step in pairwise(steps) if step.text != before.text)]
    fitting = np.cumsum([len(text) + 2 for text in texts]) <= LONGEST_TEXT + 2
    return replace(episode, tasks=(", ".join(texts[: fitting.sum()]),), task_by=by, phrasings=())


def _with_task(episode: Episode, annotations: Sequence[Annotation], steps: Sequence[Caption]) -> Episode:
    stated = next((each for each in annotations if each.task), None)
    is_open = episode.tasks == (DEFAULT_TASK,) or episode.task_by not in ("", REVIEW)
    if stated and episode.task_by != REVIEW and (is_open or not is_model(stated.by)):
        episode = replace(episode, tasks=(stated.task,), task_by=stated.by)
    elif is_open:
        episode = _with_task_from(episode, steps)
    others = (each.phrasings_of[1:] for each in annotations if each.phrasings_of[:1] == episode.tasks[:1])
    return replace(episode, phrasings=next(others, ()))


def _label_take(take: list[Episode], annotations: Mapping[str, Annotation]) -> Iterator[Episode]:
    carried = {each.first_frame: each for episode in take for each in episode.captions}
    given = best_captions(annotations) or [carried[frame] for frame in sorted(carried)]
    captions = review_captions(given, take[0].review)
    findings = [finding for each in ranked(annotations) for finding in each.findings]
    for episode in take:
        if not (episode.has_rows and (annotations or given or captions)):
            yield episode
            continue
        first, last = episode.streams().source_frames[[0, -1], 0].tolist()
        episode = replace(episode, captions=tuple(each for each in captions if _overlap(each, first, last) > 0))
        if annotations:
            steps = [each for each in episode.captions if _overlap(each, first, last) >= _LEAST_OVERLAP]
            episode = _with_task(episode, ranked(annotations), steps if given else [])
            episode = episode.with_findings(findings, replacing=(SCRATCHED, LOOKS_UNFINISHED))
        yield episode


def apply_words(episodes: list[Episode], annotations: Annotations) -> list[Episode]:
    """It can be carried out again on its own result with no change."""
    return [
        each for id, take in by_demonstration(episodes).items() for each in _label_take(take, annotations.get(id, {}))
    ]


def _stretches(values: np.ndarray) -> list[slice]:
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return [slice(*span) for span in pairwise(edges)]


def steps_of(episode: Episode, streams: Streams) -> list[tuple[slice, Caption]]:
    """The rows of each of its captions, or else of each step that its source names."""
    frames = streams.source_frames[:, 0]
    texts = streams.get("subtask")
    if not episode.captions and texts is not None and texts.dtype.kind == "U":
        spans = [span for span in _stretches(texts) if texts[span.start]]
        return [(s, Caption(int(frames[s.start]), int(frames[s.stop - 1]), str(texts[s.start]), SOURCE)) for s in spans]
    numbers = caption_numbers(episode.captions, frames)
    return [(span, episode.captions[numbers[span.start]]) for span in _stretches(numbers) if numbers[span.start] >= 0]


def _split_at_steps(episode: Episode) -> Iterator[Episode]:
    streams = episode.streams()
    steps = [each for each in steps_of(episode, streams) if np.ptp(streams.times[each[0]]) >= _SHORTEST_STEP_S]
    parts = cut_rows(episode, streams.source_frames[:, 0], [span for span, _ in steps])
    for part, (_, caption) in zip(parts, steps, strict=True):
        yield _with_task_from(replace(part, captions=() if caption.by == SOURCE else (caption,)), [caption])


def steps_as_episodes(episodes: list[Episode]) -> tuple[list[Episode], list[Finding]]:
    """An episode for each step, with the step's words as its task. A take with none fails."""
    found = []
    bare = 0
    for take in by_demonstration(episodes).values():
        if not take[0].has_rows or take[0].standing == Standing.REJECTED:
            found += take
            continue
        parts = [part for episode in take for part in _split_at_steps(episode)]
        found += parts or [take[0].failing(Finding("no_steps", "It has no steps to make episodes of.", _ANNOTATE))]
        bare += not parts
    remark = Finding("left_out", f"{bare} take(s) with no steps are left out.", _ANNOTATE.replace(" it ", " them "))
    return found, [remark] if bare else []
