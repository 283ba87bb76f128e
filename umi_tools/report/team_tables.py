"""The team's report, for the terminal and for spreadsheets."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from umi_tools.core.findings import Finding
from umi_tools.qa.yields import FEWEST_TAKES

from .terminal import Rows

HEADINGS = "Takes", "Usable", "Review", "Hours", "An hour", "Pass", "Cost", "Certified", "Losses"
_FORMS = {
    "demonstrations": "d",
    "usable": "d",
    "to_review": "d",
    "hours": ".2f",
    "usable_an_hour": ".1f",
    "pass_rate": ".1%",
    "cost_each": ".2f",
    "certification": "",
}


def _losses(figures: dict[str, Any]) -> str:
    return ", ".join(f"{code} {count}" for code, count in figures["losses"].items())


def cells(figures: dict[str, Any]) -> list[str]:
    return [
        *("" if figures[key] is None else format(figures[key], form) for key, form in _FORMS.items()),
        _losses(figures),
    ]


def terms_in_words(terms: dict[str, Any]) -> str:
    return (
        f"Certification needs {terms['certify_rate']:g} usable an hour and {100 * terms['certify_pass']:g}% passing,"
        f" over at least {FEWEST_TAKES} timed takes and {terms['certify_hours']:g} hours."
        " Takes that await review are neither usable nor lost."
    )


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
    rows += [
        {"by": "note", "name": _as_text(each["source"] or ""), "note": _as_text(f"{each['message']} {each['remedy']}")}
        for each in report["findings"]
    ]
    columns = [*rows[0], "drift", "drift_unit", "note"]
    writer = csv.DictWriter(text := io.StringIO(), columns)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def printed(report: dict[str, Any]) -> Iterator[RenderableType]:
    for kind in ("operator", "rig", "day"):
        yield Rows((kind.title(), *HEADINGS), [(name, *cells(each)) for name, each in report["by"][kind].items()])
        yield ""
    yield Text(terms_in_words(report["terms"]))
    for each in (each for each in report["drift"] if each["drifted"]):
        yield Text(f"- {each['part']} has drifted by {each['change']:.1f} {each['unit']} in {each['session']}.")
    yield from (Text(f"- {Finding(**finding)}") for finding in report["findings"])
    total = report["total"]
    yield Text(
        f"{total['usable']} of {total['demonstrations']} demonstrations are usable, in {total['hours']:.2f} hours.",
        "bold",
    )
