"""`umi report`."""

import json
from pathlib import Path

import click

from . import options

_KINDS = ".html", ".csv", ".json"


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .html, .csv or .json file. May be repeated.",
)
@click.option("--hourly-rate", type=click.FloatRange(0, 1e9), help="What an operator's hour costs.")
@click.option(
    "--certify-rate", type=click.FloatRange(0, 1e9), default=20, show_default=True, help="Usable episodes an hour."
)
@click.option(
    "--certify-pass", type=click.FloatRange(0, 1), default=0.8, show_default=True, help="The share that must be usable."
)
@options.as_json
def report(
    folders: tuple[Path, ...],
    outputs: tuple[Path, ...],
    hourly_rate: float | None,
    certify_rate: float,
    certify_pass: float,
    as_json: bool,
) -> None:
    """Yield, cost and drift by operator, rig and day, over every output folder in FOLDERS."""
    from umi_tools.pipeline.team import team_report
    from umi_tools.qa.yields import Terms
    from umi_tools.report import team_tables
    from umi_tools.report.pages import team_page

    for path in outputs:
        if path.suffix.lower() not in _KINDS or path.name in ("summary.json", "review.json", "calibration.json"):
            raise click.UsageError(f"{path} must end in one of {', '.join(_KINDS)}, and not be a file of a run.")
    found = team_report(folders, Terms(hourly_rate, certify_rate, certify_pass))
    texts = dict(
        zip(_KINDS, (team_page, team_tables.as_csv, lambda content: json.dumps(content, indent=1)), strict=True)
    )
    for path in outputs:
        # Excel reads UTF-8 only after a byte order mark.
        path.write_text(
            texts[path.suffix.lower()](found),
            "utf-8-sig" if path.suffix.lower() == ".csv" else "utf-8",
            "replace",
            newline="",
        )
    options.tell(team_tables.printed(found), found, as_json)
