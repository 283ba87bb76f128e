"""One word and one number for a demonstration, from its findings."""

from collections.abc import Iterable
from dataclasses import replace
from math import prod

from umi_tools.config import Quality
from umi_tools.core.episode import Episode, Status
from umi_tools.core.findings import Finding

_FACTORS = "kept", "smoothness", "length", "sharpness"
# Nearly every plain video has these. They explain its error bars, and a reviewer could do nothing about them.
USUAL_FOR_HANDS = {"scale_estimated", "scale_assumed", "lens_assumed", "idle"}
_UNSUCCESSFUL = Finding("unsuccessful", "It is noted as a failure.", "To have it in a dataset, add --keep failures.")


def _scored(episode: Episode, rules: Quality) -> Episode:
    if not episode.has_rows:
        return replace(episode, status=Status.FAILED, score=0.0, score_parts={"kept": 0.0})
    if episode.metadata.get("success") != "false":
        episode = episode.with_findings((), replacing=[_UNSUCCESSFUL.code])
    elif _UNSUCCESSFUL.code not in episode.codes:
        episode = episode.with_findings([_UNSUCCESSFUL])
    parts = {name: factor for name, factor in episode.score_parts.items() if name in _FACTORS}
    for code in episode.codes:
        parts[code] = episode.score_parts.get(code, rules.penalties.get(code, rules.penalty))
    flags = {*episode.codes} - (USUAL_FOR_HANDS if episode.provenance.hands else set())
    status = Status.FLAGGED if flags else Status.ACCEPTED
    return replace(episode, status=status, score=round(prod(parts.values(), start=1.0), 3), score_parts=parts)


def score(episodes: Iterable[Episode], rules: Quality) -> list[Episode]:
    """The score is the product of its parts. A finding that has been given a penalty before keeps it."""
    return [_scored(episode, rules) for episode in episodes]
