"""python -m benchmarks.quality [SEED]: planted faults found, and clean ones flagged, in 500 simulated paths."""

import sys
from collections import Counter
from dataclasses import replace

from umi_tools.config import load_settings
from umi_tools.core.episode import in_memory
from umi_tools.qa.examination import examine
from umi_tools.qa.verdicts import judge
from umi_tools.runtime.workers import quiet

from .synthetic import FAULTS, demonstration, source


def measure(seed: int) -> tuple[Counter, Counter]:
    """For each kind, with "" for clean: how many there are, and how many are judged rightly."""
    planted = [FAULTS[n % len(FAULTS)] if n < 150 else "" for n in range(500)]
    episodes = [
        replace(episode, load_streams=in_memory(demonstration(1000 * seed + n, planted[n], (30, 60)[n // 6 % 2])))
        for n, episode in enumerate(source(range(500), side=0))
    ]
    judged = judge(episodes, examine(episodes, quiet)[0], load_settings().quality)
    right = [
        fault for fault, each in zip(planted, judged, strict=True) if (fault in each.codes if fault else not each.codes)
    ]
    return Counter(planted), Counter(right)


if __name__ == "__main__":
    planted, right = measure(int(sys.argv[1]) if sys.argv[1:] else 1)
    print(", ".join(f"{fault or 'clean'} {right[fault]} of {count}" for fault, count in planted.items()))
