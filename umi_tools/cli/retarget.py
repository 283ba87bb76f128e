"""`umi retarget`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import options, printing
from .places import Place

if TYPE_CHECKING:
    from umi_tools.config import Settings


@click.command()
@click.argument("source", type=Place(exists=True))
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
@click.option("-o", "--output", type=Place(file_okay=False), help="Write the dataset with its joints, and a picture.")
@options.formats
@options.keep
@click.option("--jobs", type=click.IntRange(1), help="Episodes at a time. Default: one for each core.")
@options.settings
@click.option("--strict", is_flag=True, help="Exit with 1 if any episode is not feasible.")
@options.as_json
def retarget(
    source: Path,
    robots: tuple[str, ...],
    output: Path | None,
    formats: tuple[str, ...],
    jobs: int | None,
    settings: "Settings",
    strict: bool,
    as_json: bool,
) -> None:
    """Can this arm do what was filmed? SOURCE is an output folder or a dataset."""
    from rich.text import Text

    from umi_tools.core import shipped
    from umi_tools.pipeline.retarget import RetargetRequest, retarget_dataset
    from umi_tools.report.closing import explain_findings, removals
    from umi_tools.report.comparison import base_lines, comparison, verdict
    from umi_tools.runtime.workers import cores

    robots = tuple(
        name for given in robots for name in (shipped.known("calibration/robots") if given == "all" else [given])
    )
    request = RetargetRequest(source, robots, settings, output, formats, jobs or cores())
    with printing.progress_bars() as progress:
        summaries = retarget_dataset(request, progress)
    verdicts = {name: verdict(summary) for name, summary in summaries.items()}
    findings = list(dict.fromkeys(finding for summary in summaries.values() for finding in summary.findings))
    first, *others = summaries.values()
    if not others:
        findings += [finding for take in first.episodes for finding in take.findings]
    lines = [
        *explain_findings(findings),
        *(line for summary in summaries.values() for line in removals(summary)),
        *(comparison(verdicts), "", *base_lines(verdicts)),
        Text(f"Wrote {output}." if output else "Add -o FOLDER for the joints and a picture."),
    ]
    plain = {label: summary.as_plain() for label, summary in summaries.items() if as_json}
    content = {"schema": 1, "robots": plain} if others else next(iter(plain.values()), {})
    printing.tell(lines, content | {"verdicts": verdicts}, as_json)
    if strict and any(each["feasible"] < each["episodes"] for each in verdicts.values()):
        raise SystemExit(1)
