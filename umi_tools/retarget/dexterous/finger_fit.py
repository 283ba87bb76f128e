"""A hand's wrist and fingers for a whole clip: Gauss-Newton, with the rows tied together by their jerk.

A row's unknowns are the flange's shift and turn in the world, and then the posture. Every cost is in metres.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solveh_banded

from umi_tools.core.geometry import exp, log, pose, rotate, skew, transform, unit
from umi_tools.core.maths.table import Table

from .fingers import Fingers

_PINCH = 5.0
_OVERLAP = 5.0
_PALM_M = 0.015  # For a radian between the hand's palm and the person's.
_RELAXED_M = 0.003  # For a radian of a joint.
_BEYOND_M = 0.5  # For a radian past a limit.
_INSIDE_RAD = 0.02
_RADIAN_M = 0.06  # In the jerk.
_SMOOTHED_S = 0.055
_THIRD_DIFFERENCE = np.array([-1.0, 3, -3, 1])
_ITERATIONS = 30
_SETTLED = 2e-3
_WINDOW_ROWS = 1500  # So that memory does not grow with the clip.
_CONTEXT_ROWS = 100


@dataclass(frozen=True)
class Wanted(Table):
    tips: np.ndarray  # By row and finger, in the world.
    weights: np.ndarray  # Of each tip.
    reaches: np.ndarray  # From the thumb's tip to each other.
    pinches: np.ndarray  # From 0 to 1, for each of those.
    R_world_flange: np.ndarray  # With the palms alike.


@dataclass(frozen=True)
class Fitted(Table):
    T_world_flange: np.ndarray
    postures: np.ndarray

    def stepped(self, step: np.ndarray) -> "Fitted":
        T = self.T_world_flange
        return Fitted(pose(exp(step[:, 3:6]) @ T[:, :3, :3], T[:, :3, 3] + step[:, :3]), self.postures + step[:, 6:])


@dataclass(frozen=True)
class _Equations:
    cost: float
    blocks: np.ndarray  # Each row's own part of the normal equations.
    gradient: np.ndarray


def _tip_terms(fingers: Fingers, wanted: Wanted, at: Fitted, parts: tuple) -> tuple[np.ndarray, np.ndarray]:
    """Residuals and their Jacobians: of each tip, and of each pinch."""
    points, axes, shifts = parts
    count = len(fingers.pads)
    R = at.T_world_flange[:, None, :3, :3]
    levers = rotate(R, points[:, :count])
    of_posture = R @ fingers.jacobians(np.arange(count), points[:, :count], axes[:, None], shifts[:, None])
    J = np.concatenate([np.broadcast_to(np.eye(3), (*levers.shape, 3)), -skew(levers), of_posture], -1)
    misses = levers + at.T_world_flange[:, None, :3, 3] - wanted.tips
    weights = np.c_[wanted.weights, _PINCH * wanted.pinches][..., None]
    residuals = weights * np.concatenate([misses, levers[:, 1:] - levers[:, :1] - wanted.reaches], 1)
    J = weights[..., None] * np.concatenate([J, J[:, 1:] - J[:, :1]], 1)
    return residuals.reshape(len(at), -1), J.reshape(len(at), -1, J.shape[-1])


def _overlap_terms(fingers: Fingers, parts: tuple) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows in which two spheres overlap, with a residual and its Jacobian by the posture for each."""
    points, axes, shifts = parts
    overlaps = fingers.overlaps(points)
    rows, pairs = np.nonzero(overlaps > 0)
    first, second = fingers.pairs[pairs].T
    moves = [fingers.jacobians(each, points[rows, each], axes[rows], shifts[rows]) for each in (first, second)]
    apart = unit(points[rows, first] - points[rows, second])
    return rows, _OVERLAP * overlaps[rows, pairs], -_OVERLAP * np.einsum("ni,nij->nj", apart, moves[0] - moves[1])


def _third_differences(at: Fitted) -> np.ndarray:
    R = at.T_world_flange[:, :3, :3]
    steps = np.diff(at.T_world_flange[:, :3, 3], axis=0), log(R[1:] @ R[:-1].mT), np.diff(at.postures, axis=0)
    return np.diff(np.hstack(steps), 2, axis=0)


