"""It is much longer or shorter than the others of its task."""

from collections.abc import Iterator

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.qa.peers import WATCH_IT, Demonstration


def oddness(take: Demonstration) -> float:
    """Over 1 for an outlier."""
    return abs(np.log(take.length_s / take.usual.length_s)) / np.log(take.rules.length_ratio)


def check(take: Demonstration) -> Iterator[Finding]:
    if oddness(take) > 1:
        message = f"It takes {take.length_s:.1f} s, and its task usually takes {take.usual.length_s:.1f} s."
        yield Finding("length_outlier", message, WATCH_IT)
