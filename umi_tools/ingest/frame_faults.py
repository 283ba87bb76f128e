"""Faults of the recording itself: frames that are frozen, missing or damaged, and gaps in the IMU."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import maximum_filter

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import norm
from umi_tools.core.imu import Imu
from umi_tools.core.maths.compiled import kernel
from umi_tools.core.maths.spans import runs, seconds

_CARD = "Use a card rated V30 or faster, and let the camera cool."
_FROZEN = Finding("frozen_frames", "The image is frozen while the camera moves, so this stretch is cut.", _CARD)
_DAMAGED = Finding(
    "damaged_frames", "These frames do not decode cleanly, so they are cut.", "Copy the file from the card again."
)
_REVERSED = Finding(
    "time_reversed", "These frames' times run backwards, so they are cut.", "Use the camera's original file."
)
_STILL_GREY_LEVELS = 0.05
_FLAT_GREY_LEVELS = 6.0
_SETTLING_GREY_LEVELS = 0.3  # An encoder goes on sharpening a repeated image for a few frames.
_LEAP_GREY_LEVELS = 2.0
_LEAP_OVER_NEXT = 3.0
_CUT_GREY_LEVELS = 3.0
_CUT_OVER_MOTION = 1.8
_TURNING_RAD_S = 0.05
_TREMOR_RAD_S = 0.005
_SHORTEST_FREEZE_S = 0.06
_SHORTEST_IMU_GAP_S = 0.05


@kernel
def thumbnail(luma: np.ndarray) -> np.ndarray:
    """64 by 48 pixels, each the mean of 4 by 4 samples. Reading every pixel would cost far more."""
    height, width = luma.shape
    columns = (np.arange(256) * width // 256).astype(np.uint32).reshape(64, 4)  # Unsigned indices are quicker.
    sums = np.zeros((48, 64), np.int32)
    for row in range(192):
        pixels = luma[row * height // 192]
        for column in range(64):
            for sample in range(4):
                sums[row // 4, column] += pixels[columns[column, sample]]
    return (sums / 16).astype(np.float32)


def change_between(before: np.ndarray | None, after: np.ndarray) -> float:
    """How much a frame's thumbnail differs from the one before. NaN for the first, and for a blank view.

    It is the upper quartile over blocks, so that a clock drawn on the image does not count.
    """
    if before is None or cv2.meanStdDev(after[:30, 12:-12])[1].item() < _FLAT_GREY_LEVELS:
        return np.nan
    blocks = cv2.resize(cv2.absdiff(after, before), (8, 6), interpolation=cv2.INTER_AREA)
    return float(np.sort(blocks.ravel())[-blocks.size // 4])


@dataclass(frozen=True)
class Faults:
    unusable: np.ndarray  # For each frame.
    findings: tuple[Finding, ...]
    cuts: np.ndarray  # The frames that start another shot.


def _frozen(times: np.ndarray, change: np.ndarray, imu: Imu) -> np.ndarray:
    """Any two of: the image stands still, the gyroscope turns, and the image then leaps to catch up."""
    frozen = np.zeros(len(times), bool)
    rates = imu.mean(times - 0.02, times + 0.02)[:, :3]
    turning = norm(rates) > _TURNING_RAD_S + np.percentile(norm(rates), 2)
    for run in runs(change < _SETTLING_GREY_LEVELS):
        still = np.mean(change[run] < _STILL_GREY_LEVELS) > 0.3
        turns = turning[run].mean() > 0.3
        after = change[run.stop : run.stop + 4]
        leaps = len(after) > 1 and after[0] > max(_LEAP_OVER_NEXT * np.median(after[1:]), _LEAP_GREY_LEVELS)
        held = turns or norm(rates[run].std(0)) > _TREMOR_RAD_S  # On a tripod, a leap is the light or a keyframe.
        lasts = times[run.stop - 1] - times[run.start - 1] > _SHORTEST_FREEZE_S
        frozen[run] = held and lasts and sum((still, turns, leaps)) >= 2
    return frozen


def _cuts(times: np.ndarray, change: np.ndarray) -> np.ndarray:
    """A cut changes the image far more than motion does in the frames on either side."""
    steps = np.diff(times, prepend=times[0]) / np.median(np.diff(times))
    change = np.nan_to_num(change) / np.maximum(steps, 1)
    around = maximum_filter(change, footprint=[1, 1, 1, 0, 1, 1, 1], mode="constant")
    return np.flatnonzero(change > _CUT_OVER_MOTION * around + _CUT_GREY_LEVELS)


def faults(times: np.ndarray, change: np.ndarray, damaged: np.ndarray, imu: Imu | None) -> Faults:
    frozen = _frozen(times, change, imu) if imu else np.zeros(len(times), bool)
    backwards = np.r_[False, times[1:] <= np.maximum.accumulate(times)[:-1]]
    findings = [
        Finding(cause.code, cause.message, cause.remedy, *seconds(times, run))
        for cause, flags in ((_FROZEN, frozen), (_DAMAGED, damaged), (_REVERSED, backwards))
        for run in runs(flags)
    ]
    steps = np.diff(np.maximum.accumulate(times)) / np.median(np.diff(times))
    if len(gaps := np.flatnonzero(steps > 1.5)):
        message = f"{(steps[gaps] - 1).sum():.0f} frames are missing, in {len(gaps)} place(s)."
        findings.append(Finding("dropped_frames", message, _CARD, float(times[gaps[0]]), float(times[gaps[-1] + 1])))
    for start, end in np.clip(imu.gaps, times[0], times[-1]).tolist() if imu else []:
        at_an_end = start == times[0] or end == times[-1]  # The two streams seldom start and stop together.
        if end - start > _SHORTEST_IMU_GAP_S * (4 if at_an_end else 1):
            message = "The IMU has no samples here, so poses rest on the images alone."
            findings.append(Finding("imu_gap", message, _CARD, start, end))
    return Faults(frozen | damaged | backwards, tuple(findings), np.zeros(0, int) if imu else _cuts(times, change))
