"""A camera splits a long recording into files. They are one clip."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from umi_tools.core.clip import Clip
from umi_tools.core.findings import Finding
from umi_tools.core.imu import Imu

from .recordings import Recording

# GoPro Labs may put a prefix before it. Up to the HERO5, the first is GOPR and the second GP01.
_CHAPTER = re.compile(r".*G(?:[HX](\d\d)|P(\d\d)|OPR)(\d{4})\.MP4", re.IGNORECASE)
_MISSING = Finding(
    "chapter_missing",
    "It is a later chapter of a recording, so it starts in mid-task.",
    "Copy the chapter before it too.",
)


def _joined_imu(first: Imu | None, second: Imu | None, start_s: float) -> Imu | None:
    if not second:
        return first
    times = second.times + start_s
    if not first:
        return replace(second, times=times)
    later = times > first.times[-1] + first.period_s / 2
    return Imu(np.r_[first.times, times[later]], np.r_[first.readings, second.readings[later]])


def _joined_clip(first: Clip, second: Clip) -> Clip:
    return replace(
        first,
        frames=first.frames + second.frames,
        imu=_joined_imu(first.imu, second.imu, first.seconds),
        findings=tuple(dict.fromkeys((*first.findings, *second.findings))),
        highlights_s=(*first.highlights_s, *(first.seconds + mark for mark in second.highlights_s)),
        chapters=first.chapters + 1,
    )


def _joined(first: Recording, second: Recording) -> Recording:
    file = replace(first.file, chapters=(*first.file.chapters, (first.clip.seconds, second.file)))
    fingers = first.probe.fingers or second.probe.fingers
    tags = tuple(sorted({*first.probe.tags, *second.probe.tags}))
    probe = replace(first.probe, clip=_joined_clip(first.clip, second.clip), fingers=fingers, tags=tags)
    gripper = second.gripper if first.gripper is None else first.gripper
    return replace(first, file=file, probe=probe, gripper=gripper)


def join_chapters(recordings: list[Recording]) -> list[Recording]:
    """Chapters are in one folder, and are of one camera in one mode."""
    films = defaultdict[object, dict[int, Recording]](dict)
    for each in recordings:
        match = _CHAPTER.fullmatch(each.file.path.name)
        chapter = int(match[1] or int(match[2] or 0) + 1) if match else 1
        film = (each.file.path.parent, each.clip.camera_name, round(each.clip.fps), match[3]) if match else each.id
        films[each.id if chapter in films[film] else film][chapter] = each
    joined: list[Recording] = []
    for chapters in films.values():
        for number, each in sorted(chapters.items()):
            if number - 1 in chapters:
                joined[-1] = _joined(joined[-1], each)
            elif number > 1:
                clip = replace(each.clip, findings=(*each.clip.findings, _MISSING))
                joined.append(replace(each, probe=replace(each.probe, clip=clip)))
            else:
                joined.append(each)
    return joined
