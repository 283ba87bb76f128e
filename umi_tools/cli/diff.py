"""`umi diff`."""

import json
from pathlib import Path

import click

from . import options


@click.command()
@click.argument("old", type=click.Path(exists=True, path_type=Path))
@click.argument("new", type=click.Path(exists=True, path_type=Path))
@options.assignments
@options.as_json
def diff(old: Path, new: Path, assignments: tuple[str, ...], as_json: bool) -> None:
    """Say what changed between two versions of a dataset."""
    from umi_tools.config import load_settings
    from umi_tools.datasets import diff as diffing

    found = diffing.diff(old, new, load_settings(assignments=assignments))
    lines = [
        *(f"{key}: {before} -> {after}" for key, (before, after) in found["dataset"].items()),
        *(f"+ {id}" for id in found["added"]),
        *(f"- {id}" for id in found["removed"]),
        *(f"~ {id}: {', '.join(changes)}" for id, changes in found["changed"].items()),
        ", ".join(f"{len(found[kind])} {kind}" for kind in ("added", "removed", "changed"))
        + f", {found['unchanged']} unchanged.",
    ]
    click.echo(json.dumps(found, indent=1) if as_json else "\n".join(lines))
