"""Decodes any video, of footage or of a dataset, into upright frames with square pixels and their own times."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.maths.spans import spread
from umi_tools.core.vision.hdr import tone_map
from umi_tools.core.vision.images import middle_of
from umi_tools.runtime.storage.stand_ins import fetch

from . import vrs
from .telemetry import mp4

COPY_AGAIN = "Copy it from the card again. If the camera lost power, put the card back in: it repairs the file."
# From version 19, which Python 3.11 cannot have, PyAV takes metadata that is not UTF-8 without being asked.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
# Red's and blue's shares of luma, by FFmpeg's number for a colour space: BT.709, FCC, SMPTE 240M and BT.2020.
_SHARES = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_BT_601 = 0.299, 0.114  # For the rest, as in FFmpeg.
_FULL_RANGE = 2
_LONGEST_SIDE_PX = 8192
_SEEK_MARGIN_S = 0.5  # Frames just before a key frame may be stored after it, and need the key frame before.
_MOST_REORDERED = 17  # Frames, in H.264 and HEVC.
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def check_frame_size(stream: av.VideoStream) -> None:
    width, height = frame_size(stream)
    if max(width, height) > _LONGEST_SIDE_PX:
        message = f"Its frames are {width}x{height}, and the limit is {_LONGEST_SIDE_PX} a side."
        raise UmiError("too_large", message, "Film in a smaller mode, or shrink it.")


def frame_size(stream: av.VideoStream) -> tuple[int, int]:
    """The width and height of its frames before any turn, once their pixels are made square."""
    width, height = stream.codec_context.width, stream.codec_context.height
    aspect = float(stream.sample_aspect_ratio or 1)
    return width if abs(aspect - 1) * width < 2 else round(width * aspect / 2) * 2, height


@contextmanager
def open_video(path: Path, **options: str) -> Iterator[av.container.InputContainer]:
    try:
        if not mp4.is_mp4(fetch(path)):
            cause = "It is not an MP4 video, whatever its name says." if path.stat().st_size else "The file is empty."
            raise UmiError("unreadable", cause, "Copy the clip from the card again, or take this file away.")
        # Naming the format keeps FFmpeg from following a playlist to other files or hosts.
        with av.open(str(path.absolute()), format="mp4", options=options, **_ANY_METADATA) as container:
            if not container.streams.video:
                raise UmiError("unreadable", "It has no video track.", COPY_AGAIN)
            check_frame_size(container.streams.video[0])
            container.streams.video[0].thread_count = 1
            yield container
    except av.FFmpegError as error:
        cause = "The file is truncated: its index is missing" if mp4.is_cut_short(path) else "The file is damaged"
        raise UmiError("unreadable", f"{cause} ({error.strerror}).", COPY_AGAIN) from error
    except (FileNotFoundError, PermissionError) as error:
        remedy = "Check its permissions and, if it is a link, that its target is there."
        raise UmiError("unreadable", f"It cannot be opened ({error.strerror}).", remedy) from error


# For reading packets alone. Otherwise FFmpeg decodes a frame to learn of its pixels, which is nine tenths of the time.
open_packets = partial(open_video, skip_frame="all")


@cache
def _yuv_to_rgb(colour_space: int, full_range: bool) -> np.ndarray:
    """The affine map, 3 by 4. On a small image, FFmpeg's converter costs three times as much as applying this."""
    red, blue = _SHARES.get(colour_space, _BT_601)
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
    spans, zeros = ([255, 255, 255], [0, 128, 128]) if full_range else ([219, 224, 224], [16, 128, 128])
    to_rgb = 255 * np.linalg.inv(to_yuv) / spans
    return np.c_[to_rgb, -to_rgb @ zeros]


@dataclass
class Frame:
    index: int
    time_s: float
    damaged: bool
    _decoded: av.VideoFrame
    _quarter_turns: int  # Anticlockwise, to bring it upright.
    _width: int | None = None  # With square pixels.

    @cached_property
    def _planar(self) -> av.VideoFrame:
        frame = self._decoded
        planar = frame.format.name if frame.format.name in ("yuv420p", "yuvj420p") else "yuv420p"
        return frame.reformat(self._width, format=planar, interpolation="BICUBIC")

    def _plane(self, number: int) -> np.ndarray:
        plane = self._planar.planes[number]
        image = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]
        return cv2.rotate(image, _ROTATIONS[self._quarter_turns]) if self._quarter_turns else image

    @cached_property
    def luma(self) -> np.ndarray:
        return self._plane(0)

    @property
    def pixel_format(self) -> str:
        return self._decoded.format.name

    def whole(self, pixel_format: str = "rgb24") -> np.ndarray:
        """At its full size, in one of FFmpeg's packed formats."""
        image = self._decoded.to_ndarray(width=self._width, format=pixel_format)
        image = tone_map(image, self._decoded.color_trc) if pixel_format == "rgb24" else image
        return np.ascontiguousarray(np.rot90(image, self._quarter_turns))

    def rgb(self, size: tuple[int, int]) -> np.ndarray:
        planes = [middle_of(plane, size) for plane in (self.luma, self._plane(1), self._plane(2))]
        to_rgb = _yuv_to_rgb(self._planar.colorspace, self._planar.color_range == _FULL_RANGE)
        return tone_map(cv2.transform(cv2.merge(planes), to_rgb), self._decoded.color_trc)


