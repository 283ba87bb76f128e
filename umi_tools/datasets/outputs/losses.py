"""Which finding lost a take, and how much footage each cause lost."""

from collections import Counter
from collections.abc import Sequence

from umi_tools.core.findings import Finding

TOO_SHORT = "too_short"
# Each of these that names a stretch has had that stretch cut out.
_CUTTING = {
    *("frozen_frames", "dropped_frames", "damaged_frames", "tracking_lost", "tracking_diverged"),
    *("tags_hidden", "encoder_gap", "hand_lost", "idle", "other_lens", "scratched", TOO_SHORT),
}
# These say how well a take was measured, and never end it.
_REMARKS = {
    *("pose_bridged", "not_localised", "scene_changed", "no_map", "no_table_tag", "imu_gap", "no_telemetry"),
    *("scale_estimated", "scale_assumed", "lens_assumed", "up_assumed", "grasp_not_parallel", "cropped_out"),
    *("no_gripper_calibration", "calibration_drift", "stream_gap", "no_marks", "unsuccessful"),
}


def cut_seconds(findings: Sequence[Finding]) -> Counter[str]:
    """By code. A moment that two findings name counts for the one that began first."""
    spans = sorted(
        (each.start_s, each.end_s, each.code)
        for each in findings
        if each.code in _CUTTING and each.start_s is not None and each.end_s is not None
    )
    seconds: dict[str, float] = {}
    reached_s = -float("inf")
    for start_s, end_s, code in spans:
        seconds[code] = seconds.get(code, 0) + max(end_s - max(start_s, reached_s), 0)
        reached_s = max(reached_s, end_s)
    return Counter(seconds)


def cause_of_failure(findings: Sequence[Finding]) -> str:
    """What ended the whole take, or else what cut the most. Pieces are too short only for what was cut between them."""
    causes = [each for each in findings if each.code not in _REMARKS]
    if causes and causes[-1].start_s is None:
        return causes[-1].code
    cuts = cut_seconds(findings)
    if cuts:
        return max(cuts, key=lambda code: (code != TOO_SHORT, cuts[code]))
    return (causes or findings)[-1].code if findings else "failed"
