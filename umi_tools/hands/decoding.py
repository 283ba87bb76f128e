"""The one pass over a recording of hands."""

import zipfile
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from umi_tools.config import HandSettings
from umi_tools.core import tags
from umi_tools.core.clip import Picture
from umi_tools.core.findings import UmiError
from umi_tools.core.lens import Lens
from umi_tools.core.registry import added
from umi_tools.core.table import Table
from umi_tools.ingest.decoding import Decoded, decode
from umi_tools.ingest.probing import File, digest_of_files
from umi_tools.slam.tracker import Tracker

from . import estimators
from .films import Film, hand_model
from .following import HandFollower
from .networks import Networks
from .painting import FaceBlur, hand_mask
from .sightings import Sightings

_ENOUGH_FOCAL_PX = 560  # For the network's crop of a hand at arm's length.
_MASK_MARGIN = 1.6
_MASK_SHRINK = 4


@dataclass(frozen=True)
class Finder:
    """What looks for the hands. It has one of the first three."""

    model: File | None = None
    joints: File | None = None
    plugin: str = ""
    version: str = ""  # Of the plug-in's package.
    wrist_tags: tuple[int, ...] = ()

    @classmethod
    def of(cls, film: Film, settings: HandSettings) -> "Finder":
        tagged = tuple(settings.wrist_tags)
        if path := estimators.file_beside(film.source.path):
            return cls(joints=File(path.absolute(), digest_of_files([path])), wrist_tags=tagged)
        if settings.estimator == "mediapipe":
            return cls(model=hand_model(settings), wrist_tags=tagged)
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


class _Follower(Protocol):
    def look(self, frame: Picture) -> list[np.ndarray]: ...
    def finish(self) -> Sightings: ...


class _OwnFollower:
    def __init__(self, model: File, lens: Lens) -> None:
        self._size = lens.size
        with zipfile.ZipFile(model.path) as bundle:
            self._follower = HandFollower(Networks(bundle), lens)

    def look(self, frame: Picture) -> list[np.ndarray]:
        return self._follower.add(frame.rgb(self._size))

    def finish(self) -> Sightings:
        return self._follower.finish()


class _OtherFollower:
    def __init__(self, finder: Finder, film: Film) -> None:
        self._lens = film.camera.lens
        self._name = finder.plugin
        self._estimator = estimators.plugged_in(finder.plugin) if finder.plugin else None
        self._filed = (
            estimators.read_hands(finder.joints.path, self._lens.size, film.clip.frames) if finder.joints else {}
        )
        self._seen: list[Sightings] = []

    def _sighted(self, frame: Picture) -> Sightings:
        if not self._estimator:
            return estimators.as_sightings(self._filed.get(frame.index, ()), len(self._seen), self._lens)
        try:
            return estimators.as_sightings(self._estimator(frame.rgb(self._lens.size)), len(self._seen), self._lens)
        except Exception as error:
            message = f"The hand estimator {self._name} failed on frame {frame.index}: {error!r}."
            raise UmiError("bad_plugin", message, "Repair its package, or set hands.estimator=mediapipe.") from error

    def look(self, frame: Picture) -> list[np.ndarray]:
        self._seen.append(self._sighted(frame))
        return list(self._seen[-1].rays)

    def finish(self) -> Sightings:
        return Sightings.joined(self._seen)


def decode_hands(
    film: Film, finder: Finder | None, track: bool, size: tuple[int, int] | None, blur_faces: bool = False
) -> DecodedHands:
    """With no finder, hands are not looked for."""
    lens = film.camera.lens
    width, height = (int(side * min(_ENOUGH_FOCAL_PX / lens.focal[0], 1)) // 2 * 2 for side in lens.size)
    coarse = lens.resized((width // _MASK_SHRINK, height // _MASK_SHRINK))
    follower: _Follower | None = None
    if finder:
        follower = (
            _OwnFollower(finder.model, lens.resized((width, height))) if finder.model else _OtherFollower(finder, film)
        )
    tracker = Tracker(film.camera, film.clip.imu, film.clip.fps, None) if track else None
    faces = FaceBlur() if size and blur_faces else None
    tagged: list[list[np.ndarray]] = []

    def see(frame: Picture) -> np.ndarray | None:
        hands = follower.look(frame) if follower else []
        if finder and finder.wrist_tags:
            tagged.append(
                [quad for number, quad in tags.detect(frame.luma, exactly=True).items() if number in finder.wrist_tags]
            )
        if tracker:
            tracker.avoid(hand_mask(hands, coarse, _MASK_MARGIN))
        if faces and size:
            faces.look(frame.luma)
            return faces.blurred(frame.rgb(size))
        return frame.rgb(size) if size else None

    decoded = decode(film.pictures(), film.clip, lens, tracker, see)
    rows = np.array([row for row, quads in enumerate(tagged) for _ in quads], int)
    return DecodedHands(
        **vars(decoded),
        hands=follower.finish() if follower else Sightings.none(),
        sides_are_known=bool(finder and not finder.model),
        wrist_tags=WristTags(rows, np.reshape([quad for quads in tagged for quad in quads], (-1, 4, 2))),
    )
