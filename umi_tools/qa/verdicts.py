"""Runs every quality check on each demonstration, as a whole and beside the others of its task."""

from dataclasses import replace

import numpy as np

from umi_tools.config import Quality
from umi_tools.core.episode import Episode, by_demonstration, read_take
from umi_tools.core.findings import Finding, UmiError
from umi_tools.runtime.log import log

from .checks import CHECKS, blur, jerk_spike, length_outlier
from .examination import Examined
from .groups import grouped
from .peers import Demonstration, Usual, usual_of
from .traces import trace_of

_OF_IMAGES = "dark", "blur"


def _demonstration(examined: Examined, usual: Usual, rules: Quality) -> Demonstration:
    first = examined.first
    return Demonstration(
        id=first.demonstration,
        tasks=first.tasks,
        metadata=first.metadata,
        metric=first.metric,
        episodes=examined.episodes,
        trace=trace_of(read_take(examined.episodes)),
        measures=examined.measures,
        length_s=examined.length_s,
        usual=usual,
        rules=rules,
    )


def _findings(name: str, take: Demonstration) -> list[Finding]:
    try:
        return [replace(finding, code=name) for finding in CHECKS[name](take) or ()]
    except UmiError:
        raise
    except Exception as error:
        log.exception("The quality check %s failed on %s.", name, take.id)
        message = f"The quality check {name} failed on demonstration {take.id}: {error!r}."
        raise UmiError("bad_plugin", message, "Repair the package that it is from, or uninstall it.") from error


def _factors(examined: Examined, take: Demonstration) -> dict[str, float]:
    """The share that was kept, and small factors that rank the demonstrations with no findings."""
    softness = (1 - blur.detail(take)) / max(1 - take.rules.least_sharpness, 0.01)
    factors = {
        "kept": examined.first.score_parts.get("kept", np.nan),
        "smoothness": 1 - 0.06 * np.minimum(jerk_spike.roughness(take), 1),
        "length": 1 - 0.05 * np.minimum(length_outlier.oddness(take), 1),
        "sharpness": 1 - 0.04 * np.clip(softness, 0, 1),
    }
    return {name: round(float(factor), 3) for name, factor in factors.items() if np.isfinite(factor)}


def judge(episodes: list[Episode], examined: list[Examined], rules: Quality) -> list[Episode]:
    """Those that were examined get these checks' findings in place of any earlier ones. `score` then rates them."""
    takes = by_demonstration(episodes)
    for peers in grouped(examined, lambda each: [(each.first.provenance.dataset, each.task)]).values():
        usual = usual_of(peers, rules)
        for each in peers:
            take = _demonstration(each, usual, rules)
            names = [name for name in CHECKS if name not in _OF_IMAGES or np.isfinite(each.measures.brightness)]
            findings = [finding for name in names for finding in _findings(name, take)]
            factors = _factors(each, take)
            takes[take.id] = [
                replace(e.with_findings(findings, replacing=names), score_parts=factors) for e in takes[take.id]
            ]
    return [episode for take in takes.values() for episode in take]
