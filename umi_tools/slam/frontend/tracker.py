"""Follows corners by optical flow, and at keyframes pins each to its first patch, since chained flow drifts."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from umi_tools.core.blobs import Blobs
from umi_tools.core.geometry import exp
from umi_tools.core.imu import Imu
from umi_tools.core.maths.table import Table
from umi_tools.core.vision.camera import Camera
from umi_tools.core.vision.feature_tracks import Sightings, Tracks, isotropic
from umi_tools.core.vision.images import shrink

from . import patches
from .corners import new_corners

_FLOW_HZ = 20
_UNAIDED_FLOW_HZ = 30  # With no gyroscope to say where to look.
_KEYFRAME_HZ = 5
_MOST_TRACKS = 320
_FEWEST_TRACKS = 120  # With no IMU to fall back on.
_TALLEST_PX = 1100
_TALLEST_FLOW_PX = 600
_WIDEST_RAD = np.radians(84)
_LEAST_TEXTURE = 1e-4  # OpenCV's own default. With no IMU, a faint patch is better than none.
_FLOW_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.05)


@dataclass(frozen=True)
class _Live(Table):
    point: np.ndarray
    pixels: np.ndarray
    drift: np.ndarray  # Pixels a second that the gyroscope did not explain in the last step.
    pinned: np.ndarray  # The pixel at the last keyframe.
    warps: np.ndarray
    patches: np.ndarray

    @classmethod
    def started(cls, image: np.ndarray, pixels: np.ndarray, first_point: int) -> "_Live":
        points = first_point + np.arange(len(pixels))
        warps = np.tile(np.eye(2), (len(pixels), 1, 1))
        return cls(points, pixels, np.zeros_like(pixels), pixels, warps, patches.cut(image, pixels))


def _halved(size: tuple[int, int], tallest: int) -> tuple[int, int]:
    return size if min(size) <= tallest else _halved((size[0] // 2, size[1] // 2), tallest)


class Tracker:
    """Give it every frame in order, then call `finish`. The camera need only be roughly right."""

    def __init__(
        self, camera: Camera, imu: Imu | None, fps: float, masked: np.ndarray | None, most_tracks: int = _MOST_TRACKS
    ) -> None:
        self._most_tracks = most_tracks
        self._size = _halved(camera.lens.size, _TALLEST_PX)
        self._flow_size = _halved(self._size, _TALLEST_FLOW_PX)
        self._scale = np.divide(self._size, self._flow_size)
        self._camera = camera.resized(self._size)
        self._imu = imu
        self._least_texture = _LEAST_TEXTURE if imu else _LEAST_TEXTURE / 100
        self._slack_s = 0.5 / fps
        self._usable = self._ever_usable = self._usable_area(masked)
        self._live = _Live.started(np.zeros(self._size[::-1], np.uint8), np.zeros((0, 2)), 0)
        self._points = 0
        self._flow_s = -np.inf
        self._flow_image = np.zeros(0)
        self._turn = np.eye(3)  # Since the last keyframe.
        self._times: list[float] = []
        self._seen = [Sightings.none()]
        self._jpegs = Blobs()
        self._last: tuple[float, np.ndarray] | None = None

    def _usable_area(self, masked: np.ndarray | None) -> np.ndarray:
        grid = np.stack(np.meshgrid(*map(np.arange, self._flow_size)), -1)
        rays = self._camera.lens.resized(self._flow_size).rays(grid)
        usable = (rays[..., 2] > np.cos(_WIDEST_RAD)).astype(np.uint8)
        if masked is not None:
            usable[shrink(masked, self._flow_size) > 0] = 0
        margin = np.ones((2 * int((patches.RADIUS + 3) / self._scale[0]) + 1,) * 2, np.uint8)
        return cv2.erode(usable, margin, borderValue=0)

    def avoid(self, mask: np.ndarray) -> None:
        """Leave this part of the image alone, in place of the last that was given. The mask may have any size."""
        self._usable = self._ever_usable * (cv2.resize(mask, self._flow_size) == 0)

    def add(self, time_s: float, luma: np.ndarray) -> None:
        if self._last and time_s <= self._last[0]:
            return
        self._last = time_s, luma
        if time_s - self._flow_s > 1 / (_FLOW_HZ if self._imu else _UNAIDED_FLOW_HZ) - self._slack_s:
            keyframe = not self._times or time_s - self._times[-1] > self._interval_s(time_s) - self._slack_s
            self._step(time_s, luma, keyframe)

    def _interval_s(self, time_s: float) -> float:
        """Between keyframes: shorter where the IMU is absent, has a gap or is ringing, and so cannot fill it in."""
        if self._imu is None:
            return 0.5 / _KEYFRAME_HZ
        start, end = np.array(time_s - 0.06), np.array(time_s + 0.06)
        if self._imu.missing_s(start, end) > 0.02 or self._imu.knock_variance(start, end).any():
            return 0
        return 1 / _KEYFRAME_HZ

    def finish(self) -> Tracks:
        if self._last and self._last[0] > self._times[-1]:
            self._step(*self._last, keyframe=True)
        times = np.array(self._times)
        tracks = Tracks(self._size, times, Sightings.joined(self._seen), self._jpegs, np.arange(len(times)))
        tracks = tracks.renumbered()
        # A track's first sighting is its patch, which has the same noise as the next sighting.
        first = tracks.seen.first_rows()
        tracks.seen.whitening[first] = tracks.seen.whitening[first + 1]
        return tracks

    def _step(self, time_s: float, luma: np.ndarray, keyframe: bool) -> None:
        image = shrink(luma, self._size)
        flow_image = np.array(shrink(image, self._flow_size))
        if len(self._live) and time_s > self._flow_s:
            self._flow(time_s, flow_image)
        self._flow_s = time_s
        self._flow_image = flow_image
        if keyframe:
            image = patches.smoothed(image)
            self._pin(image)
            self._replenish(image)
            self._times.append(time_s)
            self._jpegs.append(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes())

    def _felt_turn(self, time_s: float) -> np.ndarray:
        if self._imu is None:
            return np.eye(3)
        start, end = np.array([self._flow_s, time_s]) + self._camera.imu_delay_s
        return exp(self._imu.turn(np.array(start), np.array(end)) @ self._camera.T_imu_cam[:3, :3])

    def _flow(self, time_s: float, image: np.ndarray) -> None:
        live = self._live
        lens = self._camera.lens
        step_s = time_s - self._flow_s
        turn = self._felt_turn(time_s)
        turned = lens.project(lens.rays(live.pixels) @ turn)
        before = self._to_flow(live.pixels).astype(np.float32)
        guess = self._to_flow(turned + live.drift * step_s).astype(np.float32)
        after, found, _ = cv2.calcOpticalFlowPyrLK(
            self._flow_image, image, before, guess, winSize=(13, 13), maxLevel=3,
            criteria=_FLOW_CRITERIA, flags=cv2.OPTFLOW_USE_INITIAL_FLOW, minEigThreshold=self._least_texture,
        )  # fmt: skip
        column, row = np.clip(after.round(), 0, np.array(self._flow_size) - 1).astype(int).T
        pixels = self._from_flow(after)
        live = replace(live, pixels=pixels, drift=(pixels - turned) / step_s)
        self._live = live.rows((found.ravel() > 0) & (self._usable[row, column] > 0))
        self._turn = self._turn @ turn

    def _to_flow(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels + 0.5) / self._scale - 0.5

    def _from_flow(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels + 0.5) * self._scale - 0.5

    def _pin(self, image: np.ndarray) -> None:
        live = self._live
        lens = self._camera.lens
        warps = lens.local_warps(live.pinned, lambda rays: lens.project(rays @ self._turn)) @ live.warps
        found = patches.align(image, live.patches, live.pixels, warps, reach_px=3 * self._scale[0])
        self._live = replace(live, pixels=found.pixels, pinned=found.pixels, warps=found.warps).rows(found.good)
        self._record(self._live, found.whitening[found.good])
        self._turn = np.eye(3)

    def _replenish(self, image: np.ndarray) -> None:
        wanted = self._most_tracks - len(self._live)
        if wanted < self._most_tracks // 20:
            return
        needed = 0 if self._imu else _FEWEST_TRACKS - len(self._live)
        corners = new_corners(self._flow_image, self._usable, self._to_flow(self._live.pixels), wanted, needed)
        new = _Live.started(image, self._from_flow(corners).round(), self._points)
        self._record(new, isotropic(1.0, len(new)))
        self._live = _Live.joined([self._live, new])
        self._points += len(new)

    def _record(self, live: _Live, whitening: np.ndarray) -> None:
        self._seen.append(Sightings(np.full(len(live), len(self._times)), live.point, live.pixels, whitening))
