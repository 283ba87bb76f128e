"""What people and quality control say of the episodes of finished datasets."""

from dataclasses import replace
from pathlib import Path

from umi_tools.core.episode import World
from umi_tools.core.findings import Finding
from umi_tools.core.records import Card, Source
from umi_tools.ingest.metadata import Metadata
from umi_tools.qa.filter_cost import cost
from umi_tools.qa.members import Member
from umi_tools.qa.peers import Judged, Peer, judge
from umi_tools.qa.signals import Signals
from umi_tools.qa.verdict import Quality, rejudged

from ..decisions import read_decisions
from ..examining import examine_record
from ..judging import UNSUCCESSFUL
from ..workers import Progress
from .selecting import Chosen
from .sources import summary_beside


def peer_of(card: Card, signals: Signals) -> Peer:
    frame = card.demonstration if card.world == World.OWN else card.calibration or "dataset"
    return Peer(signals, card.tasks[0], frame, signals.seconds)


def member_of(card: Card, signals: Signals) -> Member:
    recovery = card.metadata.get("decision") == "recovery" or "retry" in card.findings
    return Member(
        card.id,
        peer_of(card, signals),
        card.score or 0,
        card.status == "accepted",
        recovery,
        card.metadata,
        card.world != World.OWN,
    )


def with_verdicts(cards: list[Card], signals: list[Signals], rules: Quality) -> tuple[list[Card], list[Judged]]:
    found = judge([peer_of(card, each) for card, each in zip(cards, signals, strict=True)], rules)
    return [
        rejudged(card, each.findings, rules, manner=each.manner) for card, each in zip(cards, found, strict=True)
    ], found


def _judged(source: Source, rules: Quality, progress: Progress) -> Source:
    """Our own runs have judged theirs, on the whole takes."""
    if all(card.status for card in source.cards):
        return source
    usable, signals = [], []
    for index in range(len(source.cards)):
        progress("Checking quality", index + 1, len(source.cards))
        if record := source.usable(index):
            usable.append(index)
            signals.append(examine_record(record, source.layout, rules).signals)
    cards = dict(zip(usable, with_verdicts([source.cards[index] for index in usable], signals, rules)[0], strict=True))
    spoilt = [Finding("unreadable", "", "")]
    return replace(
        source, cards=[cards.get(index) or rejudged(card, spoilt, rules) for index, card in enumerate(source.cards)]
    )


def reviewed(source: Source) -> Source:
    """An output folder's decisions may be newer than its datasets."""
    path, cards = Path(source.name), []
    entries = {entry["id"]: entry for entry in summary_beside(path).get("episodes", ())}
    if not any(card.demonstration in entries for card in source.cards):
        return source
    decisions = read_decisions(path.parent)
    for card in source.cards:
        noted = {key: value for key, value in card.metadata.items() if key not in ("decision", "success")}
        before = entries.get(card.demonstration, {}).get("noted_success")
        cards.append(
            replace(
                card, metadata=noted | ({"success": before} if before else {}) | decisions.get(card.demonstration, {})
            )
        )
    wanted = {id for id, said in decisions.items() if said.get("decision") in ("accept", "recovery")}
    wanted |= {
        id
        for id, entry in entries.items()
        if entry.get("metadata", {}).get("decision") == "reject" and "decision" not in decisions.get(id, {})
    }
    absent = [
        entries[id]["sources"][0]
        for id in sorted(wanted & entries.keys())
        if not entries[id]["segments"] and entries[id]["status"] != "failed"
    ]
    behind = Finding(
        "not_in_dataset", "It is wanted after review, but the last run left it out.", "Run `umi process` again."
    )
    return replace(source, cards=cards, findings=(*source.findings, *map(behind.about, absent)))


def curated(
    sources: list[Source], metadata: Metadata, rules: Quality, progress: Progress, judge: bool = True
) -> tuple[list[Source], list[Finding]]:
    notes, findings = metadata.assigned(
        {card.demonstration: card.sources for source in sources for card in source.cards}
    )

    def noted(card: Card) -> Card:
        own = dict(notes[card.demonstration])
        return replace(
            card,
            tasks=own.pop("task", card.tasks),
            metadata=card.metadata | {key: values[0] for key, values in own.items()},
        )

    def labelled(card: Card) -> Card:
        failed = card.metadata.get("success") == "false"
        return (
            card
            if failed == (UNSUCCESSFUL.code in card.findings)
            else rejudged(card, [UNSUCCESSFUL] * failed, rules, [UNSUCCESSFUL.code])
        )

    sources = [replace(source, cards=list(map(noted, source.cards))) for source in map(reviewed, sources)]
    sources = [_judged(source, rules, progress) if judge else source for source in sources]
    return [replace(source, cards=list(map(labelled, source.cards))) for source in sources], findings


def filter_cost(every: list[Chosen], kept: list[Chosen], rules: Quality) -> list[Finding]:
    if len(kept) == len(every):
        return []
    records = ((each, each.source.usable(each.index)) for each in every)
    members = [
        member_of(each.card, examine_record(record, each.source.layout, rules, False).signals)
        for each, record in records
        if record
    ]
    return cost(members, {member.name for member in members} - {each.card.id for each in kept}, rules.zone)
