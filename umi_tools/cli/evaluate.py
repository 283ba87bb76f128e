"""`umi evaluate`."""

from pathlib import Path

import click

from . import options, printing
from .places import Place


@click.command()
@click.argument("dataset", type=Place(exists=True))
@click.argument("predictions", type=Place(exists=True, dir_okay=False))
@click.option(
    "-o",
    "--output",
    type=Place(dir_okay=False),
    help="The figures' JSON file. Their plots go beside it. Default: beside the predictions.",
)
@options.as_json
def evaluate(dataset: Path, predictions: Path, output: Path | None, as_json: bool) -> None:
    """Score a policy's predicted actions on the evaluation split, beside the baseline of standing still."""
    from rich.table import Table
    from rich.text import Text

    from umi_tools.config import load_settings
    from umi_tools.pipeline import evaluate as evaluating

    report = evaluating.evaluate(dataset, predictions, output or predictions, load_settings())
    title = f"Mean error up to {report['seconds_ahead']:g} s ahead, and that of standing still"
    table = Table("", "Predictions", "Position, mm", "Rotation, °", "Width, mm", title=title)
    for name, each in [("All", report["all"]), *report["by_embodiment"].items(), *report["by_task"].items()]:
        pairs = zip(each["policy"].values(), each["standing_still"].values(), strict=True)
        cells = ("" if own is None else f"{own:.1f} ({still:.1f})" for own, still in pairs)
        table.add_row(Text(name), str(each["predictions"]), *cells)
    printing.tell(
        [table, Text(f"The dataset's version is {report['dataset']['version']}. See {' and '.join(report['files'])}.")],
        report,
        as_json,
    )
