"""What people decided in review: OUT/review.json. No run ever deletes or rewrites it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from filelock import FileLock
from pydantic import Field, FiniteFloat, StringConstraints

from umi_tools.core import shipped
from umi_tools.core.findings import UmiError
from umi_tools.core.text.documents import parse_json
from umi_tools.runtime.atomic import replacing

FILE = "review.json"
# An edit names frames of the first camera's footage, so it holds at any rate and after any slowing.
CUTS = "kept_frames", "split_frames"
EDITS = *CUTS, "subtask_frames", "accepted_frames", "corrected_task"
KEYS = "decision", "success", *EDITS  # Those that a review gives an episode's metadata.
_Frame = Annotated[int, Field(ge=0)]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]


@dataclass(frozen=True)
class Step:
    """Each part that is given takes the place of what was said before. An empty one takes that back."""

    id: str
    decision: Literal["accept", "reject", "recovery"] | None = None
    success: bool | None = None
    kept_frames: Annotated[list[_Frame], Field(max_length=2)] | None = None  # The first and the last.
    split_frames: Annotated[list[_Frame], Field(max_length=500)] | None = None  # Each starts an episode.
    subtask_frames: Annotated[list[tuple[_Frame, _Text]], Field(max_length=20_000)] | None = None  # Their starts.
    accepted_frames: Annotated[list[_Frame], Field(max_length=20_000)] | None = None  # Of a model's steps.
    corrected_task: _Text | None = None
    by: Annotated[str, Field(max_length=64)] | None = None  # The browser's tab.
    at: FiniteFloat | None = None  # Unix time.

    def __post_init__(self) -> None:
        if self.kept_frames and self.kept_frames[0] >= self.kept_frames[-1]:
            raise ValueError("a take must end after it starts")

    @property
    def values(self) -> dict[str, Any]:
        return {key: value for key in KEYS if (value := getattr(self, key)) is not None}

    def said(self) -> dict[str, str]:
        """As metadata."""
        return {key: each if isinstance(each, str) else json.dumps(each) for key, each in self.values.items()}


@dataclass(frozen=True)
class Log:
    schema: Literal[1, 2, 3, 4] = 1  # 2 has edits, 3 has steps that were undone, and 4 accepts a model's steps.
    steps: list[Step] = field(default_factory=list)  # In order.
    undone: list[Step] = field(default_factory=list)  # So that a dataset which remembers them can be put right.


def _read(output: Path) -> Log:
    if not (path := output / FILE).exists():
        return Log()
    try:
        return shipped.validated(Log, parse_json(path.read_bytes()), path)
    except (ValueError, UmiError) as error:
        message = "The review's decisions cannot be read: the file is damaged, or from a later umi."
        raise UmiError(
            "bad_review", message, "Restore it or upgrade umi. Without it, rejected episodes come back.", path
        ) from error


def read_steps(output: Path) -> list[Step]:
    return _read(output).steps


def read_undone(output: Path) -> set[tuple[str, str]]:
    """Each demonstration's id and key of metadata that an undone step had set."""
    return {(step.id, key) for step in _read(output).undone for key in step.said()}


def read_decisions(output: Path) -> dict[str, dict[str, str]]:
    """As metadata, for each demonstration's id."""
    decided: dict[str, dict[str, str]] = {}
    for step in read_steps(output):
        decided.setdefault(step.id, {}).update(step.said())
    return decided


def _as_stored(step: Step) -> dict[str, object]:
    return {key: value for key, value in vars(step).items() if value is not None or key in ("decision", "success")}


@contextmanager
def changing(output: Path) -> Iterator[Log]:
    """Gives the review to change, and keeps other writers out. It is on the disk when the block ends."""
    with FileLock(output / f".{FILE}.lock"):
        log = _read(output)
        before = list(log.steps)
        yield log
        if log.steps == before:
            return
        has_edits = any(getattr(step, key) is not None for step in log.steps for key in EDITS)
        content = {"schema": 2 if has_edits else 1, "steps": list(map(_as_stored, log.steps))}
        if log.undone:
            content |= {"schema": 3, "undone": list(map(_as_stored, log.undone))}
        if any(step.accepted_frames is not None for step in (*log.steps, *log.undone)):
            content["schema"] = 4
        with replacing(output / FILE) as new, new.open("w") as file:
            file.write(json.dumps(content).replace('{"id": ', '\n {"id": '))
            file.flush()
            os.fsync(file.fileno())


def add_step(output: Path, step: Step) -> None:
    with changing(output) as log:
        log.steps.append(step)
