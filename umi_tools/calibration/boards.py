"""Finds a calibration board's corners in an image."""

from dataclasses import dataclass

import cv2
import numpy as np

from umi_tools.core.findings import UmiError

_FEWEST_CORNERS = 12
_SEARCH_PX = 1100


@dataclass(frozen=True)
class BoardView:
    points: np.ndarray  # On the board, in squares.
    pixels: np.ndarray


def _sharpened(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    gaps = np.linalg.norm(pixels[:, None] - pixels, axis=-1) + np.diag(np.full(len(pixels), np.inf))
    radius = int(np.clip(gaps.min() / 4, 2, 8))
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.005)
    sharp = cv2.cornerSubPix(image, pixels.astype(np.float32), (radius, radius), (-1, -1), stop)
    return sharp.reshape(-1, 2).astype(float)


def find_chessboard(image: np.ndarray, corners: tuple[int, int] | None) -> BoardView | None:
    """With no count of inner corners, the largest regular grid is taken: a lens needs no whole board."""
    scale = min(_SEARCH_PX / max(image.shape), 1)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    flags = cv2.CALIB_CB_EXHAUSTIVE | (0 if corners else cv2.CALIB_CB_LARGER)
    found, pixels, layout = cv2.findChessboardCornersSBWithMeta(small, corners or (4, 3), flags)
    if found:
        corners = layout.shape[::-1]
    elif corners:  # The older finder copes better with a fisheye's bent rows.
        found, pixels = cv2.findChessboardCorners(small, corners)
    if not (found and corners):
        return None
    points = np.array([[x, y, 0.0] for y in range(corners[1]) for x in range(corners[0])])
    return BoardView(points, _sharpened(image, (pixels.reshape(-1, 2) + 0.5) / scale - 0.5))


def find_charuco(image: np.ndarray, squares: tuple[int, int], dictionary: str) -> BoardView | None:
    names = {name.removeprefix("DICT_").upper(): name for name in dir(cv2.aruco) if name.startswith("DICT_")}
    if (name := names.get(dictionary.upper().removeprefix("DICT_"))) is None:
        raise UmiError("bad_setting", "There is no such dictionary.", f"Use one of: {', '.join(names)}.", dictionary)
    board = cv2.aruco.CharucoBoard(squares, 1.0, 0.75, cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name)))
    for older_layout in (False, True):  # OpenCV changed it for boards with an even number of rows.
        board.setLegacyPattern(older_layout)
        pixels, ids, _, _ = cv2.aruco.CharucoDetector(board).detectBoard(image)
        points = board.getChessboardCorners()[[] if ids is None else ids.ravel()].astype(float)
        if len(points) >= _FEWEST_CORNERS and np.linalg.matrix_rank(points - points[0]) == 2:
            return BoardView(points, _sharpened(image, pixels.reshape(-1, 2)))
    return None
