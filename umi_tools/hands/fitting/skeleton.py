"""Fits one skeleton, with bones of fixed length, to a run of sightings. It moves smoothly in the world's frame."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded

from umi_tools.core.geometry import dot, norm, unit
from umi_tools.core.hand import BONES, palm_length

_LINKS = np.r_[BONES, [(5, 9), (9, 13), (13, 17), (5, 17)]]  # The last hold the palm together.
_ENDS = np.eye(21)[_LINKS[:, 1]] - np.eye(21)[_LINKS[:, 0]]
# Sigmas of one sighting, as measured on rendered hands, and the accelerations of a hand at work.
_ACROSS_M = 0.004
_JOINT_ACROSS_M = 0.005
_JOINT_ALONG_M = 0.012
_HAND_M_S2 = 2.0
_FINGERS_M_S2 = 1.2
_ROBUST_ROUNDS = 3
_BONE_ROUNDS = 12
_SOFTER_IN_DEPTH = 4.0


@dataclass(frozen=True)
class Run:
    """Sightings of one hand among consecutive frames, in the world's axes and in metres."""

    times: np.ndarray  # Of every frame.
    rows: np.ndarray  # The frames that have a sighting.
    eyes: np.ndarray  # Where the camera is at each.
    joints: np.ndarray  # From there.
    sigma: np.ndarray  # Of each one's distance, as a share.


def bone_lengths(joints: np.ndarray) -> np.ndarray:
    """The usual length of each link, among these sightings, for a palm of length one."""
    return np.median(norm(_ENDS @ joints) / palm_length(joints)[:, None], axis=0)


def _bending(times: np.ndarray, acceleration: float) -> np.ndarray:
    """The normal equations of a point's acceleration, as the bands that `solveh_banded` takes."""
    steps = np.diff(times)
    slope = sparse.diags_array([-1 / steps, 1 / steps], offsets=[0, 1], shape=(len(steps), len(times))).tocsr()
    bend = sparse.diags_array(2 / (steps[1:] + steps[:-1])) @ (slope[1:] - slope[:-1])
    normal = bend.T @ bend / acceleration**2
    bands = np.zeros((7, len(times), 3))
    for apart in range(3):
        bands[3 * apart, : len(times) - apart] = normal.diagonal(apart)[:, None]
    return bands


def _smooth(run: Run, points: np.ndarray, information: np.ndarray, acceleration: float) -> np.ndarray:
    """Points (sightings, any, 3) for every frame. `information` is the inverse of each sighting's covariance."""
    bending = _bending(run.times, acceleration)
    weights = np.ones(len(points))
    for _ in range(_ROBUST_ROUNDS):
        weighted = weights[:, None, None] * information
        bands = bending.copy()
        for apart in range(3):
            bands[apart, run.rows, : 3 - apart] += np.diagonal(weighted, apart, 1, 2)
        pulls = np.zeros((len(run.times), 3, points.shape[1]))
        pulls[run.rows] = weighted @ points.mT
        solved = solveh_banded(bands.reshape(7, -1), pulls.reshape(-1, points.shape[1]), lower=True)
        smooth = solved.reshape(pulls.shape).mT
        errors = smooth[run.rows] - points
        weights = 1 / np.sqrt(1 + dot(errors @ information, errors).mean(1) / 4)
    return smooth


def _smooth_distances(run: Run, distances: np.ndarray) -> np.ndarray:
    """Smooths the hand's distance from the camera, apart from its bearing.

    Smoothing both at once pulls a quick hand towards the camera, where the same bearings need less acceleration.
    """
    logarithms = np.log(distances)[:, None, None] * [0, 0, 1]  # `_smooth` takes points, so they are laid along z.
    information = np.eye(3) / run.sigma[:, None, None] ** 2
    smooth = _smooth(run, logarithms, information, _HAND_M_S2 / np.median(distances))
    return np.exp(smooth[run.rows, 0, 2])


def _with_lengths(shapes: np.ndarray, lengths: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """Moves joints until the bones have these lengths: along the ray where it can, since depth is least sure."""
    shares = _ENDS.T / np.abs(_ENDS).sum(0)[:, None] ** 0.5 / 2
    for _ in range(_BONE_ROUNDS):
        spans = _ENDS @ shapes
        along = unit(spans)
        way = along + _SOFTER_IN_DEPTH * dot(along, rays[:, None])[..., None] * rays[:, None]
        shapes = shapes + shares @ (way * ((lengths - norm(spans)) / dot(way, along))[..., None])
    return shapes - shapes.mean(1, keepdims=True)


def fit_skeleton(run: Run, lengths: np.ndarray) -> np.ndarray:
    """The joints in the world's frame, for every frame of the run. `lengths` are in metres."""
    middles = run.joints.mean(1, keepdims=True)
    rays = unit(middles)
    doubt = (run.sigma / np.median(run.sigma))[:, None, None]
    distances = _smooth_distances(run, norm(middles[:, 0]))
    positions = run.eyes[:, None] + rays * distances[:, None, None]
    path = _smooth(run, positions, np.eye(3) / (_ACROSS_M * doubt) ** 2, _HAND_M_S2)
    on_ray = rays.mT @ rays
    information = on_ray / _JOINT_ALONG_M**2 + (np.eye(3) - on_ray) / _JOINT_ACROSS_M**2
    shapes = _smooth(run, run.joints - middles, information / doubt**2, _FINGERS_M_S2)
    nearest = np.searchsorted(run.rows, np.arange(len(run.times))).clip(max=len(run.rows) - 1)
    return path + _with_lengths(shapes, lengths, rays[nearest, 0])
