"""What the tracker saw: points, in keyframes."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from umi_tools.core.blobs import Blobs
from umi_tools.core.table import Table


@dataclass(frozen=True)
class Sightings(Table):
    keyframe: np.ndarray
    point: np.ndarray
    pixels: np.ndarray
    sigma: np.ndarray  # In pixels.

    @classmethod
    def none(cls) -> "Sightings":
        return cls(np.zeros(0, int), np.zeros(0, int), np.zeros((0, 2)), np.zeros(0))

    def by_point(self) -> "Sightings":
        return self.rows(np.lexsort((self.keyframe, self.point)))

    def times_seen(self) -> np.ndarray:
        """For each row, how many rows have its point."""
        return np.bincount(self.point)[self.point]


@dataclass(frozen=True)
class Tracks:
    size: tuple[int, int]  # Of the images that were tracked, which may be smaller than the video's.
    times: np.ndarray  # Of the keyframes.
    seen: Sightings
    jpegs: Blobs | list[bytes]  # The keyframes, smoothed for patches.

    @property
    def points(self) -> int:
        return int(self.seen.point.max(initial=-1)) + 1

    def image(self, keyframe: int) -> np.ndarray:
        return cv2.imdecode(np.frombuffer(self.jpegs[keyframe], np.uint8), cv2.IMREAD_GRAYSCALE)

    def only(self, keyframes: np.ndarray) -> "Tracks":
        seen = self.seen.rows(np.isin(self.seen.keyframe, keyframes))
        seen = replace(seen, keyframe=np.searchsorted(keyframes, seen.keyframe))
        return Tracks(self.size, self.times[keyframes], seen, [self.jpegs[k] for k in keyframes])

    def renumbered(self) -> "Tracks":
        """Without the points that are seen only once."""
        seen = self.seen.rows(self.seen.times_seen() > 1)
        return replace(self, seen=replace(seen, point=np.unique(seen.point, return_inverse=True)[1]).by_point())

    def blind_at(self, times: np.ndarray) -> "Tracks":
        return replace(self, seen=self.seen.rows(~np.isin(self.times, times)[self.seen.keyframe]))
