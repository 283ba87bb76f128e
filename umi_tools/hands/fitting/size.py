"""How large the hand is, which decides how far away it is.

The network draws a hand at some share of its true size. A measure of the drawn size, beside the table's tag or
by hand_depth.py, therefore counts for more than the palm's length does.
"""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.geometry import inverse, norm, transform
from umi_tools.core.hand import WRIST
from umi_tools.hands.detection.sightings import Sightings

from .hand_depth import Fixes

USUAL_PALM_M = 0.089  # Set on the clips of docs/figures.md, as are the two for reach.
_PALMS_SIGMA = 0.07  # Among adults.
_RULER_SIGMA = 0.02
# Between what motion capture shows (1.04 to 1.07) and what the headset of EgoDex does (0.88). The sigma covers both.
_SHARE = 0.95
_SHARE_SIGMA = 0.09
SIZE_SIGMA = float(np.hypot(_PALMS_SIGMA, _SHARE_SIGMA))  # Where nothing is known.
_FIX_SIGMA = 0.06  # The drawn size in one row, against that of the session.
_FIXES_SIGMA = 0.02
_TAG_SIGMA = 0.03
_BACK_OF_HAND_M = 0.015
_SAME_SURFACE = 1.25
_LONG_REACH_PALMS = 6.15  # From a head camera to the wrist.
_LEAST_REACH_FACTOR = 0.88  # The correction for reach brings a hand no nearer than this share of its distance.


@dataclass(frozen=True)
class Size:
    palm_m: float  # From the wrist to the middle knuckle.
    drawn_m: float  # The same, as the network draws it.
    sigma: float  # Of the drawn size, and so of every distance, as a share.
    sources: tuple[str, ...]


def hand_size(palm_length: float | None, on_tag: list[float], fixes: Fixes) -> Size:
    """Weighs all that is known of it. `on_tag` are measures of the drawn size, as the fixes are."""
    # The unknowns are the logarithms of the palm and of the share.
    rows = [[1, 0], [0, 1]]
    values = [palm_length or USUAL_PALM_M, _SHARE]
    sigmas = [_RULER_SIGMA if palm_length else _PALMS_SIGMA, _SHARE_SIGMA]
    if len(fixes):  # A hand that rests in the air seems as far away as the table behind it.
        fixes = fixes.rows(fixes.drawn_m < _SAME_SURFACE * np.percentile(fixes.drawn_m, 25))
    fixes_sigma = np.hypot(_FIXES_SIGMA, _FIX_SIGMA / max(len(fixes), 1) ** 0.5)
    for measures, sigma in ((on_tag, _TAG_SIGMA), (fixes.drawn_m.tolist(), fixes_sigma)):
        if measures:
            rows = [*rows, [1, 1]]
            values = [*values, float(np.median(measures))]
            sigmas = [*sigmas, sigma]
    A = np.array(rows) / np.array(sigmas)[:, None]
    covariance = np.linalg.inv(A.T @ A)
    palm, share = np.exp(covariance @ A.T @ (np.log(values) / sigmas))
    given = {"palm_length": palm_length, "tag": on_tag} | dict.fromkeys(np.unique(fixes.source).tolist(), 1.0)
    sources = tuple(name for name, value in given.items() if value) or ("assumed",)
    return Size(palm_length or float(palm), float(palm * share), float(covariance.sum() ** 0.5), sources)


def correct_for_reach(size: Size, seen: Sightings) -> Size:
    """The size for a wearer's hand that seems to stay at arm's length: seen end on, it is drawn too small.

    It may really be that far away, so the correction is added to the sigma. A measured size needs none.
    """
    is_measured = not set(size.sources) <= {"assumed", "palm_length"}
    if is_measured or not len(seen):
        return size
    share = float(np.clip(_LONG_REACH_PALMS / np.median(seen.distances[:, WRIST]), _LEAST_REACH_FACTOR, 1))
    return replace(size, drawn_m=share * size.drawn_m, sigma=float(np.hypot(size.sigma, 1 - share)))


def size_on_table(seen: Sightings, T_cam_tag: np.ndarray) -> np.ndarray:
    """The drawn size of each hand that lies flat beside the tag."""
    T = inverse(T_cam_tag)[:, None]
    eye = T[..., :3, 3]
    directions = transform(T, seen.rays) - eye
    return norm(directions * ((_BACK_OF_HAND_M - eye[..., 2]) / directions[..., 2])[..., None]).mean(
        1
    ) / seen.distances.mean(1)
