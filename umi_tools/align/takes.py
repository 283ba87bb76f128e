"""From a cut of each clip to a cut of each take, with the right gripper first."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.tracks import World
from umi_tools.ingest.recordings import Recording
from umi_tools.ingest.roles import with_role
from umi_tools.runtime.cache import key_of

from .clocks import ClockMap
from .cutting import Cut, Cuts
from .merging import merge, rightness
from .rig import Group, Rig

_CLEARLY_APART_M = 0.05
_ALONE = "To keep each gripper's clips as one-armed demonstrations, --set cameras.together=false."
_APART = Finding(
    "not_localised",
    "The grippers are not in one frame, so where one is from the other is unknown.",
    f"Film a mapping clip of this workspace. {_ALONE}",
)
_UNUSED_VIEW = Finding("unused", "No other camera filmed a demonstration at this time.", "Nothing need be done.")


@dataclass(frozen=True)
class Take:
    """One demonstration's clips, in the order of the dataset's cameras, and what is usable of them together."""

    id: str
    recordings: list[Recording]
    cuts: Cuts
    clocks: tuple[ClockMap, ...] = (ClockMap(),)  # From the first clip's time to each one's.


def _merge_sections(group: Group, cuts: Mapping[str, Cuts]) -> Iterator[Cut]:
    """Only the first clip of a take can have several sections."""
    first, *others = group.recordings
    rest = [next(cuts[each.id]()) for each in others]
    for section in cuts[first.id]():
        cut = merge([section, *rest], [clock for _, clock in group.clips], group.seconds)
        worlds = [each.world for each in (section, *rest) if each.world]
        yield cut.failing(_APART) if len(worlds) > 1 and (World.OWN in worlds or len(set(worlds)) > 1) else cut


def _take_of(group: Group, cuts: Mapping[str, Cuts]) -> Take:
    clocks = tuple(clock.after_undoing(group.clips[0][1]) for _, clock in group.clips)
    id = key_of(sorted(each.id for each in group.recordings))[:12]
    return Take(id, group.recordings, partial(_merge_sections, group, cuts), clocks)


def _right_first(groups: list[Group], cuts: Mapping[str, Cuts], right_gripper: int | None) -> list[Group]:
    """By where the grippers are in each take or, where that is unclear, in the whole session."""
    scores = []
    usual = defaultdict[str, float](float)
    for group in groups:
        pieces = next(_merge_sections(group, cuts)).pieces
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


def _missed(recordings: list[Recording], cuts: Mapping[str, Cuts], rig: Rig) -> Take:
    absent = set(rig.cameras) - {each.camera for each in recordings}
    message = f"Camera {' and '.join(sorted(absent))} has no clip of this take."
    remedy = f"Copy its card again, or leave it out with --set cameras.ignore=[SERIAL]. {_ALONE}"
    missed = Finding("missed_take", message, remedy)
    id = recordings[0].id
    return Take(id, recordings, lambda: (cut.failing(missed) for cut in cuts[id]()), (ClockMap(),) * len(recordings))


def group_takes(
    recordings: list[Recording], cuts: Mapping[str, Cuts], rig: Rig, right_gripper: int | None
) -> list[Take]:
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
    takes = [_take_of(group, cuts) for group in _right_first(whole, cuts, right_gripper)]
    used = {each.id for take in takes for each in take.recordings}
    for clips in [*(group.recordings for group in groups), *([each] for each in by_id.values())]:
        if clips[0].id not in used and clips[0].role != Role.EXTRA_VIEW:
            used |= {each.id for each in clips}
            takes.append(_missed(clips, cuts, rig))
    return takes


def find_unused_views(recordings: list[Recording], takes: list[Take]) -> list[Finding]:
    used = {each.id for take in takes for each in take.recordings}
    return [_UNUSED_VIEW.about(each.name) for each in with_role(recordings, Role.EXTRA_VIEW) if each.id not in used]
