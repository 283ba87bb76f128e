"""Finds the output folders under the folders that the user names."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from umi_tools.core.findings import Finding, UmiError
from umi_tools.datasets.curation.decisions import read_decisions
from umi_tools.datasets.outputs.summary import FILE, Summary, read_summary


@dataclass(frozen=True)
class Output:
    path: Path
    name: str
    summary: Summary


def _names(paths: list[Path]) -> list[str]:
    """Each session's, from the folder that holds them all."""
    sessions = [each.parent if each.name == "umi_output" else each for each in paths]
    common = os.path.commonpath([each.parent for each in sessions])
    return [each.relative_to(common).as_posix() for each in sessions]


def find_outputs(folders: Iterable[Path]) -> tuple[list[Output], list[Finding]]:
    """Also says what is left out. Links are followed, and each folder is visited once."""
    summaries = {}
    left_out = []
    visited = set[Path]()

    def note(error: OSError) -> None:
        left_out.append(Finding("unreadable", f"{error.strerror}.", "Check the folder.", source=str(error.filename)))

    steps = ((top, *step) for top in folders for step in os.walk(top, onerror=note, followlinks=True))
    for top, parent, inside, files in steps:
        folder = Path(os.path.abspath(parent))  # noqa: PTH100, since a link keeps its own name.
        is_new = folder.resolve() not in visited
        visited.add(folder.resolve())
        inside[:] = sorted(name for name in inside if is_new and name[0] != ".")
        if not is_new or FILE not in files:
            continue
        try:
            summary = read_summary(folder)
            inside.clear()
            read_decisions(folder)
            summaries[folder] = summary
        except UmiError as error:
            file = Path(parent, Path(error.finding.source or "").name)
            left_out.append(error.finding.about(top.resolve().name / file.relative_to(top)))
    if not summaries:
        remedy = "Name output folders, or a folder that holds them."
        raise UmiError.of(
            left_out[0] if left_out else Finding("no_outputs", "There is no output of `umi process` there.", remedy)
        )
    named = zip(summaries.items(), _names(list(summaries)), strict=True)
    return [Output(path.resolve(), name, summary) for (path, summary), name in named], left_out
