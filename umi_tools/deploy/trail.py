"""What the robots have lately reported, so that a state can be made for any moment of it."""

import warnings
from bisect import bisect_left
from threading import Lock

import numpy as np

from umi_tools.align.resampling import at_times
from umi_tools.core.maths.spans import nearest
from umi_tools.core.streams import Streams

_SAME_MOMENT = 0.25  # Of a row's period.
_WIDEST_GAP = 2.5
_SPARE_S = 1.0


class Trail:
    """A driver's thread may add to it while another reads."""

    def __init__(self, period_s: float, needed_s: float) -> None:
        self._period_s = period_s
        self._kept_s = needed_s + _SPARE_S
        self._times: list[float] = []
        self._reports: list[dict[str, np.ndarray]] = []
        self._lock = Lock()

    def add(self, time_s: float, report: dict[str, np.ndarray]) -> None:
        with self._lock:
            place = bisect_left(self._times, time_s)
            end = place + (self._times[place : place + 1] == [time_s])
            self._times[place:end] = [time_s]
            self._reports[place:end] = [report]
            old = max(bisect_left(self._times, self._times[-1] - self._kept_s) - 1, 0)
            del self._times[:old], self._reports[:old]

    def latest(self) -> tuple[float, dict[str, np.ndarray]]:
        with self._lock:
            return self._times[-1], self._reports[-1]

    def at(self, wanted: np.ndarray) -> Streams:
        """Before the first report, the robots stood where it has them."""
        with self._lock:
            times = np.array(self._times)
            reports = list(self._reports)
        wanted = np.clip(wanted, times[0], times[-1])
        rows = nearest(times, wanted)
        spacing_s = np.median(np.diff(times)) if len(times) > 1 else self._period_s
        is_reported = np.abs(times[rows] - wanted).max() <= _SAME_MOMENT * min(self._period_s, spacing_s)
        if not is_reported:
            after = np.searchsorted(times, wanted).clip(1)
            rows = np.unique(np.r_[after - 1, after])
            if (times[after] - times[after - 1]).max() > _WIDEST_GAP * self._period_s:
                message = "The robot's poses are too far apart in time for the state, which is partly a guess."
                warnings.warn(f"{message} Call record() {1 / self._period_s:.0f} times a second.", stacklevel=2)
        names = [name for name in reports[-1] if all(name in reports[row] for row in rows)]
        values = {name: np.array([reports[row][name] for row in rows]) for name in names}
        reported = Streams(times[rows], {}).with_values(values)
        return reported if is_reported else at_times(reported, wanted)
