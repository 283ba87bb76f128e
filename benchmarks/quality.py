"""python -m benchmarks.quality [SEED]: planted faults found, and clean ones flagged, in 500 simulated paths."""

import sys
from collections import Counter

from umi_tools.pipeline.settings import load_settings
from umi_tools.qa import traces
from umi_tools.qa.peers import Peer, judge
from umi_tools.qa.signals import signals

from .synthetic import FAULTS, demonstration


def measure(seed: int) -> tuple[Counter, Counter]:
    """For each kind, with "" for clean: how many there are, and how many are judged rightly."""
    rules, planted = load_settings().quality, [FAULTS[n % len(FAULTS)] if n < 150 else "" for n in range(500)]
    found = [
        signals(traces.of_episodes((demonstration(1000 * seed + n, fault, (30, 60)[n // 6 % 2]),)), rules)
        for n, fault in enumerate(planted)
    ]
    judged = judge([Peer(each, "task", "table", each.seconds) for each in found], rules)
    right = (
        fault
        for fault, each in zip(planted, judged, strict=True)
        if (fault in {f.code for f in each.findings} if fault else not each.findings)
    )
    return Counter(planted), Counter(right)


if __name__ == "__main__":
    planted, right = measure(int(sys.argv[1]) if sys.argv[1:] else 1)
    print(", ".join(f"{fault or 'clean'} {right[fault]} of {count}" for fault, count in planted.items()))
