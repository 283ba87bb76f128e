"""The tool jolts. A spike is large in itself, and far above the rest: fast, even motion is none."""

from collections.abc import Iterator

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import interpolate, norm
from umi_tools.core.maths.spans import runs, seconds
from umi_tools.qa.peers import Demonstration

_STEP_S = 1 / 30
_ABOVE_USUAL = 7.0


def _jerks(take: Demonstration) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """For each piece that is long enough: its times, its jerk, and the least that would be a spike."""
    for piece in take.trace.pieces() if take.metric else ():
        period_s = float(np.median(np.diff(piece.times)))
        lag = max(round(_STEP_S / period_s), 1)
        if len(piece) < 3 * lag + 4:
            continue
        even_times = np.linspace(piece.times[0], piece.times[-1], len(piece))
        change = interpolate(even_times, piece.times, piece.motion.reshape(len(piece), -1))
        measured = np.ones(piece.widths.shape, bool) if piece.visible is None else piece.visible
        for _ in range(3):
            change = change[lag:] - change[:-lag]
            measured = measured[lag:] & measured[:-lag]
        step_s = lag * period_s
        jerk = (measured * norm(change.reshape(len(change), *piece.motion.shape[1:]))).max(1) / step_s**3
        # Slower rows smooth a jolt, so less is asked of them.
        large = take.rules.jerk * min(_STEP_S / step_s, 1) ** 1.5
        yield piece.times, jerk, max(large, _ABOVE_USUAL * float(np.percentile(jerk, 90)))


def roughness(take: Demonstration) -> float:
    """The largest jerk, as a share of what would be a spike. NaN with no scale."""
    return max((float(jerk.max() / limit) for _, jerk, limit in _jerks(take)), default=0.0 if take.metric else np.nan)


def check(take: Demonstration) -> Iterator[Finding]:
    remedy = "Watch this moment, and reject it if nothing moved so."
    for times, jerk, limit in _jerks(take):
        rows_in_a_jerk = np.ones(len(times) - len(jerk) + 1)
        for run in runs(np.convolve(jerk > limit, rows_in_a_jerk) > 0):
            size = f", at {jerk[run].max():.0f} m/s³" if take.trace.has_units else ""
            message = f"The tool jolts{size}: a knock, or a jump in its tracking."
            yield Finding("jerk_spike", message, remedy, *seconds(times, run))
