"""Where each clip lies in a tracker's log. How a body turns does not depend on where on it one measures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from umi_tools.align.log_search import HZ, Place, Trace, locate, ticks_of
from umi_tools.calibration.hand_eye import robust_weights
from umi_tools.core.geometry import interpolate, log, norm
from umi_tools.ingest.sensors.trackers import TrackerLog

from .motion import Seen, moves, pairs

_SPAN_S = 0.2
_FASTEST_RAD_S = 8.0  # More is a jump.
_LEAST_SPREAD_RAD_S = 0.01
_MOST_UNEXPLAINED = 0.4
_NOISE_RAD = 0.003
_DRIFT_SIGMA = 1e-4
_LEAST_SIGMA_S = 0.0005
_BLOCK = 20_000


def _seen_spin(seen: Seen) -> Trace | None:
    every = pairs(seen.times, np.ones(len(seen.times), bool), _SPAN_S, len(seen.times))
    good = pairs(seen.times, seen.good, _SPAN_S, len(seen.times))
    if good.shape[1] < 10:
        return None
    first_s, second_s = seen.times[every]
    spin = log(moves(seen.T_world_cam, every)[:, :3, :3]) / (second_s - first_s)[:, None]
    spin[~np.isin(every[0], good[0])] = np.nan
    middles = (first_s + second_s) / 2
    ticks = np.arange(middles[0], middles[-1], 1 / HZ)
    return Trace(ticks, interpolate(ticks, middles, spin))


def _spin_at(tracker: TrackerLog, t: np.ndarray) -> np.ndarray:
    """NaN around a gap, and around a sudden turn, which is most likely a jump."""
    steps = round(_SPAN_S * HZ)
    edges = t[:, None] + np.array([-0.5, 0.5]) * _SPAN_S
    before, after = (tracker.at(each)[:, :3, :3] for each in edges.T)
    spin = log(before.mT @ after) / _SPAN_S
    jolts = np.pad(norm(np.diff(spin, axis=0)), (1, 0)) > _FASTEST_RAD_S / steps
    near_a_jolt = np.convolve(jolts, np.ones(steps + 1))[steps // 2 :][: len(t)] > 0
    bad = near_a_jolt | ~(tracker.has(edges).all(1) & tracker.has(t))
    return np.where(bad[:, None], np.nan, spin)


def _logged_spin(tracker: TrackerLog) -> Trace:
    ticks = ticks_of(tracker.times)
    blocks = np.array_split(ticks, len(ticks) // _BLOCK + 1)
    return Trace(ticks, np.concatenate([_spin_at(tracker, block) for block in blocks]))


def _refined(seen: Seen, tracker: TrackerLog, place: Place) -> Place:
    rows = pairs(seen.times, seen.good & tracker.has(place.clock(seen.times)), _SPAN_S, 1000)
    if rows.shape[1] < 10:
        return replace(place, sigma_s=1 / HZ)
    turned = log(moves(seen.T_world_cam, rows)[:, :3, :3])
    t = seen.times[rows]
    weights = np.ones(len(turned))

    def moved(x: np.ndarray) -> Place:
        """By a shift in milliseconds, and a drift in sigmas."""
        return Place(0, place.start_s + x[0] / 1e3, 1 + x[1] * _DRIFT_SIGMA)

    def errors(x: np.ndarray) -> np.ndarray:
        first, second = (tracker.at(each)[:, :3, :3] for each in moved(x).clock(t))
        logged = log(first.mT @ second)
        turn = Rotation.align_vectors(logged, turned, weights)[0]
        return (turn.apply(turned) - logged) / _NOISE_RAD

    def residuals(x: np.ndarray) -> np.ndarray:
        return np.r_[(errors(x) * np.sqrt(weights)[:, None]).ravel(), x[1]]

    x = np.zeros(2)
    for _ in range(3):
        weights = robust_weights(norm(errors(x)), 0.1)
        # Steps of its own, since the default's are lost in a clock that counts from 1970.
        result = least_squares(lambda y: residuals(y - 100), x + 100, diff_step=0.005, max_nfev=8)
        x = result.x - 100
    overlap = max(len(turned) * _SPAN_S / np.ptp(t), 1)
    sigma_s = 1e-3 * np.std(result.fun) * np.sqrt(overlap) / max(np.linalg.norm(result.jac[:, 0]), 1e-9)
    return replace(moved(x), sigma_s=float(np.hypot(sigma_s, _LEAST_SIGMA_S)))


def find_clips(clips: Sequence[Seen], starts: np.ndarray, tracker: TrackerLog) -> dict[int, Place]:
    places = locate(
        list(map(_seen_spin, clips)), starts, [_logged_spin(tracker)], _MOST_UNEXPLAINED, _LEAST_SPREAD_RAD_S
    )
    return {clip: _refined(clips[clip], tracker, place) for clip, place in places.items()}
