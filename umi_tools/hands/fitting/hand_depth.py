"""Measures of how far away a hand really is: by what it touches, by a depth camera, or by a tag on the wrist.

One image gives distance only by the hand's drawn size, which wanders by several percent with its posture. Each measure
says what that size was in its row.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.core.geometry import dot, norm, transform, unit
from umi_tools.core.hand import KNUCKLES, WRIST, HandTrack, pinch
from umi_tools.core.maths.spans import runs
from umi_tools.core.maths.table import Table
from umi_tools.core.tracks import Scenery
from umi_tools.core.vision.lens import Lens
from umi_tools.hands.grip import width_of

_FARTHEST = 1.7  # A measure that is further than this factor from the image's distance is of something else.
_WANDERS_S = 1.5
_EASED_S = 0.15
# By touch.
_TOUCH_SIGMA = 0.025
_SLOW_RAD_S = 0.35
_BESIDE_RAD = 0.07
_LATELY_S = 2.5
_FEWEST_POINTS = 3
_NEARER = 0.4  # The quantile of those points that is taken: the further ones lie on the table behind the object.
_INSIDE = 0.3  # How far the pinch is beyond the surface that is seen, as a share of its opening.
# By depth, and by a tag.
_ROW_SIGMA = 0.03
_BACK_OF_HAND = [WRIST, 1, 2, *KNUCKLES]
_UNDER_THE_SKIN_M = 0.012
_UNDER_THE_TAG_M = 0.025
_ON_THE_WRIST_PALMS = 1.0


@dataclass(frozen=True)
class Fixes(Table):
    row: np.ndarray
    drawn_m: np.ndarray
    sigma: np.ndarray  # As a share.
    source: np.ndarray  # Its name in `hands.scale`.

    @classmethod
    def of(cls, rows: np.ndarray, ratios: np.ndarray, drawn_m: float, sigma: float, source: str) -> "Fixes":
        """`ratios` are true distances over those of a hand that was placed by `drawn_m`."""
        kept = (ratios > 1 / _FARTHEST) & (ratios < _FARTHEST)
        return cls(rows[kept], drawn_m * ratios[kept], np.full(kept.sum(), sigma), np.full(kept.sum(), source))

    @classmethod
    def none(cls) -> "Fixes":
        return cls.of(np.zeros(0, int), np.zeros(0), 1, 1, "")


def _to_the_scenery(eye: np.ndarray, reach: np.ndarray, time_s: float, scenery: Scenery) -> float:
    lately = (scenery.first_s < time_s + _LATELY_S) & (scenery.last_s > time_s - _LATELY_S)
    points = scenery.position[lately] - eye
    beside = points[dot(unit(points), unit(reach)) > np.cos(_BESIDE_RAD)]
    return float(np.quantile(norm(beside), _NEARER)) if len(beside) >= _FEWEST_POINTS else np.nan


def by_touch(hand: HandTrack, drawn_m: float, times: np.ndarray, T_world_cam: np.ndarray, scenery: Scenery) -> Fixes:
    """Where a working hand comes to rest, it is about as far away as the still things seen right beside its pinch."""
    rows = []
    ratios = []
    eye = T_world_cam[:, :3, 3]
    reach = transform(T_world_cam, pinch(hand.joints)) - eye
    inside = _INSIDE * width_of(hand.joints)
    for run in (each for each in runs(hand.known) if each.stop - each.start >= 5):
        speed = gaussian_filter1d(norm(np.gradient((eye + reach)[run], times[run], axis=0)), 2) / norm(reach[run])
        for rest in runs(speed < _SLOW_RAD_S):
            tried = run.start + np.arange(rest.start, rest.stop, 3)
            surfaces = np.array([_to_the_scenery(eye[row], reach[row], times[row], scenery) for row in tried])
            if (found := np.isfinite(surfaces)).any():
                rows.append(int(np.median(tried[found])))
                ratios.append(np.median(((surfaces + inside[tried]) / norm(reach[tried]))[found]))
    return Fixes.of(np.array(rows, int), np.array(ratios), drawn_m, _TOUCH_SIGMA, "camera_motion")


def by_depth(hand: HandTrack, drawn_m: float, rows: np.ndarray, depths_m: np.ndarray, lens: Lens) -> Fixes:
    """`depths_m` has a map of the whole frame for each row. Fingers are too thin for it, so it is read on the palm."""
    joints = hand.joints[rows][:, _BACK_OF_HAND]
    height, width = depths_m.shape[1:]
    pixels = (lens.project(joints) + 0.5) / lens.size * [width, height]
    x, y = np.moveaxis(pixels.astype(int).clip(0, [width - 1, height - 1]), -1, 0)
    skin = depths_m[np.arange(len(rows))[:, None], y, x]
    ratios = np.ma.masked_where(~(lens.sees(joints) & (skin > 0)), (skin + _UNDER_THE_SKIN_M) / joints[..., 2])
    return Fixes.of(rows, np.ma.median(ratios, axis=1).filled(np.nan), drawn_m, _ROW_SIGMA, "depth")


def by_tag(hand: HandTrack, drawn_m: float, rows: np.ndarray, T_cam_tag: np.ndarray) -> Fixes:
    """Only a tag that is seen beside this hand's wrist counts."""
    measured = transform(T_cam_tag, np.array([0, 0, -_UNDER_THE_TAG_M]))
    wrist = hand.joints[rows, WRIST]
    is_beside = norm(unit(measured) - unit(wrist)) * norm(wrist) < _ON_THE_WRIST_PALMS * drawn_m
    ratios = norm(measured) / norm(wrist)
    return Fixes.of(rows[is_beside], ratios[is_beside], drawn_m, _ROW_SIGMA, "wrist_tag")


def _filtered(keep: np.ndarray, information: np.ndarray, weighted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the rows before each say of a first-order Gauss-Markov process of unit variance: mean and variance."""
    means = np.zeros(len(information))
    variances = np.ones(len(information))
    for row, share in enumerate(keep):
        variance = 1 / (1 / variances[row] + information[row])
        means[row + 1] = share * variance * (means[row] / variances[row] + weighted[row])
        variances[row + 1] = share**2 * variance + 1 - share**2
    return means, variances


def corrections(times: np.ndarray, wander: np.ndarray, fixes: Fixes, drawn_m: float) -> tuple[np.ndarray, np.ndarray]:
    """For each row: the factor for its distance, and the share of its sigma that is left. `wander` is that sigma."""
    if not len(fixes):
        return np.ones(len(times)), np.ones(len(times))
    offsets = np.log(fixes.drawn_m / drawn_m)
    own = wander[fixes.row]
    weights = (np.abs(offsets) < 3 * np.hypot(own, fixes.sigma)) / fixes.sigma**2
    information = np.bincount(fixes.row, weights * own**2, len(times))
    weighted = np.bincount(fixes.row, weights * own * offsets, len(times))
    keep = np.exp(-np.abs(np.diff(times)) / _WANDERS_S)
    before, before_variance = _filtered(keep, information, weighted)
    after, after_variance = (each[::-1] for each in _filtered(keep[::-1], information[::-1], weighted[::-1]))
    variance = 1 / (1 / before_variance + 1 / after_variance - 1 + information)
    mean = variance * (before / before_variance + after / after_variance + weighted)
    eased = gaussian_filter1d(wander * mean, _EASED_S / np.median(np.diff(times)), mode="nearest")
    return np.exp(eased), np.sqrt(variance)
