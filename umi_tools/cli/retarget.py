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
@options.keep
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

    from umi_tools.config import load_settings
    from umi_tools.core import shipped
    from umi_tools.pipeline.retarget import RetargetRequest, retarget_dataset
    from umi_tools.report.closing import explain_findings, removals
    from umi_tools.report.comparison import base_lines, comparison, verdict
    from umi_tools.runtime.workers import cores

    from .progress import progress_bars

    settings = load_settings(assignments=(*assignments, *options.arm_assignments(arm)))
    robots = tuple(
        name for given in robots for name in (shipped.known("calibration/robots") if given == "all" else [given])
    )
    request = RetargetRequest(source, robots, settings, output, formats, jobs or cores())
    with progress_bars() as progress:
        summaries = retarget_dataset(request, progress)
    verdicts = {name: verdict(summary) for name, summary in summaries.items()}
    console = Console(stderr=as_json, highlight=False)
    findings = list(dict.fromkeys(finding for summary in summaries.values() for finding in summary.findings))
    first, *others = summaries.values()
    if not others:
        findings += [finding for take in first.episodes for finding in take.findings]
    for line in (*explain_findings(findings), *(line for summary in summaries.values() for line in removals(summary))):
        console.print(line, soft_wrap=True)
    console.print(comparison(verdicts), "", *base_lines(verdicts), sep="\n")
    console.print(
        f"Wrote {output}." if output else "Add -o FOLDER for the joints and a picture.", markup=False, soft_wrap=True
    )
    if as_json:
        plain = {label: summary.as_plain() for label, summary in summaries.items()}
        content = {"schema": 1, "robots": plain} if others else first.as_plain()
        click.echo(json.dumps(content | {"verdicts": verdicts}, indent=1))
    if strict and any(each["feasible"] < each["episodes"] for each in verdicts.values()):
        raise SystemExit(1)
