"""Which cameras filmed together, and which of their clips are of one take."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding
from umi_tools.ingest.probe import File
from umi_tools.ingest.recordings import Recording, by_camera
from umi_tools.ingest.sound import clip_sound
from umi_tools.runtime.workers import Workers

from . import sound
from .clocks import ClockMap, Link, Listen, Sync, synchronise

_RESET_S = 12 * 3600
_LEAST_SHARE = 0.25  # Of the shortest clip. Less is the end of one take meeting the start of the next.
_UNPAIRED = "Its clips stand alone. If that is wrong, uncover the microphones or set both clocks from one QR code."


def _ear(files: list[File]) -> Listen:
    @lru_cache(2)
    def listen(index: int) -> np.ndarray:
        return clip_sound(files[index], sound.HZ)

    return listen


def match_clocks(
    first: np.ndarray, second: np.ndarray, first_files: list[File], second_files: list[File]
) -> Sync | None:
    return synchronise(first, second, (_ear(first_files), _ear(second_files)))


@dataclass(frozen=True)
class Group:
    """The clips of one take, each with the map from the take's time to its own."""

    clips: list[tuple[Recording, ClockMap]]

    @property
    def recordings(self) -> list[Recording]:
        return [recording for recording, _ in self.clips]

    def _spans(self) -> np.ndarray:
        return np.array(
            [(np.array([0, each.clip.seconds]) - clock.offset_s) / clock.rate for each, clock in self.clips]
        )

    @property
    def seconds(self) -> float:
        return float(self._spans()[:, 1].min() - self._spans()[:, 0].max())

    @property
    def is_one_take(self) -> bool:
        return self.seconds > min(_LEAST_SHARE * np.ptp(self._spans(), axis=1).min(), 5)

    def sorted(self, key: Callable[[Recording], Any]) -> "Group":
        return Group(sorted(self.clips, key=lambda clip: key(clip[0])))


@dataclass(frozen=True)
class Rig:
    """Cameras that film together. With none, every clip stands alone."""

    cameras: dict[str, list[Recording]] = field(default_factory=dict)  # The first is the one whose clock is used.
    syncs: dict[str, Sync] = field(default_factory=dict)

    @property
    def clock_figures(self) -> dict[str, dict[str, float]]:
        """Each further camera's clock, against the first's."""
        return {name: {"ahead_s": sync.offset_s, "drift_ppm": 1e6 * sync.drift} for name, sync in self.syncs.items()}

    def groups(self, usable: Mapping[str, Recording]) -> list[Group]:
        """For each usable clip of the first camera, every take in which it plays a part, whole or not."""
        groups = []
        for index, first in enumerate(next(iter(self.cameras.values()), [])):
            if first.id not in usable:
                continue
            partners = []
            for camera, sync in self.syncs.items():
                linked = [
                    (self.cameras[camera][link.second].id, link.clock) for link in sync.links if link.first == index
                ]
                partners.append([(usable[id], clock) for id, clock in linked if id in usable])
            groups += [Group([(usable[first.id], ClockMap()), *rest]) for rest in product(*filter(None, partners))]
        return [group for group in groups if group.is_one_take]


def _spans(recordings: list[Recording]) -> np.ndarray:
    return np.array([[each.start_s or 0, (each.start_s or 0) + each.clip.seconds] for each in recordings])


def _are_partners(first: list[Recording], second: list[Recording], sync: Sync) -> bool:
    """Pairing fails every take that lacks a camera, so one stray or re-encoded clip must not bring it about."""
    unnamed = not (first[0].clip.serial and second[0].clip.serial)
    same_gripper = unnamed and {each.gripper for each in first} & {each.gripper for each in second} - {None}
    return not same_gripper and len({link.first for link in sync.links}) >= len(first) / 2


def clock_spells(recordings: list[Recording]) -> list[np.ndarray]:
    """The indices of a camera's clips, in order of time, split wherever its clock may have been reset."""
    resets = np.flatnonzero(np.diff(_spans(recordings)[:, 0]) > _RESET_S)
    return np.split(np.arange(len(recordings)), resets + 1)


