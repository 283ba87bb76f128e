"""The one pass over a gripper's video: feature tracks, finger tags, and the dataset's images."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.camera import Camera
from umi_tools.core.clip import Picture
from umi_tools.core.gripper import Gripper
from umi_tools.ingest import video
from umi_tools.ingest.decoding import Decoded, decode
from umi_tools.ingest.probing import File, Probe
from umi_tools.slam.tracker import Tracker

from .follower import Follower
from .painting import Painter


@dataclass(frozen=True)
class Wanted:
    tracks: bool = False
    fingers: bool = False
    image_size: tuple[int, int] | None = None


def decode_clip(file: File, probe: Probe, camera: Camera, gripper: Gripper, wanted: Wanted) -> Decoded:
    clip = probe.clip
    size = wanted.image_size
    masked = gripper.mask(clip.size, list(gripper.outlines)) if probe.fingers else None
    tracker = Tracker(camera, clip.imu, clip.fps, masked) if wanted.tracks else None
    follower = Follower(probe.fingers, camera.lens) if wanted.fingers and probe.fingers else None
    other_tags = set(probe.tags) - set(probe.fingers.numbers if probe.fingers else ())
    painter = Painter(gripper, clip.size, size, bool(other_tags)) if size and wanted.fingers else None
    corners = []

    def see(frame: Picture) -> np.ndarray | None:
        corners.append(follower.corners(frame.luma) if follower else np.full((2, 4, 2), np.nan))
        if not size:
            return None
        return painter.paint(frame.rgb(size), corners[-1]) if painter else frame.rgb(size)

    decoded = decode(video.frames(file.path, probe.upside_down), clip, camera.lens, tracker, see)
    return replace(decoded, corners=np.array(corners))
