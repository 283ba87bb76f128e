"""What each of a session's videos is for, where its name does not say."""

from dataclasses import replace

import numpy as np

from umi_tools.core.clip import Role
from umi_tools.core.geometry import norm

from .recordings import Recording

# How many times longer than the median of the others a mapping clip is.
_LONGER_WITH_TAG = 1.5
_LONGER_WITHOUT_TAG = 2.5
_TRIPOD_RAD_S = 0.05
_CALM_RAD_S = 0.25
_LONGEST_CALIBRATION_S = 30


def _turning(recording: Recording) -> float:
    """How fast the camera turns for a good part of the clip; infinite where no IMU tells."""
    imu = recording.clip.imu
    return float(np.percentile(norm(imu.readings[:, :3]), 75)) if imu else np.inf


def _fingers_still(recording: Recording) -> bool:
    if not recording.probe.fingers:
        return True
    places = [side[np.isfinite(side)] for side in recording.probe.fingers.corners[..., 0].mean(2).T]
    return all(np.ptp(side) < 0.01 * recording.clip.size[0] for side in places if len(side))


def _may_be_mapping(recording: Recording) -> bool:
    return recording.role is None and not recording.probe.device and _turning(recording) > _TRIPOD_RAD_S


def _is_first_map(recording: Recording, recordings: list[Recording], tag: int) -> bool:
    usual_s = np.median([other.clip.seconds for other in recordings if other is not recording])
    longer_by = recording.clip.seconds / usual_s
    tagged = tag in recording.probe.tags
    if _fingers_still(recording) and (tagged or longer_by > _LONGER_WITHOUT_TAG):
        return True
    few_are_tagged = sum(tag in other.probe.tags for other in recordings) <= max(len(recordings) / 2, 3)
    return bool(tagged and few_are_tagged and longer_by > _LONGER_WITH_TAG)


def _is_another_map(recording: Recording, recordings: list[Recording], tag: int) -> bool:
    """A mapping clip that was filmed again is much like the first."""
    if not (_may_be_mapping(recording) and tag in recording.probe.tags and _fingers_still(recording)):
        return False
    usual_s = np.median([other.clip.seconds for other in recordings if not _fingers_still(other)] or [np.inf])
    return bool(recording.clip.seconds > _LONGER_WITH_TAG * usual_s)


def name_mapping_clips(recordings: list[Recording], tag: int) -> list[Recording]:
    """The mapping clip is a long one that shows the table tag or never grasps."""
    first = None
    if len(recordings) > 1 and not any(each.role == Role.MAPPING for each in recordings):
        likeliest = sorted(
            filter(_may_be_mapping, recordings), key=lambda each: (tag not in each.probe.tags, -each.clip.seconds)
        )
        first = next((each for each in likeliest if _is_first_map(each, recordings, tag)), None)
        if first is None:
            return recordings
    return [
        replace(each, role=Role.MAPPING) if each is first or _is_another_map(each, recordings, tag) else each
        for each in recordings
    ]


def calmest(recordings: list[Recording]) -> Recording | None:
    """Of one gripper's clips, the likeliest to calibrate it."""
    calm = [each for each in recordings if _turning(each) < _CALM_RAD_S and each.clip.seconds < _LONGEST_CALIBRATION_S]
    return min(calm, key=_turning, default=None)


def is_gripper_calibration(recording: Recording, closings: int) -> bool:
    """The fingers shut again and again, in quick succession, on a gripper that is going nowhere."""
    longest_cycle_s = 5 if _turning(recording) < _CALM_RAD_S else 1.5
    return closings >= 2 and recording.clip.seconds / closings < longest_cycle_s


def with_role(recordings: list[Recording], role: Role) -> list[Recording]:
    return [each for each in recordings if each.role == role]
