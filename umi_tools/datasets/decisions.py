"""What people decided in review: OUT/review.json. No run ever deletes or rewrites it."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock

from umi_tools.core import shipped
from umi_tools.core.findings import UmiError
from umi_tools.runtime.atomic import replacing

FILE = "review.json"


@dataclass(frozen=True)
class Step:
    id: str
    decision: Literal["accept", "reject", "recovery"] | None = None
    success: bool | None = None


@dataclass(frozen=True)
class _Stored:
    schema: Literal[1] = 1
    steps: list[Step] = field(default_factory=list)  # In order, so the last can be undone.


def _steps(output: Path) -> list[Step]:
    if not (path := output / FILE).exists():
        return []
    try:
        return shipped.validated(_Stored, json.loads(path.read_bytes()), path).steps
    except (ValueError, UmiError) as error:
        message = "The review's decisions cannot be read: the file is damaged, or from a later umi."
        raise UmiError(
            "bad_review", message, "Restore it or upgrade umi. Without it, rejected episodes come back.", path
        ) from error


def read_decisions(output: Path) -> dict[str, dict[str, str]]:
    """As metadata, for each demonstration's id."""
    decided: dict[str, dict[str, str]] = {}
    for step in _steps(output):
        said = {"decision": step.decision, "success": step.success}
        decided.setdefault(step.id, {}).update(
            {key: str(value).lower() for key, value in said.items() if value is not None}
        )
    return decided


def _save(output: Path, steps: list[Step]) -> None:
    """It is on the disk when this returns."""
    with replacing(output / FILE) as new, new.open("w") as file:
        json.dump(asdict(_Stored(steps=steps)), file, indent=1)
        file.flush()
        os.fsync(file.fileno())


def add_step(output: Path, step: Step) -> None:
    with FileLock(output / f".{FILE}.lock"):
        _save(output, [*_steps(output), step])


def undo_step(output: Path) -> Step | None:
    """Takes the last one back, and gives it."""
    with FileLock(output / f".{FILE}.lock"):
        steps = _steps(output)
        _save(output, steps[:-1])
    return steps[-1] if steps else None
