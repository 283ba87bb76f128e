"""Follows corners by optical flow, and at keyframes pins each to its first patch, since chained flow drifts."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from umi_tools.core.blobs import Blobs
from umi_tools.core.camera import Camera
from umi_tools.core.geometry import exp, norm
from umi_tools.core.images import shrink
from umi_tools.core.imu import Imu
from umi_tools.core.table import Table

from . import patches
from .tracks import Sightings, Tracks

_FLOW_HZ, _KEYFRAME_HZ = 20, 5
_MOST_TRACKS = 320
_TALLEST_PX, _TALLEST_FLOW_PX = 1100, 600
_WIDEST_RAD = np.radians(84)


@dataclass(frozen=True)
class _Live(Table):
    point: np.ndarray
    pixels: np.ndarray
    drift: np.ndarray  # Pixels a second that the gyroscope did not explain in the last step.
    pinned: np.ndarray  # The pixel at the last keyframe.
    warps: np.ndarray
    patches: np.ndarray


def _halved(size: tuple[int, int], tallest: int) -> tuple[int, int]:
    return size if min(size) <= tallest else _halved((size[0] // 2, size[1] // 2), tallest)


class Tracker:
    """Give it every frame in order, then call `finish`. The camera need only be roughly right."""

    def __init__(self, camera: Camera, imu: Imu | None, fps: float, masked: np.ndarray | None) -> None:
        self._size = _halved(camera.lens.size, _TALLEST_PX)
        self._flow_size = _halved(self._size, _TALLEST_FLOW_PX)
        self._scale = np.divide(self._size, self._flow_size)
        self._camera, self._imu, self._slack_s = camera.resized(self._size), imu, 0.5 / fps
        self._usable = self._ever_usable = self._usable_area(masked)
        self._stuck = np.zeros_like(self._usable)  # For how many more keyframes each place is left alone.
        self._live = self._started(np.zeros(self._size[::-1], np.uint8), np.zeros((0, 2)), 0)
        self._points, self._flow_s, self._turn = 0, -np.inf, np.eye(3)
        self._flow_image = np.zeros(0)
        self._times: list[float] = []
        self._seen, self._jpegs = [Sightings.none()], Blobs()
        self._last: tuple[float, np.ndarray] | None = None

    def _usable_area(self, masked: np.ndarray | None) -> np.ndarray:
        grid = np.stack(np.meshgrid(*map(np.arange, self._flow_size)), -1)
        usable = (self._camera.lens.resized(self._flow_size).rays(grid)[..., 2] > np.cos(_WIDEST_RAD)).astype(np.uint8)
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
        if time_s - self._flow_s > 1 / _FLOW_HZ - self._slack_s:
            self._step(
                time_s, luma, not self._times or time_s - self._times[-1] > self._interval_s(time_s) - self._slack_s
            )

    def _interval_s(self, time_s: float) -> float:
        """Between keyframes: shorter where there is no IMU to fill it in."""
        if self._imu is None:
            return 0.5 / _KEYFRAME_HZ
        return 0 if self._imu.missing_s(np.array(time_s - 0.06), np.array(time_s + 0.06)) > 0.02 else 1 / _KEYFRAME_HZ

    def finish(self) -> Tracks:
        if self._last and self._last[0] > self._times[-1]:
            self._step(*self._last, keyframe=True)
        return Tracks(self._size, np.array(self._times), Sightings.joined(self._seen), self._jpegs).renumbered()

    def _step(self, time_s: float, luma: np.ndarray, keyframe: bool) -> None:
        image = shrink(luma, self._size)
        flow_image = np.array(shrink(image, self._flow_size))
        if len(self._live) and time_s > self._flow_s:
            self._flow(time_s, flow_image)
        self._flow_s, self._flow_image = time_s, flow_image
        if keyframe:
            image = patches.smoothed(image)
            self._pin(image)
            self._replenish(image)
            self._times.append(time_s)
            self._jpegs.append(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes())

    def _flow(self, time_s: float, image: np.ndarray) -> None:
        live, lens, turn, step_s = self._live, self._camera.lens, np.eye(3), time_s - self._flow_s
        if self._imu:
            start, end = np.array([self._flow_s, time_s]) + self._camera.imu_delay_s
            turn = exp(self._imu.turn(np.array(start), np.array(end)) @ self._camera.T_imu_cam[:3, :3])
        turned = lens.project(lens.rays(live.pixels) @ turn)
        before, guess = (self._to_flow(p).astype(np.float32) for p in (live.pixels, turned + live.drift * step_s))
        after, found, _ = cv2.calcOpticalFlowPyrLK(
            self._flow_image, image, before, guess, winSize=(13, 13), maxLevel=3,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.05), flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )  # fmt: skip
        column, row = np.clip(after.round(), 0, np.array(self._flow_size) - 1).astype(int).T
        pixels = (after + 0.5) * self._scale - 0.5
        live = replace(live, pixels=pixels, drift=(pixels - turned) / step_s)
        self._live, self._turn = live.rows((found.ravel() > 0) & (self._usable[row, column] > 0)), self._turn @ turn

    def _to_flow(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels + 0.5) / self._scale - 0.5

    def _pin(self, image: np.ndarray) -> None:
        live, lens = self._live, self._camera.lens
        warps = lens.local_warps(live.pinned, lambda rays: lens.project(rays @ self._turn)) @ live.warps
        found = patches.align(image, live.patches, live.pixels, warps, reach_px=3 * self._scale[0])
        # What stays put while the scene moves is part of the gripper, or in it.
        moved = norm(found.pixels - live.pinned)
        stuck = found.good & (moved < 0.8) & (np.percentile(np.r_[moved[found.good], 0], 75) > 8)
        self._stuck = cv2.subtract(self._stuck, 1)
        self._blot(self._stuck, found.pixels[stuck], 10)
        kept = found.good & ~stuck
        self._live = replace(live, pixels=found.pixels, pinned=found.pixels, warps=found.warps).rows(kept)
        self._record(self._live, found.sigma[kept])
        self._turn = np.eye(3)

    def _spacing(self) -> int:
        return min(self._flow_size) // 36

    def _blot(self, image: np.ndarray, pixels: np.ndarray, value: int) -> None:
        for centre in self._to_flow(pixels).round().astype(int).tolist():
            cv2.circle(image, centre, self._spacing(), value, -1)

    def _replenish(self, image: np.ndarray) -> None:
        wanted = _MOST_TRACKS - len(self._live)
        if wanted < _MOST_TRACKS // 20:
            return
        free = self._usable * (self._stuck == 0)
        self._blot(free, self._live.pixels, 0)
        corners = cv2.goodFeaturesToTrack(self._flow_image, wanted, 0.002, self._spacing(), mask=free, blockSize=5)
        if corners is not None:
            new = self._started(image, ((corners.reshape(-1, 2) + 0.5) * self._scale - 0.5).round(), self._points)
            self._record(new, np.full(len(new), 0.1))
            self._live, self._points = _Live.joined([self._live, new]), self._points + len(new)

    @staticmethod
    def _started(image: np.ndarray, pixels: np.ndarray, first: int) -> _Live:
        warps = np.tile(np.eye(2), (len(pixels), 1, 1))
        return _Live(first + np.arange(len(pixels)), pixels, 0 * pixels, pixels, warps, patches.cut(image, pixels))

    def _record(self, live: _Live, sigma: np.ndarray) -> None:
        self._seen.append(Sightings(np.full(len(live), len(self._times)), live.point, live.pixels, sigma))
