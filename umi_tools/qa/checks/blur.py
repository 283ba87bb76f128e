"""Its images have much less detail than the others'."""

from collections.abc import Iterator

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.qa.peers import Demonstration


def detail(take: Demonstration) -> float:
    """As a share of the usual."""
    return take.measures.sharpness / take.usual.sharpness if take.usual.sharpness else np.nan


def check(take: Demonstration) -> Iterator[Finding]:
    if detail(take) < take.rules.least_sharpness:
        message = f"Its images have {detail(take):.0%} of the usual detail."
        yield Finding("blur", message, "Clean the lens, add light, and move more slowly.")
