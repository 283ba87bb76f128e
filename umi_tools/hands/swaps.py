"""Finds the stretches in which the network takes the thumb for the index finger.

It does that to a hand seen edge on. The bones still look right, but the hand seems to roll over at once, and the
network is less sure which hand it is.
"""

import numpy as np

from umi_tools.core.geometry import dot, unit
from umi_tools.core.hand import thumb_to_fingers
from umi_tools.core.spans import runs

from .sightings import Sightings

_AT_ONCE_S = 0.2
_LESS_SURE = 0.2
_HARDLY_SURE = 0.6  # A guess would be 0.5.


def _rolls_over(seen: Sightings, times: np.ndarray) -> np.ndarray:
    """The sightings about which the hand turns by more than a right angle."""
    across = unit(thumb_to_fingers(seen.unscaled_joints))
    own = times[seen.row]
    before = np.searchsorted(own, own - _AT_ONCE_S / 2)
    after = np.searchsorted(own, own + _AT_ONCE_S / 2).clip(max=len(own) - 1)
    return dot(across[before], across[after]) < 0


def without_swaps(seen: Sightings, times: np.ndarray, left: bool) -> Sightings:
    """A hand that really rolls over keeps its handedness score, and is kept."""
    confidence = 1 - seen.rightness if left else seen.rightness
    rolling = _rolls_over(seen, times)
    stretches = list(runs(~rolling))
    means = [confidence[stretch].mean() for stretch in stretches]
    swapped = np.zeros(len(seen), bool)
    for index, stretch in enumerate(stretches):
        surest_neighbour = max(means[max(index - 1, 0) : index + 2])
        swapped[stretch] = means[index] < min(surest_neighbour - _LESS_SURE, _HARDLY_SURE)
    # The sightings on the way into and out of a swap are half of each.
    for roll in runs(rolling):
        swapped[roll] = swapped[max(roll.start - 1, 0) : roll.stop + 1].any()
    return seen.rows(~swapped)
