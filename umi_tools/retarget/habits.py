"""Finds the takes whose joints differ from other takes' for like poses of the tool. A policy would have to guess."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.spatial import KDTree

from umi_tools.core.episode import Base
from umi_tools.core.findings import Finding
from umi_tools.core.maths.spans import spread
from umi_tools.core.streams import JOINTS, Streams

_ROWS = 16  # Of each episode.
_MOST_PEER_ROWS = 20_000
_NEIGHBOURS = 24
_AXIS_M = 0.15  # What a tool's unit axis counts as, so that like poses are within 6 cm or about 20°.
_ALIKE_M = 0.06
_UNLIKE_RAD = np.radians(45)
_FEWEST_PEERS = 2
_FEWEST_ROWS = 3
_REMEDY = "Leave it out if a policy learns from joints, or retarget all takes together with --robot NAME."


def _odd_rows(takes: np.ndarray, poses: np.ndarray, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, whether enough other takes have been there, and how far its joints are from most of theirs."""
    peers = spread(len(takes), _MOST_PEER_ROWS)
    tree = KDTree(poses[peers])
    compared, apart = [], []
    for rows in np.array_split(np.arange(len(takes)), len(takes) // _MOST_PEER_ROWS + 1):
        distances, found = tree.query(poses[rows], _NEIGHBOURS, distance_upper_bound=_ALIKE_M)
        near = peers[np.minimum(found, len(peers) - 1)]
        theirs = takes[near]
        has_voted = np.tril(theirs[:, :, None] == theirs[:, None], -1).any(2)
        votes = np.isfinite(distances) & (theirs != takes[rows, None]) & ~has_voted
        gaps = np.sort(np.where(votes, np.abs(joints[near] - joints[rows, None]).max(2), np.inf), 1)
        compared.append(votes.sum(1) >= _FEWEST_PEERS)
        apart.append(gaps[np.arange(len(rows)), np.maximum(votes.sum(1) - 1, 0) // 2])
    return np.concatenate(compared), np.concatenate(apart)


class Habits:
    def __init__(self) -> None:
        self._takes: dict[str, int] = {}
        self._samples: dict[Hashable, list[tuple[np.ndarray, np.ndarray, np.ndarray]]] = defaultdict(list)

    def add(self, take: str, streams: Streams, bases: Sequence[Base], robot: str = "") -> None:
        """Only episodes of one `robot` are compared."""
        if JOINTS not in streams:
            return
        number = self._takes.setdefault(take, len(self._takes))
        usable = np.flatnonzero(streams.feasible)
        if not len(usable):
            return
        some = streams.rows(usable[spread(len(usable), _ROWS)])
        T = some.T_base_world(bases) @ some.robot_poses
        poses = np.concatenate([T[..., :3, 3], _AXIS_M * T[..., :3, 0], _AXIS_M * T[..., :3, 2]], 2)
        for tool in range(some.robots):
            sample = np.full(len(some), number), poses[:, tool].astype("f4"), some[JOINTS][:, tool].astype("f4")
            self._samples[robot, tool, some[JOINTS].shape[2]].append(sample)

    def findings(self) -> dict[str, Finding]:
        """By take."""
        names = list(self._takes)
        found = {}
        for samples in self._samples.values():
            takes, poses, joints = map(np.concatenate, zip(*samples, strict=True))
            compared, apart = _odd_rows(takes, poses, joints)
            is_odd = compared & (apart > _UNLIKE_RAD)
            odd, every = (np.bincount(takes[rows], minlength=len(names)) for rows in (is_odd, compared))
            for number in np.flatnonzero((odd >= _FEWEST_ROWS) & (2 * odd > every)):
                degrees = np.degrees(np.median(apart[is_odd & (takes == number)]))
                message = f"For like poses of the tool, a joint is {degrees:.0f}° from where most other takes have it."
                found[names[number]] = Finding("unusual_joints", message, _REMEDY)
        return found
