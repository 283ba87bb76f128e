"""A camera's motion as its video shows it, in a frame of its own and perhaps with no scale."""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.geometry import inverse
from umi_tools.core.maths.spans import spread
from umi_tools.core.tracks import PoseTrack, World

_MOST_PAIRS = 300


@dataclass(frozen=True)
class Seen:
    times: np.ndarray
    T_world_cam: np.ndarray
    good: np.ndarray
    world: World = World.OWN
    metric: bool = False
    level: bool = False  # Whether its z is up.

    @classmethod
    def of(cls, poses: PoseTrack) -> "Seen":
        level = all(finding.code != "up_assumed" for finding in poses.findings)
        T = np.where(poses.lost[:, None, None], np.eye(4), poses.T_world_cam)
        return cls(poses.times, T, ~poses.lost, poses.world, poses.metric, level)

    @classmethod
    def nothing(cls, times: np.ndarray) -> "Seen":
        return cls(times, np.tile(np.eye(4), (len(times), 1, 1)), np.zeros(len(times), bool))


def pairs(times: np.ndarray, good: np.ndarray, apart_s: float, most: int = _MOST_PAIRS) -> np.ndarray:
    """Two rows of frames that are this far apart, with only good ones from each to the other."""
    rows = max(round(apart_s / float(np.median(np.diff(times)))), 1)
    bad = np.r_[0, np.cumsum(~good)]
    first = np.flatnonzero(bad[rows + 1 :] == bad[: -rows - 1])
    first = first[spread(len(first), most)]
    return np.array([first, first + rows])


def moves(T: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each second pose, from the first."""
    return inverse(T[pairs[0]]) @ T[pairs[1]]
