"""Stretches of the videos in datasets."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from umi_tools.ingest.video import check_frame_size


@contextmanager
def _opened(path: Path, start_s: float) -> Iterator[av.container.InputContainer]:
    try:
        # Naming the format keeps FFmpeg from following a playlist to other files or hosts.
        with av.open(str(path.absolute()), format="mp4") as container:
            stream = container.streams.video[0]
            check_frame_size(stream)
            if start_s > 0 and stream.time_base:
                container.seek(int(start_s / stream.time_base), stream=stream)
            yield container
    except av.FFmpegError as error:
        raise ValueError(f"{path.name} cannot be read ({error.strerror})") from error


def shape_of(path: Path) -> tuple[int, int]:
    return next(frames(path)).shape[:2]


def frames(
    path: Path, start_s: float = 0, end_s: float = np.inf, period_s: float = 0, pixels: str = "rgb24"
) -> Iterator[np.ndarray]:
    with _opened(path, start_s + period_s / 2) as container:
        for frame in container.decode(video=0):
            if frame.time >= end_s - period_s / 2:
                return
            if frame.time >= start_s - period_s / 2:
                yield np.ascontiguousarray(np.rot90(frame.to_ndarray(format=pixels), round(frame.rotation / 90)))


def packets(path: Path, start_s: float, end_s: float, period_s: float) -> Iterator[bytes]:
    """H.264 with no reordered frames, as a stream that stands alone."""
    with _opened(path, start_s + period_s / 2) as container:
        stream = container.streams.video[0]
        converter = av.BitStreamFilterContext("h264_mp4toannexb", stream)
        for packet in container.demux(stream):
            if packet.pts is None or (time_s := packet.pts * packet.time_base) >= end_s - period_s / 2:
                return
            if time_s >= start_s - period_s / 2:
                yield from map(bytes, converter.filter(packet))
