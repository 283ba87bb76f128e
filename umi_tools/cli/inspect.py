"""`umi inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import options, printing
from .places import Place

if TYPE_CHECKING:
    from umi_tools.config import Settings


@click.command()
@click.argument("path", type=Place(exists=True))
@options.source
@options.settings
@options.as_json
def inspect(path: Path, settings: "Settings", as_json: bool) -> None:
    """Say what a card, a clip, a telemetry file or a dataset holds, and what will go wrong with it."""
    from umi_tools.pipeline import inspect as inspection
    from umi_tools.report.tables import inspection_lines

    if dataset := inspection.inspect_dataset(path, settings):
        printing.show(dataset, as_json)
        return
    found = inspection.inspect(path, settings)
    printing.tell_lines(inspection_lines(found), found, as_json)
    if not any(file["usable"] for file in found["files"]):
        raise SystemExit(1)
