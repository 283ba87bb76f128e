"""The table that ends a run: what was kept, what was lost and why, and where the output is."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from umi_tools.core.episode import Standing, Status
from umi_tools.core.findings import Finding
from umi_tools.datasets.summary import Summary, TakeSummary

_COLOURS = {Status.ACCEPTED: "green", Status.FLAGGED: "yellow", Status.FAILED: "red"}


def _table(takes: Sequence[TakeSummary]) -> Table:
    table = Table(box=None, header_style="bold", pad_edge=False)
    for title in ("Demonstration", "Status", "Score", "Kept", "Error", "Findings"):
        table.add_column(title, overflow="fold", justify="right" if title in ("Score", "Kept", "Error") else "left")
    for take in takes:
        table.add_row(
            Text("\n".join(take.sources)),
            Text(take.status, _COLOURS[take.status]),
            f"{take.score:.2f}",
            f"{take.kept_s:.1f} of {take.filmed_s:.1f} s" if take.filmed_s else "",
            f"±{take.position_sigma_mm:.1f} mm" if take.position_sigma_mm else "",
            Text(", ".join(take.codes)),
        )
    return table


def explained(findings: Sequence[Finding]) -> Iterator[Text]:
    """The first finding of each kind for each file; summary.json has them all."""
    counts = Counter((finding.source, finding.code) for finding in findings)
    for finding in findings:
        if count := counts.pop((finding.source, finding.code), 0):
            yield Text(f"- {finding}" + (f" ({count - 1} more like it)" if count > 1 else ""))


def removals(summary: Summary) -> Iterator[Text]:
    for name in summary.removed:
        yield Text(f"Removed {name}: this run did not write it again, so it was out of date.")


def closing_lines(summary: Summary, output: Path | None) -> Iterator[RenderableType]:
    takes = summary.episodes
    kept = [take for take in takes if take.segments]
    if takes:
        yield from (_table(takes), "")
    yield from explained([*summary.findings, *(finding for take in takes for finding in take.findings)])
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
    yield from removals(summary)
    for name in (*summary.datasets, "report.html", "summary.json"):
        yield Text(f"  {output / name}")
