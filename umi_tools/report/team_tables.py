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
from .verdict import in_words

MEANINGS = {
    "Takes": "Demonstrations that were filmed. A recording that was split counts once for each part.",
    "Usable": "Accepted by umi or in review, and not labelled a failure.",
    "Review": "Flagged, and in the dataset until somebody decides. They are neither usable nor lost.",
    "Hours": "The takes and the resets between them, by the cameras' clocks. A gap of over 15 minutes is a break.",
    "An hour": "Usable takes for each hour, of those takes that have a start time and a neighbour.",
    "Pass": "Usable takes, as a share of the usable and the lost. Copies do not count.",
    "Cost": "The hourly rate, divided by the usable takes an hour.",
    "Certified": "Whether the rate and the pass rate meet the terms, whatever the review still decides.",
    "Losses": "Takes that are in no dataset, by their cause. That which lost the most footage is first.",
}
HEADINGS = tuple(MEANINGS)
_MOST_NAMES = 12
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


def duration(hours: float) -> str:
    return f"{hours:.2f} h" if hours >= 1 else f"{60 * hours:.1f} min" if hours >= 1 / 60 else f"{3600 * hours:.1f} s"


def funnel(corpus: dict[str, Any]) -> list[tuple[str, float]]:
    """From the hours that were filmed to those that a trainer gets."""
    losses = [(f"less: {in_words(code)}", hours) for code, hours in corpus["lost"].items()]
    kept = (
        ("In the datasets, for training and evaluation", corpus["kept"]),
        ("of which, awaiting review", corpus["to_review"]),
    )
    return [("Filmed", corpus["filmed"]), *losses, *kept]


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
    rows += [{"by": "footage", "name": name, "hours": hours} for name, hours in funnel(report["corpus"])]
    for kind, groups in report["corpus"]["by"].items():
        rows += [{"by": kind, "name": _as_text(name), "hours": hours} for name, hours in groups.items()]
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
    groups = {f"In the datasets, by {kind}": list(own.items()) for kind, own in report["corpus"]["by"].items()}
    for title, rows in ({"From filmed to trained": funnel(report["corpus"])} | groups).items():
        shown = rows[:_MOST_NAMES] if title in groups else rows
        lines = [f"{duration(hours):>10}  {name}" for name, hours in shown]
        more = [f"{'':10}  and {len(rows) - len(shown)} more"] if rows[len(shown) :] else []
        yield from (Text(title, "bold"), Text("\n".join([*lines, *more, ""]))) if rows else ()
    yield Text(terms_in_words(report["terms"]))
    for each in (each for each in report["drift"] if each["drifted"]):
        yield Text(f"- {each['part']} has drifted by {each['change']:.1f} {each['unit']} in {each['session']}.")
    yield from (Text(f"- {Finding(**finding)}") for finding in report["findings"])
    total = report["total"]
    yield Text(
        f"{total['usable']} of {total['demonstrations']} demonstrations are usable, in {total['hours']:.2f} hours.",
        "bold",
    )
