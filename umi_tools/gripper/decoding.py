"""The one pass over a gripper's video: feature tracks, finger tags, and the dataset's images."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.clip import Picture
from umi_tools.core.gripper import Gripper
from umi_tools.core.vision.camera import Camera
from umi_tools.ingest.capture_probe import finger_pictures
from umi_tools.ingest.decoding import Decoded, decode
from umi_tools.ingest.recordings import Recording
from umi_tools.slam.frontend.tracker import Tracker

from .follower import Follower
from .painting import Painter

_UNSEEN = np.full((2, 4, 2), np.nan)


@dataclass(frozen=True)
class Wanted:
    tracks: bool = False
    fingers: bool = False
    image_size: tuple[int, int] | None = None


def decode_clip(recording: Recording, camera: Camera, gripper: Gripper, wanted: Wanted) -> Decoded:
    probe = recording.probe
    clip = probe.clip
    size = wanted.image_size
    masked = gripper.mask(clip.size, list(gripper.outlines)) if probe.fingers else None
    tracker = Tracker(camera, clip.imu, clip.fps, masked) if wanted.tracks else None
    second_lens = probe.capture.finger_lens if probe.capture else None
    finger_lens = second_lens or camera.lens
    follower = Follower(probe.fingers, finger_lens) if wanted.fingers and probe.fingers else None
    close_ups = None
    if probe.device and probe.capture and second_lens:
        close_ups = finger_pictures(probe.device, recording.file.path, probe.capture)
    other_tags = set(probe.tags) - set(probe.fingers.numbers if probe.fingers else ())
    painter = Painter(gripper, clip.size, size, bool(other_tags)) if size and wanted.fingers else None
    corners = []

    def see(frame: Picture) -> np.ndarray | None:
        view = next(close_ups, None) if close_ups else frame
        corners.append(follower.corners(view.luma) if follower and view else _UNSEEN)
        if not size:
            return None
        return painter.paint(frame.rgb(size), _UNSEEN if close_ups else corners[-1]) if painter else frame.rgb(size)

    frames = recording.pictures()
    return replace(decode(frames, clip, finger_lens, tracker, see), corners=np.array(corners))
