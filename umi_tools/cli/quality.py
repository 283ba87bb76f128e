"""`umi quality`."""

from pathlib import Path

import click

from . import options
from .places import Place


@click.command()
@click.argument("source", type=Place(exists=True))
@click.option("-o", "--output", type=Place(dir_okay=False), help="Write a report.html here.")
@options.no_images
@options.metadata
@options.source
@options.assignments
@options.as_json
def quality(
    source: Path,
    output: Path | None,
    no_images: bool,
    notes: dict[str, tuple[str, ...]],
    sheet: Path | None,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Flag and rank the episodes of any dataset, as `umi process` does its own."""
    from umi_tools.config import load_settings
    from umi_tools.ingest.metadata import read_metadata
    from umi_tools.pipeline.quality import assess
    from umi_tools.report.closing import closing_lines

    from .progress import progress_bars

    options.check_outputs(source, output)
    with progress_bars() as progress:
        summary = assess(
            source,
            load_settings(assignments=assignments),
            read_metadata(None, sheet, notes),
            not no_images,
            output,
            progress,
        )
    options.tell(closing_lines(summary, None), summary.as_plain(), as_json)
