"""Words for what is being done, and who or what they came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .findings import Finding

# Where words come from. A model's have its name after a colon, as in speech:openai/whisper-small.
REVIEW = "review"
SHEET = "sheet"
SPEECH = "speech"
VISION = "vision"
SOURCE = "source"  # The dataset that the episode was read from.
KINDS = SHEET, SPEECH, VISION  # Those of `umi annotate`. The earlier outranks the later.
SCRATCHED = "scratched"  # The codes of an annotation's findings.
LOOKS_UNFINISHED = "looks_unfinished"
LONGEST_TEXT = 500


@dataclass(frozen=True)
class Caption:
    """One step of a take. It names frames of the first camera's footage, so it holds at any rate and after any cut."""

    first_frame: int
    last_frame: int
    text: str
    by: str
    hand: str = ""  # As it was measured: right, left or both.
    object: str = ""
    phrasings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Annotation:
    """What a sheet or a model says of one take."""

    by: str
    task: str = ""
    captions: tuple[Caption, ...] = ()  # In order, and none overlaps another.
    findings: tuple[Finding, ...] = ()
    phrasings_of: tuple[str, ...] = ()  # An instruction, and then other ways to say it.


def is_model(by: str) -> bool:
    return ":" in by


def describe_origin(by: str) -> str:
    kind, _, model = by.partition(":")
    if model:
        return f"model-labelled from {'speech' if kind == SPEECH else 'pictures'} by {model}"
    return {REVIEW: "from the review", SHEET: "from a sheet"}.get(kind, "from the source")


def caption_numbers(captions: Sequence[Caption], frames: np.ndarray) -> np.ndarray:
    """For each frame, the number of the caption that covers it, or -1."""
    numbers = np.searchsorted([each.first_frame for each in captions], frames, "right") - 1
    last_frames = np.array([*(each.last_frame for each in captions), -1])
    return np.where(frames <= last_frames[numbers], numbers, -1)
