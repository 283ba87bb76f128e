"""A lens from views of a flat board."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import exp, log, norm, pose, transform
from umi_tools.core.vision import tags
from umi_tools.core.vision.lens import Lens

from .boards import BoardView

_FEWEST_VIEWS = 4
_LENS = 10
_SIGMAS = np.array([1e4, 1e4, 1e4, 1e4, 1, 0.5, 0.2, 0.1, 0.002, 0.002])  # Keep unseen terms small.


@dataclass(frozen=True)
class LensFit:
    lens: Lens
    views: int
    rms_px: float
    focal_sigma_px: float
    centre_sigma_px: float
    coverage: float  # The share of the image's cells that some corner was in.


def _errors(lens: Lens, T_cam_board: np.ndarray, view: BoardView) -> np.ndarray:
    return lens.project(transform(T_cam_board, view.points)) - view.pixels


def _first_guess(views: list[BoardView], size: tuple[int, int]) -> tuple[Lens, list[np.ndarray]]:
    """The ideal fisheye or near-pinhole under which the boards look flattest."""
    centre = ((size[0] - 1) / 2, (size[1] - 1) / 2)
    guesses = []
    for focal in max(size) * np.geomspace(0.22, 2.5, 12):
        for radial in ((0.0, 0.0, 0.0, 0.0), (1 / 3, 2 / 15, 0.0, 0.0)):
            lens = Lens(size, (focal, focal), centre, radial)
            poses = [tags.locate_points(view.points, lens.rays(view.pixels)) for view in views]
            misses = [norm(_errors(lens, T, view)).mean() for T, view in zip(poses, views, strict=True)]
            guesses.append((np.median(misses), lens, poses))
    return min(guesses, key=lambda guess: guess[0])[1:]


def _refined(lens: Lens, poses: list[np.ndarray], views: list[BoardView]) -> tuple[Lens, list[np.ndarray], np.ndarray]:
    """Also gives the lens's sigmas, for a pixel of noise."""

    def unpacked(x: np.ndarray) -> tuple[Lens, list[np.ndarray]]:
        each = x[_LENS:].reshape(-1, 6)
        return lens.with_packed(x[:_LENS]), list(pose(exp(each[:, :3]), each[:, 3:]))

    def errors(x: np.ndarray) -> np.ndarray:
        trial, placed = unpacked(x)
        seen = (_errors(trial, T, view).ravel() for T, view in zip(placed, views, strict=True))
        return np.concatenate([*seen, (x[:_LENS] - lens.packed) / _SIGMAS])

    start = np.concatenate([lens.packed, *(np.r_[log(T[:3, :3]), T[:3, 3]] for T in poses)])
    result = least_squares(errors, start, loss="soft_l1", x_scale="jac", ftol=1e-5, max_nfev=40)
    return *unpacked(result.x), np.sqrt(np.diag(np.linalg.pinv(result.jac.T @ result.jac, rcond=1e-18))[:_LENS])


def fit_lens(views: list[BoardView], size: tuple[int, int]) -> LensFit:
    if len(views) >= _FEWEST_VIEWS:
        lens, poses = _first_guess(views, size)
    while len(views) >= _FEWEST_VIEWS:
        lens, poses, sigmas = _refined(lens, poses, views)
        misses = (norm(_errors(lens, T, view)) for T, view in zip(poses, views, strict=True))
        each = np.sqrt([np.mean(miss**2) for miss in misses])
        kept = np.flatnonzero(each < max(3 * np.median(each), 0.5))
        if len(kept) == len(views):
            rms = float(np.sqrt(np.average(each**2, weights=[len(view.points) for view in views])))
            cells = np.unique(np.concatenate([view.pixels for view in views]) * [8, 6] // size, axis=0)
            return LensFit(lens, len(views), rms, rms * sigmas[:2].max(), rms * sigmas[2:4].max(), len(cells) / 48)
        views = [views[index] for index in kept]
        poses = [poses[index] for index in kept]
    message = f"The board was found well in {len(views)} view(s), and {_FEWEST_VIEWS} are needed."
    remedy = "Check --chessboard (inner corners) or --charuco (squares), and film it sharp and whole."
    raise UmiError("no_board", message, remedy)
