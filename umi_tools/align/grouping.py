"""From a cut of each clip to a cut of each take, with the right gripper first."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.tracks import World
from umi_tools.ingest.recordings import Recording
from umi_tools.ingest.roles import with_role
from umi_tools.runtime.cache import key_of

from .clocks import ClockMap
from .cutting import Cut
from .merging import merge, rightness
from .rig import Group, Rig

_CLEARLY_APART_M = 0.05
_ALONE = "To keep each gripper's clips as one-armed demonstrations, --set cameras.together=false."
_APART = Finding(
    "not_localised",
    "The grippers are not in one frame, so where one is from the other is unknown.",
    f"Film a mapping clip of this workspace. {_ALONE}",
)
_UNUSED_VIEW = Finding("unused", "No gripper's camera filmed a demonstration at this time.", "Nothing need be done.")


@dataclass(frozen=True)
class Take:
    """One demonstration's clips, in the order of the dataset's cameras, and what is usable of them together."""

    id: str
    recordings: list[Recording]
    cut: Cut
    clocks: tuple[ClockMap, ...] = (ClockMap(),)  # From the first clip's time to each one's.


def _merged(group: Group, cuts: dict[str, Cut]) -> Take:
    own = [cuts[each.id] for each in group.recordings]
    cut = merge(own, [clock for _, clock in group.clips], group.seconds)
    clocks = tuple(clock.after_undoing(group.clips[0][1]) for _, clock in group.clips)
    worlds = [each.world for each in own if each.world]
    if len(worlds) > 1 and (World.OWN in worlds or len(set(worlds)) > 1):
        cut = cut.failing(_APART)
    return Take(key_of(sorted(each.id for each in group.recordings))[:12], group.recordings, cut, clocks)


def _right_first(groups: list[Group], cuts: dict[str, Cut], right_gripper: int | None) -> list[Group]:
    """By where the grippers are in each take or, where that is unclear, in the whole session."""
    scores = []
    usual = defaultdict[str, float](float)
    for group in groups:
        pieces = _merged(group, cuts).cut.pieces
        cameras = [each.camera for each in group.recordings]
        scores.append(dict(zip(cameras, rightness(pieces), strict=False)) if pieces else {})
        for camera, score in scores[-1].items():
            usual[camera] += score

    def ordered(group: Group, score: dict[str, float]) -> Group:
        by = score if np.ptp([0, *score.values()]) > _CLEARLY_APART_M else usual
        return group.sorted(
            lambda each: (each.role == Role.EXTRA_VIEW, each.gripper != right_gripper, -by.get(each.camera, 0))
        )

    return list(map(ordered, groups, scores))


def _missed(recordings: list[Recording], cuts: dict[str, Cut], rig: Rig) -> Take:
    absent = set(rig.cameras) - {each.camera for each in recordings}
    message = f"Camera {' and '.join(sorted(absent))} has no clip of this take."
    remedy = f"Copy its card again, or leave it out with --set cameras.ignore=[SERIAL]. {_ALONE}"
    first = recordings[0].id
    return Take(
        first, recordings, cuts[first].failing(Finding("missed_take", message, remedy)), (ClockMap(),) * len(recordings)
    )


def group_takes(recordings: list[Recording], cuts: dict[str, Cut], rig: Rig, right_gripper: int | None) -> list[Take]:
    """`cuts` are by the recordings' ids. A dataset has the same cameras throughout, so a take that lacks one fails."""
    by_id = {each.id: each for each in recordings if each.id in cuts}
    if not rig.cameras:
        return [Take(id, [each], cuts[id]) for id, each in by_id.items()]
    numbers = {each.gripper for each in recordings} - {None}
    if right_gripper is not None and right_gripper not in numbers:
        remedy = f"Use one of: {', '.join(sorted(map(str, numbers)))}."
        raise UmiError("bad_setting", f"No camera is on gripper {right_gripper}.", remedy, "cameras.right_gripper")
    groups = [group.sorted(lambda each: each.role == Role.EXTRA_VIEW) for group in rig.groups(by_id)]
    whole = [group for group in groups if len(group.clips) == len(rig.cameras)]
    takes = [_merged(group, cuts) for group in _right_first(whole, cuts, right_gripper)]
    used = {each.id for take in takes for each in take.recordings}
    for clips in [*(group.recordings for group in groups), *([each] for each in by_id.values())]:
        if clips[0].id not in used and clips[0].role != Role.EXTRA_VIEW:
            used |= {each.id for each in clips}
            takes.append(_missed(clips, cuts, rig))
    return takes


def unused_views(recordings: list[Recording], takes: list[Take]) -> list[Finding]:
    used = {each.id for take in takes for each in take.recordings}
    return [_UNUSED_VIEW.about(each.name) for each in with_role(recordings, Role.EXTRA_VIEW) if each.id not in used]