def quarter_turns(path: Path) -> int:
    """How far its header says that it must be turned, anticlockwise."""
    return vrs.RgbCamera(path).quarter_turns if vrs.is_vrs(path) else round(mp4.rotation_deg(path) / 90) % 4


def _turns(path: Path, upside_down: bool) -> int:
    """A video on its side is always turned. Whether one is upside down is for the caller to say."""
    header = quarter_turns(path)
    return ((header if header % 2 else 0) + 2 * upside_down) % 4


def frames(path: Path, upside_down: bool = False, from_s: float = 0.0) -> Iterator[Frame]:
    return turned_frames(path, _turns(path, upside_down), from_s)


def _seconds(packet: av.Packet) -> float:
    return float((packet.pts or 0) * packet.time_base)


def frame_times(path: Path) -> np.ndarray:
    """From the first frame on, with no decoding."""
    if vrs.is_vrs(path):
        return (times := vrs.RgbCamera(path).times) - times[0]
    with open_packets(path) as container:
        packets = (packet for packet in container.demux(video=0) if packet.pts is not None and not packet.is_discard)
        times = np.sort(list(map(_seconds, packets)))
    return times - times[:1]


def hidden_frames(path: Path) -> int:
    """How many frames come before the first that its edit list shows."""
    with open_packets(path) as container:
        start = container.streams.video[0].start_time or 0
        early = takewhile(lambda packet: packet.size and (packet.dts or 0) <= start, container.demux(video=0))
        return sum(packet.is_discard for packet in early)


def data_packets(path: Path, track: int) -> list[tuple[float, bytes]]:
    """Each packet of a data track, with its time from the first frame that is shown.

    To follow an edit list, FFmpeg moves each track by whole packets, which for telemetry is up to a second. So the
    packets are read with the plain offsets, and so is the time of that frame.
    """
    hidden = hidden_frames(path)
    with open_packets(path, advanced_editlist="0") as container:
        first = islice(container.demux(video=0), hidden + _MOST_REORDERED)
        shown = sorted(_seconds(packet) for packet in first if packet.size)[hidden:]
    if not shown:
        return []
    with open_packets(path, advanced_editlist="0") as container:
        packets = container.demux(container.streams[track])
        return [(_seconds(packet) - shown[0], bytes(packet)) for packet in packets if packet.size]


def _vrs_frames(path: Path, turns: int, rows: Iterable[int]) -> Iterator[Frame]:
    camera = vrs.RgbCamera(path)
    for index, row in enumerate(rows):
        decoded = av.VideoFrame.from_ndarray(camera.image(row), format="rgb24")
        yield Frame(index, float(camera.times[row] - camera.times[0]), False, decoded, turns)


def turned_frames(path: Path, turns: int, from_s: float = 0.0) -> Iterator[Frame]:
    """Each frame from this time on, counted from 0. After a broken packet they are damaged, until a key frame."""
    if vrs.is_vrs(path):
        yield from _vrs_frames(path, turns, np.flatnonzero(frame_times(path) > from_s - 1e-4).tolist())
        return
    with open_video(path) as container:
        stream = container.streams.video[0]
        index = 0
        damaged = False
        start = stream.start_time or 0
        if from_s > 0:
            container.seek(start + int((from_s - _SEEK_MARGIN_S) / (stream.time_base or 1)), stream=stream)
        for packet in container.demux(stream):
            try:
                decoded = packet.decode()
            except av.InvalidDataError:
                index += bool(index or from_s <= 0)
                damaged = True
                continue
            for frame in decoded:
                damaged = frame.is_corrupt or packet.is_corrupt or (damaged and not frame.key_frame)
                time_s = float(((frame.pts or 0) - start) * packet.time_base)
                if index or from_s <= 0 or time_s > from_s - 1e-4:
                    yield Frame(index, time_s, damaged, frame, turns, frame_size(stream)[0])
                    index += 1


def glimpses(path: Path, most: int) -> Iterator[Frame]:
    """A few key frames, spread over the clip."""
    if vrs.is_vrs(path):
        yield from _vrs_frames(path, _turns(path, False), spread(len(frame_times(path)), most).tolist())
        return
    with open_video(path) as container:
        stream = container.streams.video[0]
        seen = set()
        for at in np.linspace(0, stream.duration or container.duration or 0, most):
            container.seek(int(at), stream=stream)
            packet = next(container.demux(stream))
            if not packet.size or packet.pts in seen:
                continue
            seen.add(packet.pts)
            try:
                decoded = packet.decode() or stream.codec_context.decode(None)
            except av.InvalidDataError:
                continue
            yield from (Frame(0, 0, False, frame, _turns(path, False), frame_size(stream)[0]) for frame in decoded[:1])
