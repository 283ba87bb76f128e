"""The HTML pages. Each is one file that needs no network, and shows users' text only as text."""

import base64
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from umi_tools.datasets.summary import Summary
from umi_tools.qa.examination import Examined


@cache
def _templates() -> Environment:
    from plotly.offline import get_plotlyjs

    templates = Environment(loader=PackageLoader("umi_tools.report", "web"), autoescape=True, undefined=StrictUndefined)
    templates.globals["plotly"] = get_plotlyjs()
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def report_page(title: str, summary: Summary, examined: Iterable[Examined]) -> str:
    portraits = {
        each.first.demonstration: each.curves.for_a_page() | {"strip": base64.b64encode(each.strip).decode()}
        for each in examined
    }
    data = {"summary": asdict(summary), "portraits": portraits}
    return _templates().get_template("report.html").render(title=title, data=data)


def review_page() -> str:
    return _templates().get_template("review.html").render(title="Review")


def team_page(report: dict[str, Any]) -> str:
    from .team_tables import HEADINGS, cells

    return (
        _templates()
        .get_template("team.html")
        .render(title="Collection report", data=report, headings=HEADINGS, cells=cells)
    )
