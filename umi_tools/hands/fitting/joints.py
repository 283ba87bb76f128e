"""From one hand's sightings to its joints, in metres, for every frame that can be given them."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.core.geometry import inverse, norm, transform
from umi_tools.core.hand import HandTrack, pinch
from umi_tools.core.maths.spans import runs
from umi_tools.hands.detection.hand_tracker import READING_HZ
from umi_tools.hands.detection.sightings import MISREAD_SIGMA, Sightings

from .hand_depth import Fixes, corrections
from .size import Size
from .skeleton import Run, bone_lengths, fit_skeleton

_FEWEST_SIGHTINGS = 3
_READING_S = 1.6 / READING_HZ  # Sightings that are further apart have one missing between them.
_STEADYING_S = 0.13
_ACROSS_SIGMA_M = 0.012
_BRIDGED_SIGMA_M = 0.015


def _covered(times: np.ndarray, rows: np.ndarray, longest_gap_s: float) -> np.ndarray:
    """The frames that are between two sightings no further apart than this, or just beside one."""
    seen_s = np.r_[-np.inf, times[rows], np.inf]
    after = np.searchsorted(seen_s, times)
    nearest_s = np.minimum(seen_s[after] - times, times - seen_s[after - 1])
    return (seen_s[after] - seen_s[after - 1] <= longest_gap_s) | (nearest_s < 0.6 / READING_HZ)


def place(
    seen: Sightings,
    times: np.ndarray,
    T_world_cam: np.ndarray,
    size: Size,
    longest_bridge_s: float,
    fixes: Fixes | None = None,
) -> HandTrack:
    """A frame whose pose is NaN gets no joints, and nothing is bridged across it."""
    posed = np.isfinite(T_world_cam).all((1, 2))
    seen = seen.rows(posed[seen.row])
    if len(seen) < _FEWEST_SIGHTINGS:
        return HandTrack.unseen(len(times))
    lengths = size.drawn_m * bone_lengths(seen.joints)
    in_world = np.full((len(times), 21, 3), np.nan)
    for run in runs(_covered(times, seen.row, longest_bridge_s + _READING_S) & posed):
        if len(own := seen.rows((seen.row >= run.start) & (seen.row < run.stop))) >= _FEWEST_SIGHTINGS:
            T = T_world_cam[own.row]
            joints = size.drawn_m * own.joints @ T[:, :3, :3].mT
            in_world[run] = fit_skeleton(Run(times[run], own.row - run.start, T[:, :3, 3], joints, own.sigma), lengths)
    drawn = transform(inverse(T_world_cam)[:, None], in_world)
    known = np.isfinite(drawn).all((1, 2))
    wander = np.interp(np.arange(len(times)), seen.row, seen.sigma)
    wander = gaussian_filter1d(wander, _STEADYING_S / np.median(np.diff(times)), mode="nearest")
    factors, doubt = corrections(times, wander, fixes or Fixes.none(), size.drawn_m)
    middle = pinch(drawn) * factors[:, None]
    joints = middle[:, None] + (drawn - pinch(drawn)[:, None]) * size.palm_m / size.drawn_m
    bridged = known & ~_covered(times, seen.row, _READING_S)
    along = norm(middle) * doubt * np.hypot(wander, size.sigma)
    sigma = norm(np.column_stack([along, np.full(len(times), _ACROSS_SIGMA_M), _BRIDGED_SIGMA_M * bridged]))
    holding = np.interp(np.arange(len(times)), seen.row, seen.holding)
    return HandTrack(joints, sigma, bridged, known & (doubt * wander > MISREAD_SIGMA), holding)
