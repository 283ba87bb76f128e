"""Follows hands through a stream of images: the palm detector finds each, and the landmark network keeps to it."""

from collections import deque
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, cycle

import cv2
import numpy as np

from umi_tools.core.geometry import norm, unit
from umi_tools.core.hand import WRIST
from umi_tools.core.vision.images import shrink
from umi_tools.core.vision.lens import Lens
from umi_tools.hands.fitting.arms import is_within_reach

from .crops import Crop, tiles
from .networks import PALM_SIDE, Networks
from .readout import sight_hand
from .sightings import Sightings

READING_HZ = 15  # A hand's motion has little above 5 Hz, and the networks are most of a run's time.
_MOST_HANDS = 4  # The wearer's, and those of somebody opposite.
_TILE_REACH = 0.62
_TILE_TURNS = ((0, 1), (0.7, 1.25), (-0.7, 1.1))  # Rolls in radians, and zooms, for a second chance.
_PALM_MARGIN = 2.6  # This and the next are as MediaPipe crops a detected palm.
_PALM_SHIFT = 0.5
_HALF_SIDE_PALMS = 1.5  # Of a crop. The readout was trained on 0.8 to 1.9, and MediaPipe needs to see the wrist.
_PRESENCE_TO_START = 0.8
_PRESENCE_TO_GO_ON = 0.15
_LEAST_BELIEF = 0.5
_OFF_CENTRE = 0.3  # In half sides of a crop. A hand that is further from the middle is read again.
_SAME_HAND = 0.25  # The mean distance between two readings' joints, likewise.
_RIGID = 0.045  # How far joints may stray from the hand's own flow, likewise, for a reading to be skipped.
_WITHIN_A_HAND_PALMS = 0.5  # No point of a hand is further than this from a joint.
_LEAST_IN_VIEW = 0.45  # Of the joints.
_PATIENCE = 5  # In readings, as is the next.
_LOOK_BACK = 12
_REACHES = 0.03, 0.9  # From a hand far across a room to one that fills the view.


@dataclass(frozen=True)
class _View:
    row: int
    rgb: np.ndarray
    grey: np.ndarray  # Of half the size.
    seen: list[Sightings] = field(default_factory=list)


@dataclass(frozen=True)
class _Hand:
    last: Sightings  # With its rays carried on by optical flow, where it has been missed since.
    reach: float  # Of its crop.
    missed: int = 0
    belief: float = 1.0  # Its presence, averaged over the last few readings.
    mirrored: bool = False  # Every other reading is, so that the networks' leanings to one side cancel.
    is_read: bool = True  # If not, optical flow alone put it in the last view.

    @cached_property
    def crop(self) -> Crop:
        return replace(Crop.around(self.last.rays[0]), reach=self.reach)


def _doubt(hand: _Hand) -> tuple[int, float]:
    return hand.missed, hand.last.sigma[0]


def _reach_for(seen: Sightings) -> float:
    """By the hand's distance, and not by its outline: a crop that follows a fist's outline shrinks without end."""
    return float(np.clip(_HALF_SIDE_PALMS / seen.distances.mean(), *_REACHES))


def _is_part_of(seen: Sightings, other: Sightings) -> bool:
    """Whether it is that hand again, a piece of it taken for a smaller hand, or its forearm taken for a larger."""
    if norm(other.rays - seen.rays).mean() < _SAME_HAND * _reach_for(seen):
        return True
    to_nearest_joint_rad = norm(seen.rays[0, :, None] - other.rays[0]).min(1)
    is_inside = to_nearest_joint_rad.max() * other.distances.mean() < _WITHIN_A_HAND_PALMS
    if is_inside and seen.distances.mean() > other.distances.mean():
        return True
    forearm = unit(other.joints[0, WRIST] + np.outer([0.5, 1, 1.5, 2], other.forearm[0]))
    is_on_it = norm(forearm - unit(seen.rays[0].mean(0))).min() < _SAME_HAND * _reach_for(seen)
    return bool(is_on_it and seen.distances.mean() < 0.75 * other.distances.mean() and seen.sigma > other.sigma)


