"""The fingers close, carry nothing, and close again nearby."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import norm
from umi_tools.qa.peers import Demonstration

_CARRIED_M = 0.04
_LONGEST_MISS_S = 2.5
_RETRY_WITHIN_S = 10.0
_MESSAGE = "The fingers close, carry nothing, and close again nearby: a possible recovery."
_REMEDY = "Keep it if the second try works, and mark it as a recovery in `umi review`."


def check(take: Demonstration) -> Iterator[Finding]:
    trace = take.trace
    times = trace.times
    for robot in range(trace.widths.shape[1] if take.metric else 0):
        where = trace.motion[:, robot] if trace.places is None else trace.places[:, robot]
        for miss, again in pairwise(trace.holds(robot)):
            brief = miss.start > 0 and np.ptp(times[miss]) < _LONGEST_MISS_S
            carried = norm(where[miss] - where[miss.start]).max() >= _CARRIED_M
            near = norm(where[again.start] - where[miss.start]) < take.rules.retry_within
            soon = times[again.start] - times[miss.stop - 1] < _RETRY_WITHIN_S
            if brief and not carried and near and soon:
                yield Finding("retry", _MESSAGE, _REMEDY, float(times[miss.start]), float(times[again.start]))
