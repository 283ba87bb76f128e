"""The table that ends a run: what was kept, what was lost and why, and where the output is."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from umi_tools.core.findings import Finding

_COLOURS = {"accepted": "green", "flagged": "yellow", "failed": "red"}


def _kept_s(episode: dict[str, Any]) -> float:
    return sum(segment["end_s"] - segment["start_s"] for segment in episode["segments"])


def _table(episodes: list[dict[str, Any]]) -> Table:
    table = Table(box=None, header_style="bold", pad_edge=False)
    for title in ("Demonstration", "Status", "Score", "Kept", "Error", "Findings"):
        table.add_column(title, overflow="fold", justify="right" if title in ("Score", "Kept", "Error") else "left")
    for episode in episodes:
        sigma, status = episode["position_sigma_mm"], episode["status"]
        kept = f"{_kept_s(episode):.1f} of {episode['filmed_s']:.1f} s" if episode["filmed_s"] else ""
        codes = ", ".join(dict.fromkeys(finding["code"] for finding in episode["findings"]))
        table.add_row(
            Text("\n".join(episode["sources"])),
            Text(status, _COLOURS[status]),
            f"{episode['score']:.2f}",
            kept,
            f"±{sigma:.1f} mm" if sigma else "",
            codes,
        )
    return table


def explained(findings: list[dict[str, Any]]) -> Iterator[Text]:
    """The first finding of each kind for each file; summary.json has them all."""
    counts = Counter((finding["source"], finding["code"]) for finding in findings)
    for finding in findings:
        if count := counts.pop((finding["source"], finding["code"]), 0):
            yield Text(f"- {Finding(**finding)}" + (f" ({count - 1} more like it)" if count > 1 else ""))


def closing(summary: dict[str, Any], output: Path | None) -> Iterator[RenderableType]:
    episodes = summary["episodes"]
    if episodes:
        yield _table(episodes)
        yield ""
    yield from explained([*summary["findings"], *(finding for episode in episodes for finding in episode["findings"])])
    counts, kept = Counter(episode["status"] for episode in episodes), [e for e in episodes if e["segments"]]
    statuses = ", ".join(f"{counts[status]} {status}" for status in _COLOURS)
    yield Text(
        f"Kept {len(kept)} of {len(episodes)} demonstrations, {sum(map(_kept_s, kept)):.1f} s ({statuses}).", "bold"
    )
    if output is None:
        return
    if rejected := sum(episode["metadata"].get("decision") == "reject" for episode in episodes):
        yield Text(f"{rejected} rejected in review stayed out of the dataset.")
    if flagged := sum(episode["status"] == "flagged" and "decision" not in episode["metadata"] for episode in kept):
        yield Text(
            f"{flagged} flagged went into the dataset. Trainers ignore flags:"
            " --only accepted leaves them out, and `umi review` shows them."
        )
    if not episodes:
        yield Text("No clip is a demonstration. Add them to the folder, and run the command again.", "red")
    if not kept:
        yield Text("No dataset was written.", "red")
    for name in (*summary["datasets"], "report.html", "summary.json"):
        yield Text(f"  {output / name}")