def _equations(fingers: Fingers, wanted: Wanted, at: Fitted, smoothing: np.ndarray) -> _Equations:
    parts = fingers.linearised(at.postures)
    residuals, J = _tip_terms(fingers, wanted, at, parts)
    blocks = J.mT @ J
    gradient = (residuals[:, None] @ J)[:, 0]
    cost = np.square(residuals).sum()

    rows, residuals, J = _overlap_terms(fingers, parts)
    np.add.at(blocks[:, 6:, 6:], rows, J[:, :, None] * J[:, None])
    np.add.at(gradient[:, 6:], rows, J * residuals[:, None])
    cost += np.square(residuals).sum()

    beyond = at.postures - at.postures.clip(fingers.low + _INSIDE_RAD, fingers.high - _INSIDE_RAD)
    for columns, weight, offsets in (
        (np.arange(3, 6), _PALM_M, log(at.T_world_flange[:, :3, :3] @ wanted.R_world_flange.mT)),
        (np.arange(6, len(smoothing)), _RELAXED_M, at.postures - fingers.relaxed),
        (np.arange(6, len(smoothing)), _BEYOND_M * (beyond != 0), beyond),
    ):
        blocks[:, columns, columns] += weight**2
        gradient[:, columns] += weight**2 * offsets
        cost += np.square(weight * offsets).sum()

    jerks = _third_differences(at)
    for lag, share in enumerate(_THIRD_DIFFERENCE):
        gradient[lag : lag + len(jerks)] += share * smoothing**2 * jerks
    return _Equations(float(cost + np.square(smoothing * jerks).sum()), blocks, gradient)


def _step(equations: _Equations, smoothing: np.ndarray, damping: np.ndarray) -> np.ndarray:
    rows, size = equations.gradient.shape
    bands = np.zeros((3 * size + 1, rows, size))
    for below in range(size):
        bands[below, :, : size - below] = np.diagonal(equations.blocks, -below, 1, 2)
    for lag in range(4):
        for first in range(4 - lag):
            share = _THIRD_DIFFERENCE[first] * _THIRD_DIFFERENCE[first + lag]
            bands[lag * size, first : first + max(rows - 3, 0)] += share * smoothing**2
    bands[0] += damping
    step = solveh_banded(bands.reshape(len(bands), -1), -equations.gradient.ravel(), lower=True, check_finite=False)
    return step.reshape(rows, size)


def _fit(fingers: Fingers, wanted: Wanted, fps: float) -> Fitted:
    postures = np.tile(fingers.relaxed, (len(wanted), 1))
    tips = rotate(wanted.R_world_flange[:, None], fingers.points(postures[:1])[:, : len(fingers.pads)])
    shares = (wanted.weights / wanted.weights.sum(1, keepdims=True))[..., None]
    at = Fitted(pose(wanted.R_world_flange, (shares * (wanted.tips - tips)).sum(1)), postures)
    scale = np.r_[1, 1, 1, np.full(3 + postures.shape[1], _RADIAN_M)]
    smoothing = scale * (_SMOOTHED_S * fps) ** 3
    equations = _equations(fingers, wanted, at, smoothing)
    damping = 1.0
    for _ in range(_ITERATIONS):
        moved = at.stepped(_step(equations, smoothing, damping * scale**2))
        there = _equations(fingers, wanted, moved, smoothing)
        gain = 1 - there.cost / equations.cost
        if gain > 0:
            at = moved
            equations = there
        if 0 < gain < _SETTLED and damping < 0.1:
            break
        damping *= 0.3 if gain > 0 else 5
    return replace(at, postures=at.postures.clip(fingers.low, fingers.high))


def fit(fingers: Fingers, wanted: Wanted, fps: float) -> Fitted:
    windows = []
    for start in range(0, len(wanted), _WINDOW_ROWS):
        before = min(start, _CONTEXT_ROWS)
        fitted = _fit(fingers, wanted.rows(slice(start - before, start + _WINDOW_ROWS + _CONTEXT_ROWS)), fps)
        windows.append(fitted.rows(slice(before, before + _WINDOW_ROWS)))
    return Fitted.joined(windows)


def tips_of(fingers: Fingers, fitted: Fitted) -> np.ndarray:
    """In the world."""
    return transform(fitted.T_world_flange[:, None], fingers.points(fitted.postures)[:, : len(fingers.pads)])
