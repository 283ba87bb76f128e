"""One word and one number for a demonstration."""

from enum import StrEnum

from umi_tools.core.episode import Demonstration

_PER_KIND_OF_FINDING = 0.7


class Status(StrEnum):
    ACCEPTED = "accepted"
    FLAGGED = "flagged"
    FAILED = "failed"


def status(demonstration: Demonstration) -> Status:
    if not demonstration.episodes:
        return Status.FAILED
    return Status.FLAGGED if demonstration.findings else Status.ACCEPTED


def score(demonstration: Demonstration) -> float:
    """The share of the take that is kept, lowered for each kind of finding."""
    if not demonstration.episodes:
        return 0.0
    kept = sum(episode.seconds for episode in demonstration.episodes) / demonstration.filmed_s
    return min(kept, 1) * _PER_KIND_OF_FINDING ** len({finding.code for finding in demonstration.findings})
