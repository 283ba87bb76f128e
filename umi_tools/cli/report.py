"""`umi report`."""

import json
from pathlib import Path

import click

from . import options, printing
from .places import Place

# Each kind of file, with what an earlier report of that kind has in it.
_KINDS = {".html": "<title>Collection report", ".csv": "by,name,demonstrations,", ".json": '"certify_rate"'}


@click.command()
@click.argument("folders", nargs=-1, required=True, type=Place(exists=True, file_okay=False))
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    type=Place(dir_okay=False),
    help="A .html, .csv or .json file. May be repeated.",
)
@click.option("--hourly-rate", type=click.FloatRange(0, 1e9), help="What an operator's hour costs.")
@click.option(
    "--certify-rate", type=click.FloatRange(0, 1e9), default=20, show_default=True, help="Usable episodes an hour."
)
@click.option(
    "--certify-pass", type=options.Share(), default=0.8, show_default=True, help="The share that must be usable."
)
@click.option(
    "--certify-hours", type=click.FloatRange(0, 1e9), default=0.25, show_default=True, help="The least timed work."
)
@options.as_json
def report(
    folders: tuple[Path, ...],
    outputs: tuple[Path, ...],
    hourly_rate: float | None,
    certify_rate: float,
    certify_pass: float,
    certify_hours: float,
    as_json: bool,
) -> None:
    """Yield, cost and drift by operator, rig and day, over every output folder in FOLDERS."""
    from umi_tools.datasets.ownership import check_output_file
    from umi_tools.qa.yields import Terms
    from umi_tools.report import team_tables
    from umi_tools.report.pages import team_page
    from umi_tools.report.team import team_report
    from umi_tools.runtime.atomic import write_text

    for path in outputs:
        if path.suffix.lower() not in _KINDS or path.name in ("summary.json", "review.json", "calibration.json"):
            raise click.UsageError(f"{path} must end in one of {', '.join(_KINDS)}, and not be a file of a run.")
        check_output_file(path, mark=_KINDS[path.suffix.lower()])
    found = team_report(folders, Terms(hourly_rate, certify_rate, certify_pass, certify_hours))
    texts = {".html": team_page, ".csv": team_tables.as_csv, ".json": lambda content: json.dumps(content, indent=1)}
    for path in outputs:
        kind = path.suffix.lower()
        # Excel reads UTF-8 only after a byte order mark.
        write_text(path, texts[kind](found), "utf-8-sig" if kind == ".csv" else "utf-8")
    printing.tell(team_tables.printed(found), found, as_json)
