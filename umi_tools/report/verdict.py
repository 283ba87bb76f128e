"""The first screen of report.html: how many takes are usable, and why the others are not."""

from collections.abc import Iterable
from typing import Any

from umi_tools.datasets.outputs.summary import Outcome, Summary, TakeSummary
from umi_tools.qa.scores import USUAL_FOR_HANDS

# Any other code is told by its finding's own message.
_IN_WORDS = {
    "rejected_in_review": "Rejected in review",
    "unsuccessful": "The task was not done",
    "failed": "Nothing of it could be used",
    "unreadable": "The file cannot be read",
    "truncated": "The file is cut short",
    "duplicate": "A copy of another clip",
    "lens_mode": "The camera's lens mode stretches the picture",
    "tracking_diverged": "The tracker's path runs away",
    "scratched": "The operator scratched it",
    "looks_unfinished": "A model doubts that the task was done",
    "infeasible": "The robot can follow none of it",
    "trimmed": "Trimmed in review",
    "filtered": "Left out by the run's filters",
    "other": "Cut for the robot, or where cameras did not all film",
    "stabilised": "The camera's stabilisation was on",
    "too_short": "Too short to use",
    "frozen_frames": "The picture freezes",
    "dropped_frames": "The camera dropped frames",
    "damaged_frames": "Some frames are damaged",
    "imu_gap": "The motion sensor has a gap",
    "tracking_lost": "The camera's position was lost",
    "pose_bridged": "The camera could not see for a moment",
    "not_localised": "The place was not recognised from the mapping clip",
    "scene_changed": "The furniture has moved since mapping",
    "no_scale": "Nothing tells distances in metres",
    "tags_hidden": "The finger tags are hidden",
    "clock_skew": "The cameras are not in step",
    "missed_take": "One camera did not film it",
    "pause": "The operator paused",
    "retry": "The first grasp missed",
    "no_grasp": "Nothing was grasped",
    "jerk_spike": "The gripper was jolted",
    "length_outlier": "Much longer or shorter than the others",
    "unusual_end": "It ends in an unusual place",
    "dark": "Too dark",
    "blur": "Blurred",
    "out_of_reach": "The robot cannot reach that far",
    "joint_limit": "The robot cannot bend that way",
    "singularity": "The robot's arm would lock up, at a singularity",
    "collision": "The robot would hit something",
    "other_branch": "The robot needs an unusual posture",
    "unnatural_posture": "The robot would twist or bend as no person does",
    "unusual_joints": "The robot does it otherwise than in the other takes",
    "balance": "The robot would fall over",
    "orientation": "The robot cannot turn its gripper that way",
    "joint_speed": "Too fast for the robot",
    "joint_acceleration": "Too fast for the robot",
    "torque": "Too much force for the robot",
    "gripper_range": "The robot's fingers do not open that way",
    "hand_lost": "A hand is out of sight",
    "idle": "The hands were idle",
    "scale_assumed": "The hand's size is a guess",
    "grasp_not_parallel": "A gripper cannot copy the grasp",
    "cropped_out": "The stored images lose a hand",
}


def in_words(code: str) -> str:
    return _IN_WORDS.get(code, code)


def reasons(take: TakeSummary) -> dict[str, str]:
    """Why it is lost, or else why it is flagged: plain words, each with a remedy."""
    by_code = {finding.code: finding for finding in reversed(take.findings)}
    found = {}
    flags = [code for code in take.codes if not (take.hands and code in USUAL_FOR_HANDS)]
    for code in [take.loss] if take.loss else flags:
        finding = by_code.get(code)
        found[_IN_WORDS.get(code) or (finding and finding.message) or code] = finding.remedy if finding else ""
    return found


def _tally(takes: Iterable[TakeSummary]) -> list[dict[str, Any]]:
    """Each reason, with the takes that have it and their footage. That with the most footage is first."""
    found: dict[str, dict[str, Any]] = {}
    for take in takes:
        for words, remedy in reasons(take).items():
            each = found.setdefault(words, {"words": words, "takes": 0, "seconds": 0.0, "remedy": remedy})
            each["takes"] += take.parts
            each["seconds"] += take.filmed_s
    return sorted(found.values(), key=lambda each: (-each["seconds"], -each["takes"]))


def _cuts(takes: Iterable[TakeSummary]) -> list[dict[str, Any]]:
    """Likewise, for what is missing from takes that are kept."""
    found: dict[str, dict[str, Any]] = {}
    for take in takes:
        remedies = {finding.code: finding.remedy for finding in take.findings}
        for code, seconds in take.lost_s.items():
            each = found.setdefault(
                code, {"words": in_words(code), "takes": 0, "seconds": 0.0, "remedy": remedies.get(code, "")}
            )
            each["takes"] += take.parts
            each["seconds"] += seconds
    return sorted(found.values(), key=lambda each: -each["seconds"])


def standing_of(take: TakeSummary) -> dict[str, Any]:
    return {
        "outcome": take.outcome,
        "loss": take.loss,
        "reasons": list(reasons(take)),
        "metadata": take.metadata,
        "parts": take.parts,
        "episodes": len(take.segments),
        "kept_s": round(take.kept_s, 2),
    }


def verdict(summary: Summary) -> dict[str, Any]:
    """Everything on the page that a review can change."""
    groups = {outcome: [take for take in summary.episodes if take.outcome == outcome] for outcome in Outcome}
    tallies = {outcome.value: _tally(groups[outcome]) for outcome in (Outcome.LOST, Outcome.TO_REVIEW)}
    return {
        "counts": {outcome: sum(take.parts for take in takes) for outcome, takes in groups.items()},
        "usable_s": sum(take.kept_s for take in groups[Outcome.USABLE]),
        "filmed_s": sum(take.filmed_s for take in summary.episodes),
        "reasons": tallies | {"cut": _cuts([*groups[Outcome.USABLE], *groups[Outcome.TO_REVIEW]])},
        "takes": {take.id: standing_of(take) for take in summary.episodes},
        "insights": summary.insights,
    }
