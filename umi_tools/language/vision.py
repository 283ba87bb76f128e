"""Captions a take's actions from their pictures. When each starts, and which hand does it, is measured."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from umi_tools.core.captions import LOOKS_UNFINISHED, Annotation, Caption
from umi_tools.core.episode import Episode
from umi_tools.core.findings import Finding
from umi_tools.core.streams import FRAME
from umi_tools.core.vision.images import as_rgb
from umi_tools.runtime.cache import Cache, Job

from .timeline import Action, find_actions
from .vision_models import VisionModel

# Plain questions with short answers, since small models cannot keep to JSON.
_OBJECT = "What object is {tool} holding or touching? Answer with the object's name only."
_CAPTION = (
    "These frames show one action, in order. In it, {tool} handles the {object}."
    " Say what is done as one short command to a robot, starting with a verb."
)
_PHRASINGS = 'Say "{text}" in three other ways with the same meaning. Give one on each line, and nothing else.'
_DONE = 'The task was: "{text}". The pictures show its start and its end. Has it been done? Answer yes or no.'
_TRIES = 2
_MOST_WORDS = 25
_MOST_NAME_WORDS = 5
_MOST_PHRASINGS = 3
_NOT_AN_ANSWER = re.compile(
    r'[{}<>\[\]|?]|": |^(?:no|yes)\b'
    r"|\b(?:sorry|cannot|can't|unable|unclear|nothing|none|unknown|images?|frames|robot)\b",
    re.IGNORECASE,
)
_BULLET = re.compile(r"^[-*\u2022\"'` ]*(?:\d+[.)]|(?:answer|command|object):)?[*\"'` ]*", re.IGNORECASE)
_BEFORE_THE_NAME = re.compile(r"^(?:.*\b(?:holding|touching|is) )?(?:(?:an?|the|some) )?", re.IGNORECASE)


class _Malformed(Exception):
    pass


def _lines(answer: str, most_words: int = _MOST_WORDS) -> list[str]:
    """The lines that can be a label, without any thinking, bullets, quotes or stops."""
    found = []
    for line in answer.rpartition("</think>")[2].splitlines():
        line = _BULLET.sub("", " ".join(line.split())).partition(". ")[0].rstrip(" .!\"'*`")
        if line and len(line.split()) <= most_words and not line.endswith(":") and not _NOT_AN_ANSWER.search(line):
            found.append(line[:1].lower() + line[1:] if line[1:2].islower() else line)
    return found


def read_object(answer: str) -> list[str]:
    names = (_BEFORE_THE_NAME.sub("", line).partition(" in ")[0] for line in _lines(answer)[:1])
    return [name for name in names if 0 < len(name.split()) <= _MOST_NAME_WORDS]


def read_sentences(answer: str) -> list[str]:
    return [line for line in _lines(answer) if len(line.split()) > 1]


def read_verdict(answer: str) -> list[str]:
    return re.findall(r"^\W*(yes|no)\b", answer.rpartition("</think>")[2].lower())


_READERS = {_OBJECT: read_object, _CAPTION: read_sentences, _PHRASINGS: read_sentences, _DONE: read_verdict}


def ask(model: VisionModel, images: Sequence[np.ndarray], question: str, blanks: dict[str, str]) -> list[str]:
    """The model's answer, as its reader finds it. One that a server spoils is asked for again, and is never cached."""
    for _ in range(_TRIES if model.server else 1):
        if (found := _READERS[question](model.ask(images, question.format(**blanks)))) or not model.server:
            return found
    raise _Malformed


def _images(episode: Episode, frames: np.ndarray) -> list[np.ndarray]:
    return list(map(as_rgb, episode.pictures(0, frames)))


def _tool(action: Action) -> str:
    kind = "hand" if action.episode.provenance.hands else "gripper"
    return {"": f"the {kind}", "both": f"the pair of {kind}s"}.get(action.hand, f"the {action.hand} {kind}")


class Captioner:
    def __init__(self, model: VisionModel, by: str, cache: Cache) -> None:
        self._model = model
        self._by = by
        self._cache = cache

    def _ask(self, images: Sequence[np.ndarray], question: str, **blanks: str) -> list[str]:
        try:
            return self._cache.result(Job(ask, self._model, images, question, blanks))
        except _Malformed:
            return []

    def _phrasings(self, text: str, names: Sequence[str]) -> tuple[str, ...]:
        """Only those that still name the thing: one of `names`."""
        found = (
            each for each in self._ask([], _PHRASINGS, text=text) if each.casefold() != text.casefold().rstrip(".")
        )
        kept = (each for each in found if any(name.casefold() in each.casefold() for name in names))
        return tuple(dict.fromkeys(kept))[:_MOST_PHRASINGS]

    def caption(self, action: Action) -> Caption | None:
        """None where the model gives no usable answer."""
        images = _images(action.episode, action.images)
        if not (names := self._ask(images[2:3], _OBJECT, tool=_tool(action))):
            return None
        if not (texts := self._ask([images[0], *images[2:]], _CAPTION, tool=_tool(action), object=names[0])):
            return None
        caption = Caption(action.first_frame, action.last_frame, texts[0], self._by, action.hand, names[0])
        return replace(caption, phrasings=self._phrasings(texts[0], names[0].split()[-1:]))

    def _doubts(self, take: Sequence[Episode], task: str) -> tuple[Finding, ...]:
        ends = [_images(take[end], take[end].streams()[FRAME][[end], 0])[0] for end in (0, -1)]
        if self._ask(ends, _DONE, text=task) != ["no"]:
            return ()
        message = f'To {self._by.partition(":")[2]}, the last frame does not look as if "{task}" was done.'
        return (Finding(LOOKS_UNFINISHED, message, "Watch its end in `umi review`. The model may be wrong."),)

    def annotate(self, take: Sequence[Episode], task: str, needs_steps: bool) -> tuple[Annotation, int]:
        """Also gives how many actions got no caption. `task` is what someone else said the take is, if anything."""
        found = [self.caption(action) for episode in take if needs_steps for action in find_actions(episode)]
        annotation = Annotation(self._by, captions=tuple(filter(None, found)))
        if task:
            phrasings = self._phrasings(task, re.findall(r"\w{3,}", task)[-1:] or [""])
            annotation = replace(annotation, findings=self._doubts(take, task), phrasings_of=(task, *phrasings))
        return annotation, found.count(None)
