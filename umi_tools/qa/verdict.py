"""One word and one number for a demonstration, with what went into the number."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from math import prod
from typing import Annotated

from pydantic import Field

from umi_tools.core.episode import Demonstration
from umi_tools.core.findings import Finding
from umi_tools.core.records import Card
from umi_tools.core.shipped import Positive

Factor = Annotated[float, Field(ge=0, le=1)]
ARM_CODES = {
    *("out_of_reach", "joint_limit", "singularity", "collision", "orientation", "other_branch"),
    *("joint_speed", "joint_acceleration", "torque", "gripper_range"),
}


class Status(StrEnum):
    ACCEPTED = "accepted"
    FLAGGED = "flagged"
    FAILED = "failed"


@dataclass(frozen=True)
class Quality:
    pause_s: Positive
    jerk: Positive
    retry_within: Positive
    length_ratio: Annotated[float, Field(gt=1)]
    end_within: Positive
    darkest: Factor
    least_sharpness: Factor
    zone: Annotated[float, Field(ge=0.01, le=10)]
    penalty: Factor
    penalties: dict[str, Factor]


@dataclass(frozen=True)
class Verdict:
    status: Status
    parts: dict[str, float]  # The score is their product.

    @property
    def score(self) -> float:
        return round(prod(self.parts.values()), 3)


def _penalties(codes: Iterable[str], rules: Quality) -> dict[str, float]:
    return {code: rules.penalties.get(code, rules.penalty) for code in codes}


def verdict(taken: Demonstration, manner: dict[str, float], rules: Quality) -> Verdict:
    """`manner` has the small factors that rank demonstrations with no findings."""
    if not taken.episodes:
        return Verdict(Status.FAILED, {"kept": 0.0})
    left_out = sum(
        f.end_s - f.start_s for f in taken.findings if f.code == "idle" and f.end_s and f.start_s is not None
    )
    kept = min(sum(episode.seconds for episode in taken.episodes) / (taken.filmed_s - left_out), 1)
    parts = {"kept": round(kept, 3)} | manner | _penalties((finding.code for finding in taken.findings), rules)
    return Verdict(Status.FLAGGED if taken.findings else Status.ACCEPTED, parts)


def rejudged(
    card: Card,
    findings: Iterable[Finding],
    rules: Quality,
    without: Iterable[str] = (),
    manner: dict[str, float] | None = None,
) -> Card:
    """With these findings too, and without those of the codes that they replace."""
    codes = tuple(
        dict.fromkeys([*(code for code in card.findings if code not in without), *(f.code for f in findings)])
    )
    parts = {name: factor for name, factor in card.score_parts.items() if name not in without} | (manner or {})
    found = Verdict(Status.FLAGGED if codes else Status.ACCEPTED, _penalties(codes, rules) | parts)
    return replace(card, status=found.status, score=found.score, score_parts=found.parts, findings=codes)
