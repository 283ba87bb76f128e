"""Keeps a run's datasets from lagging behind its review: until they are made again, they wait in OUT/outdated."""

from contextlib import suppress
from pathlib import Path

from umi_tools.datasets.companions import files_with
from umi_tools.datasets.curation.annotations import annotations_digest
from umi_tools.datasets.curation.decisions import read_decisions
from umi_tools.runtime.atomic import write_text

from .summary import latest_summary

FOLDER = "outdated"
REMEDY = "Run `umi review --apply` on the output folder, to make its datasets again."
_NOTE = "README.txt"


def place_of(output: Path, name: str) -> Path:
    """Where a run's dataset is now."""
    return aside if (aside := output / FOLDER / name).exists() else output / name


def is_behind(output: Path) -> bool:
    """Whether the review or the annotations have changed since the datasets were made."""
    summary = latest_summary(output)
    if summary.annotations != annotations_digest(output):
        return True
    now = summary.reviewed(read_decisions(output))
    return any(old.metadata != new.metadata for old, new in zip(summary.episodes, now.episodes, strict=True))


def settle(output: Path) -> None:
    """Moves the datasets aside if they are behind the review, and back if they are not. Hold the folder's lock."""
    aside = output / FOLDER
    source, target = (output, aside) if is_behind(output) else (aside, output)
    for name in latest_summary(output).datasets:
        for path in filter(Path.exists, files_with(source / name)):
            target.mkdir(exist_ok=True)
            path.rename(target / path.name)
    if target == output:
        (aside / _NOTE).unlink(missing_ok=True)
        with suppress(OSError):
            aside.rmdir()
    elif aside.exists():
        write_text(aside / _NOTE, f"The review has changed since these were made. Do not train on them.\n{REMEDY}\n")
