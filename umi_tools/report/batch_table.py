"""The table that ends a batch."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from umi_tools.core.findings import Finding

from .closing import explain_findings
from .terminal import Rows

_COUNTS = "accepted", "flagged", "failed"


def batch_closing(report: dict[str, Any]) -> Iterator[RenderableType]:
    rows = report["sessions"]
    cells: list[tuple[Any, ...]] = [
        (
            Text(row["session"], "" if row["output"] else "red"),
            *(str(row[key]) for key in _COUNTS),
            f"{row['kept_s'] / 60:.1f} min",
            ", ".join(dict.fromkeys(finding["code"] for finding in row["findings"])),
        )
        for row in rows
    ]
    yield from (Rows(("Session", *map(str.title, _COUNTS), "Kept", "Findings"), cells), "")
    lost = [
        f | {"source": f"{row['session']}: {f['source'] or ''}".rstrip(": ")}
        for row in rows
        if not row["output"]
        for f in row["findings"]
    ]
    of_merging = report["merged"]["findings"] if report["merged"] else []
    yield from explain_findings([Finding(**each) for each in (*report["findings"], *lost, *of_merging)])
    totals = ", ".join(f"{sum(row[key] for row in rows)} {key}" for key in _COUNTS)
    yield Text(
        (
            f"{sum(bool(row['output']) for row in rows)} of {len(rows)} sessions gave a dataset ({totals})."
            " Each has a report.html."
        ),
        "bold",
    )
    if report["merged"] and report["merged"]["dataset"]:
        yield Text(
            f"Merged {report['merged']['episodes']} episodes, {report['merged']['flagged']} of them flagged,"
            f" into {report['merged']['dataset']}."
        )
