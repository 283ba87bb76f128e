"""In which rows a hand holds something.

What moves with the hand is the evidence. Things are taken and put down at rest, as the fingers close or open, so that
is where the answer may change. A hand that reaches out and stays there has hold of what it went for. One that
goes nowhere holds something only if it looks so.
"""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d
from scipy.special import logit

from umi_tools.core.geometry import norm, unit
from umi_tools.core.grasps import HALF_WAY, holds
from umi_tools.core.hand import KNUCKLES, THUMB_TIP, TIPS, pinch
from umi_tools.core.maths.spans import runs
from umi_tools.core.maths.viterbi import likeliest_states

from .carrying import Move

# Evidence and costs are in log-likelihood. They were chosen on model-labelled stretches of real clips.
_SUREST_MOVE = 3.0
_LOOK_A_SECOND = 1.0
_EMPTY_A_SECOND = 0.5
_REACHED_A_SECOND = 7.0
_OPEN_A_SECOND = 1.0  # Fingers that are yet to close, or have just opened.
_HELD_FROM_THE_START = 1.0
_SWITCH = 0.75
_UNLESS_AT_REST = 0.5
_UNLESS_FINGERS_MOVE = 0.5
_SLOW_M_S = 0.12
_FINGERS_M_S = 0.05
_STEADYING_S = 0.1
_REACH_M = 0.06
_LONGEST_STAY_S = 4.0
_CLOSING_S = 1.0
_APERTURE_NOISE_M = 0.007
# With no images.
_IN_FLIGHT = 0.15  # A change of width in flight is mostly the tracker's, and counts this much.
_CLOSED_A_SECOND = 8.0


def _aperture(joints: np.ndarray) -> np.ndarray:
    return norm(joints[:, TIPS[1:3]] - joints[:, [THUMB_TIP]]).mean(1)


def _closed(joints: np.ndarray, fps: float) -> np.ndarray:
    """For each row, from 0 to 1: how nearly the fingers are as closed as at any moment about then."""
    aperture = gaussian_filter1d(_aperture(joints), _STEADYING_S * fps, mode="nearest")
    left_m = aperture - minimum_filter1d(aperture, 2 * round(_CLOSING_S * fps) + 1, mode="nearest")
    return np.clip(2 - left_m / _APERTURE_NOISE_M, 0, 1)


def _motion(joints: np.ndarray, fps: float) -> tuple[np.ndarray, np.ndarray]:
    """For each row: how nearly the hand is at rest, from 0 to 1, and how fast its fingers open."""
    velocity = fps * gaussian_filter1d(pinch(joints), _STEADYING_S * fps, axis=0, order=1, mode="nearest")
    opening = fps * gaussian_filter1d(_aperture(joints), _STEADYING_S * fps, order=1, mode="nearest")
    return np.exp(-((norm(velocity) / _SLOW_M_S) ** 2) / 2), opening


def _reached_out(joints: np.ndarray, fps: float) -> np.ndarray:
    """For each row, from 0 to 1: how surely the hand has come forward to where it is, and will draw back from it."""
    at, forward = pinch(joints), unit(joints[:, KNUCKLES].mean(1) - joints[:, 0])
    rows = np.arange(len(at))[:, None]
    lags = (fps * np.linspace(0, _LONGEST_STAY_S, 17)).astype(int)
    others = ((rows + sign * lags).clip(0, len(at) - 1) for sign in (-1, 1))
    since, until = (np.einsum("nkj,nj->nk", at[:, None] - at[each], forward).max(1) for each in others)
    return np.clip(2 * np.minimum(since, until) / _REACH_M - 1, 0, 1)


def _by_closings(at_rest: np.ndarray, opening: np.ndarray, fps: float) -> np.ndarray:
    """The evidence of the fingers alone, for a recorder that has no images."""
    evidence = np.full(len(opening), -_CLOSED_A_SECOND / fps)
    for hold in holds(np.cumsum(np.maximum(at_rest, _IN_FLIGHT) * opening) / fps, HALF_WAY):
        evidence[hold] *= -1 if hold.start else 0
    return evidence


def _decide(evidence: np.ndarray, at_rest: np.ndarray, opening: np.ndarray) -> np.ndarray:
    costs = np.zeros((len(evidence), 2, 2))
    for before, after, sign in ((0, 1, -1), (1, 0, 1)):
        fingers_move = np.tanh(np.maximum(sign * opening, 0) / _FINGERS_M_S)
        costs[:, before, after] = _SWITCH + _UNLESS_AT_REST * (1 - at_rest) + _UNLESS_FINGERS_MOVE * (1 - fingers_move)
    likelihoods = np.c_[np.zeros(len(evidence)), evidence]
    likelihoods[0, 1] -= _HELD_FROM_THE_START
    return likeliest_states(likelihoods, costs) == 1


def find_grasps(joints: np.ndarray, fps: float, looks_holding: np.ndarray, moves: Iterable[Move] | None) -> np.ndarray:
    """`joints` are in the world, with NaN where they are not known. `moves` is None where there are no images."""
    evidence = (_LOOK_A_SECOND * logit(looks_holding.clip(0.05, 0.95)) - _EMPTY_A_SECOND) / fps
    steps_m = np.nan_to_num(norm(np.diff(pinch(joints), axis=0, prepend=np.nan)))
    for move in moves or ():
        # A thing that came along was held while the hand travelled. That says little of a wait before or after.
        weights = np.square(steps_m[move.rows]) + 1e-12
        log_odds = np.clip(move.carrying, -_SUREST_MOVE, _SUREST_MOVE)
        evidence[move.rows] += log_odds * weights / weights.sum()
    grasping = np.zeros(len(joints), bool)
    for run in runs(np.isfinite(joints).all((1, 2))):
        at_rest, opening = _motion(joints[run], fps)
        closed = _closed(joints[run], fps)
        reached = _reached_out(joints[run], fps)
        stays = at_rest * (_REACHED_A_SECOND * reached * closed - _OPEN_A_SECOND * (1 - closed)) / fps
        own = _by_closings(at_rest, opening, fps) if moves is None else evidence[run] + stays
        grasping[run] = _decide(own, at_rest, opening)
    return grasping
