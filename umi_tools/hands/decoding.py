"""The one pass over a section of a recording of hands."""

from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from umi_tools.config import HandSettings, Images
from umi_tools.core.blobs import Blobs
from umi_tools.core.clip import Clip, Picture
from umi_tools.core.findings import UmiError
from umi_tools.core.maths.table import Table
from umi_tools.core.registry import added
from umi_tools.core.vision import tags
from umi_tools.core.vision.camera import Camera
from umi_tools.core.vision.feature_tracks import Tracks
from umi_tools.core.vision.images import as_jpeg, as_jpeg_xl, as_rgb
from umi_tools.core.vision.lens import Lens
from umi_tools.ingest.decoding import Decoded, decode
from umi_tools.ingest.probe import File, digest_of_files
from umi_tools.ingest.recordings import Recording
from umi_tools.ingest.sections import Section
from umi_tools.runtime.worker import report_share
from umi_tools.slam.frontend.tracker import Tracker

from .carrying import Glimpses
from .detection import estimators
from .detection.hand_tracker import READING_HZ, HandFollower
from .detection.layers import weights_digest
from .detection.model import FACES, find_model, hand_model, read_networks
from .detection.networks import Networks
from .detection.sightings import Sightings
from .images.faces import blur_faces
from .images.masks import hand_mask

# Focal lengths, in pixels, that show a hand at arm's length well enough.
_READING_FOCAL_PX = 480
_GLIMPSE_FOCAL_PX = 260
_GLIMPSE_HZ = 7.5
_MASK_FOCAL_PX = 100
_MASK_MARGIN_PALMS = 0.3
# With no IMU. A head is wanted only to millimetres, so it is tracked more cheaply than a gripper.
_TRACKING_PX = 640
_MOST_TRACKS = 180
_FEWEST_KEYFRAMES = 3


@dataclass(frozen=True)
class Finder:
    """What looks for the hands. It has one of the first three."""

    model: File | None = None
    joints: File | None = None
    plugin: str = ""
    version: str = ""  # Of the plug-in's package, or of our own networks.
    wrist_tags: tuple[int, ...] = ()

    @classmethod
    def of(cls, recording: Recording, settings: HandSettings) -> "Finder":
        tagged = tuple(settings.wrist_tags)
        if path := estimators.file_beside(recording.file.path):
            return cls(joints=File(path.absolute(), digest_of_files([path])), wrist_tags=tagged)
        if settings.estimator == "mediapipe":
            return cls(model=File(hand_model(settings.model)), version=weights_digest(), wrist_tags=tagged)
        package = getattr(added(estimators.KIND).get(settings.estimator), "dist", None)
        return cls(plugin=settings.estimator, version=package.version if package else "", wrist_tags=tagged)


@dataclass(frozen=True)
class WristTags(Table):
    row: np.ndarray
    corners: np.ndarray  # In the whole frame's pixels.


@dataclass(frozen=True)
class DecodedHands(Decoded):
    hands: Sightings  # Their rays are by `lens`.
    sides_are_known: bool
    wrist_tags: WristTags
    glimpses: Glimpses

    @property
    def shots(self) -> list[Tracks]:
        """The tracks of each stretch between two cuts."""
        assert self.tracks
        parts = np.split(
            np.arange(len(self.tracks.times)), np.searchsorted(self.tracks.times, self.times[self.faults.cuts])
        )
        return [self.tracks.only(part).renumbered() for part in parts if len(part) >= _FEWEST_KEYFRAMES]


class _Pace:
    """Picks frames at about this rate."""

    def __init__(self, hz: float, fps: float) -> None:
        self._period_s = 1 / hz - 0.5 / fps
        self._last_s = -np.inf

    def is_due(self, frame: Picture) -> bool:
        if frame.damaged or frame.time_s - self._last_s < self._period_s:
            return False
        self._last_s = frame.time_s
        return True


