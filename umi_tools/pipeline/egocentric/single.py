"""`umi hands`: one video, with no store."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.hand import HandTrack
from umi_tools.hands.grip import width_of
from umi_tools.hands.size import hand_size

from ..cameras import Cameras
from ..looking import Video, look
from ..settings import Settings
from ..worker import use_one_thread
from . import stages
from .films import hand_model, plain_film
from .overlays import draw_hands
from .session import SCALE_ASSUMED
from .watching import watch_hands


@dataclass(frozen=True)
class Found:
    frames: np.ndarray
    hands: list[HandTrack]
    widths: list[np.ndarray]
    scale: tuple[str, ...]
    findings: list[Finding]


def hands_of(path: Path, settings: Settings, calibration: Path | None, overlay: Path | None) -> Found:
    """The camera's motion is used where an IMU makes it metric. The result is in the camera's frame either way."""
    use_one_thread()
    model, cameras, rules = (
        hand_model(settings.hands),
        Cameras.load(settings.default_camera, calibration),
        settings.hands,
    )
    film = plain_film(Video(path, ""), look(path, None), cameras, rules)
    watched = watch_hands(film, model, bool(film.clip.imu), None)
    still = np.tile(np.eye(4), (len(watched.times), 1, 1))
    head = stages.given_head(film, watched.times, still, "fixed" if rules.camera == "fixed" else "none")
    findings = list(watched.faults.findings)
    if film.clip.imu:
        try:
            head = stages.find_head(watched, film, film.camera, settings.table_tag, settings.slam, rules)
        except UmiError as error:
            if not (calibration or rules.field_of_view):
                raise
            findings.append(error.finding)
    size = hand_size(rules.palm_length, [], stages.touching_sizes(watched, head, rules))
    hands = stages.place_hands(watched, head, size, rules)
    if overlay:
        draw_hands(overlay, film, hands, head, settings.images.blur_faces)
    findings += [SCALE_ASSUMED] * (size.sources == ("assumed",))
    return Found(watched.frames, hands, [width_of(hand.joints) for hand in hands], size.sources, findings)
