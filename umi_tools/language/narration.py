"""Turns what an operator said into a take's instruction and steps, tied to its grasps and releases."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from umi_tools.core.captions import LONGEST_TEXT, SCRATCHED, Annotation, Caption
from umi_tools.core.findings import Finding

from .speech import Utterance
from .timeline import Timeline

_SNAP_S = 0.75  # A guess at how far from the event people start to name a step.
_LONGEST_STEP_S = 15  # In a long recording. Work that goes on in silence for longer may be other work.
_BREAK_S = 1.0  # In a long recording, no step lasts across a longer gap between episodes.
_SCRATCH = re.compile(r"\bscratch(?:ed)?,? that(?: one| take)?\s*(?:[.,!?;]|$)", re.IGNORECASE)
_TASK = re.compile(r"(?:the |new )?task(?: is)?(?: to)?\b[\s:,.]*", re.IGNORECASE)
_NO_WORDS = re.compile(
    r"(?:\W|\b(?:o?k(?:ay)?|u[hm]+|h?m+|ah|oh|so|yeah|done|you|thanks?)\b)*|[(\[].*[)\]]", re.IGNORECASE
)


def _tidy(text: str) -> str:
    """Without the stop and the capital of a sentence."""
    text = " ".join(text.split()).strip(" .,!;\u3002\uff01")[:LONGEST_TEXT]
    return text[:1].lower() + text[1:] if text[1:2].islower() else text


def snap(starts: np.ndarray, events: np.ndarray) -> np.ndarray:
    """Moves each start to an event that is near it. No two share one, and they keep their order."""
    gaps = np.abs(starts[:, None] - events)
    steps, chosen = linear_sum_assignment(np.minimum(gaps, _SNAP_S) ** 2)
    is_near = gaps[steps, chosen] < _SNAP_S
    snapped = starts.copy()
    snapped[steps[is_near]] = events[chosen[is_near]]
    return np.sort(snapped)


def _latest_end(start_s: float, timeline: Timeline) -> float:
    """In a long recording, a step lasts through the episodes that follow closely on its start."""
    spans = timeline.spans[timeline.spans[:, 1] > start_s]
    if not (timeline.is_many_actions and len(spans)):
        return np.inf
    if spans[0, 0] > start_s + _LONGEST_STEP_S:
        return start_s
    is_apart = np.r_[(spans[1:, 0] - spans[:-1, 1] > _BREAK_S) | (spans[1:, 1] > start_s + _LONGEST_STEP_S), True]
    last_s = spans[is_apart.argmax(), 1]
    return last_s + np.median(np.diff(timeline.times[:100]))


def _scratched(said_s: float, starts: np.ndarray, timeline: Timeline) -> Finding:
    """In a long recording, the words are about the step that was last named, or else the last action."""
    message = f'At {said_s:.1f} s the operator says "scratch that".'
    if not timeline.is_many_actions:
        return Finding(SCRATCHED, message, "It is left out, unless it is accepted in `umi review`.")
    begun = timeline.spans[: max(np.count_nonzero(timeline.spans[:, 0] < said_s - _SNAP_S), 1)]
    from_s = max(starts[(starts < said_s) & (starts > said_s - _LONGEST_STEP_S)], default=np.inf)
    first = min(int(np.count_nonzero(begun[:, 1] <= from_s)), len(begun) - 1)
    remedy = "That action is left out. To have it, export with --keep scratched."
    return Finding(SCRATCHED, message, remedy, float(begun[first, 0]), float(begun[-1, 1]))


def annotate_from_speech(utterances: Sequence[Utterance], timeline: Timeline, by: str) -> Annotation:
    """Each utterance starts a step, unless it begins with "task". An unclear one only ends the step before."""
    task = ""
    scratches = []
    steps = list[tuple[float, str]]()
    for each in utterances:
        if _SCRATCH.search(each.text):
            scratches.append(each.start_s)
            steps.append((each.start_s, ""))
        elif stated := _TASK.match(each.text):
            task = _tidy(each.text[stated.end() :]) or task
        elif not each.text or not _NO_WORDS.fullmatch(each.text):
            steps.append((each.start_s, _tidy(each.text)))
    starts = snap(np.array([start_s for start_s, _ in steps]), timeline.events)
    captions = []
    for start_s, following_s, (_, text) in zip(starts, [*starts[1:], np.inf], steps, strict=False):
        if text and (frames := timeline.frames_between(start_s, min(following_s, _latest_end(start_s, timeline)))):
            captions.append(Caption(*frames, text, by))
    named = starts[[bool(text) for _, text in steps]]
    if not (task or captions or timeline.is_many_actions):  # It was all said after the rows end.
        task = ", ".join(text for _, text in steps if text)[:LONGEST_TEXT]
    return Annotation(by, task, tuple(captions), tuple(_scratched(each, named, timeline) for each in scratches))
