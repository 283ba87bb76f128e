"""`umi check`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from umi_tools.core.findings import Finding

from . import options, printing
from .places import Place

if TYPE_CHECKING:
    from umi_tools.config import Settings


@click.command()
@click.argument("dataset", type=Place(exists=True))
@options.no_images
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@options.source
@options.settings
@options.as_json
def check(dataset: Path, no_images: bool, strict: bool, settings: "Settings", as_json: bool) -> None:
    """Look for faults in anyone's dataset. Exits with 1 if there are any."""
    from umi_tools.pipeline import check as checking

    with printing.progress_bars() as progress:
        report = checking.check(dataset, settings, not no_images, progress)
    lines = [
        f"{kind} {each['code']}: {Finding(**each)}"
        for kind, key in (("Fault", "findings"), ("Warning", "warnings"))
        for each in report[key]
    ]
    if "rows" in report:
        lines.append(
            f"{report['format']}: {report['episodes']} episodes, {report['rows']} rows. Actions: {report['action']}."
        )
    counts = ", ".join(f"{count} {code}" for code, count in report["counts"].items())
    lines.append(("Passed" if report["passed"] else "Failed") + (f" ({counts})." if counts else "."))
    printing.tell_lines(lines, report, as_json)
    if not report["passed"] or (strict and report["warnings"]):
        raise SystemExit(1)
