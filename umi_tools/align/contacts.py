"""A force or touch stream's clock, by when the fingers hold something."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from umi_tools.core.grasps import holds
from umi_tools.core.tracks import WidthTrack
from umi_tools.ingest.sensors.sensor import Readings

from .log_search import HZ, Place, Trace, locate, ticks_of

_LEAST_CLOSING_M = 0.01
_SETTLED = 0.03
_MOST_UNEXPLAINED = 0.4
_LEAST_SPREAD = 0.1  # Of the stream's own.
_MOST_COMPONENTS = 3
_SIGMA_S = 0.03  # Soft fingers go on closing after they touch.
_BLOCK = 10_000


def _holding(track: WidthTrack) -> Trace | None:
    seen = np.isfinite(track.width)
    if seen.sum() < 2:
        return None
    ticks = np.arange(track.times[0], track.times[-1], 1 / HZ)
    holding = np.zeros(len(ticks))
    for hold in holds(np.interp(ticks, track.times[seen], track.width[seen]), _LEAST_CLOSING_M, _SETTLED):
        holding[hold] = 1
    return Trace(ticks, holding[:, None]) if np.ptp(holding) else None


def _pressing(readings: Readings) -> Trace:
    """Its few strongest components, since a skin may have hundreds of columns."""
    ticks = ticks_of(readings.times)
    values = np.concatenate([readings.interpolated(part) for part in np.array_split(ticks, len(ticks) // _BLOCK + 1)])
    known = readings.has(ticks)
    values = np.where(known[:, None], values - values[known].sum(0) / max(known.sum(), 1), 0)
    strengths, directions = np.linalg.eigh(values.T @ values / len(values))
    components = values @ directions[:, -_MOST_COMPONENTS:] / np.sqrt(max(strengths[-1], 1e-30))
    return Trace(ticks, np.where(known[:, None], components, np.nan))


def by_contacts(widths: Sequence[WidthTrack], starts: np.ndarray, readings: Readings) -> dict[int, Place]:
    """For one camera's clips. Any stream has some steps that look like grasps, so half of the clips must be found."""
    clips = list(map(_holding, widths))
    places = locate(clips, starts, [_pressing(readings)], _MOST_UNEXPLAINED, _LEAST_SPREAD)
    if 2 * len(places) < sum(clip is not None for clip in clips):
        return {}
    return {clip: replace(place, sigma_s=_SIGMA_S) for clip, place in places.items()}
