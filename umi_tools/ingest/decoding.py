"""The one pass over a video, which feeds everything that needs its frames."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from umi_tools.core.blobs import Blobs
from umi_tools.core.clip import Clip, Picture
from umi_tools.core.findings import UmiError
from umi_tools.core.streams import Streams
from umi_tools.core.vision.feature_tracks import Tracks
from umi_tools.core.vision.images import as_jpeg_xl
from umi_tools.core.vision.lens import Lens
from umi_tools.runtime.cache import Cache, Job
from umi_tools.runtime.worker import report_share

from . import video
from .frame_faults import Faults, change_between, faults, thumbnail

LONGEST_S = 20 * 60


class FeatureTracker(Protocol):
    def add(self, time_s: float, luma: np.ndarray) -> None: ...
    def finish(self) -> Tracks: ...


@dataclass(frozen=True)
class Decoded:
    times: np.ndarray
    frames: np.ndarray  # Their numbers in the file.
    faults: Faults
    corners: np.ndarray  # Of the finger tags: (frames, 2, 4, 2), NaN where not found.
    lens: Lens  # That the corners were fitted with.
    tracks: Tracks | None
    images: Blobs  # For the dataset, as JPEG XL.

    def pictures(self, frames: np.ndarray) -> Iterator[bytes]:
        return (self.images[row] for row in np.searchsorted(self.frames, frames))


Sections = tuple[tuple[int, Job[Decoded]], ...]  # The pass over each section of a clip, with its first frame's number.


@dataclass(frozen=True)
class CachedImages:
    """An episode's images, from the pass over each of its cameras' clips."""

    cache: Cache = field(compare=False)
    clips: tuple[Sections, ...]

    def __call__(self, camera: int, frames: np.ndarray) -> Iterator[bytes]:
        """Sections overlap. Each serves from where it is first needed to its end."""
        while len(frames):
            job = next(job for first, job in reversed(self.clips[camera]) if first <= frames[0])
            decoded = self.cache.result(job)
            own, frames = np.split(frames, [max(np.searchsorted(frames, decoded.frames[-1], "right"), 1)])
            yield from decoded.pictures(own)

    def footage(self) -> tuple[Streams, Iterator[bytes]]:
        """The first camera's, as far as its first section goes."""
        decoded = self.cache.result(self.clips[0][0][1])
        return Streams.of_camera(decoded.times, decoded.frames), iter(decoded.images)


def decode(
    frames: Iterable[Picture],
    clip: Clip,
    lens: Lens,
    tracker: FeatureTracker | None,
    see: Callable[[Picture], np.ndarray | None],
) -> Decoded:
    """`see` is shown each frame before the tracker is, and gives its image for the dataset."""
    if clip.seconds > LONGEST_S * clip.chapters:
        message = f"It is {clip.seconds / 60:.0f} minutes long, and the limit is {LONGEST_S // 60}."
        raise UmiError("too_long", message, "Stop the camera between demonstrations.")
    before = None
    images = Blobs()
    rows = []
    for frame in frames:
        if (rgb := see(frame)) is not None:
            images.append(as_jpeg_xl(rgb))
        small = thumbnail(frame.luma)
        rows.append((frame.time_s, frame.index, change_between(before, small), frame.damaged))
        before = small
        if tracker and not frame.damaged:
            tracker.add(frame.time_s, frame.luma)
        report_share(0.9 * len(rows) / clip.frames)
    if len(rows) < 2 or all(row[-1] for row in rows):
        raise UmiError("unreadable", "Its frames cannot be decoded.", video.COPY_AGAIN)
    times, numbers, change, damaged = map(np.array, zip(*rows, strict=True))
    found = faults(times, change, damaged, clip.imu)
    tracks = tracker.finish().blind_at(times[found.unusable]) if tracker else None
    return Decoded(times, numbers, found, np.zeros((0, 2, 4, 2)), lens, tracks, images)
