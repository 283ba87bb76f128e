"""`umi diff`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import options, printing
from .places import Place

if TYPE_CHECKING:
    from umi_tools.config import Settings


@click.command()
@click.argument("old", type=Place(exists=True))
@click.argument("new", required=False, type=Place(exists=True))
@options.settings
@options.as_json
def diff(old: Path, new: Path | None, settings: "Settings", as_json: bool) -> None:
    """Say what changed between two datasets, such as cups@1 and cups@2. Given one, list its versions."""
    from umi_tools.datasets.versions import diff as diffing

    if not new:
        found = diffing.history(old, settings)
        form = "{} {id}: {train} train and {eval} eval; {added} added, {removed} removed, {changed} changed"
        printing.tell_lines((form.format(n, **each) for n, each in enumerate(found["versions"], 1)), found, as_json)
        return
    found = diffing.diff(old, new, settings)
    lines = [
        *(f"{key}: {before} -> {after}" for key, (before, after) in found["dataset"].items()),
        *(f"+ {id}" for id in found["added"]),
        *(f"- {id}" for id in found["removed"]),
        *(f"~ {id}: {', '.join(changes)}" for id, changes in found["changed"].items()),
        ", ".join(f"{len(found[kind])} {kind}" for kind in ("added", "removed", "changed"))
        + f", {found['unchanged']} unchanged.",
    ]
    printing.tell_lines(lines, found, as_json)
