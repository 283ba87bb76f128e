"""One tracker against one camera's clips: how its log is to be read, its mounting, and its poses in each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.align.log_search import Place, place_neighbours
from umi_tools.calibration.hand_eye import Mounting, solve_hand_eye
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import norm
from umi_tools.ingest.sensors.trackers import TrackerLog

from .checking import Checked, checked
from .motion import Seen, moves, pairs
from .timing import find_clips

_APART_S = 0.5, 1.5
_MOST_PAIRS = 200
_CLEAR_MISFIT = 0.03
_MOST_MISFIT = 0.15
_SCALE_OFF_BY = 2.0  # The grasps give a scale only roughly.
_WORST_SIGMA_S = 0.03
_CHECK = "Check the gripper's number in its name, that it ran while the camera did, and that it is fixed firmly."
_UNCHECKED = Finding(
    "tracker_unchecked",
    "The video does not show its motion, so it is found in the tracker's log by the camera's clock alone.",
    "Keep still, textured things in view.",
)


@dataclass(frozen=True)
class Fitted:
    log: TrackerLog
    mounting: Mounting
    places: dict[int, Place]
    clips: dict[int, Checked]


@dataclass(frozen=True)
class _Logged:
    """A clip, and what the tracker logged at its frames."""

    seen: Seen
    T_room_tracker: np.ndarray
    known: np.ndarray


def _logged(seen: Seen, log: TrackerLog, place: Place) -> _Logged:
    t = place.clock(seen.times)
    return _Logged(seen, log.at(t), log.has(t))


def _fit_mounting(clips: Sequence[_Logged]) -> Mounting | None:
    """The camera's pose on the tracker that makes their moves agree. None if they have too few frames in common."""
    rows = [np.hstack([pairs(c.seen.times, c.seen.good & c.known, s, _MOST_PAIRS) for s in _APART_S]) for c in clips]
    owner = np.repeat(np.arange(len(clips)), [each.shape[1] for each in rows])
    if len(owner) < 10:
        return None
    seen = np.concatenate([moves(clip.seen.T_world_cam, each) for clip, each in zip(clips, rows, strict=True)])
    logged = np.concatenate([moves(clip.T_room_tracker, each) for clip, each in zip(clips, rows, strict=True)])
    mounting = solve_hand_eye(logged, seen, owner, len(clips))
    overlap = len(owner) / max(sum(np.ptp(clip.seen.times) for clip in clips) / _APART_S[-1], 1)
    return replace(mounting, sigma_m=float(mounting.sigma_m * np.sqrt(overlap)))


def _read_as(log: TrackerLog, clips: Sequence[Seen], starts: np.ndarray) -> Fitted | None:
    places = dict(sorted(find_clips(clips, starts, log).items()))
    mounting = _fit_mounting([_logged(clips[n], log, place) for n, place in places.items()]) if places else None
    if mounting and np.median(mounting.scales) < 0:
        log = log.mirrored()
        mounting = _fit_mounting([_logged(clips[n], log, place) for n, place in places.items()])
    return Fitted(log, mounting, places, {}) if mounting else None


def _best_reading(log: TrackerLog, clips: Sequence[Seen], starts: np.ndarray) -> Fitted:
    found = [_read_as(log, clips, starts)]
    if not found[0] or found[0].mounting.misfit > _CLEAR_MISFIT:
        found.append(_read_as(log.with_w_first(), clips, starts))
    best = min(filter(None, found), key=lambda each: each.mounting.misfit, default=None)
    if not best or best.mounting.misfit > _MOST_MISFIT:
        raise UmiError("tracker_unmatched", "Nothing in it moves as the camera does, so it is not used.", _CHECK)
    scales = [scale for n, scale in zip(best.places, best.mounting.scales, strict=True) if clips[n].metric]
    if scales and not 1 / _SCALE_OFF_BY < (scale := float(np.median(scales))) < _SCALE_OFF_BY:
        message = f"It moves {scale:.3g} times as far as the video shows, so it is not used."
        raise UmiError("tracker_unmatched", message, "Give the stream's `unit` in session.yaml: m, cm or mm.")
    return best


def _with_clock_error(clip: Checked, times: np.ndarray, place: Place, mounting: Mounting) -> Checked:
    speed = norm(np.gradient(clip.T_room_cam[:, :3, 3], times, axis=0))
    sigma_m = np.sqrt(clip.sigma_m**2 + (speed * place.sigma_s) ** 2 + mounting.sigma_m**2)
    return replace(clip, sigma_m=sigma_m, findings=clip.findings if place.matched else (*clip.findings, _UNCHECKED))


def fit_tracker(log: TrackerLog, clips: Sequence[Seen], starts: np.ndarray) -> Fitted:
    """The clips are one camera's, and `starts` on its clock or NaN."""
    best = _best_reading(log, clips, starts)
    scales = dict(zip(best.places, best.mounting.scales, strict=True))
    recognised = {n: place for n, place in best.places.items() if scales[n] > 0}
    places = place_neighbours(recognised, starts, [(log.times[0], log.times[-1])])
    found = {}
    for n, place in places.items():
        logged = _logged(clips[n], best.log, place)
        if place.matched:
            scale = scales[n]
        else:
            own = _fit_mounting([logged])
            scale = own.scales[0] if own else 0.0
        seen = clips[n] if scale > 0 else Seen.nothing(clips[n].times)
        clip = checked(seen, scale, logged.T_room_tracker @ best.mounting.T_carrier_cam, logged.known)
        if clip and place.sigma_s < _WORST_SIGMA_S:
            found[n] = _with_clock_error(clip, seen.times, place, best.mounting)
    return replace(best, places=places, clips=found)
