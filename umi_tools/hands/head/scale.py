"""Metres for a camera's path that only its images gave.

The hands are one ruler: their size gives their distance, and now and then they touch the scene. The neck is another.
The figures are from seven HOT3D clips of one room, whose scale motion capture gives.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.special import expit, softmax

from umi_tools.core.geometry import norm, rotate, unit
from umi_tools.core.hand import TIPS
from umi_tools.core.tracks import Scenery

# All gaps and sigmas here are logarithms of ratios.
_CANDIDATES = np.linspace(-2.5, 2.5, 251)
_SCENE_OVER_HANDS = 1.8  # The distance of the nearest tenth of what is seen.
_SCENE_SIGMA = 0.6
# By touch.
_BESIDE_M = 0.1
_LATELY_S = 3.0
_FEWEST_POINTS = 3
_NEARER_POINTS = 0.2  # The quantile of those beside the fingers that is taken. The further ones lie behind a thing.
_BRIEFEST_TOUCH = 7  # Sightings.
_NEAREST_MOMENTS = 0.05  # The share of the time in which the fingers are taken to touch.
_TOUCH_SIGMA = 0.1
_AIRBORNE_GAP = 0.45
_TOUCHING, _AIRBORNE, _MISPLACED = 0.75, 0.23, 0.02  # Shares of clips.
# By the neck.
_QUICK_S = 0.1  # Slower motion is the whole body's.
_NECK_M = 0.2  # From the camera to the point that quick turns are about.
_NECK_SIGMA = 0.25
_LEAST_EXPLAINED = 0.15  # Of the quick travel's variance.


@dataclass(frozen=True)
class SeenHand:
    """One hand's sightings, with the camera's pose at each in the path's own unit."""

    times: np.ndarray
    T_world_cam: np.ndarray
    joints: np.ndarray  # In the camera's frame, in metres.


def _surface_distance(eye: np.ndarray, reach: np.ndarray, time_s: float, scenery: Scenery) -> float:
    """To the nearer of the still points that are seen beside the fingers. Infinite where there are too few."""
    points = scenery.position[(scenery.first_s < time_s + _LATELY_S) & (scenery.last_s > time_s - _LATELY_S)] - eye
    distances = norm(points)
    beside = np.sort(distances[points @ unit(reach) > distances * np.cos(_BESIDE_M / norm(reach))])
    return float(beside[int(_NEARER_POINTS * len(beside))]) if len(beside) >= _FEWEST_POINTS else np.inf


def _gaps(hand: SeenHand, scenery: Scenery) -> np.ndarray:
    """How far the scene is beyond the fingers in each sighting, if the path's unit were a metre."""
    reaches = rotate(hand.T_world_cam[:, :3, :3], hand.joints[:, TIPS[:3]].mean(1))
    rows = zip(hand.T_world_cam[:, :3, 3], reaches, hand.times, strict=True)
    return median_filter(np.log([_surface_distance(*row, scenery) for row in rows] / norm(reaches)), _BRIEFEST_TOUCH)


def _by_touch(hands: list[SeenHand], scenery: Scenery, log_scales: np.ndarray) -> np.ndarray:
    """The log-likelihood of each scale. At their nearest the fingers are at the scene or short of it, never beyond."""
    nearest = np.quantile(np.concatenate([_gaps(hand, scenery) for hand in hands]), _NEAREST_MOMENTS, method="lower")
    if np.isinf(nearest):
        return np.zeros_like(log_scales)
    gaps = log_scales + nearest
    touching = np.exp(-((gaps / _TOUCH_SIGMA) ** 2) / 2) / (np.sqrt(2 * np.pi) * _TOUCH_SIGMA)
    falling = np.exp(-np.abs(gaps) / _AIRBORNE_GAP) / _AIRBORNE_GAP
    is_short = expit(2 * gaps / _TOUCH_SIGMA)
    return np.log(_TOUCHING * touching + falling * (_AIRBORNE * is_short + _MISPLACED * (1 - is_short)))


def _by_neck(times: np.ndarray, T_world_cam: np.ndarray, log_scales: np.ndarray) -> np.ndarray:
    """Likewise, with wide tails: a stabiliser hides turns, and a camera on the chest has no neck."""
    keyframes = _QUICK_S / np.median(np.diff(times))
    quick = (T_world_cam - gaussian_filter1d(T_world_cam, keyframes, axis=0))[2:-2, :3]
    turns, travel = quick[..., :3].reshape(-1, 3), quick[..., 3].ravel()
    lever = np.linalg.lstsq(turns, travel)[0]
    if np.sum((turns @ lever) ** 2) <= _LEAST_EXPLAINED * np.sum(travel**2):
        return np.zeros_like(log_scales)
    return -3 * np.log1p(((log_scales + np.log(norm(lever) / _NECK_M)) / _NECK_SIGMA) ** 2 / 5)


def scale_by_body(
    hands: list[SeenHand], times: np.ndarray, T_world_cam: np.ndarray, scenery: Scenery, nearest_range: float
) -> tuple[float, float]:
    """Metres to a unit of this path, and the sigma of that as a share.

    `nearest_range` is that of the nearest tenth of what is seen, in the path's unit.
    """
    reach_m = np.median(np.concatenate([norm(hand.joints.mean(1)) for hand in hands]))
    log_scales = np.log(_SCENE_OVER_HANDS * reach_m / nearest_range) + _CANDIDATES
    evidence = _by_touch(hands, scenery, log_scales) + _by_neck(times, T_world_cam, log_scales)
    chances = softmax(evidence - (_CANDIDATES / _SCENE_SIGMA) ** 2 / 2)
    median = np.interp(0.5, chances.cumsum(), log_scales)
    return float(np.exp(median)), float(np.sqrt(chances @ (log_scales - median) ** 2))
