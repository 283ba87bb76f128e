"""The one pass over a video, which feeds everything that needs its frames."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.blobs import Blobs
from umi_tools.core.camera import Camera
from umi_tools.core.clip import Clip, Picture
from umi_tools.core.findings import UmiError
from umi_tools.core.gripper import Gripper
from umi_tools.core.images import as_jpeg_xl
from umi_tools.core.lens import Lens
from umi_tools.gripper.follower import Follower
from umi_tools.gripper.painting import Painter
from umi_tools.ingest import video
from umi_tools.qa.recording import Changes, Faults, faults
from umi_tools.slam.tracker import Tracker
from umi_tools.slam.tracks import Tracks

from .looking import Look, Video
from .worker import report_share

LONGEST_S = 20 * 60


@dataclass(frozen=True)
class Wanted:
    tracks: bool = False
    fingers: bool = False
    image_size: tuple[int, int] | None = None


@dataclass(frozen=True)
class Watched:
    times: np.ndarray
    frames: np.ndarray  # Their numbers in the file.
    faults: Faults
    corners: np.ndarray  # Of the finger tags: (frames, 2, 4, 2), NaN where not found.
    lens: Lens  # That the corners were fitted with.
    tracks: Tracks | None
    images: Blobs

    def pictures(self, frames: np.ndarray) -> Iterator[bytes]:
        return (self.images[row] for row in np.searchsorted(self.frames, frames))


def watch_stream(
    frames: Iterable[Picture],
    clip: Clip,
    lens: Lens,
    tracker: Tracker | None,
    see: Callable[[Picture], np.ndarray | None],
) -> Watched:
    """`see` is shown each frame before the tracker is, and gives its image for the dataset."""
    if clip.seconds > LONGEST_S:
        message = f"It is {clip.seconds / 60:.0f} minutes long, and the limit is {LONGEST_S // 60}."
        raise UmiError("too_long", message, "Stop the camera between demonstrations.")
    changes, rows, images = Changes(), [], Blobs()
    for frame in frames:
        if (rgb := see(frame)) is not None:
            images.append(as_jpeg_xl(rgb))
        rows.append((frame.time_s, frame.index, changes.change(frame.luma), frame.damaged))
        if tracker and not frame.damaged:
            tracker.add(frame.time_s, frame.luma)
        report_share(0.9 * frame.index / clip.frames)
    if len(rows) < 2 or all(row[-1] for row in rows):
        raise UmiError("unreadable", "Its frames cannot be decoded.", video.COPY_AGAIN)
    times, numbers, change, damaged = map(np.array, zip(*rows, strict=True))
    found = faults(times, change, damaged, clip.imu)
    tracks = tracker.finish().blind_at(times[found.unusable]) if tracker else None
    return Watched(times, numbers, found, np.zeros((0, 2, 4, 2)), lens, tracks, images)


def watch(source: Video, look: Look, camera: Camera, gripper: Gripper, wanted: Wanted) -> Watched:
    clip, size, corners = look.clip, wanted.image_size, []
    masked = gripper.mask(clip.size, list(gripper.outlines)) if look.fingers else None
    tracker = Tracker(camera, clip.imu, clip.fps, masked) if wanted.tracks else None
    follower = Follower(look.fingers, camera.lens) if wanted.fingers and look.fingers else None
    painter = Painter(gripper, clip.size, size) if size and wanted.fingers else None

    def see(frame: Picture) -> np.ndarray | None:
        corners.append(follower.corners(frame.luma) if follower else np.full((2, 4, 2), np.nan))
        if not size:
            return None
        return painter.paint(frame.rgb(size), corners[-1]) if painter else frame.rgb(size)

    watched = watch_stream(video.frames(source.path, look.upside_down), clip, camera.lens, tracker, see)
    return replace(watched, corners=np.array(corners))
