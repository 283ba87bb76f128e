"""`umi inspect`."""

import json
from pathlib import Path

import click

from . import options
from .places import Place


@click.command()
@click.argument("path", type=Place(exists=True))
@options.source
@options.assignments
@options.as_json
def inspect(path: Path, assignments: tuple[str, ...], as_json: bool) -> None:
    """Say what a card, a clip, a telemetry file or a dataset holds, and what will go wrong with it."""
    from umi_tools.config import load_settings
    from umi_tools.pipeline import inspect as inspection
    from umi_tools.report.tables import inspection_lines

    settings = load_settings(assignments=assignments)
    if dataset := inspection.inspect_dataset(path, settings):
        options.show(dataset, as_json)
        return
    found = inspection.inspect(path, settings)
    click.echo(json.dumps(found, indent=1) if as_json else "\n".join(inspection_lines(found)))
    if not any(file["usable"] for file in found["files"]):
        raise SystemExit(1)
