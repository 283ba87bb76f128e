"""The wearer's arms. A forearm points at an elbow that hangs from a shoulder, and shoulders are near the camera."""

import numpy as np

from umi_tools.core.geometry import norm
from umi_tools.core.hand import WRIST
from umi_tools.hands.detection.sightings import Sightings

# An adult's, in lengths of the palm. The shoulder is as a camera on the head has it, when it looks 30° down.
_SHOULDERS = np.array([[2.0, 2.2, -0.6], [-2.0, 2.2, -0.6]])
_FOREARM = 3.0
_UPPER_ARM = 3.45
_USUAL_REACH = 4.8
_ELBOW_SIGMA = 0.8
_WORST_LENS = 1.8  # A lens that is not yet known can put a hand this many times too far away.
REACH_SIGMA = 0.22  # Of the usual distance of a clip's wrists, as a share, among real clips.
STRANGER = -4.5  # The log-likelihood of an elbow that is nobody's in particular: three sigmas too far.


def arm_likelihoods(seen: Sightings) -> np.ndarray:
    """(sightings, 2): the log-likelihood of each elbow, if it hangs from the wearer's right shoulder, or the left."""
    distances = seen.distances[:, WRIST, None]
    elbows = seen.rays[:, WRIST] * np.clip(_USUAL_REACH, distances / _WORST_LENS, distances) + _FOREARM * seen.forearm
    too_far = np.maximum(norm(elbows[:, None] - _SHOULDERS) - _UPPER_ARM, 0)
    return -((too_far / _ELBOW_SIGMA) ** 2) / 2


def is_within_reach(seen: Sightings) -> np.ndarray:
    return arm_likelihoods(seen).max(1) > STRANGER


def reach_ratio(sides: tuple[Sightings, ...]) -> float | None:
    """The distance at which hands usually work, over that of these if they are of the usual size."""
    distances = np.concatenate([seen.distances[:, WRIST] for seen in sides])
    return _USUAL_REACH / float(np.median(distances)) if len(distances) else None
