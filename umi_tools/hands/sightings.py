"""What the network saw of hands, and which hand is which."""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.geometry import norm, unit
from umi_tools.core.hand import MIDDLE_KNUCKLE, WRIST
from umi_tools.core.table import Table

_FEWEST_FRAMES = 4
_LEAST_PRESENCE = 0.6
_SURE = 2.5  # Evidence beyond which a trail is never given to the other side.
_NEAR_FRAMES = 15
_NEAR_RAD = 0.2


@dataclass(frozen=True)
class Sightings(Table):
    """A row for each hand in each frame, in the frames' order."""

    row: np.ndarray
    trail: np.ndarray  # The same for as long as one hand is followed.
    rays: np.ndarray  # (21, 3), in the camera's frame.
    relief: np.ndarray  # (21,): the logarithm of each joint's distance over the wrist's.
    presence: np.ndarray
    rightness: np.ndarray

    @classmethod
    def none(cls) -> "Sightings":
        return cls(np.zeros(0, int), np.zeros(0, int), np.zeros((0, 21, 3)), np.zeros((0, 21)), *np.zeros((2, 0)))

    @property
    def unscaled_joints(self) -> np.ndarray:
        """In the camera's frame, with the wrist at a distance of one."""
        return self.rays * np.exp(self.relief)[..., None]


def _evidence(trail: Sightings, worn: bool) -> float:
    """Positive for a right hand. The network misreads some hands for a whole clip, but an arm leads to its shoulder."""
    wrist, knuckle = trail.rays[:, WRIST], trail.rays[:, MIDDLE_KNUCKLE]
    elbow = unit(wrist + 2.5 * (wrist - knuckle))
    by_arm = worn * np.clip(elbow[:, 0] / 0.15, -2.5, 2.5)
    return float(np.mean(2 * (2 * trail.rightness - 1) + by_arm))


def _continues(trail: Sightings, side: Sightings) -> bool:
    near = [np.abs(side.row - trail.row[end]) < _NEAR_FRAMES for end in (0, -1)]
    gaps = np.concatenate(
        [norm(side.rays[rows] - trail.rays[end]).mean(1) for rows, end in zip(near, (0, -1), strict=True)]
    )
    return bool((gaps < _NEAR_RAD).any())


def by_side(seen: Sightings, worn: bool) -> tuple[Sightings, Sightings]:
    """The right hand and the left. A trail keeps one side throughout; `worn` is for a camera on the person."""
    trails = [seen.rows(seen.trail == number) for number in np.unique(seen.trail)]
    sides = [Sightings.none(), Sightings.none()]
    for trail in sorted(trails, key=lambda trail: -trail.presence.sum()):
        if len(trail) < _FEWEST_FRAMES or trail.presence.mean() < _LEAST_PRESENCE:
            continue
        evidence = _evidence(trail, worn) + 2 * (_continues(trail, sides[0]) - _continues(trail, sides[1]))
        likely = int(evidence < 0)
        for side in (likely, 1 - likely) if abs(evidence) < _SURE else (likely,):
            if (free := ~np.isin(trail.row, sides[side].row)).mean() > 0.5:
                sides[side] = Sightings.joined([sides[side], trail.rows(free)])
                break
    right, left = (side.rows(np.argsort(side.row)) for side in sides)
    return right, left
