"""A hand's 21 joints, in MediaPipe's order: the wrist, then four for each finger from the thumb on, base to tip."""

from dataclasses import dataclass

import numpy as np

from .geometry import norm
from .maths.table import Table

SIDES = "right", "left"
WRIST = 0
THUMB_TIP = 4
INDEX_KNUCKLE = 5
INDEX_TIP = 8
MIDDLE_KNUCKLE = 9
KNUCKLES = [5, 9, 13, 17]
TIPS = [4, 8, 12, 16, 20]
PAD_M = 0.007  # From a fingertip's landmark to its skin.
BONES = np.array([(joint - 1 if joint % 4 != 1 else WRIST, joint) for joint in range(1, 21)])
# The spans that are seldom hidden, and their usual sum in lengths of the palm.
_SIZING = np.array([(1, 2), (2, 3), (3, 4), (0, 5), (5, 6), (0, 9), (9, 10), (0, 17), (5, 17)])
_PALMS_A_SUM = 5.8


def palm_length(joints: np.ndarray) -> np.ndarray:
    """From the wrist to the middle knuckle, as all of the hand's best-seen bones give it."""
    return norm(joints[..., _SIZING[:, 0], :] - joints[..., _SIZING[:, 1], :]).sum(-1) / _PALMS_A_SUM


def pinch(joints: np.ndarray) -> np.ndarray:
    return (joints[..., THUMB_TIP, :] + joints[..., INDEX_TIP, :]) / 2


def thumb_to_fingers(joints: np.ndarray) -> np.ndarray:
    """Across the hand. The row of knuckles alone would say that badly, since it is often seen end on."""
    thumb = joints[..., 1 : THUMB_TIP + 1, :]
    knuckles_and_index = joints[..., [*KNUCKLES, 6, 7, INDEX_TIP], :]
    return knuckles_and_index.mean(-2) - thumb.mean(-2)


@dataclass(frozen=True)
class HandTrack(Table):
    """One hand, with a row for every frame of a clip."""

    joints: np.ndarray  # (frames, 21, 3) in the camera's frame; NaN where the hand is not known.
    sigma: np.ndarray  # The predicted error of the pinch, in metres.
    bridged: np.ndarray
    misread: np.ndarray  # What was seen here is too unlike a hand to be trusted.
    holding: np.ndarray  # The probability that it holds something, by its look alone.

    @classmethod
    def unseen(cls, frames: int) -> "HandTrack":
        no = np.zeros(frames, bool)
        return cls(np.full((frames, 21, 3), np.nan), np.full(frames, np.nan), no, no, np.full(frames, 0.5))

    @property
    def known(self) -> np.ndarray:
        return np.isfinite(self.joints).all((1, 2))
