"""Whether a folder that was given as a gripper's footage is really of bare hands."""

from itertools import chain, islice
from pathlib import Path

from umi_tools.calibration.lenses import guessed_lens
from umi_tools.ingest import video
from umi_tools.ingest.probe import File

from .hand_tracker import HandFollower
from .model import read_networks
from .networks import Networks

_GLIMPSES = 10
_STRIDE = 20  # A short clip has few key frames, so its first frames are looked at too.
_FRAMES = 400
_SIDE_PX = 640
_SURE = 0.9
_FEWEST_FRAMES = 2


def shows_hands(model: File, path: Path, state: tuple[int, ...]) -> bool:
    """Whether a few frames of this video have a hand in them. `state` is only for the cache's key."""
    networks = Networks(*read_networks(model.path))
    found = 0
    for frame in chain(video.glimpses(path, _GLIMPSES), islice(video.frames(path), _STRIDE, _FRAMES, _STRIDE)):
        height, width = frame.luma.shape
        scale = min(_SIDE_PX / max(width, height), 1)
        size = round(scale * width / 2) * 2, round(scale * height / 2) * 2
        hands = HandFollower(networks, guessed_lens(size)).add(0, frame.rgb(size))
        found += any(hands.presence > _SURE)
        if found == _FEWEST_FRAMES:
            return True
    return False
