"""The table that ends a run or a batch: what was kept, what was lost and why, and where the output is."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from umi_tools.core.episode import Standing, Status
from umi_tools.core.findings import Finding
from umi_tools.datasets.companions import eval_path
from umi_tools.datasets.outputs.summary import Summary, TakeSummary

from .terminal import Rows

_NAMED = 12
_MOST_ROWS = 40
_COLOURS = {Status.ACCEPTED: "green", Status.FLAGGED: "yellow", Status.FAILED: "red"}


def _table(takes: Sequence[TakeSummary]) -> Rows:
    rows = [
        (
            " + ".join(take.sources),
            Text(take.status, _COLOURS[take.status]),
            f"{take.score:.2f}",
            f"{take.kept_s:.1f} of {take.filmed_s:.1f} s" if take.filmed_s else "",
            f"±{take.position_sigma_mm:.1f} mm" if take.position_sigma_mm else "",
            ", ".join(take.codes),
        )
        for take in takes
    ]
    return Rows(("Demonstration", "Status", "Score", "Kept", "Error", "Findings"), rows)


def explain_findings(findings: Sequence[Finding]) -> Iterator[Text]:
    """Each cause once, with the files that have it. Findings that differ only in their figures have one cause."""
    causes = defaultdict(list)
    for finding in findings:
        causes[finding.code, re.sub(r"-?\b\d[\d.]*", "", f"{finding.message} {finding.remedy}")].append(finding)
    for first, *rest in causes.values():
        others = list(dict.fromkeys(each.source for each in rest if each.source and each.source != first.source))
        more = f" and {len(others) - _NAMED} more" if len(others) > _NAMED else ""
        also = f" Also in {', '.join(others[:_NAMED])}{more}." if others else f" ({len(rest)} more like it)"
        yield Text(f"- {first}{also if rest else ''}")


def removals(summary: Summary) -> Iterator[Text]:
    for name in summary.removed:
        yield Text(f"Removed {name}: this run did not write it again, so it was out of date.")


def closing_lines(summary: Summary, output: Path | None) -> Iterator[RenderableType]:
    takes = summary.episodes
    kept = [take for take in takes if take.segments]
    if len(takes) > _MOST_ROWS:
        worst = sorted(takes, key=lambda take: take.score)[: _MOST_ROWS // 2]
        yield from (_table(worst), f"These are the worst {len(worst)} of {len(takes)}. report.html has them all.", "")
    elif takes:
        yield from (_table(takes), "")
    yield from explain_findings([*summary.findings, *(finding for take in takes for finding in take.findings)])
    statuses = ", ".join(f"{summary.count(status)} {status}" for status in Status)
    kept_s = sum(take.kept_s for take in kept)
    yield Text(f"Kept {len(kept)} of {len(takes)} demonstrations, {kept_s:.1f} s ({statuses}).", "bold")
    if output is None:
        return
    if rejected := sum(take.standing == Standing.REJECTED for take in takes):
        yield Text(f"{rejected} rejected in review stayed out of the dataset.")
    if flagged := sum(take.standing == Standing.UNREVIEWED for take in kept):
        yield Text(
            f"{flagged} flagged went into the dataset. Trainers ignore flags:"
            " --only accepted leaves them out, and `umi review` shows them."
        )
    if not takes:
        yield Text("No clip is a demonstration. Add them to the folder, and run the command again.", "red")
    if not kept:
        yield Text("No dataset was written.", "red")
    if any(finding.code == "result_kept" for finding in summary.findings):
        return
    yield from removals(summary)
    held_out = [path.name for name in summary.datasets if (path := eval_path(output / name)).exists()]
    for name in (*summary.datasets, *held_out, "report.html", "summary.json"):
        yield Text(f"  {output / name}")


def batch_closing(report: dict[str, Any]) -> Iterator[RenderableType]:
    rows = report["sessions"]
    cells: list[tuple[Any, ...]] = [
        (
            Text(row["session"], "" if row["output"] else "red"),
            *(str(row[key]) for key in Status),
            f"{row['kept_s'] / 60:.1f} min",
            ", ".join(dict.fromkeys(finding["code"] for finding in row["findings"])),
        )
        for row in rows
    ]
    yield from (Rows(("Session", *map(str.title, Status), "Kept", "Findings"), cells), "")
    lost = [
        f | {"source": f"{row['session']}: {f['source'] or ''}".rstrip(": ")}
        for row in rows
        if not row["output"]
        for f in row["findings"]
    ]
    merged = report["merged"] or {"dataset": None, "findings": []}
    yield from explain_findings([Finding(**each) for each in (*report["findings"], *lost, *merged["findings"])])
    totals = ", ".join(f"{sum(row[key] for row in rows)} {key}" for key in Status)
    done = sum(bool(row["output"]) for row in rows)
    yield Text(f"{done} of {len(rows)} sessions gave a dataset ({totals}). Each has a report.html.", "bold")
    if merged["dataset"]:
        yield Text(
            f"Merged {merged['episodes']} episodes, {merged['flagged']} of them flagged, into {merged['dataset']}."
        )
