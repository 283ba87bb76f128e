"""What a stream's times count in, where its header does not say."""

from collections.abc import Sequence

import numpy as np

from umi_tools.core.findings import UmiError

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_RECENT_S = 1e9, 4e9  # Since 1970.
_FAST_STEP_S = 2e-4, 0.2  # A thousandfold, so just one unit puts a step here.
_SLOWEST_STEP_S = 200


def evident_unit(times: np.ndarray, is_fast: bool = False) -> str | None:
    """None for steps that may be of a slow stream in seconds, or of a fast one in milliseconds."""
    step = float(np.median(np.diff(times[:10_000])))
    for unit, seconds in SECONDS.items():
        if _RECENT_S[0] < times[0] * seconds < _RECENT_S[1] and step * seconds < _SLOWEST_STEP_S:
            return unit
    if step < _FAST_STEP_S[1]:
        return "s"
    if step < _SLOWEST_STEP_S and not is_fast:
        return None
    return next((unit for unit, seconds in SECONDS.items() if step * seconds < _FAST_STEP_S[1]), None)


def unit_by_others(times: np.ndarray, others_s: Sequence[float], name: str) -> str:
    """That in which it lasts about as long as the other streams of its clock."""
    for unit in ("s", "ms"):
        if any(1 / 30 < np.ptp(times) * SECONDS[unit] / seconds < 30 for seconds in others_s):
            return unit
    message = f"Its times go up by {np.median(np.diff(times)):g} a row, which may be seconds or milliseconds."
    remedy = f"Call the column time_s or time_ms, or write `streams: {{{name}: {{time_unit: s}}}}` in session.yaml."
    raise UmiError("bad_stream", message, remedy)
