"""Nothing moves for a while. Waiting at either end is no pause."""

from collections.abc import Iterator

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import norm
from umi_tools.core.maths.spans import runs, seconds
from umi_tools.qa.peers import Demonstration

_SPAN_S = 0.3
_STILL_M_S = 0.03
_STILL_FINGERS_M_S = 0.01
_HANDS_JITTER = 2.5  # A bare hand's path is noisier than a gripper's.


def check(take: Demonstration) -> Iterator[Finding]:
    if not take.metric:
        return
    trace = take.trace
    times = trace.times
    before, after = (np.searchsorted(times, times + side * _SPAN_S / 2).clip(max=len(times) - 1) for side in (-1, 1))
    visible = True if trace.visible is None else trace.visible
    moved = (visible * norm(trace.motion[after] - trace.motion[before])).max(1) / _STILL_M_S
    opened = np.nan_to_num(np.abs(trace.widths[after] - trace.widths[before])).max(1) / _STILL_FINGERS_M_S
    slack = 1 if trace.grasping is None else _HANDS_JITTER
    still = (np.maximum(moved, opened) < slack * _SPAN_S) & (trace.piece[before] == trace.piece[after])
    for run in runs(still):
        start_s, end_s = seconds(times, run)
        if run.start > 0 and run.stop < len(times) and end_s - start_s >= take.rules.pause_s:
            remedy = "Move without stopping: a policy that has seen pauses learns to stall."
            yield Finding("pause", f"Nothing moves for {end_s - start_s:.1f} s.", remedy, start_s, end_s)
