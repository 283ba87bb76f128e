"""Follows up to two hands through a stream of images."""

from collections import deque
from dataclasses import dataclass, replace
from itertools import count, cycle

import cv2
import numpy as np

from umi_tools.core.geometry import norm, unit
from umi_tools.core.lens import Lens

from .crops import Crop, tiles
from .networks import HAND_SIDE, PALM_SIDE, Networks
from .sightings import Sightings

# Rolls and zooms, for a second chance.
_TILE_REACH = 0.55
_TILE_TURNS = ((0, 1), (0.8, 1.3), (-0.8, 1.15))
# As the network was trained.
_PALM_MARGIN = 2.6
_PALM_SHIFT = 0.5
# Presence.
_TO_START = 0.7
_TO_GO_ON = 0.3
_SAME_HAND = 0.25  # The mean distance between two readings' joints, in half sides of a crop.
# Frames.
_PATIENCE = 6
_LOOK_BACK = 20
_SMALLEST_REACH = 0.04
_LARGEST_REACH = 0.9


@dataclass
class _Hand:
    trail: int
    crop: Crop
    rays: np.ndarray
    drift: np.ndarray
    missed: int = 0


def read_hand(networks: Networks, rgb: np.ndarray, lens: Lens, crop: Crop, mirrored: bool) -> Sightings:
    """One sighting, of no row or trail yet."""
    crop = crop.turned(0, mirrored=mirrored)
    reading = networks.hand(crop.image(rgb, lens, HAND_SIDE))
    shares = reading.pixels / HAND_SIDE
    relief = 2 * crop.reach * shares[:, 2]
    values = 0, 0, crop.rays(shares[:, :2]), relief, reading.presence, abs(mirrored - reading.rightness)
    return Sightings(*(np.array([value]) for value in values))


class HandFollower:
    """Give it every frame in order, then call `finish`."""

    def __init__(self, networks: Networks, lens: Lens) -> None:
        self._networks = networks
        self._lens = lens
        self._small_lens = lens.resized((lens.size[0] // 2, lens.size[1] // 2))
        self._tiles = tiles(lens, _TILE_REACH)
        self._trails = count()
        self._searches = cycle([tile.turned(*turn) for turn in _TILE_TURNS for tile in self._tiles])
        self._hands = list[_Hand]()
        self._row = -1
        self._recent: deque[np.ndarray] = deque(maxlen=_LOOK_BACK)
        self._seen: list[list[Sightings]] = []

    def add(self, rgb: np.ndarray) -> list[np.ndarray]:
        """Gives the rays to the joints of each hand."""
        self._row += 1
        self._seen.append([])
        self._recent.appendleft(rgb)
        for hand in self._hands:
            self._follow(hand, 0)
        self._hands = [hand for hand in self._hands if hand.missed < _PATIENCE]
        if sum(not hand.missed for hand in self._hands) < 2:
            self._search(len(self._tiles) if self._row == 0 else 1 if self._hands else 2)
        return [hand.rays for hand in self._hands]

    def finish(self) -> Sightings:
        return Sightings.joined([Sightings.none(), *(each for frame in self._seen for each in frame)])

    def _read(self, crop: Crop, age: int, trail: int) -> Sightings:
        """Every other frame is mirrored, so that the network's leanings to one side cancel."""
        row = self._row - age
        seen = read_hand(self._networks, self._recent[age], self._lens, crop, mirrored=row % 2 == 1)
        return replace(seen, row=np.array([row]), trail=np.array([trail]))

    def _is_new(self, seen: Sightings, crop: Crop) -> bool:
        others = self._seen[seen.row[0]]
        plausible = _SMALLEST_REACH < crop.reach < _LARGEST_REACH and self._lens.sees(seen.rays[0]).mean() > 0.3
        return plausible and all(norm(other.rays - seen.rays).mean() > _SAME_HAND * crop.reach for other in others)

    def _follow(self, hand: _Hand, age: int) -> None:
        crop = Crop.facing(hand.crop.ahead + hand.drift, -hand.crop.R_cam_crop[:, 1], hand.crop.reach)
        seen = self._read(crop, age, hand.trail)
        if seen.presence[0] > _TO_GO_ON and Crop.around(seen.rays[0]).apart(crop) > 0.2:
            seen = self._read(Crop.around(seen.rays[0]), age, hand.trail)
        found = Crop.around(seen.rays[0])
        if seen.presence[0] > (_TO_START if hand.missed else _TO_GO_ON) and self._is_new(seen, found):
            hand.drift = 0.7 * (found.ahead - hand.crop.ahead) / (1 + hand.missed)
            hand.crop = found
            hand.rays = seen.rays[0]
            hand.missed = 0
            self._seen[self._row - age].append(seen)
        else:
            hand.missed += 1

    def _search(self, views: int) -> None:
        small = cv2.resize(self._recent[0], self._small_lens.size, interpolation=cv2.INTER_AREA)
        for _, tile in zip(range(views), self._searches, strict=False):
            for palm in self._networks.palms(tile.image(small, self._small_lens, PALM_SIDE))[:3]:
                up = unit(palm.knuckle - palm.wrist) * palm.side
                points = palm.centre + _PALM_SHIFT * up + np.outer([0, -0.5, 0.5], up)
                middle, below, above = tile.rays(points / PALM_SIDE)
                self._start(Crop.facing(middle, above - below, _PALM_MARGIN * float(norm(above - below)) / 2))

    def _start(self, crop: Crop) -> None:
        followed = [hand for hand in self._hands if not hand.missed]
        if len(followed) == 2 or any(hand.crop.apart(crop) < 0.4 for hand in followed):
            return
        trail = next(self._trails)
        for _ in range(3):
            seen = self._read(crop, 0, trail)
            crop = Crop.around(seen.rays[0])
            if seen.presence[0] < _TO_GO_ON:
                return
        if seen.presence[0] > _TO_START and self._is_new(seen, crop):
            self._seen[-1].append(seen)
            hand, earlier = (_Hand(trail, crop, seen.rays[0], np.zeros(3)) for _ in range(2))
            others = (each for each in self._hands if not each.missed or each.crop.apart(crop) > 1)
            self._hands = sorted([hand, *others], key=lambda each: each.missed)[:2]
            for age in range(1, len(self._recent)):
                if len(self._seen[self._row - age]) < 2 and earlier.missed < 2:
                    self._follow(earlier, age)
