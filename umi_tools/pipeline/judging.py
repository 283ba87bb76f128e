"""Gives a run's demonstrations their notes, their quality findings and their verdicts."""

from dataclasses import replace

from umi_tools.core.clip import clock_text
from umi_tools.core.episode import World
from umi_tools.core.findings import Finding
from umi_tools.core.records import DEFAULT_TASK
from umi_tools.ingest.metadata import Metadata
from umi_tools.qa.members import Member
from umi_tools.qa.peers import Peer, judge
from umi_tools.qa.verdict import Status, verdict

from .entries import Entry
from .examining import Examined, examine_take
from .settings import Settings
from .store import Job
from .workers import Workers

UNSUCCESSFUL = Finding(
    "unsuccessful", "It is noted as a failure.", "To leave such takes out, export with --where success!=false."
)


def with_notes(
    entries: list[Entry], metadata: Metadata, decisions: dict[str, dict[str, str]]
) -> tuple[list[Entry], list[Finding]]:
    notes, findings = metadata.assigned({entry.id: entry.sources for entry in entries})

    def noted(entry: Entry) -> Entry:
        own, known = dict(notes[entry.id]), {}
        if serials := sorted({clip.serial for clip in entry.clips} - {""}):
            known["rig"] = "+".join(serials)
        if entry.clips and (start_s := entry.clips[0].start_s):
            known["started"] = clock_text(start_s)
        tasks = own.pop("task", entry.tasks or (DEFAULT_TASK,))
        known |= {key: values[0] for key, values in own.items()}
        return replace(
            entry, tasks=tasks, metadata=known | decisions.get(entry.id, {}), noted_success=known.get("success")
        )

    return list(map(noted, entries)), findings


def examine(entries: list[Entry], settings: Settings, workers: Workers) -> dict[str, Examined]:
    """Before any retiming, so that times are those of the clips."""
    jobs = {
        e.id: Job(examine_take, e.result.episodes, e.watched[0] if e.watched else None, settings.quality)
        for e in entries
        if e.result.episodes
    }
    workers.run("Checking quality", dict.fromkeys(jobs.values(), 1.0))
    return {id: outcome for id, job in jobs.items() if isinstance(outcome := workers.outcome(job), Examined)}


def _peer(entry: Entry, examined: Examined, settings: Settings) -> Peer:
    """A recording that is cut into episodes on purpose is as long as they are."""
    split = settings.tool == "hands" or settings.episodes.split_at != "none"
    length_s = (
        examined.signals.seconds / len(entry.result.episodes)
        if split and entry.result.episodes
        else entry.result.filmed_s
    )
    return Peer(examined.signals, entry.tasks[0], entry.id if entry.result.world == World.OWN else "session", length_s)


def judged(entries: list[Entry], examined: dict[str, Examined], settings: Settings) -> tuple[list[Entry], list[Member]]:
    peers = {entry.id: _peer(entry, examined[entry.id], settings) for entry in entries if entry.id in examined}
    found, done, members = dict(zip(peers, judge(list(peers.values()), settings.quality), strict=True)), [], []
    for entry in entries:
        findings = [
            *(found[entry.id].findings if entry.id in found else ()),
            *[UNSUCCESSFUL] * (entry.metadata.get("success") == "false"),
        ]
        result = replace(entry.result, findings=(*entry.result.findings, *findings))
        said = verdict(result, found[entry.id].manner if entry.id in found else {}, settings.quality)
        done.append(replace(entry, result=result, verdict=said))
        if entry.id in peers:
            recovery = entry.metadata.get("decision") == "recovery" or "retry" in said.parts
            shared = result.world != World.OWN
            members.append(
                Member(
                    entry.sources[0],
                    peers[entry.id],
                    said.score,
                    said.status == Status.ACCEPTED,
                    recovery,
                    entry.metadata,
                    shared,
                )
            )
    return done, members
