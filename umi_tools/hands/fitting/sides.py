"""Which sightings are of the wearer's right hand, which of the left, and which of somebody else's."""

import numpy as np
from scipy.special import logit

from umi_tools.core.geometry import norm
from umi_tools.core.maths.spans import runs
from umi_tools.core.maths.viterbi import likeliest_states
from umi_tools.hands.detection.sightings import MISREAD_SIGMA, SOUND_SIGMA, Sightings

from .arms import STRANGER, arm_likelihoods

_SWITCH = 14.0  # The evidence, in log-likelihood, that it takes to believe that a trail has jumped to another hand.
_SUREST = 0.9  # No single reading counts for more than this.
_FEWEST_SIGHTINGS = 4
_LEAST_PRESENCE = 0.6
_CLEAR_SIDE = 1.5  # Mean evidence beyond which a trail is never given to the other side.
_NEAR_S = 0.5
_NEAR_RAD = 0.2


def _likelihoods(trail: Sightings, worn: bool) -> np.ndarray:
    """(sightings, 3): as the right hand, the left, and neither: a stranger's, or no hand at all."""
    looks_right = logit(trail.rightness.clip(1 - _SUREST, _SUREST))
    own = np.minimum(np.c_[looks_right, -looks_right], 0)
    own -= np.clip((trail.sigma[:, None] - SOUND_SIGMA) / (MISREAD_SIGMA - SOUND_SIGMA), 0, 1.5) * -STRANGER
    return np.c_[own + worn * np.maximum(arm_likelihoods(trail), 2 * STRANGER), np.full(len(trail), STRANGER)]


def _continues(trail: Sightings, side: Sightings, times: np.ndarray) -> bool:
    """Whether that side's hand was just there when the trail starts, or is there when it ends."""
    for end in (0, -1):
        near = np.abs(times[side.row] - times[trail.row[end]]) < _NEAR_S
        if (norm(side.rays[near] - trail.rays[end]).mean(1) < _NEAR_RAD).any():
            return True
    return False


def _single_hands(seen: Sightings, worn: bool) -> list[Sightings]:
    """The trails, cut where they jump from one hand to another, and without strangers' hands."""
    parts = []
    for number in np.unique(seen.trail):
        trail = seen.rows(seen.trail == number)
        states = likeliest_states(_likelihoods(trail, worn), _SWITCH)
        parts += [trail.rows(run) for side in (0, 1) for run in runs(states == side)]
    return [part for part in parts if len(part) >= _FEWEST_SIGHTINGS and part.presence.mean() > _LEAST_PRESENCE]


def sort_by_side(seen: Sightings, times: np.ndarray, worn: bool) -> tuple[Sightings, Sightings]:
    """The right hand and the left. `worn` is for a camera on the person; from a stand, any hands are taken."""
    sides = [Sightings.none(), Sightings.none()]
    weighed = [(trail, _likelihoods(trail, worn)[:, :2].mean(0)) for trail in _single_hands(seen, worn)]
    weighed.sort(key=lambda each: -np.sum(each[0].sigma ** -2.0) * np.exp(each[1].max() / 2))
    for trail, (right, left) in weighed:
        evidence = right - left + _continues(trail, sides[0], times) - _continues(trail, sides[1], times)
        likely = int(evidence < 0)
        for side in (likely, 1 - likely) if abs(evidence) < _CLEAR_SIDE else (likely,):
            if (free := ~np.isin(trail.row, sides[side].row)).mean() > 0.5:
                sides[side] = Sightings.joined([sides[side], trail.rows(free)])
                break
    right_hand, left_hand = (side.rows(np.argsort(side.row)) for side in sides)
    return right_hand, left_hand
