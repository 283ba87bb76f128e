"""From one hand's sightings to its joints, in metres, for every frame that can be given them."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.core.geometry import inverse, norm, transform
from umi_tools.core.hand import HandTrack, pinch
from umi_tools.core.lens import Lens
from umi_tools.core.spans import runs

from .ranging import Fixes, corrections
from .sightings import Sightings
from .size import Size
from .skeleton import Run, distortion, fit, proportions

_OUTSIDE_TRUST = 0.3  # In a joint that is guessed beyond the image's edge.
# Frames that are fitted at once, which bounds memory.
_WINDOW = 600
_OVERLAP = 60
_SHORTEST_RUN = 4
# A sighting's distortion foretells its error. These are in palms.
_HALF_TRUSTED = 0.08
_MISREAD = 0.09
_STEADYING_S = 0.13
_WANDER_A_DISTORTION = 1.7
_LEAST_WANDER = 0.03
_ACROSS_SIGMA_M = 0.008
_BRIDGED_SIGMA_M = 0.015


def _covered(times: np.ndarray, rows: np.ndarray, longest_bridge_s: float) -> np.ndarray:
    covered = np.isin(np.arange(len(times)), rows)
    for gap in runs(~covered):
        if gap.start and gap.stop < len(times):
            covered[gap] = times[gap.stop] - times[gap.start] <= longest_bridge_s
    return covered & np.r_[True, times[1:] > np.maximum.accumulate(times)[:-1]]


def place(
    seen: Sightings,
    lens: Lens,
    times: np.ndarray,
    T_world_cam: np.ndarray,
    size: Size,
    longest_bridge_s: float,
    fixes: Fixes | None = None,
) -> HandTrack:
    """A frame whose pose is NaN gets no joints."""
    posed = np.isfinite(T_world_cam).all((1, 2))
    seen = seen.rows(posed[seen.row])
    if len(seen) < _SHORTEST_RUN:
        return HandTrack.unseen(len(times))
    inside = lens.sees(seen.rays)
    lengths = proportions(seen)
    trust = np.where(inside, 1, _OUTSIDE_TRUST) * (seen.presence**2 * np.maximum(inside.mean(1), 0.1))[:, None]
    distorted = distortion(seen, lengths)
    trust /= 1 + (distorted[:, None] / _HALF_TRUSTED) ** 4
    total = np.zeros((len(times), 21, 3))
    weight = np.zeros(len(times))
    for run in runs(_covered(times, seen.row, longest_bridge_s) & posed):
        for start in range(run.start, max(run.stop - _OVERLAP, run.start + 1), _WINDOW - _OVERLAP):
            rows = slice(start, min(start + _WINDOW, run.stop))
            if (within := (seen.row >= start) & (seen.row < rows.stop)).sum() >= _SHORTEST_RUN:
                part = replace(seen.rows(within), row=seen.row[within] - start)
                joints = fit(Run(times[rows], T_world_cam[rows], part, trust[within]), lengths, size.drawn_m)
                taper = np.bartlett(len(joints) + 2)[1:-1] ** 2
                total[rows] += taper[:, None, None] * joints
                weight[rows] += taper
    drawn = transform(inverse(T_world_cam)[:, None], total / np.where(weight, weight, np.nan)[:, None, None])
    steady = np.interp(np.arange(len(times)), seen.row, distorted)
    steady = gaussian_filter1d(steady, _STEADYING_S / np.median(np.diff(times)), mode="nearest")
    wander = np.maximum(_WANDER_A_DISTORTION * steady, _LEAST_WANDER)
    factors, doubt = corrections(times, wander, fixes or Fixes.none(), size.drawn_m)
    middle = pinch(drawn) * factors[:, None]
    joints = middle[:, None] + (drawn - pinch(drawn)[:, None]) * size.palm_m / size.drawn_m
    bridged = (weight > 0) & ~np.isin(np.arange(len(times)), seen.row)
    along = norm(middle) * doubt * np.hypot(wander, size.sigma)
    sigma = norm(np.column_stack([along, np.full(len(times), _ACROSS_SIGMA_M), _BRIDGED_SIGMA_M * bridged]))
    return HandTrack(joints, sigma, bridged, (weight > 0) & (doubt * steady > _MISREAD))
