"""Finds a video in the log of an IMU that has a clock of its own, by how the image shakes."""

from dataclasses import replace
from itertools import pairwise, takewhile
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d

from umi_tools.core.clip import Clip
from umi_tools.core.findings import Finding
from umi_tools.core.imu import Imu
from umi_tools.core.maths.correlation import dips, unexplained
from umi_tools.core.vision.images import shrink
from umi_tools.ingest import video

_WATCHED_S = 20
_WIDTH_PX = 320
_ABOVE_FINGERS = 0.6
_SLOW_S = 0.2  # What is slower is much the same in every take, and may be the camera's travel.
_LEVELLED_S = 0.5
_LEAST_EXPLAINED = 0.2
_CLEARLY_BETTER = 1.6
_LEAST_SPREAD = 0.05
_DEGREES_IF_UNDER = 0.1  # Radians of the image's motion for each unit of the gyroscope's.
_LEAST_AXIS = 0.2  # Of the best seen one. Below this, the image does not show all three.
_MARGIN_S = 0.5
_UNMATCHED = Finding(
    "no_telemetry",
    "The gyroscope in its IMU's log does not turn as the image does, so that is not used.",
    "Check that the log is of this clip, and that stabilisation was off.",
)


def _image_motion(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Its shift and its roll, each in about radians."""
    corners = cv2.goodFeaturesToTrack(before, 80, 0.01, 8)
    if corners is None or len(corners) < 8:
        return np.full(3, np.nan)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, None, winSize=(15, 15))
    if found.sum() < 8:
        return np.full(3, np.nan)
    first, second = (each[found[:, 0] > 0, 0] / (_WIDTH_PX / 3) for each in (corners, moved))
    arms = first - first.mean(0)
    flow = second - first
    shift = np.median(flow, axis=0)
    across = arms[:, 0] * (flow - shift)[:, 1] - arms[:, 1] * (flow - shift)[:, 0]
    return np.r_[shift, np.median(across / np.maximum(np.square(arms).sum(1), 1e-6))]


def _shaking(values: np.ndarray, fps: float) -> np.ndarray:
    return values - uniform_filter1d(np.nan_to_num(values), round(_SLOW_S * fps) | 1, axis=0)


def _levelled(shaking: np.ndarray, fps: float) -> np.ndarray:
    """So that the hand's tremor, which is never the same twice, counts as much as a jolt."""
    power = uniform_filter1d(np.square(np.nan_to_num(shaking)).sum(1), round(_LEVELLED_S * fps)).clip(0)
    return shaking / np.sqrt(power + 0.05 * np.median(power) + 1e-12)[:, None]


def _is_left_handed(seen: np.ndarray, felt: np.ndarray) -> bool:
    """Whether a gyroscope's axes are a mirror image of the camera's, as a Gyroflow log's may be."""
    known = np.isfinite(seen).all(1)
    to_image = np.linalg.lstsq(felt[known], seen[known])[0]
    sizes = np.linalg.svd(to_image, compute_uv=False)
    return bool(np.linalg.det(to_image) > 0 and sizes[-1] > _LEAST_AXIS * sizes[0])  # A turn moves the image backwards.


def with_imu_timed(path: Path, clip: Clip) -> Clip:
    """To within a frame, with its gyroscope in radians. SLAM finds the rest of the delay, and the axes."""
    imu = clip.imu
    assert imu
    size = _WIDTH_PX, round(_WIDTH_PX * clip.size[1] / clip.size[0])
    frames = takewhile(lambda frame: frame.time_s < _WATCHED_S, video.frames(path))
    views = ((frame.time_s, shrink(frame.luma, size)[: int(_ABOVE_FINGERS * size[1])].copy()) for frame in frames)
    seen = np.full((round(min(clip.seconds, _WATCHED_S) * clip.fps), 3), np.nan)
    for (start_s, before), (end_s, after) in pairwise(views):
        if 0 < end_s - start_s < 1.5 / clip.fps and (row := round(start_s * clip.fps)) < len(seen):
            seen[row] = _image_motion(before, after) * clip.fps
    ticks = np.arange(imu.times[0], imu.times[-1], 1 / clip.fps)
    felt = imu.mean(ticks, ticks + 1 / clip.fps)[:, :3]
    unmatched = replace(clip, imu=None, imu_is_timed=True, findings=(*clip.findings, _UNMATCHED))
    if min(np.isfinite(seen[:, 0]).sum(), len(felt)) < clip.fps:
        return unmatched
    seen, felt = _shaking(seen, clip.fps), _shaking(felt, clip.fps)
    rows, shares = unexplained(_levelled(seen, clip.fps), _levelled(felt, clip.fps), _LEAST_SPREAD)
    found, shares = dips(shares, 1.0, round(clip.fps / 2), 2)
    explained = 1 - shares
    if not len(found) or explained[0] < max([_LEAST_EXPLAINED, *_CLEARLY_BETTER * explained[1:]]):
        return unmatched
    start = rows[0] + found[0]
    seen, felt = seen[max(-round(start), 0) :], felt[max(round(start), 0) : round(start) + len(seen)]
    readings = imu.readings * np.repeat([np.pi / 180 if np.nanstd(seen) / felt.std() < _DEGREES_IF_UNDER else 1, 1], 3)
    readings = -readings if _is_left_handed(seen[: len(felt)], felt) else readings
    times = imu.times - imu.times[0] - start / clip.fps
    within = (times > -_MARGIN_S) & (times < clip.seconds + _MARGIN_S)
    return replace(clip, imu=Imu(times[within], readings[within], may_be_negated=True), imu_is_timed=True)
