"""From an entry for each clip to an entry for each take."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from umi_tools.align.episodes import Cutting, without_short
from umi_tools.align.merging import Part, merge, rightness
from umi_tools.align.splitting import rests, split
from umi_tools.core.clip import Role
from umi_tools.core.episode import Demonstration, World
from umi_tools.core.findings import Finding, UmiError

from .entries import Entry
from .pairing import Group, Rig
from .store import key_of
from .takes import Take

_CLEARLY_APART_M = 0.05
_ALONE = "To keep each gripper's clips as one-armed demonstrations, --set cameras.together=false."
_APART = Finding(
    "not_localised",
    "The grippers are not in one frame, so where one is from the other is unknown.",
    f"Film a mapping clip of this workspace. {_ALONE}",
)
_UNSPLIT = Finding(
    "no_marks",
    "Rests are found by speed, and its positions are not metres, so it was not split.",
    "Mark each take while filming, and set episodes.split_at to highlights or button.",
)


def _missed(cameras: set[str]) -> Finding:
    message = f"Camera {' and '.join(sorted(cameras))} has no clip of this take."
    return Finding(
        "missed_take", message, f"Copy its card again, or leave it out with --set cameras.ignore=[SERIAL]. {_ALONE}"
    )


def _merged(group: Group, entries: dict[str, Entry]) -> Entry:
    own = [entries[take.id] for take, _ in group.clips]
    result = merge(
        [Part(entry.result, clock) for entry, (_, clock) in zip(own, group.clips, strict=True)], group.seconds
    )
    sources, watched = tuple(entry.sources[0] for entry in own), tuple(job for entry in own for job in entry.watched)
    entry = Entry(
        key_of(sorted(entry.id for entry in own))[:12],
        sources,
        result,
        watched,
        tuple(clip for entry in own for clip in entry.clips),
    )
    worlds = [entry.result.world for entry in own if entry.result.world]
    return entry.failing(_APART) if len(worlds) > 1 and (World.OWN in worlds or len(set(worlds)) > 1) else entry


def _right_first(groups: list[Group], entries: dict[str, Entry], right_gripper: int | None) -> list[Group]:
    """By where the grippers are in each take or, where that is unclear, in the whole session."""
    scores, usual = [], defaultdict[str, float](float)
    for group in groups:
        episodes, cameras = _merged(group, entries).result.episodes, [take.camera for take, _ in group.clips]
        scores.append(dict(zip(cameras, rightness(episodes), strict=False)) if episodes else {})
        for camera, score in scores[-1].items():
            usual[camera] += score

    def ordered(group: Group, score: dict[str, float]) -> Group:
        def rank(take: Take) -> tuple[bool, bool, float]:
            by = score if np.ptp([0, *score.values()]) > _CLEARLY_APART_M else usual
            return take.role == Role.EXTRA_VIEW, take.gripper != right_gripper, -by.get(take.camera, 0)

        return Group(sorted(group.clips, key=lambda clip: rank(clip[0])))

    return list(map(ordered, groups, scores))


def combine(takes: list[Take], entries: dict[str, Entry], rig: Rig, right_gripper: int | None) -> list[Entry]:
    """A dataset has the same cameras throughout, so a take that lacks one fails."""
    if not rig.cameras:
        return list(entries.values())
    by_id, numbers = {take.id: take for take in takes}, {take.gripper for take in takes} - {None}
    if right_gripper is not None and right_gripper not in numbers:
        remedy = f"Use one of: {', '.join(map(str, sorted(numbers, key=str)))}."
        raise UmiError("bad_setting", f"No camera is on gripper {right_gripper}.", remedy, "cameras.right_gripper")
    groups = [
        Group(
            sorted(((by_id[take.id], clock) for take, clock in group.clips), key=lambda c: c[0].role == Role.EXTRA_VIEW)
        )
        for group in rig.groups(set(entries))
    ]
    whole = [group for group in groups if len(group.clips) == len(rig.cameras)]
    combined = [_merged(group, entries) for group in _right_first(whole, entries, right_gripper)]
    used = {take.id for group in whole for take, _ in group.clips}
    partial = [[take for take, _ in group.clips] for group in groups]
    for clips in [*partial, *([by_id[id]] for id in entries)]:
        if clips[0].id not in used and clips[0].role != Role.EXTRA_VIEW:
            used |= {take.id for take in clips}
            entry = replace(entries[clips[0].id], sources=tuple(take.name for take in clips))
            combined.append(entry.failing(_missed(set(rig.cameras) - {take.camera for take in clips})))
    return combined


def finished(taken: Demonstration, cutting: Cutting) -> Demonstration:
    """Split where the user asked, and without pieces too short to use."""
    marks = list(taken.marks_s)
    if cutting.split_at == "rests" and taken.metric:
        marks = [mark for episode in taken.episodes for mark in rests(episode, cutting.rest_s)]
    return without_short(split(taken, marks), cutting.shortest_s)


def remarks(takes: list[Take], entries: list[Entry], cutting: Cutting) -> list[Finding]:
    """What was given or asked for, and came to nothing."""
    used = {source for entry in entries for source in entry.sources}
    unused = Finding("unused", "No gripper's camera filmed a demonstration at this time.", "Nothing need be done.")
    findings = [unused.about(take.name) for take in takes if take.role == Role.EXTRA_VIEW and take.name not in used]
    if cutting.split_at in ("highlights", "button") and not any(entry.result.marks_s for entry in entries):
        message = f"No demonstration has a mark from the {cutting.split_at}, so none was split."
        findings.append(Finding("no_marks", message, "Mark each take while filming, or set episodes.split_at=rests."))
    if cutting.split_at == "rests":
        findings += [_UNSPLIT.about(entry.sources[0]) for entry in entries if not entry.result.metric]
    return findings
