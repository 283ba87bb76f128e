"""`umi retarget`."""

import json
from pathlib import Path
from typing import Any

import click

from . import options


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--robot",
    "robots",
    multiple=True,
    default=["ur5e"],
    metavar="NAME|URDF",
    help="Give several to compare them, or `all`. Default: ur5e.",
)
@options.arm
@options.source
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the dataset with its joints, and a picture.",
)
@options.formats
@click.option("--jobs", type=click.IntRange(1), help="Episodes at a time. Default: one for each core.")
@options.assignments
@click.option("--strict", is_flag=True, help="Exit with 1 if any episode is not feasible.")
@options.as_json
def retarget(
    source: Path,
    robots: tuple[str, ...],
    output: Path | None,
    formats: tuple[str, ...],
    jobs: int | None,
    assignments: tuple[str, ...],
    strict: bool,
    as_json: bool,
    **arm: Any,
) -> None:
    """Can this arm do what was filmed? SOURCE is an output folder or a dataset."""
    from rich.console import Console

    from umi_tools.core import shipped
    from umi_tools.pipeline import comparing
    from umi_tools.pipeline.settings import load_settings
    from umi_tools.pipeline.workers import cores
    from umi_tools.report.closing import explained
    from umi_tools.report.comparison import base_lines, comparison, verdict

    from .progress import progress_bars

    settings = load_settings(assignments=(*assignments, *options.assigned("arm", **arm)))
    robots = tuple(
        name for given in robots for name in (shipped.known("calibration/robots") if given == "all" else [given])
    )
    request = comparing.Request(source, robots, settings, output, formats, jobs or cores())
    with progress_bars() as progress:
        summaries = comparing.compare(request, progress)
    verdicts = {name: verdict(summary) for name, summary in summaries.items()}
    alone = next(iter(summaries.values())) if len(summaries) == 1 else None
    console = Console(stderr=as_json, highlight=False)
    for line in (
        explained([finding for episode in alone["episodes"] for finding in episode["findings"]]) if alone else ()
    ):
        console.print(line, soft_wrap=True)
    console.print(comparison(verdicts), "", *base_lines(verdicts), sep="\n")
    console.print(
        f"Wrote {output}." if output else "Add -o FOLDER for the joints and a picture.", markup=False, soft_wrap=True
    )
    if as_json:
        click.echo(json.dumps((alone or {"schema": 1, "robots": summaries}) | {"verdicts": verdicts}, indent=1))
    if strict and any(each["feasible"] < each["episodes"] for each in verdicts.values()):
        raise SystemExit(1)
