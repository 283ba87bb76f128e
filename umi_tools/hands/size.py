"""How large the hand is, which decides how far away it is.

The network draws a hand at some share of its true size. A measure of the drawn size, from a tag or from the things
that the hand touches, therefore counts for more than the palm's length does.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.core.geometry import dot, inverse, norm, transform, unit
from umi_tools.core.hand import HandTrack, pinch
from umi_tools.core.spans import runs
from umi_tools.core.tracks import Scenery

from .grip import width_of
from .skeleton import size_of

_USUAL_PALM_M = 0.087
_PALMS_SIGMA = 0.08
_RULER_SIGMA = 0.02
# docs/hands.md says where these come from.
_SHARE = 0.865
_SHARE_SIGMA = 0.12
_TOUCH_SIGMA = 0.1
_TOUCHES_SIGMA = 0.03
_TAG_SIGMA = 0.03
_BACK_OF_HAND_M = 0.015
_SLOW_RAD_S = 0.35
_BESIDE_RAD = 0.07
_LATELY_S = 2.5
_FEWEST_POINTS = 3
_INSIDE = 0.3  # How far the pinch is beyond the surface that is seen, as a share of its opening.
_FARTHEST = 1.7
_SAME_SURFACE = 1.25


@dataclass(frozen=True)
class Size:
    palm_m: float  # From the wrist to the middle knuckle.
    drawn_m: float  # The same, as the network draws it.
    sigma: float  # Of the drawn size, and so of every distance, as a share.
    sources: tuple[str, ...]


def hand_size(palm_length: float | None, on_tag: list[float], touching: list[float]) -> Size:
    """`on_tag` and `touching` are measures of the drawn size."""
    # The unknowns are the logarithms of the palm and of the share.
    rows = [[1, 0], [0, 1]]
    values = [palm_length or _USUAL_PALM_M, _SHARE]
    sigmas = [_RULER_SIGMA if palm_length else _PALMS_SIGMA, _SHARE_SIGMA]
    touching = [size for size in touching if size < _SAME_SURFACE * np.percentile(touching, 25)]
    touch_sigma = np.hypot(_TOUCHES_SIGMA, _TOUCH_SIGMA / max(len(touching), 1) ** 0.5)
    for measures, sigma in ((on_tag, _TAG_SIGMA), (touching, touch_sigma)):
        if measures:
            rows = [*rows, [1, 1]]
            values = [*values, float(np.median(measures))]
            sigmas = [*sigmas, sigma]
    A = np.array(rows) / np.array(sigmas)[:, None]
    covariance = np.linalg.inv(A.T @ A)
    palm, share = np.exp(covariance @ A.T @ (np.log(values) / sigmas))
    given = {"palm_length": palm_length, "tag": on_tag, "camera_motion": touching}
    sources = tuple(name for name, value in given.items() if value) or ("assumed",)
    return Size(palm_length or float(palm), float(palm * share), float(covariance.sum() ** 0.5), sources)


def size_on_table(rays: np.ndarray, T_cam_tag: np.ndarray) -> np.ndarray:
    """The drawn size of each hand that lies flat beside the tag."""
    T = inverse(T_cam_tag)[:, None]
    eye = T[..., :3, 3]
    directions = transform(T, rays) - T[..., :3, 3]
    return size_of(eye + directions * ((_BACK_OF_HAND_M - eye[..., 2]) / directions[..., 2])[..., None])


def sizes_by_touch(
    hand: HandTrack, size: Size, times: np.ndarray, T_world_cam: np.ndarray, scenery: Scenery
) -> list[float]:
    """Where a working hand comes to rest, it is about as far away as the still things seen right beside its pinch."""
    sizes = []
    for run in runs(hand.known):
        if run.stop - run.start < 5:
            continue
        t = times[run]
        eye = T_world_cam[run, :3, 3]
        widths = width_of(hand.joints[run])
        where = transform(T_world_cam[run], pinch(hand.joints[run]))
        speed = gaussian_filter1d(norm(np.gradient(where, t, axis=0)), 2) / norm(where - eye)
        for rest in runs(speed < _SLOW_RAD_S):
            ratios = []
            for row in range(rest.start, rest.stop, 3):
                lately = (scenery.first_s < t[row] + _LATELY_S) & (scenery.last_s > t[row] - _LATELY_S)
                points = scenery.position[lately] - eye[row]
                reach = where[row] - eye[row]
                beside = points[dot(unit(points), unit(reach)) > np.cos(_BESIDE_RAD)]
                if len(beside) >= _FEWEST_POINTS:
                    ratios.append((np.median(norm(beside)) + _INSIDE * widths[row]) / norm(reach))
            if ratios and 1 / _FARTHEST < np.median(ratios) < _FARTHEST:
                sizes.append(float(size.drawn_m * np.median(ratios)))
    return sizes
