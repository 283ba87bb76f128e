"""LeRobot's videos. Each episode is encoded by itself, so it can be copied to a later dataset without loss."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from umi_tools.core.vision.images import Image, as_rgb

_X264 = "stitchable=1:cpu-independent=1"  # Without the second, its rate control rounds by the processor's own routines.
_OPTIONS = {"g": "2", "bf": "0", "crf": "15", "preset": "fast", "sc_threshold": "0", "x264-params": _X264}
_KEY_EVERY = 2
_PIXELS_A_FRAME = 32
_SAMPLED_EVERY = 5 * _KEY_EVERY
PIXELS_A_ROW = _PIXELS_A_FRAME / _SAMPLED_EVERY


DEPTH_PIXELS = "gray12le"
DEPTH_CODE = "12-bit depth code"  # The unit of a depth video's values.
_LARGEST_DEPTH_CODE = 4095


def encoded(images: Iterable[Image], shape: tuple[int, int], fps: int) -> Iterator[bytes]:
    encoder: Any = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width, encoder.pix_fmt, encoder.thread_count = *shape, "yuv420p", 1
    encoder.time_base = Fraction(1, fps)
    encoder.framerate = Fraction(fps)
    encoder.options = dict(_OPTIONS)
    for row, image in enumerate(images):
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(as_rgb(image)), format="rgb24")
        frame.pts = row
        yield from map(bytes, encoder.encode(frame))
    yield from map(bytes, encoder.encode(None))


class VideoFile:
    def __init__(self, path: Path, shape: tuple[int, int], fps: int) -> None:
        self._container = av.open(str(path.absolute()), "w", format="mp4")
        self._fps = fps
        self.frames = 0
        self._stream = self._container.add_mux_stream("h264", fps, width=shape[1], height=shape[0])
        self._decoder = av.CodecContext.create("h264", "r")
        self._random = np.random.default_rng(0)
        self._decoder.thread_count = 1

    def add(self, packets: Iterable[bytes]) -> np.ndarray:
        """One episode. Gives a sample of its pixels, for the statistics."""
        pixels = []
        for row, data in enumerate(packets):
            packet = av.Packet(data)
            for frame in self._decoder.decode(packet) if row % _SAMPLED_EVERY == 0 else ():
                pixels.append(self._random.choice(frame.to_ndarray(format="rgb24").reshape(-1, 3), _PIXELS_A_FRAME))
            packet.pts = packet.dts = self.frames
            packet.time_base = Fraction(1, self._fps)
            packet.duration = 1
            packet.is_keyframe = row % _KEY_EVERY == 0
            packet.stream = self._stream
            self.frames += 1
            self._container.mux(packet)
        return np.concatenate(pixels)[..., None, None] / 255

    def close(self) -> None:
        self._container.close()


class DepthVideoFile:
    """Lossless, so that the codes stay those that came."""

    def __init__(self, path: Path, shape: tuple[int, ...], fps: int) -> None:
        self._container = av.open(str(path.absolute()), "w", format="mp4")
        options = {"g": str(_KEY_EVERY), "x265-params": "lossless=1:bframes=0:log-level=none:pools=none"}
        self._stream: Any = self._container.add_stream("libx265", fps, options)
        self._stream.height, self._stream.width = shape
        self._stream.pix_fmt = DEPTH_PIXELS

    def add(self, codes: np.ndarray) -> None:
        for image in codes.reshape(-1, self._stream.height, self._stream.width):
            self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(image, format=DEPTH_PIXELS)))

    def close(self) -> None:
        self._container.mux(self._stream.encode())
        self._container.close()


def depths_of(values: np.ndarray, feature: dict[str, Any]) -> np.ndarray:
    """As LeRobot's loader gives them. A video has codes, spread over a range evenly or by the logarithm."""
    info = feature.get("info", {})
    if "video.depth_max" not in info:
        return values
    ends = np.array([info["video.depth_min"], info["video.depth_max"]])
    share = values / _LARGEST_DEPTH_CODE
    if info.get("video.use_log"):
        metres = np.exp(np.interp(share, [0, 1], np.log(ends + info["video.shift"]))) - info["video.shift"]
    else:
        metres = np.interp(share, [0, 1], ends)
    return metres * (1 if info.get("depth_unit") == "m" else 1e3)


def video_feature(shape: tuple[int, int], fps: int) -> dict[str, Any]:
    video = {"height": shape[0], "width": shape[1], "codec": "h264", "pix_fmt": "yuv420p", "is_depth_map": False}
    info = {f"video.{key}": value for key, value in (video | {"fps": fps, "channels": 3}).items()}
    return {
        "dtype": "video",
        "shape": [*shape, 3],
        "names": ["height", "width", "channels"],
        "info": info | {"has_audio": False},
    }
