"""Its images are dark in themselves, or beside the others'."""

from collections.abc import Iterator

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.qa.peers import Demonstration

_LEAST_SHARE_OF_USUAL = 0.4


def check(take: Demonstration) -> Iterator[Finding]:
    brightness = take.measures.brightness
    if brightness < np.fmax(take.rules.darkest, _LEAST_SHARE_OF_USUAL * take.usual.brightness):
        message = f"Its images are dark, at {brightness:.0%} of full brightness."
        yield Finding("dark", message, "Add light, and uncover the lens.")
