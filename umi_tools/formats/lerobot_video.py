"""LeRobot's videos. Each episode is encoded by itself, so it can be copied to a later dataset without loss."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from umi_tools.core.images import Image, as_rgb

_OPTIONS = {"g": "2", "bf": "0", "crf": "15", "preset": "fast", "sc_threshold": "0", "x264-params": "stitchable=1"}
_KEY_EVERY, _PIXELS_A_FRAME = 2, 32


def encoded(images: Iterable[Image], shape: tuple[int, int], fps: int) -> Iterator[bytes]:
    encoder: Any = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width, encoder.pix_fmt, encoder.thread_count = *shape, "yuv420p", 1
    encoder.time_base, encoder.framerate, encoder.options = Fraction(1, fps), Fraction(fps), dict(_OPTIONS)
    for row, image in enumerate(images):
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(as_rgb(image)), format="rgb24")
        frame.pts = row
        yield from map(bytes, encoder.encode(frame))
    yield from map(bytes, encoder.encode(None))


class VideoFile:
    def __init__(self, path: Path, shape: tuple[int, int], fps: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._container, self._fps, self.frames = av.open(str(path.absolute()), "w", format="mp4"), fps, 0
        self._stream = self._container.add_mux_stream("h264", fps, width=shape[1], height=shape[0])
        self._decoder, self._random = av.CodecContext.create("h264", "r"), np.random.default_rng(0)
        self._decoder.thread_count = 1

    def add(self, packets: Iterable[bytes]) -> np.ndarray:
        """One episode. Gives a sample of its pixels, for the statistics."""
        pixels = []
        for row, data in enumerate(packets):
            packet = av.Packet(data)
            for frame in self._decoder.decode(packet) if row % (5 * _KEY_EVERY) == 0 else ():
                pixels.append(self._random.choice(frame.to_ndarray(format="rgb24").reshape(-1, 3), _PIXELS_A_FRAME))
            packet.pts = packet.dts = self.frames
            packet.time_base, packet.duration, packet.is_keyframe = Fraction(1, self._fps), 1, row % _KEY_EVERY == 0
            packet.stream, self.frames = self._stream, self.frames + 1
            self._container.mux(packet)
        return np.concatenate(pixels)[..., None, None] / 255

    def close(self) -> None:
        self._container.close()


def video_feature(shape: tuple[int, int], fps: int) -> dict[str, Any]:
    video = {"height": shape[0], "width": shape[1], "codec": "h264", "pix_fmt": "yuv420p", "is_depth_map": False}
    info = {f"video.{key}": value for key, value in (video | {"fps": fps, "channels": 3}).items()}
    return {
        "dtype": "video",
        "shape": [*shape, 3],
        "names": ["height", "width", "channels"],
        "info": info | {"has_audio": False},
    }
