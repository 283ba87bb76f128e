"""Fits one skeleton, with bones of fixed length, to a run of sightings. It moves smoothly in the world's frame."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded

from umi_tools.core.geometry import dot, interpolate, norm, unit
from umi_tools.core.hand import BONES, INDEX_TIP, THUMB_TIP, pinch

from .sightings import Sightings

_LINKS = np.r_[BONES, [(5, 9), (9, 13), (13, 17), (5, 17)]]  # The last hold the palm together.
# The links that are seldom hidden, and their usual sum.
_SIZING = [1, 2, 3, 4, 5, 8, 9, 16, 23]
_PALMS_A_SIZE = 5.8
# The last two bones of each finger are hidden too often to be measured, so they have an adult's lengths, in palms.
_OUTER = [6, 7, 10, 11, 14, 15, 18, 19]
_OUTER_LENGTHS = [0.28, 0.24, 0.31, 0.25, 0.29, 0.25, 0.22, 0.21]
# Sigmas, in palms: of a joint across its ray, of a link's depth, and of a link's length.
_ACROSS = 0.02
_ALONG = 0.015
_ALONG_A_LENGTH = 0.05
_STRETCH = 0.02
# Of the pinch's distance, and of its two tips' difference in distance.
_RANGE = 0.12
_TIPS_APART = 0.08
_HAND_M_S2 = 2.0
_FINGERS_M_S2 = 1.0
_ITERATIONS = 8
_DAMPING = 1e3
_Term = tuple[sparse.csr_array, np.ndarray, np.ndarray]  # A matrix, what it should give, and how nearly.


def _spans(joints: np.ndarray) -> np.ndarray:
    return joints[:, _LINKS[:, 1]] - joints[:, _LINKS[:, 0]]


def size_of(joints: np.ndarray) -> np.ndarray:
    """The palm's length, as all of the hand's best-seen bones give it."""
    return norm(_spans(joints))[:, _SIZING].sum(1) / _PALMS_A_SIZE


def unit_hands(seen: Sightings) -> np.ndarray:
    """Each sighting by itself, at the distance where its size would be one."""
    joints = seen.unscaled_joints
    return joints / size_of(joints)[:, None, None]


def proportions(seen: Sightings) -> np.ndarray:
    """The length of each link, in palms."""
    lengths = np.median(norm(_spans(unit_hands(seen))), axis=0)
    lengths *= _PALMS_A_SIZE / lengths[_SIZING].sum()
    lengths[_OUTER] = _OUTER_LENGTHS
    return lengths


def distortion(seen: Sightings, lengths: np.ndarray) -> np.ndarray:
    """How far each sighting's bones are from their lengths, in palms. It foretells the error in distance."""
    return np.abs(norm(_spans(unit_hands(seen))) - lengths)[:, _SIZING].mean(1)


@dataclass(frozen=True)
class Run:
    """Consecutive frames. The sightings' rows count from the first, and need not cover them all."""

    times: np.ndarray
    T_world_cam: np.ndarray
    seen: Sightings
    trust: np.ndarray  # For each joint of each sighting, from 0 to 1.


def _along(directions: np.ndarray, rows: np.ndarray, joints: np.ndarray, frames: int) -> sparse.csr_array:
    """Gives each of these joints' distance along its direction, from the flat array of all coordinates."""
    columns = (rows[:, None] * 21 + joints)[..., None] * 3 + np.arange(3)
    starts = np.arange(0, columns.size + 1, 3)
    return sparse.csr_array((directions.ravel(), columns.ravel(), starts), (len(starts) - 1, frames * 63))


def _between(directions: np.ndarray, rows: np.ndarray, frames: int) -> sparse.csr_array:
    return _along(directions, rows, _LINKS[:, 1], frames) - _along(directions, rows, _LINKS[:, 0], frames)


def _smoothness(times: np.ndarray) -> sparse.csr_array:
    """The normal equations of the hand's acceleration, and of its joints' about it."""
    steps = np.diff(times)
    slope = sparse.diags_array([-1 / steps, 1 / steps], offsets=[0, 1], shape=(len(steps), len(times))).tocsr()
    bend = sparse.diags_array(2 / (steps[1:] + steps[:-1])) @ (slope[1:] - slope[:-1])
    mean = np.full((21, 21), 1 / 21)
    joints = mean / _HAND_M_S2**2 + (np.eye(21) - mean) / _FINGERS_M_S2**2
    return sparse.kron(bend.T @ bend, sparse.kron(joints, sparse.eye_array(3)), "csr")


def _seen_terms(run: Run, alone: np.ndarray, lengths: np.ndarray, size_m: float) -> list[_Term]:
    """`alone` is each sighting by itself, from the camera and in the world's axes."""
    rows = run.seen.row
    frames = len(run.times)
    rays = unit(alone)
    eye = run.T_world_cam[rows, :3, 3]
    trust = run.trust / size_m
    sideways = unit(np.cross(rays, run.T_world_cam[rows, None, :3, 1]))
    ahead = unit(rays[:, _LINKS].sum(2))
    to_pinch = unit(pinch(rays))
    thumb, index = (_along(to_pinch, rows, np.array([tip]), frames) for tip in (THUMB_TIP, INDEX_TIP))
    along_sigma = (_ALONG + _ALONG_A_LENGTH * lengths) / trust[:, _LINKS].min(2)
    return [
        *(
            (_along(across, rows, np.arange(21), frames), dot(across, eye[:, None]).ravel(), _ACROSS / trust.ravel())
            for across in (sideways, np.cross(rays, sideways))
        ),
        (_between(ahead, rows, frames), dot(ahead, _spans(alone)).ravel(), along_sigma.ravel()),
        ((thumb + index) / 2, dot(to_pinch, eye + pinch(alone)), _RANGE / trust.mean(1)),
        (thumb - index, np.zeros(len(rows)), _TIPS_APART / trust.mean(1)),
    ]


def _solve(normal: sparse.csr_array, right: np.ndarray) -> np.ndarray:
    lower = sparse.tril(normal, format="coo")
    band = np.zeros((3 * 63, len(right)), order="F")
    band[lower.row - lower.col, lower.col] = lower.data
    return solveh_banded(band, right, overwrite_ab=True, lower=True, check_finite=False)


def fit(run: Run, lengths: np.ndarray, size_m: float) -> np.ndarray:
    """The joints in the world's frame, for every frame of the run."""
    T = run.T_world_cam[run.seen.row]
    frames = len(run.times)
    alone = size_m * unit_hands(run.seen) @ T[:, :3, :3].mT
    terms = _seen_terms(run, alone, lengths, size_m)
    smooth = _smoothness(run.times)
    joints = interpolate(run.times, run.times[run.seen.row], (T[:, None, :3, 3] + alone).reshape(-1, 63)).ravel()
    wanted = np.concatenate([*(term[1] for term in terms), np.tile(size_m * lengths, frames)])
    sigma = np.concatenate([*(term[2] for term in terms), np.full(frames * len(lengths), size_m * _STRETCH)])
    for _ in range(_ITERATIONS):
        stretch = _between(unit(_spans(joints.reshape(-1, 21, 3))), np.arange(frames), frames)
        A = sparse.vstack([*(term[0] for term in terms), stretch])
        errors = wanted - A @ joints
        weights = 1 / (sigma * np.hypot(sigma, errors))
        normal = A.T @ sparse.diags_array(weights) @ A + smooth + _DAMPING * sparse.eye_array(len(joints))
        joints = joints + _solve(normal, A.T @ (weights * errors) - smooth @ joints)
    return joints.reshape(-1, 21, 3)
