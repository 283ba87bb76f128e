"""`umi quality`: the quality control of a run, for any dataset."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.records import UNSCALED
from umi_tools.ingest.metadata import Metadata
from umi_tools.qa.insights import insights
from umi_tools.report.pages import report_page

from ..examining import examine_record
from ..replacing import replacing
from ..settings import Settings
from ..worker import use_one_thread
from ..workers import Progress
from .curating import curated, member_of, with_verdicts
from .sources import open_source

_EARLIER = "This was found when it was processed."


def assess(
    path: Path, settings: Settings, metadata: Metadata, images: bool, page: Path | None, progress: Progress
) -> dict[str, Any]:
    """In the form of summary.json, with an entry for each episode."""
    use_one_thread()
    source, rules = open_source(path, settings, images), settings.quality
    (source,), findings = curated([source], metadata, rules, progress, judge=False)
    examined, entries = {}, []
    for index, card in enumerate(source.cards):
        progress("Checking quality", index + 1, len(source.cards))
        try:
            examined[index] = examine_record(source.load(index), source.layout, rules)
        except UmiError as error:
            failed = {
                "status": "failed",
                "metric": card.metric,
                "score": 0,
                "score_parts": {},
                "filmed_s": 0,
                "segments": [],
                "findings": [asdict(error.finding)],
            }
            entries.append(
                {"id": card.id, "sources": list(card.sources or [card.id]), "position_sigma_mm": None, **failed}
            )
    signals = [each.signals for each in examined.values()]
    cards, judged = with_verdicts([source.cards[index] for index in examined], signals, rules)
    for index, card, own, found in zip(examined, cards, signals, judged, strict=True):
        name, new = (card.sources or (card.id,))[0], {finding.code for finding in found.findings}
        earlier = [
            UNSCALED if code == UNSCALED.code else Finding(code, _EARLIER, "See that run's report.")
            for code in card.findings
            if code not in new
        ]
        entries.append({
            "id": card.id, "sources": list(card.sources or [name]), "status": card.status, "score": card.score,
            "score_parts": card.score_parts, "tasks": card.tasks, "metadata": card.metadata, "world": card.world,
            "metric": card.metric, "position_sigma_mm": None, "filmed_s": own.seconds,
            "segments": [{"episode_index": index, "start_s": 0.0, "end_s": own.seconds}],
            "findings": [asdict(finding.about(name)) for finding in (*found.findings, *earlier)],
        })  # fmt: skip
    summary = {
        "schema": 1,
        "datasets": [],
        "robot": source.layout.robot,
        "findings": list(map(asdict, (*source.findings, *findings))),
        "episodes": entries,
    }
    summary["insights"] = insights([member_of(card, own) for card, own in zip(cards, signals, strict=True)], rules.zone)
    if page:
        with replacing(page) as file:
            file.write_text(
                report_page(
                    path.resolve().name, summary, {source.cards[i].id: each.portrait for i, each in examined.items()}
                ),
                "utf-8",
            )
    return summary
