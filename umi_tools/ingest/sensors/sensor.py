"""A stream as it was logged, which gives its values at any times of its own clock."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import soundfile

from umi_tools.core.findings import UmiError
from umi_tools.core.maths.spans import nearest
from umi_tools.core.streams import Resampling, Stream, image_stream
from umi_tools.core.vision.images import shrink

from .options import StreamOptions

_RATE_FROM = 100_000  # Samples.
_GAP_PERIODS = 3.5
_SHORTEST_GAP_S = 0.03  # A logger on a computer stamps in bursts.


def window_length(hz: float, fps: float) -> int:
    return int(np.ceil(hz / fps - 0.01))


def covered(times: np.ndarray, t: np.ndarray, period_s: float) -> np.ndarray:
    """Whether each `t` is between samples that are not far apart, or just beyond an end."""
    after = np.searchsorted(times, t).clip(1, len(times) - 1)
    is_close = times[after] - times[after - 1] <= max(_GAP_PERIODS * period_s, _SHORTEST_GAP_S)
    is_within = (t >= times[0]) & (t <= times[-1])
    return (is_close & is_within) | (np.minimum(np.abs(times[after] - t), np.abs(times[after - 1] - t)) <= period_s)


@dataclass(frozen=True, eq=False)
class Sensor(ABC):
    name: str
    source: str  # Its path within the session.
    options: StreamOptions

    @property
    @abstractmethod
    def span_s(self) -> tuple[float, float]: ...

    @property
    @abstractmethod
    def hz(self) -> float: ...

    @abstractmethod
    def has(self, t: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def at(self, t: np.ndarray, fps: float) -> Stream:
        """A row for each time. Where it has nothing, a row may be anything."""


@dataclass(frozen=True, eq=False)
class _Stamped(Sensor, ABC):
    times: np.ndarray

    @property
    def span_s(self) -> tuple[float, float]:
        return float(self.times[0]), float(self.times[-1])

    @cached_property
    def hz(self) -> float:
        """Over several samples, since stamps may come in bursts."""
        stride = min(16, max(len(self.times) // 8, 1))
        return stride / float(np.median(np.diff(self.times[:_RATE_FROM:stride])))

    def has(self, t: np.ndarray) -> np.ndarray:
        return covered(self.times, t, 1 / self.hz)


@dataclass(frozen=True, eq=False)
class Readings(_Stamped):
    values: np.ndarray
    names: list[str]
    unit: str

    def interpolated(self, t: np.ndarray) -> np.ndarray:
        after = np.searchsorted(self.times, t).clip(1, len(self.times) - 1)
        share = ((t - self.times[after - 1]) / (self.times[after] - self.times[after - 1])).clip(0, 1)[..., None]
        return (self.values[after - 1] * (1 - share) + self.values[after] * share).astype(self.values.dtype)

    def has(self, t: np.ndarray) -> np.ndarray:
        return super().has(t) & np.isfinite(self.interpolated(t)).all(-1)

    def at(self, t: np.ndarray, fps: float) -> Stream:
        if not self.options.window:
            return Stream(self.interpolated(t), self.unit, Resampling.LINEAR, {"names": self.names})
        ago_s = np.arange(window_length(self.hz, fps))[::-1] / self.hz
        return Stream(np.nan_to_num(self.interpolated(t[:, None] - ago_s)), self.unit, Resampling.WINDOW)


@dataclass(frozen=True, eq=False)
class Pictures(_Stamped):
    paths: list[Path]

    def image(self, index: int) -> np.ndarray:
        """Height, width and channels. Only 8-bit images are shrunk: a mean of depths is no depth."""
        path = self.paths[index]
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED) if path.stat().st_size else None
        if image is None:
            raise UmiError("bad_stream", "It is not an image that can be read.", "Take it out of the folder.", path)
        if image.dtype != np.uint8:
            return np.atleast_3d(image)[..., :1]
        rgb = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_BGR2RGB)
        scale = min(self.options.side / max(rgb.shape), 1)
        return shrink(rgb, (max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1)))

    def at(self, t: np.ndarray, fps: float) -> Stream:
        wanted, rows = np.unique(nearest(self.times, t), return_inverse=True)
        first = self.image(0)
        images = list(map(self.image, wanted))
        for index, image in zip(wanted, images, strict=True):
            if (image.shape, image.dtype) != (first.shape, first.dtype):
                message = "It is unlike the folder's first image."
                raise UmiError("bad_stream", message, "Take it out.", self.paths[index])
        return image_stream(np.array(images)[rows], self.options.unit)


def sound_windows(samples: np.ndarray, first_s: float, hz: float, t: np.ndarray, fps: float) -> Stream:
    """The samples up to each time, for each channel. Silence where there are none."""
    taken = np.rint((t - first_s) * hz).astype(int)[:, None] + np.arange(1 - window_length(hz, fps), 1)
    padded = np.pad(samples, ((1, 1), (0, 0)))
    windows = padded[(taken + 1).clip(0, len(samples) + 1)]
    return Stream(windows, f"full scale, at {hz:g} Hz", Resampling.WINDOW, observed=True)


@dataclass(frozen=True, eq=False)
class Sound(Sensor):
    path: Path
    sample_hz: int
    samples: int

    @property
    def hz(self) -> float:
        return self.sample_hz

    @property
    def span_s(self) -> tuple[float, float]:
        first_s = self.options.first_sample_s or 0.0
        return first_s, first_s + self.samples / self.hz

    def has(self, t: np.ndarray) -> np.ndarray:
        return (t >= self.span_s[0]) & (t <= self.span_s[1])

    def at(self, t: np.ndarray, fps: float) -> Stream:
        start, stop = ((t[[0, -1]] + [-2 / fps, 1 / fps] - self.span_s[0]) * self.hz).clip(0, self.samples).astype(int)
        samples = soundfile.read(self.path, start=start, stop=stop, dtype="float32", always_2d=True)[0]
        return sound_windows(samples, self.span_s[0] + start / self.hz, self.hz, t, fps)
