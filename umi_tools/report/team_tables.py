"""The team's report, for the terminal and for spreadsheets."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from umi_tools.core.findings import Finding

HEADINGS = "Takes", "Usable", "To review", "Hours", "Usable an hour", "Pass rate", "Cost each", "Certified", "Losses"


def _losses(figures: dict[str, Any]) -> str:
    return ", ".join(f"{code} {count}" for code, count in figures["losses"].items())


def cells(figures: dict[str, Any]) -> list[str]:
    forms = {
        "demonstrations": "d",
        "usable": "d",
        "to_review": "d",
        "hours": ".2f",
        "usable_an_hour": ".0f",
        "pass_rate": ".0%",
        "cost_each": ".2f",
    }
    numbers = ("" if figures[key] is None else format(figures[key], form) for key, form in forms.items())
    return [*numbers, {True: "yes", False: "no", None: ""}[figures["certified"]], _losses(figures)]


def _as_text(name: str) -> str:
    """A spreadsheet runs a cell that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) or name.startswith(("\t", "\r")) else name


def as_csv(report: dict[str, Any]) -> str:
    rows = [{"by": "total", "name": "", **report["total"]}]
    rows += [
        {"by": kind, "name": _as_text(name), **each}
        for kind, groups in report["by"].items()
        for name, each in groups.items()
    ]
    rows = [row | {"losses": _as_text(_losses(row))} for row in rows]
    rows += [
        {
            "by": "drift",
            "name": _as_text(f"{each['part']} in {each['session']}"),
            "drift": each["change"],
            "drift_unit": each["unit"],
        }
        for each in report["drift"]
    ]
    writer = csv.DictWriter(text := io.StringIO(), [*rows[0], "drift", "drift_unit"])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def printed(report: dict[str, Any]) -> Iterator[RenderableType]:
    for kind in ("operator", "rig", "day"):
        table = Table(box=None, header_style="bold", pad_edge=False)
        for heading in (kind.title(), *HEADINGS):
            table.add_column(heading, overflow="fold")
        for name, figures in report["by"][kind].items():
            table.add_row(*map(Text, (name, *cells(figures))))
        yield from (table, "")
    for each in (each for each in report["drift"] if each["drifted"]):
        yield Text(f"- {each['part']} has drifted by {each['change']:.1f} {each['unit']} in {each['session']}.")
    yield from (Text(f"- {Finding(**finding)}") for finding in report["findings"])
    total = report["total"]
    yield Text(
        f"{total['usable']} of {total['demonstrations']} demonstrations are usable, in {total['hours']:.2f} hours.",
        "bold",
    )