def _shrunk(lens: Lens, scale: float) -> Lens:
    width, height = (max(int(side * min(scale, 1)) // 2 * 2, 2) for side in lens.size)
    return lens.resized((width, height))


class _Follower(Protocol):
    def look(self, row: int, frame: Picture) -> Sightings | None: ...
    def finish(self) -> Sightings: ...


class _OwnFollower:
    def __init__(self, model: File, clip: Clip, lens: Lens) -> None:
        lens = _shrunk(lens, _READING_FOCAL_PX / lens.focal[0])
        self._size = lens.size
        self._pace = _Pace(READING_HZ, clip.fps)
        self._follower = HandFollower(Networks(*read_networks(model.path)), lens)

    def look(self, row: int, frame: Picture) -> Sightings | None:
        return self._follower.add(row, frame.rgb(self._size)) if self._pace.is_due(frame) else None

    def finish(self) -> Sightings:
        return self._follower.finish()


class _OtherFollower:
    def __init__(self, finder: Finder, frames: int, fps: float, lens: Lens) -> None:
        self._lens = lens
        self._name = finder.plugin
        self._estimator = estimators.plugged_in(finder.plugin) if finder.plugin else None
        self._filed = estimators.read_hands(finder.joints.path, lens.size, frames, fps) if finder.joints else {}
        self._seen: list[Sightings] = []

    def _sighted(self, row: int, frame: Picture) -> Sightings:
        if not self._estimator:
            return estimators.as_sightings(self._filed.get(frame.index, ()), row, self._lens)
        try:
            return estimators.as_sightings(self._estimator(frame.rgb(self._lens.size)), row, self._lens)
        except Exception as error:
            message = f"The hand estimator {self._name} failed on frame {frame.index}: {error!r}."
            raise UmiError("bad_plugin", message, "Repair its package, or set hands.estimator=mediapipe.") from error

    def look(self, row: int, frame: Picture) -> Sightings:
        self._seen.append(self._sighted(row, frame))
        return self._seen[-1]

    def finish(self) -> Sightings:
        return Sightings.joined(self._seen)


@dataclass(frozen=True)
class Kept:
    """What the dataset keeps of each frame."""

    size: tuple[int, int]
    whole: bool  # With black beside it, where its shape is another. Else its middle.
    face_model: File | None  # Where faces are to be blurred.

    @classmethod
    def of(cls, images: Images) -> "Kept":
        return cls(images.stored_size, bool(images.whole_frame), File(find_model(FACES)) if images.blur_faces else None)

    def lens_of(self, lens: Lens) -> Lens:
        """That of the frame with any black beside it."""
        return lens.padded(self.size) if self.whole else lens

    def image_of(self, frame: Picture, frame_size: tuple[int, int]) -> np.ndarray:
        width, height = self.size
        scale = min(width / frame_size[0], height / frame_size[1])
        left, top = (
            round((side - scale * own) / 2 - 0.25) * self.whole for side, own in zip(self.size, frame_size, strict=True)
        )
        rgb = frame.rgb((width - 2 * left, height - 2 * top))
        return cv2.copyMakeBorder(rgb, top, top, left, left, cv2.BORDER_CONSTANT)


def _tracker(clip: Clip, camera: Camera) -> Tracker:
    if clip.imu:
        return Tracker(camera, clip.imu, clip.fps, None)
    lens = _shrunk(camera.lens, _TRACKING_PX / np.sqrt(np.prod(clip.size)))
    return Tracker(replace(camera, lens=lens), None, clip.fps, None, _MOST_TRACKS)


def decode_hands(
    recording: Recording, camera: Camera, section: Section, finder: Finder | None, kept: Kept | None
) -> DecodedHands:
    """Finds hands, tracks features and keeps images, in one section. With no finder, hands are not looked for."""
    clip = recording.clip
    last = list(recording.parts.values())[-1]
    lens = camera.lens
    coarse = _shrunk(lens, _MASK_FOCAL_PX / lens.focal[0])
    small = _shrunk(lens, _GLIMPSE_FOCAL_PX / lens.focal[0]).size
    follower: _Follower | None = None
    if finder:
        follower = (
            _OwnFollower(finder.model, clip, lens)
            if finder.model
            else _OtherFollower(finder, last.first + last.frames, clip.fps, lens)
        )
    tracker = None if recording.probe.capture else _tracker(clip, camera)
    pace = _Pace(_GLIMPSE_HZ, clip.fps)
    jpegs = Blobs()
    glimpsed = []
    tagged: list[list[np.ndarray]] = []

    def see(frame: Picture) -> np.ndarray | None:
        row = len(tagged)
        hands = follower.look(row, frame) if follower else None
        if tracker and hands is not None:
            tracker.avoid(hand_mask(hands.joints, hands.forearm, coarse, _MASK_MARGIN_PALMS))
        found = tags.detect(frame.luma, exactly=True) if finder and finder.wrist_tags else {}
        tagged.append([quad for number, quad in found.items() if finder and number in finder.wrist_tags])
        if kept and pace.is_due(frame):
            glimpsed.append(row)
            jpegs.append(as_jpeg(frame.rgb(small)))
        return kept.image_of(frame, lens.size) if kept else None

    decoded = decode(recording.pictures(section), replace(clip, frames=section.frames), lens, tracker, see)
    if kept and kept.face_model:
        images = Blobs()
        for rgb in blur_faces(map(as_rgb, decoded.images), kept.face_model.path):
            images.append(as_jpeg_xl(rgb))
            report_share(0.9 + 0.1 * len(images) / len(decoded.images))
        decoded = replace(decoded, images=images)
    rows = np.array([row for row, quads in enumerate(tagged) for _ in quads], int)
    return DecodedHands(
        **vars(decoded),
        hands=follower.finish() if follower else Sightings.none(),
        sides_are_known=bool(finder and not finder.model),
        wrist_tags=WristTags(rows, np.reshape([quad for quads in tagged for quad in quads], (-1, 4, 2))),
        glimpses=Glimpses(np.array(glimpsed, int), jpegs, small),
    )
