"""What the tracker saw: points, in keyframes."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from umi_tools.core.blobs import Blobs
from umi_tools.core.maths.table import Table


def isotropic(sigma_px: float, count: int) -> np.ndarray:
    """The whitening of sightings that are equally sure in every direction."""
    return np.tile(np.eye(2) / sigma_px, (count, 1, 1))


@dataclass(frozen=True)
class Sightings(Table):
    keyframe: np.ndarray
    point: np.ndarray
    pixels: np.ndarray
    whitening: np.ndarray  # 2x2, from an error in pixels to one in sigmas. A point on an edge is sure only across it.

    @classmethod
    def none(cls) -> "Sightings":
        return cls(np.zeros(0, int), np.zeros(0, int), np.zeros((0, 2)), np.zeros((0, 2, 2)))

    def by_point(self) -> "Sightings":
        return self.rows(np.lexsort((self.keyframe, self.point)))

    def times_seen(self) -> np.ndarray:
        """For each row, how many rows have its point."""
        return np.bincount(self.point)[self.point]

    def first_rows(self) -> np.ndarray:
        """The first row of each point that is seen. The rows must be in order of point."""
        return np.flatnonzero(np.diff(self.point, prepend=-1))

    def in_keyframes(self, keyframes: np.ndarray) -> "Sightings":
        """Those in these keyframes, which are then counted from zero."""
        seen = self.rows(np.isin(self.keyframe, keyframes))
        return replace(seen, keyframe=np.searchsorted(keyframes, seen.keyframe))


@dataclass(frozen=True)
class Tracks:
    size: tuple[int, int]  # Of the images that were tracked, which may be smaller than the video's.
    times: np.ndarray  # Of the keyframes.
    seen: Sightings  # In order of point, then keyframe.
    jpegs: Blobs  # Smoothed for patches.
    jpeg_of_keyframe: np.ndarray

    @property
    def points(self) -> int:
        return int(self.seen.point.max(initial=-1)) + 1

    def image(self, keyframe: int) -> np.ndarray:
        jpeg = self.jpegs[self.jpeg_of_keyframe[keyframe]]
        return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)

    def only(self, keyframes: np.ndarray) -> "Tracks":
        seen = self.seen.in_keyframes(keyframes)
        return Tracks(self.size, self.times[keyframes], seen, self.jpegs, self.jpeg_of_keyframe[keyframes])

    def renumbered(self) -> "Tracks":
        """Without the points that are seen only once."""
        seen = self.seen.rows(self.seen.times_seen() > 1)
        numbers = np.unique(seen.point, return_inverse=True)[1]
        return replace(self, seen=replace(seen, point=numbers).by_point())

    def blind_at(self, times: np.ndarray) -> "Tracks":
        blind = np.isin(self.times, times)
        return replace(self, seen=self.seen.rows(~blind[self.seen.keyframe]))
