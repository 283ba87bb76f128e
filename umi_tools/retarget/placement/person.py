"""Where the person stood and faced, as far as a head's or a tool's poses show it."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.core.geometry import norm, unit
from umi_tools.core.streams import POSE, Streams
from umi_tools.core.vision.framing import camera_poses

_LEANING_M = 0.35  # How far a head goes from its usual place with no step taken.
_SETTLED_S = 1.0
_EYES_AHEAD_M = 0.15  # Of the shoulders, for an adult who looks down at a table.
_EYES_ABOVE_M = 0.2


def heading(T: np.ndarray) -> np.ndarray:
    """The horizontal direction of each pose of a tool or a camera. Its up is ahead when it points down."""
    return T[..., :2, 2] - T[..., :2, 1]


def stays_put(streams: Streams) -> bool:
    """Whether a head shows that the person took no step."""
    if (heads := camera_poses(streams)) is None:
        return False
    places = heads[:, :2, 3]
    return bool(norm(places - np.median(places, axis=0)).max() < _LEANING_M)


def facing(streams: Streams) -> np.ndarray:
    """A horizontal direction for each row."""
    heads = camera_poses(streams)
    ahead = heading(streams[POSE]).mean(1) if heads is None else heading(heads)
    return unit(gaussian_filter1d(unit(ahead), _SETTLED_S * streams.fps, axis=0, mode="nearest"))


def shoulders(streams: Streams) -> np.ndarray | None:
    """The point between them in each row, where there is a head."""
    if (heads := camera_poses(streams)) is None:
        return None
    return heads[:, :3, 3] - np.c_[_EYES_AHEAD_M * facing(streams), np.full(len(heads), _EYES_ABOVE_M)]
