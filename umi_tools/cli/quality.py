"""`umi quality`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import options, printing
from .places import Place

if TYPE_CHECKING:
    from umi_tools.config import Settings


@click.command()
@click.argument("source", type=Place(exists=True))
@click.option("-o", "--output", type=Place(dir_okay=False), help="Write a report.html here.")
@options.no_images
@options.metadata
@options.source
@options.settings
@options.as_json
def quality(
    source: Path,
    output: Path | None,
    no_images: bool,
    notes: dict[str, tuple[str, ...]],
    sheet: Path | None,
    settings: "Settings",
    as_json: bool,
) -> None:
    """Flag and rank the episodes of any dataset, as `umi process` does its own."""
    from umi_tools.ingest.metadata import read_metadata
    from umi_tools.pipeline.quality import assess
    from umi_tools.report.closing import closing_lines

    options.check_outputs(source, output)
    with printing.progress_bars() as progress:
        summary = assess(source, settings, read_metadata(None, sheet, notes), not no_images, output, progress)
    printing.tell(closing_lines(summary, None), summary.as_plain(), as_json)
