"""Stretches of the videos in datasets."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import av
import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.ingest import video


def frames(path: Path, start_s: float = 0, end_s: float = np.inf, period_s: float = 0) -> Iterator[video.Frame]:
    every = video.turned_frames(path, video.quarter_turns(path), start_s - period_s / 2)
    try:
        yield from takewhile(lambda frame: frame.time_s < end_s - period_s / 2, every)
    except UmiError as error:
        if error.finding.code != "unreadable":
            raise
        raise ValueError(f"{path.name} cannot be read. {error.finding.message}") from error


def images(path: Path, *span_s: float) -> Iterator[np.ndarray]:
    return (frame.whole() for frame in frames(path, *span_s))


def shape_of(path: Path) -> tuple[int, int]:
    if (first := next(images(path), None)) is None:
        raise ValueError(f"{path.name} has no frames")
    return first.shape[:2]


def packets(path: Path, start_s: float, end_s: float, period_s: float) -> Iterator[bytes]:
    """H.264 with no reordered frames, as a stream that stands alone."""
    with video.open_video(path) as container:
        stream = container.streams.video[0]
        container.seek(int((start_s + period_s / 2) / (stream.time_base or 1)), stream=stream)
        converter = av.BitStreamFilterContext("h264_mp4toannexb", stream)
        for packet in container.demux(stream):
            if packet.pts is None or (time_s := packet.pts * packet.time_base) >= end_s - period_s / 2:
                return
            if time_s >= start_s - period_s / 2:
                yield from map(bytes, converter.filter(packet))
