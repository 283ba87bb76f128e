"""Where the camera is from the tracker: the one pose that makes their moves agree, in every clip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.calibration.hand_eye import Mounting, solve_hand_eye

from .motion import Seen, moves, pairs

_APART_S = 0.5, 1.5
_MOST_PAIRS = 200


@dataclass(frozen=True)
class Logged:
    """A clip, and what the tracker logged at its frames."""

    seen: Seen
    T_room_tracker: np.ndarray
    known: np.ndarray


def fit_mounting(clips: Sequence[Logged]) -> Mounting | None:
    """None where the clips have too few frames in common with the log."""
    rows = [np.hstack([pairs(c.seen.times, c.seen.good & c.known, s, _MOST_PAIRS) for s in _APART_S]) for c in clips]
    owner = np.repeat(np.arange(len(clips)), [each.shape[1] for each in rows])
    if len(owner) < 10:
        return None
    seen = np.concatenate([moves(clip.seen.T_world_cam, each) for clip, each in zip(clips, rows, strict=True)])
    logged = np.concatenate([moves(clip.T_room_tracker, each) for clip, each in zip(clips, rows, strict=True)])
    mounting = solve_hand_eye(logged, seen, owner, len(clips))
    overlap = len(owner) / max(sum(np.ptp(clip.seen.times) for clip in clips) / _APART_S[-1], 1)
    return replace(mounting, sigma_m=float(mounting.sigma_m * np.sqrt(overlap)))