class HandFollower:
    """Give it frames in order, at about READING_HZ, and then call `finish`."""

    def __init__(self, networks: Networks, lens: Lens) -> None:
        self._networks = networks
        self._lens = lens
        self._small_lens = lens.resized((lens.size[0] // 2, lens.size[1] // 2))
        self._tiles = tiles(lens, _TILE_REACH)
        self._searches = cycle([tile.turned(*turn) for turn in _TILE_TURNS for tile in self._tiles])
        self._trails = count()
        self._hands = list[_Hand]()
        self._recent: deque[_View] = deque(maxlen=_LOOK_BACK)
        self._seen: list[list[Sightings]] = []

    def add(self, row: int, rgb: np.ndarray) -> Sightings:
        """Gives every hand that is being followed."""
        grey = shrink(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), self._small_lens.size)
        view = _View(row, rgb, grey)
        followed = [self._follow(hand, self._recent[0], view) for hand in self._hands]
        self._hands = sorted((hand for hand in followed if hand.missed < _PATIENCE), key=_doubt)
        self._recent.appendleft(view)
        self._seen.append(view.seen)
        own = sum(is_within_reach(each)[0] and each.presence[0] > _PRESENCE_TO_START for each in view.seen)
        if len(self._recent) == 1:
            self._search(len(self._tiles))
        elif own == 0 or (own == 1 and len(self._seen) % 2):
            self._search(1)
        return Sightings.joined([Sightings.none(), *(hand.last for hand in self._hands)])

    def finish(self) -> Sightings:
        return Sightings.joined([Sightings.none(), *(each for view in self._seen for each in view)])

    def _read(self, crop: Crop, view: _View, trail: int, mirrored: bool) -> Sightings:
        seen = sight_hand(self._networks, view.rgb, self._lens, crop.turned(0, mirrored=mirrored))
        return replace(seen, row=np.array([view.row]), trail=np.array([trail]))

    def _is_new(self, seen: Sightings, view: _View) -> bool:
        if self._lens.sees(seen.rays[0]).mean() < _LEAST_IN_VIEW:
            return False
        return not any(_is_part_of(seen, other) for other in view.seen)

    def _carry(self, hand: _Hand, before: _View, view: _View) -> tuple[_Hand, bool]:
        """Moves the hand as the image under it has moved. Also says whether it has moved as one piece."""
        rays = hand.last.rays[0]
        pixels = self._small_lens.project(rays)
        starts = pixels[self._small_lens.sees(rays)].astype(np.float32)
        if not len(starts):
            return hand, False
        ends, found, _ = cv2.calcOpticalFlowPyrLK(before.grey, view.grey, starts, None, winSize=(11, 11), maxLevel=2)
        if found.mean() < 0.3:
            return hand, False
        shifts = (ends - starts)[found.ravel() > 0]
        shift = np.median(shifts, axis=0)
        strayed = np.sort(norm(shifts - shift))[-min(len(shifts), 3)] / self._small_lens.focal[0]
        last = replace(hand.last, row=np.array([view.row]), rays=self._small_lens.rays(pixels + shift)[None])
        return replace(hand, last=last), bool(found.mean() > 0.9 and strayed < _RIGID * hand.reach)

    def _follow(self, hand: _Hand, before: _View, view: _View) -> _Hand:
        hand, is_rigid = self._carry(hand, before, view)
        if is_rigid and hand.is_read and not hand.missed and hand.belief > _PRESENCE_TO_START:
            view.seen.append(hand.last)
            return replace(hand, is_read=False)
        crop = hand.crop
        trail = hand.last.trail[0]
        seen = self._read(crop, view, trail, not hand.mirrored)
        found = _Hand(seen, hand.reach).crop
        if seen.presence[0] > _PRESENCE_TO_GO_ON / 2 and found.apart(crop) > _OFF_CENTRE:
            seen = self._read(found, view, trail, not hand.mirrored)
        belief = 0.75 * hand.belief + 0.25 * seen.presence[0]
        if seen.presence[0] < (_PRESENCE_TO_START if hand.missed else _PRESENCE_TO_GO_ON) or belief < _LEAST_BELIEF:
            return replace(hand, missed=hand.missed + 1)
        if not self._is_new(seen, view):
            return replace(hand, missed=_PATIENCE)
        view.seen.append(seen)
        return _Hand(seen, np.sqrt(hand.reach * _reach_for(seen)), belief=belief, mirrored=not hand.mirrored)

    def _search(self, views: int) -> None:
        small = shrink(self._recent[0].rgb, self._small_lens.size)
        for _, tile in zip(range(views), self._searches, strict=False):
            for palm in self._networks.palms(tile.image(small, self._small_lens, PALM_SIDE))[:3]:
                up = unit(palm.knuckle - palm.wrist) * palm.side
                points = palm.centre + _PALM_SHIFT * up + np.outer([0, -0.5, 0.5], up)
                middle, below, above = tile.rays(points / PALM_SIDE)
                self._start(Crop.facing(middle, above - below, _PALM_MARGIN * float(norm(above - below)) / 2))

    def _start(self, crop: Crop) -> None:
        view = self._recent[0]
        followed = [hand for hand in self._hands if not hand.missed]
        if len(followed) == _MOST_HANDS or any(hand.crop.apart(crop) < 0.4 for hand in followed):
            return
        trail = next(self._trails)
        for mirrored in (True, False):
            seen = self._read(crop, view, trail, mirrored)
            hand = _Hand(seen, _reach_for(seen))
            crop = hand.crop
            if seen.presence[0] < _PRESENCE_TO_GO_ON or not self._is_new(seen, view):
                return
        if seen.presence[0] > _PRESENCE_TO_START:
            view.seen.append(seen)
            wrist = seen.rays[0, WRIST]
            others = [
                each for each in self._hands if not each.missed or norm(each.last.rays[0, WRIST] - wrist) > hand.reach
            ]
            self._hands = sorted([*others, hand], key=_doubt)[:_MOST_HANDS]
            self._trace_back(hand)

    def _trace_back(self, hand: _Hand) -> None:
        """Follows a hand that was just found through the frames before, in which the search had not come to it."""
        for age in range(1, len(self._recent)):
            if hand.missed < 2:
                hand = self._follow(hand, self._recent[age - 1], self._recent[age])