def _match(first: list[Recording], second: list[Recording], workers: Workers) -> Sync | Finding | None:
    """Matches two cameras' clocks, for each pair of their spells.

    What was heard outranks what only lines up, and a clip keeps the first partners that it is given.
    """
    spells = list(product(clock_spells(first), clock_spells(second)))
    calls = {
        number: (_spans(first)[a], _spans(second)[b], [first[n].file for n in a], [second[n].file for n in b])
        for number, (a, b) in enumerate(spells)
    }
    outcomes = workers.map("Matching clocks", match_clocks, calls)
    found = [(sync, *spells[number]) for number, sync in outcomes.items() if isinstance(sync, Sync)]
    found.sort(key=lambda each: (-sum(link.clock.heard for link in each[0].links), -len(each[0].links)))
    links: list[Link] = []
    for sync, a, b in found:
        own = [replace(link, first=int(a[link.first]), second=int(b[link.second])) for link in sync.links]
        firsts = {link.first for link in links}
        seconds = {link.second for link in links}
        links += [link for link in own if link.first not in firsts and link.second not in seconds]
    return replace(found[0][0], links=tuple(links)) if found else outcomes[0]


def timed_cameras(recordings: list[Recording]) -> dict[str, list[Recording]]:
    """Each camera's demonstrations that say when they were filmed. Only those can be paired."""
    return by_camera(
        each for each in recordings if each.role in (None, Role.DEMONSTRATION) and each.start_s is not None
    )


def find_rig(
    cameras: dict[str, list[Recording]], with_tools: Container[str], workers: Workers
) -> tuple[Rig, list[Finding]]:
    """Pairs cameras with the one that most follows a tool. `with_tools` has the ids of the recordings that do."""
    counts = {camera: sum(each.id in with_tools for each in own) for camera, own in cameras.items()}
    if not any(counts.values()):
        return Rig(), []
    first, *others = sorted(cameras, key=lambda camera: (-counts[camera], camera))
    syncs = {}
    findings = []
    for camera in others:
        outcome = _match(cameras[first], cameras[camera], workers)
        if isinstance(outcome, Finding):
            findings.append(outcome.about(f"camera {camera}"))
        elif outcome and _are_partners(cameras[first], cameras[camera], outcome):
            syncs[camera] = outcome
        else:
            message = f"By its sound and its starts and stops, it did not film most takes with camera {first}."
            findings.append(Finding("not_paired", message, _UNPAIRED, source=f"camera {camera}"))
    return Rig({camera: cameras[camera] for camera in (first, *syncs)}, syncs) if syncs else Rig(), findings


def name_extra_views(recordings: list[Recording], rig: Rig, with_tools: Container[str]) -> list[Recording]:
    """Gives their role to the clips of a camera that is in the rig, and never follows a tool of its own."""
    views = [own for own in rig.cameras.values() if not any(each.id in with_tools for each in own)]
    extra = {each.id for own in views for each in own}
    return [replace(each, role=Role.EXTRA_VIEW) if each.id in extra else each for each in recordings]


def pair_by_shared_clock(rig: Rig, recordings: list[Recording], clocks: Mapping[str, ClockMap]) -> Rig:
    """Where a tracker's log has the clips of several grippers, it pairs them. `clocks` are by the recordings' ids."""
    placed = by_camera(each for each in recordings if each.id in clocks and each.role == Role.DEMONSTRATION)
    cameras = dict(rig.cameras) | {name: own for name, own in placed.items() if name not in rig.cameras}
    first = next(iter(cameras), "")
    syncs = dict(rig.syncs)
    for camera in sorted(placed.keys() - {first}):
        links = {(link.first, link.second): link for link in syncs[camera].links} if camera in syncs else {}
        for (a, one), (b, other) in product(enumerate(cameras[first]), enumerate(cameras[camera])):
            if one.id in clocks and other.id in clocks:
                links.pop((a, b), None)
                clock = clocks[one.id].then(clocks[other.id].inverse)
                if -one.clip.seconds < clock.offset_s < other.clip.seconds:
                    links[a, b] = Link(a, b, clock)
        sync = replace(syncs.get(camera, Sync(0.0, 0.0, ())), links=tuple(links.values()))
        if _are_partners(cameras[first], cameras[camera], sync):
            syncs[camera] = sync
    return Rig({camera: cameras[camera] for camera in (first, *syncs)}, syncs) if syncs else Rig()
