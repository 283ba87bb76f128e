"""What is behind the person: from other frames where they show it, and else by inpainting."""

import cv2
import numpy as np

from umi_tools.core.blobs import Blobs
from umi_tools.core.geometry import inverse, norm, transform
from umi_tools.core.hand import HandTrack, pinch
from umi_tools.core.tracks import PoseTrack, World
from umi_tools.core.vision.images import as_rgb
from umi_tools.core.vision.lens import Lens

from .segmentation import Masks

_APART_S = 0.5, -0.5, 1, -1, 2, -2, 3, -3, 5, -5
_BELOW_THE_HANDS_M = 0.02
_FARTHEST_M = 3.0
_HELD_M = 0.09  # Around a pinch in another frame, there may be something that is carried.
_RING_PX = 5
_SAME_LOOK = 14.0  # Of 255, in the ring around the hole.


def _work_surface(hands: list[HandTrack], poses: PoseTrack) -> float:
    if poses.world == World.TABLE_TAG:
        return 0.0
    heights = np.concatenate([transform(poses.T_world_cam[:, None], hand.joints)[..., 2].ravel() for hand in hands])
    return float(np.nanpercentile(heights, 2)) - _BELOW_THE_HANDS_M if np.isfinite(heights).any() else 0.0


class Filler:
    """Other frames are laid over this one as though the scene were the table's plane."""

    def __init__(self, images: Blobs, masks: Masks, hands: list[HandTrack], poses: PoseTrack, lens: Lens) -> None:
        self._images = images
        self._masks = masks
        self._hands = hands
        self._poses = poses
        self._lens = lens
        self._height = _work_surface(hands, poses)
        self._rays = lens.rays(np.stack(np.meshgrid(*map(np.arange, lens.size)), -1))

    def _on_the_surface(self, row: int) -> np.ndarray:
        T = self._poses.T_world_cam[row]
        rays = self._rays @ T[:3, :3].T
        drop = T[2, 3] - self._height
        return T[:3, 3] + rays * (drop / np.maximum(-rays[..., 2:], abs(drop) / _FARTHEST_M + 1e-9))

    def _seen_from(self, row: int, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """That frame's colour at each point, and whether it shows the point itself."""
        hidden = cv2.dilate(self._masks[row].astype(np.uint8), None, iterations=_RING_PX)
        for where in (pinch(hand.joints[row]) for hand in self._hands if hand.known[row]):
            centre = self._lens.project(where).clip(-1e4, 1e4).astype(int).tolist()
            cv2.circle(hidden, centre, int(_HELD_M * self._lens.focal[0] / norm(where)), 1, -1)
        local = transform(inverse(self._poses.T_world_cam[row]), points)
        pixels = self._lens.project(local).astype(np.float32)
        rgb = cv2.remap(as_rgb(self._images[row]), pixels, None, cv2.INTER_LINEAR)
        return rgb, self._lens.sees(local) & (cv2.remap(hidden, pixels, None, cv2.INTER_NEAREST) == 0)

    def _others(self, row: int) -> list[int]:
        times = self._poses.times
        rows = np.searchsorted(times, times[row] + np.array(_APART_S)).clip(max=len(times) - 1)
        posed = np.isfinite(self._poses.T_world_cam[:, 0, 0]) & ~self._poses.lost
        return [other for other in dict.fromkeys(rows.tolist()) if posed[other] and posed[row] and other != row]

    def filled(self, row: int) -> np.ndarray:
        rgb = as_rgb(self._images[row]).copy()
        hole = self._masks[row]
        ring = (cv2.dilate(hole.astype(np.uint8), None, iterations=_RING_PX) > 0) & ~hole
        points = self._on_the_surface(row)
        for other in self._others(row):
            if not hole.any():
                return rgb
            theirs, shown = self._seen_from(other, points)
            gaps = rgb[ring & shown].astype(float) - theirs[ring & shown]
            if len(gaps) and np.abs(gaps).mean() < _SAME_LOOK:
                rgb[hole & shown] = (theirs[hole & shown] + np.median(gaps, axis=0)).clip(0, 255)
                hole = hole & ~shown
        return cv2.inpaint(rgb, hole.astype(np.uint8), _RING_PX, cv2.INPAINT_TELEA)
