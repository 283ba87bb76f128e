"""Which cameras filmed together, and the takes that their clips make."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product

import numpy as np

from umi_tools.align import sound
from umi_tools.align.clocks import ClockMap, Link, Listen, Sync, synchronise
from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding, UmiError
from umi_tools.ingest.sound import read_sound

from .looking import Video
from .store import Job
from .takes import Take
from .workers import Workers

_CHAPTER = re.compile(r"G[HX](\d\d)(\d{4})\.MP4", re.IGNORECASE)
_RESET_S = 12 * 3600
_LEAST_SHARE = 0.25  # Of the shortest clip. Less is the end of one take meeting the start of the next.


def with_chapters_timed(takes: list[Take]) -> list[Take]:
    """A chapter starts where the one before it ends, though it may be stamped with the first one's time."""
    ends: dict[tuple[str, str, int], float] = {}
    timed = {}
    for take in sorted(takes, key=lambda take: take.video.path.name.upper()):
        if (match := _CHAPTER.fullmatch(take.video.path.name)) and take.start_s is not None:
            start = ends.get((take.camera, match[2], int(match[1]) - 1), take.start_s)
            ends[take.camera, match[2], int(match[1])] = start + take.look.clip.seconds
            timed[take.id] = replace(take, start_s=start)
    return [timed.get(take.id, take) for take in takes]


def _ear(videos: list[Video]) -> Listen:
    @lru_cache(2)
    def listen(index: int) -> np.ndarray:
        try:
            return read_sound(videos[index].path, sound.HZ)
        except UmiError:
            return np.zeros(0)

    return listen


def match_clocks(
    first: np.ndarray, second: np.ndarray, first_videos: list[Video], second_videos: list[Video]
) -> Sync | None:
    return synchronise(first, second, (_ear(first_videos), _ear(second_videos)))


@dataclass(frozen=True)
class Group:
    """The clips of one take, each with the map from the take's time to its own."""

    clips: list[tuple[Take, ClockMap]]

    def _spans(self) -> np.ndarray:
        return np.array(
            [(np.array([0, take.look.clip.seconds]) - clock.offset_s) / clock.rate for take, clock in self.clips]
        )

    @property
    def seconds(self) -> float:
        return float(self._spans()[:, 1].min() - self._spans()[:, 0].max())

    @property
    def is_one_take(self) -> bool:
        return self.seconds > min(_LEAST_SHARE * np.ptp(self._spans(), axis=1).min(), 5)


@dataclass(frozen=True)
class Rig:
    """Cameras that film together. With none, every clip stands alone."""

    cameras: dict[str, list[Take]] = field(default_factory=dict)  # The first is the one whose clock is used.
    syncs: dict[str, Sync] = field(default_factory=dict)

    def groups(self, usable: set[str]) -> list[Group]:
        """For each usable clip of the first camera, every take in which it plays a part, whole or not."""
        groups = []
        for index, take in enumerate(next(iter(self.cameras.values()), [])):
            others = [
                [(self.cameras[camera][link.second], link.clock) for link in sync.links if link.first == index]
                for camera, sync in self.syncs.items()
            ]
            others = [[other for other in clips if other[0].id in usable] for clips in others]
            if take.id in usable:
                groups += [Group([(take, ClockMap()), *rest]) for rest in product(*filter(None, others))]
        return [group for group in groups if group.is_one_take]


def _spans(takes: list[Take]) -> np.ndarray:
    return np.array([[take.start_s or 0, (take.start_s or 0) + take.look.clip.seconds] for take in takes])


def _are_partners(first: list[Take], second: list[Take], sync: Sync) -> bool:
    """Pairing fails every take that lacks a camera, so one stray or re-encoded clip must not bring it about."""
    unnamed = not (first[0].look.clip.serial and second[0].look.clip.serial)
    same_gripper = unnamed and {take.gripper for take in first} & {take.gripper for take in second} - {None}
    return not same_gripper and len({link.first for link in sync.links}) >= len(first) / 2


def clock_spells(takes: list[Take]) -> list[np.ndarray]:
    """The indices of a camera's clips, in order of time, split wherever its clock may have been reset."""
    return np.split(np.arange(len(takes)), np.flatnonzero(np.diff(_spans(takes)[:, 0]) > _RESET_S) + 1)


def _matching(first: list[Take], second: list[Take]) -> dict[Job[Sync | None], tuple[np.ndarray, np.ndarray]]:
    return {
        Job(
            match_clocks, _spans(first)[a], _spans(second)[b], [first[i].video for i in a], [second[i].video for i in b]
        ): (a, b)
        for a, b in product(clock_spells(first), clock_spells(second))
    }


def _joined(outcomes: list[tuple[Sync | Finding | None, np.ndarray, np.ndarray]]) -> Sync | Finding | None:
    """What was heard outranks what only lines up, and a clip keeps the first partners that it is given."""
    found = [(sync, a, b) for sync, a, b in outcomes if isinstance(sync, Sync)]
    found.sort(key=lambda each: (-sum(link.clock.heard for link in each[0].links), -len(each[0].links)))
    links: list[Link] = []
    for sync, a, b in found:
        own = [replace(link, first=int(a[link.first]), second=int(b[link.second])) for link in sync.links]
        firsts, seconds = {link.first for link in links}, {link.second for link in links}
        links += [link for link in own if link.first not in firsts and link.second not in seconds]
    return replace(found[0][0], links=tuple(links)) if found else outcomes[0][0]


def find_rig(takes: list[Take], workers: Workers) -> tuple[Rig, list[Finding]]:
    cameras = defaultdict(list)
    for take in sorted(takes, key=lambda take: take.start_s or 0):
        if take.role in (None, Role.DEMONSTRATION) and take.start_s is not None:
            cameras[take.camera].append(take)
    ranked = sorted(cameras, key=lambda camera: (-sum(bool(t.look.fingers) for t in cameras[camera]), camera))
    if len(ranked) < 2 or not any(take.look.fingers for take in cameras[ranked[0]]):
        return Rig(), []
    first, *others = ranked
    jobs = {camera: _matching(cameras[first], cameras[camera]) for camera in others}
    workers.run("Matching clocks", {job: 1.0 for each in jobs.values() for job in each})
    syncs, findings = {}, []
    for camera, each in jobs.items():
        outcome = _joined([(workers.outcome(job), *spells) for job, spells in each.items()])
        if isinstance(outcome, Sync) and _are_partners(cameras[first], cameras[camera], outcome):
            syncs[camera] = outcome
            continue
        message = f"By its sound and its starts and stops, it did not film most takes with camera {first}."
        remedy = "Its clips stand alone. If that is wrong, uncover the microphones or set both clocks from one QR code."
        finding = outcome if isinstance(outcome, Finding) else Finding("not_paired", message, remedy)
        findings.append(finding.about(f"camera {camera}"))
    return Rig({camera: cameras[camera] for camera in (first, *syncs)}, syncs) if syncs else Rig(), findings


def with_extra_views_named(takes: list[Take], rig: Rig) -> list[Take]:
    """A camera that films with a gripper's and never sees fingers of its own."""
    extra = {
        take.id for clips in rig.cameras.values() if not any(take.look.fingers for take in clips) for take in clips
    }
    return [replace(take, role=Role.EXTRA_VIEW) if take.id in extra else take for take in takes]
