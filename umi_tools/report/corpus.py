"""What many sessions hold as a corpus: its hours by task, scene and body, and where the filmed hours went."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from umi_tools.core.episode import Episode
from umi_tools.core.findings import UmiError
from umi_tools.datasets.curation.copies import find_copies
from umi_tools.datasets.outputs import store
from umi_tools.datasets.outputs.summary import Outcome, TakeSummary
from umi_tools.qa.groups import usual_spellings
from umi_tools.qa.yields import UNKNOWN

from .folders import Output


def copies_among(outputs: Sequence[Output]) -> set[str]:
    """The takes that are copies of others, in whichever folders. A merge uses each once."""
    episodes: dict[str, Episode] = {}
    for output in outputs if len(outputs) > 1 else ():
        with suppress(UmiError):  # A folder with no measured episodes has no fingerprints.
            if store.has_store(output.path):
                episodes |= {each.id: each for each in store.load_measured(output.path).episodes}
    return set(find_copies(list(episodes.values()))[0])


def _body(take: TakeSummary) -> str:
    if take.hands:
        return "two hands" if len(take.hands.get("sides", ())) > 1 else "one hand"
    return "gripper"


def _hours(seconds: Iterable[tuple[str, float]]) -> dict[str, float]:
    """The total of each name, the largest first."""
    totals = defaultdict[str, float](float)
    for name, each in seconds:
        totals[name] += each
    return {name: round(each / 3600, 5) for name, each in sorted(totals.items(), key=lambda pair: (-pair[1], pair[0]))}


def corpus(takes: Sequence[TakeSummary]) -> dict[str, Any]:
    """In hours. A take that awaits review is in the dataset, and so is counted as kept."""
    kept = [take for take in takes if take.segments and not take.loss]
    names = {
        "task": [next(iter(take.tasks), UNKNOWN) for take in kept],
        "scene": [take.metadata.get("scene", UNKNOWN) for take in kept],
        "body": list(map(_body, kept)),
    }
    by = {}
    for kind, own in names.items():
        spelling = usual_spellings(own)
        by[kind] = _hours((spelling[name], take.kept_s) for name, take in zip(own, kept, strict=True))
    lost = _hours((code, each) for take in takes for code, each in take.lost_s.items() if each)
    totals = {
        "filmed": sum(take.filmed_s for take in takes),
        "kept": sum(take.kept_s for take in kept),
        "to_review": sum(take.kept_s for take in kept if take.outcome == Outcome.TO_REVIEW),
    }
    return _hours(totals.items()) | {"lost": lost, "by": by}
