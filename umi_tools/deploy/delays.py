"""How much later one signal does what another did."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.optimize import minimize_scalar

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import interpolate

_SEARCHED_S = np.arange(-0.25, 1.0, 0.005)
_DIP_WIDTH = 21  # In searched delays.
_PARTS = 6
_LEAST_OVERLAP_S = 2.0
_LEAST_FIT = 0.8
_MOVE = "Move it back and forth smoothly for ten seconds or more, at an uneven pace."


@dataclass(frozen=True)
class Signal:
    times: np.ndarray
    values: np.ndarray  # A column for each quantity.


@dataclass(frozen=True)
class Delay:
    seconds: float
    sigma_s: float  # From how it varies along the log.
    fit: float  # The share of the response's variance that the delayed commands explain.


def _misfit(delay_s: float, commanded: Signal, times: np.ndarray, response: np.ndarray) -> float:
    """Each column may have its own unit and zero."""
    wanted = interpolate(times - delay_s, commanded.times, commanded.values)
    wanted -= wanted.mean(0)
    response = response - response.mean(0)
    gains = (wanted * response).sum(0) / np.maximum(np.square(wanted).sum(0), 1e-30)
    return float(np.square(response - gains * wanted).sum() / max(np.square(response).sum(), 1e-30))


def _refined(near_s: float, *given: object) -> float:
    bounds = near_s - 0.03, near_s + 0.03
    return float(minimize_scalar(_misfit, bounds=bounds, args=given, method="bounded", options={"xatol": 1e-5}).x)


def find_delay(commanded: Signal, measured: Signal) -> Delay:
    """The commands are taken as points of a path, with straight lines between them."""
    start_s = commanded.times[0]
    commanded = Signal(commanded.times - start_s, commanded.values)
    times = measured.times - start_s
    covered = (times > _SEARCHED_S[-1]) & (times < commanded.times[-1] + _SEARCHED_S[0])
    if covered.sum() < 2 * _PARTS or np.ptp(times[covered]) < _LEAST_OVERLAP_S:
        raise UmiError("bad_log", "The logs share less than a few seconds.", "Stamp both with one clock, in one run.")
    times = times[covered]
    response = measured.values[covered]
    misfits = np.array([_misfit(delay, commanded, times, response) for delay in _SEARCHED_S])
    best = misfits.argmin()
    if not np.ptp(response, axis=0).any() or misfits[best] > 1 - _LEAST_FIT or best in (0, len(misfits) - 1):
        message = "What was measured does not follow what was commanded, at any delay up to a second."
        raise UmiError("bad_log", message, f"Give the commands first, on the same clock. {_MOVE}")
    dips = misfits[misfits == minimum_filter1d(misfits, _DIP_WIDTH)]
    if (dips < 2 * misfits[best] + 1e-3).sum() > 1:
        raise UmiError("bad_log", "The motion repeats, so several delays fit it.", _MOVE)
    seconds = _refined(_SEARCHED_S[best], commanded, times, response)
    # Each part is left out in turn, since a part by itself may hold no motion.
    parts = np.arange(len(times)) * _PARTS // len(times)
    others = [_refined(seconds, commanded, times[parts != part], response[parts != part]) for part in range(_PARTS)]
    sigma_s = float(np.sqrt((_PARTS - 1) * np.var(others)))
    return Delay(seconds, sigma_s, 1 - _misfit(seconds, commanded, times, response))
