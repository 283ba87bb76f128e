"""The one pass over a recording of hands."""

import zipfile
from dataclasses import dataclass

import numpy as np

from umi_tools.core.clip import Picture
from umi_tools.hands.following import HandFollower
from umi_tools.hands.networks import Networks
from umi_tools.hands.painting import FaceBlur, hand_mask
from umi_tools.hands.sightings import Sightings
from umi_tools.ingest.decoding import Decoded, decode
from umi_tools.ingest.probing import File
from umi_tools.slam.tracker import Tracker

from .films import Film

_ENOUGH_FOCAL_PX = 560  # For the network's crop of a hand at arm's length.
_MASK_MARGIN = 1.6
_MASK_SHRINK = 4


@dataclass(frozen=True)
class DecodedHands(Decoded):
    hands: Sightings  # Their rays are by `lens`.


def decode_hands(
    film: Film, model: File | None, track: bool, size: tuple[int, int] | None, blur_faces: bool = False
) -> DecodedHands:
    """With no model, hands are not looked for."""
    lens = film.camera.lens
    follower = None
    width, height = (int(side * min(_ENOUGH_FOCAL_PX / lens.focal[0], 1)) // 2 * 2 for side in lens.size)
    coarse = lens.resized((width // _MASK_SHRINK, height // _MASK_SHRINK))
    if model:
        with zipfile.ZipFile(model.path) as bundle:
            follower = HandFollower(Networks(bundle), lens.resized((width, height)))
    tracker = Tracker(film.camera, film.clip.imu, film.clip.fps, None) if track else None
    faces = FaceBlur() if size and blur_faces else None

    def see(frame: Picture) -> np.ndarray | None:
        hands = follower.add(frame.rgb((width, height))) if follower else []
        if tracker:
            tracker.avoid(hand_mask(hands, coarse, _MASK_MARGIN))
        if faces and size:
            faces.look(frame.luma)
            return faces.blurred(frame.rgb(size))
        return frame.rgb(size) if size else None

    decoded = decode(film.pictures(), film.clip, lens, tracker, see)
    return DecodedHands(**vars(decoded), hands=follower.finish() if follower else Sightings.none())
