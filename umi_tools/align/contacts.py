"""A force or touch stream's clock, by when the fingers hold something."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.grasps import TOUCHING, is_holding
from umi_tools.core.tracks import WidthTrack
from umi_tools.ingest.sensors.sensor import Readings

from .log_search import HZ, Place, Trace, locate, ticks_of

_MOST_UNEXPLAINED = 0.4
_LEAST_SPREAD = 0.1  # Of the stream's own.
_MOST_COMPONENTS = 3
_SIGMA_S = 0.03  # Soft fingers go on closing after they touch.
_BLOCK = 10_000


@dataclass(frozen=True)
class Grips:
    """When a clip's fingers hold something."""

    times: np.ndarray
    holding: np.ndarray
    sigma_s: float  # Of the moments at which that changes.

    @classmethod
    def of(cls, track: WidthTrack) -> "Grips":
        seen = np.isfinite(track.width)
        ticks = np.arange(track.times[0], track.times[-1], 1 / HZ)
        width = np.interp(ticks, track.times[seen], track.width[seen]) if seen.any() else 0 * ticks
        return cls(ticks, is_holding(width, TOUCHING), _SIGMA_S)

    def trace(self) -> Trace | None:
        if self.holding.all() or not self.holding.any():
            return None
        ticks = np.arange(self.times[0], self.times[-1] + 0.5 / HZ, 1 / HZ)
        return Trace(ticks, np.interp(ticks, self.times, self.holding)[:, None])


def _pressing(readings: Readings) -> Trace:
    """Its few strongest components, since a skin may have hundreds of columns."""
    ticks = ticks_of(readings.times)
    values = np.concatenate([readings.interpolated(part) for part in np.array_split(ticks, len(ticks) // _BLOCK + 1)])
    known = readings.has(ticks)
    values = np.where(known[:, None], values - values[known].sum(0) / max(known.sum(), 1), 0)
    strengths, directions = np.linalg.eigh(values.T @ values / len(values))
    components = values @ directions[:, -_MOST_COMPONENTS:] / np.sqrt(max(strengths[-1], 1e-30))
    return Trace(ticks, np.where(known[:, None], components, np.nan))


def place_by_contacts(grips: Sequence[Grips], starts: np.ndarray, readings: Readings) -> dict[int, Place]:
    """Places one camera's clips in a stream. Any stream has steps that look like grasps, so half must be found."""
    clips = [each.trace() for each in grips]
    places = locate(clips, starts, [_pressing(readings)], _MOST_UNEXPLAINED, _LEAST_SPREAD)
    if 2 * len(places) < sum(clip is not None for clip in clips):
        return {}
    return {clip: replace(place, sigma_s=grips[clip].sigma_s) for clip, place in places.items()}
