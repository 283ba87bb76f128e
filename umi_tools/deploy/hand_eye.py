"""Where a camera sits on an arm, from its views of the table tag and the arm's poses.

The mounting, the tag's place and size, the clocks' offset, the lens and the rolling shutter are fitted together.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from umi_tools.calibration.hand_eye import solve_hand_eye
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import (
    angle_between,
    exp,
    interpolate_poses,
    inverse,
    log,
    norm,
    pose,
    transform,
)
from umi_tools.core.maths.spans import spread
from umi_tools.core.vision import tags
from umi_tools.core.vision.camera import PARAMETERS, READOUT, TANGENTIAL, Camera

_OF_THE_CAMERA = np.r_[: TANGENTIAL.stop, READOUT]
# A step has a turn and a shift of the mounting, the same of the tag, and then these.
_OFFSET = 12
_TAG_SCALE = 13
_CAMERA = slice(14, None)
_STEP = 14 + len(_OF_THE_CAMERA)
_PRINT_SIGMA = 0.01
_FEWEST_VIEWS = 30
_MOST_VIEWS = 400
_LEAST_TURN_RAD = 0.05  # RMS, about the axis that comes second.
_SPAN_S = 0.3  # Over which turns are compared, to find the offset.
_LONGEST_GAP_S = 0.1
_BLOCK_S = 1.0  # Errors last about this long.
# What is the same in every view does not show in their scatter. These are the sizes that it has in simulation.
_BIAS_OF_RANGE = 0.002
_BIAS_S = 0.0004
_MOST_RMS = 0.01  # In focal lengths.
_WAVE = "Keep the tag in view, and turn the camera 30° each way about every axis, at an uneven pace, for 20 seconds."


@dataclass(frozen=True)
class TagViews:
    times: np.ndarray
    corners: np.ndarray


@dataclass(frozen=True)
class ArmPath:
    times: np.ndarray
    T_base_flange: np.ndarray

    def at(self, t: np.ndarray) -> np.ndarray:
        return interpolate_poses(t.ravel(), self.times, self.T_base_flange).reshape(*t.shape, 4, 4)

    def covers(self, t: np.ndarray) -> np.ndarray:
        after = np.searchsorted(self.times, t).clip(1, len(self.times) - 1)
        within = (t > self.times[0] + _LONGEST_GAP_S) & (t < self.times[-1] - _LONGEST_GAP_S)
        return within & (self.times[after] - self.times[after - 1] < 1.5 * _LONGEST_GAP_S)


@dataclass(frozen=True)
class HandEye:
    T_flange_camera: np.ndarray
    T_base_tag: np.ndarray
    offset_s: float  # Added to a frame's time, this gives the log's.
    tag_size: float
    camera: Camera
    rms_px: float = 0.0
    views: int = 0
    sigma_m: float = 0.0
    sigma_rad: float = 0.0
    offset_sigma_s: float = 0.0

    def plus(self, step: np.ndarray) -> "HandEye":
        change = np.zeros(PARAMETERS)
        change[_OF_THE_CAMERA] = step[_CAMERA]
        return HandEye(
            self.T_flange_camera @ pose(exp(step[:3]), step[3:6]),
            self.T_base_tag @ pose(exp(step[6:9]), step[9:12]),
            self.offset_s + step[_OFFSET],
            self.tag_size * (1 + step[_TAG_SCALE]),
            self.camera.plus(change),
        )

    def errors(self, views: TagViews, arm: ArmPath) -> np.ndarray:
        lens = self.camera.lens
        exposed = views.times[:, None] + self.camera.readout_s * (views.corners[..., 1] / lens.size[1] - 0.5)
        T_camera_tag = inverse(arm.at(exposed + self.offset_s) @ self.T_flange_camera) @ self.T_base_tag
        return lens.project(transform(T_camera_tag, tags.corner_points(self.tag_size))) - views.corners


def _offset(times: np.ndarray, T_tag_camera: np.ndarray, arm: ArmPath) -> float:
    """How far the camera turns in a moment does not depend on how it is mounted."""
    later = np.searchsorted(times, times + _SPAN_S).clip(max=len(times) - 1)
    first = np.flatnonzero(np.abs(times[later] - times - _SPAN_S) < 0.1)[:: max(len(times) // 100, 1)]
    seen = angle_between(T_tag_camera[first, :3, :3], T_tag_camera[later[first], :3, :3])
    grid = np.arange(arm.times[0], arm.times[-1], 0.02)
    R = arm.at(grid)[:, :3, :3]
    lag = round(_SPAN_S / 0.02)
    if len(first) < 10 or len(grid) <= lag:
        raise UmiError("no_motion", "The video or the log is too short.", _WAVE)
    turned = angle_between(R[:-lag], R[lag:])
    offsets = np.arange(grid[0] - times[len(times) // 4], grid[-1] - times[-len(times) // 4], 0.02)
    misfits = [np.abs(np.interp(times[first] + offset, grid[:-lag], turned) - seen).mean() for offset in offsets]
    if not misfits:
        raise UmiError("bad_log", "The log is much shorter than the video.", "Log the arm throughout the video.")
    return float(offsets[np.argmin(misfits)])


def _first_guess(T_base_flange: np.ndarray, T_tag_camera: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """T_flange_camera and T_base_tag, from the moves since the middle view."""
    logged, seen = (inverse(T[len(T) // 2]) @ T for T in (T_base_flange, T_tag_camera))
    turns = log(logged[:, :3, :3])
    if np.linalg.svd(turns - turns.mean(0), compute_uv=False)[1] / np.sqrt(len(turns)) < _LEAST_TURN_RAD:
        raise UmiError("no_motion", "The arm does not turn enough, about two axes, to show where the camera is.", _WAVE)
    T_flange_camera = solve_hand_eye(logged, seen, np.zeros(len(seen), int), 1).T_carrier_cam
    T = T_base_flange @ T_flange_camera @ inverse(T_tag_camera)
    return T_flange_camera, pose(Rotation.from_matrix(T[:, :3, :3]).mean().as_matrix(), T[:, :3, 3].mean(0))


def _refined(guess: HandEye, prior: HandEye, views: TagViews, arm: ArmPath, noise_px: float) -> HandEye:
    covariance = prior.camera.covariance[np.ix_(_OF_THE_CAMERA, _OF_THE_CAMERA)]
    whitening = block_diag(1 / _PRINT_SIGMA, np.linalg.cholesky(np.linalg.inv(covariance)).T)

    def residuals(step: np.ndarray) -> np.ndarray:
        trial = guess.plus(step)
        drift = np.r_[trial.tag_size / prior.tag_size - 1, trial.camera.minus(prior.camera)[_OF_THE_CAMERA]]
        errors = trial.errors(views, arm).ravel() / noise_px
        return np.r_[errors / (1 + errors**2 / 9) ** 0.25, whitening @ drift]  # A far outlier counts by its root.

    result = least_squares(residuals, np.zeros(_STEP), x_scale="jac", max_nfev=30)
    count = views.corners.size
    pulls = (result.jac[:count] * result.fun[:count, None]).reshape(len(views.times), -1, _STEP).sum(1)
    blocks = (views.times - views.times[0]) // _BLOCK_S
    by_block = np.array([pulls[blocks == block].sum(0) for block in np.unique(blocks)])
    formal = np.linalg.pinv(result.jac.T @ result.jac, rcond=1e-18)
    variances = np.diag(formal + formal @ by_block.T @ by_block @ formal)
    found = guess.plus(result.x)
    return replace(
        found,
        rms_px=float(np.sqrt(np.mean(norm(found.errors(views, arm)) ** 2))),
        views=len(views.times),
        sigma_rad=float(np.sqrt(variances[:3].sum())),
        sigma_m=float(np.sqrt(variances[3:6].sum())),
        offset_sigma_s=float(np.sqrt(variances[_OFFSET])),
    )


def fit_hand_eye(views: TagViews, arm: ArmPath, camera: Camera, tag_size: float) -> HandEye:
    """The corners were fitted with `camera`'s lens."""
    if len(views.times) < _FEWEST_VIEWS:
        raise UmiError("no_tag", f"The table tag is seen whole in only {len(views.times)} frame(s).", _WAVE)
    T_tag_camera = inverse(np.array([tags.locate(corners, camera.lens, tag_size) for corners in views.corners]))
    offset_s = _offset(views.times, T_tag_camera, arm)
    rows = np.flatnonzero(arm.covers(views.times + offset_s))
    if len(rows) < _FEWEST_VIEWS:
        raise UmiError("bad_log", "The log has gaps in most of the video.", "Log the arm 20 times a second or more.")
    rows = rows[spread(len(rows), _MOST_VIEWS)]
    times = views.times[rows]
    found = prior = HandEye(*_first_guess(arm.at(times + offset_s), T_tag_camera[rows]), offset_s, tag_size, camera)
    noise_px = 3.0
    for _ in range(3):
        seen = TagViews(times, tags.refitted(views.corners[rows], camera.lens, found.camera.lens))
        found = _refined(found, prior, seen, arm, noise_px)
        noise_px = max(float(np.median(norm(found.errors(seen, arm)))), 0.02)
    if found.rms_px > _MOST_RMS * camera.lens.focal[0]:
        message = f"No mounting makes the log agree with the video: the best is {found.rms_px:.0f} pixels off."
        remedy = "Check that they are of one run, that poses are from the base, and that the tag lay still."
        raise UmiError("bad_log", message, remedy)
    bias_m = _BIAS_OF_RANGE * np.median(norm(T_tag_camera[:, :3, 3]))
    return replace(
        found, sigma_m=np.hypot(found.sigma_m, bias_m), offset_sigma_s=np.hypot(found.offset_sigma_s, _BIAS_S)
    )
