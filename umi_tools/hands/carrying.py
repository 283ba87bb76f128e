"""Whether anything moves with a hand: the plainest sign that it holds something.

The view of the fingers is set beside another moment's in two ways: as if all had come along with the hand, and as if
all had stayed in the room. A small network, trained by `benchmarks/readout`, tells a thing from skin and shadow.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from umi_tools.core.blobs import Blobs
from umi_tools.core.geometry import cross, inverse, norm, pose, transform, unit
from umi_tools.core.hand import BONES, KNUCKLES, TIPS, palm_length
from umi_tools.core.vision.images import as_rgb
from umi_tools.core.vision.lens import Lens

from .detection.crops import Crop
from .detection.layers import Layers, relu

_SIDE_PX = 48
_HALF_SIDE_PALMS = 1.3
_LEAST_TRAVEL_PALMS = 0.25
_LONGEST_APART_S = 0.9
_STRIDES = 2, 2, 1, 1, 2


@dataclass(frozen=True)
class Glimpses:
    """Small JPEGs of some of a clip's frames."""

    rows: np.ndarray
    jpegs: Blobs
    size: tuple[int, int]


@dataclass(frozen=True)
class Move:
    """A short travel of a hand."""

    rows: slice
    carrying: float  # The logarithm of the odds that something comes along.


@dataclass(frozen=True)
class Moment:
    rgb: np.ndarray
    T_world_cam: np.ndarray
    joints: np.ndarray  # In the world.


def _motion_between(now: np.ndarray, then: np.ndarray) -> np.ndarray:
    """T_then_now of what the hand holds. The fingers say where it goes, and the whole hand how it turns."""
    U, _, Vh = np.linalg.svd((then - then.mean(0)).T @ (now - now.mean(0)))
    R = U @ np.diag([1, 1, np.linalg.det(U @ Vh)]) @ Vh
    return pose(R, then[2:13].mean(0) - R @ now[2:13].mean(0))


def compare_moments(now: Moment, then: Moment, lens: Lens) -> np.ndarray:
    """The network's input, in 8 bits: the fingers now, then with the hand, then with the room, and the skeleton."""
    joints = transform(inverse(now.T_world_cam), now.joints)
    middle = joints[[*TIPS[:3], *KNUCKLES[:2]]].mean(0)
    crop = Crop.facing(middle, np.array([0, -1, 0]), _HALF_SIDE_PALMS * palm_length(joints) / norm(middle))
    views = [crop.image(now.rgb, lens, _SIDE_PX)]
    for motion in (_motion_between(now.joints, then.joints), np.eye(4)):
        T_then_now = inverse(then.T_world_cam) @ motion @ now.T_world_cam
        views.append(crop.image(then.rgb, lens, _SIDE_PX, T_then_now @ np.diag([*[norm(middle)] * 3, 1])))
    skeleton = np.zeros((_SIDE_PX, _SIDE_PX), np.uint8)
    pixels = (crop.shares(joints) * _SIDE_PX - 0.5).clip(-1e3, 1e3).round().astype(np.int32)
    cv2.polylines(skeleton, list(pixels[BONES]), False, 128, 2)
    for tip in pixels[TIPS[:3]].tolist():
        cv2.circle(skeleton, tip, 1, 255, -1)
    return np.dstack([*views, skeleton])


def _carrying_odds(layers: Layers, views: np.ndarray) -> float:
    colours = np.log(views[..., :9] + np.float32(16))
    now, along, still = np.split(colours - colours[..., :3].mean(), 3, -1)
    cells = np.dstack([now, 2 * (along - now), 2 * (still - now), views[..., 9] / np.float32(128)])
    for number, stride in enumerate(_STRIDES):
        cells = relu(layers.convolve(f"convolution{number}", cells, stride))
    return layers.apply("answer", np.r_[cells.mean((0, 1)), cells.max((0, 1))]).item()


def find_moves(
    joints: np.ndarray, times: np.ndarray, T_world_cam: np.ndarray, glimpses: Glimpses, lens: Lens
) -> Iterator[Move]:
    """Each short travel of a hand across the view. Its `joints` are in the world, and NaN where they are not known."""
    layers = Layers.load("carrying")
    lens = lens.resized(glimpses.size)
    rows = glimpses.rows
    fingers = joints[rows][:, TIPS[:3]].mean(1)

    @lru_cache(2)
    def moment(glimpse: int) -> Moment:
        return Moment(as_rgb(glimpses.jpegs[glimpse]), T_world_cam[rows[glimpse]], joints[rows[glimpse]])

    first = 0
    for now in np.flatnonzero(np.isfinite(fingers[:, 0])).tolist():
        row = rows[now]
        lately = np.arange(max(first, np.searchsorted(times[rows], times[row] - _LONGEST_APART_S)), now)
        travel = norm(cross(fingers[lately] - fingers[now], unit(fingers[now] - T_world_cam[row, :3, 3])))
        if len(moved := lately[travel > _LEAST_TRAVEL_PALMS * palm_length(joints[row])]):
            first = now
            views = compare_moments(moment(now), moment(moved[-1]), lens)
            yield Move(slice(rows[moved[-1]], row + 1), _carrying_odds(layers, views))
