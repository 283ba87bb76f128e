"""One video of bare hands by itself, with no session and no cache."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from umi_tools.calibration.priors import Priors
from umi_tools.config import Settings
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.hand import HandTrack
from umi_tools.ingest.probing import File, probe_clip
from umi_tools.runtime.worker import use_one_thread

from . import stages
from .decoding import Finder, decode_hands
from .estimators import file_beside
from .films import hand_model, plain_film
from .grip import width_of
from .overlays import draw_hands
from .ranging import Fixes
from .session import SCALE_ASSUMED
from .size import hand_size


@dataclass(frozen=True)
class HandsFound:
    frames: np.ndarray
    hands: list[HandTrack]
    widths: list[np.ndarray]
    scale: tuple[str, ...]
    findings: list[Finding]


def hands_of(path: Path, settings: Settings, calibration: Path | None, overlay: Path | None) -> HandsFound:
    """The camera's motion is used where an IMU makes it metric. The result is in the camera's frame either way."""
    use_one_thread()
    rules = settings.hands
    if rules.estimator == "mediapipe" and not file_beside(path):
        hand_model(rules)  # Its absence is told before anything about the video.
    film = plain_film(File(path), probe_clip(path, None), Priors.load(settings.default_camera, calibration), rules)
    decoded = decode_hands(film, Finder.of(film, rules), bool(film.clip.imu), None)
    still = np.tile(np.eye(4), (len(decoded.times), 1, 1))
    head = stages.given_head(film, decoded.times, still, "fixed" if rules.camera == "fixed" else "none")
    findings = list(decoded.faults.findings)
    if film.clip.imu:
        try:
            head = stages.find_head(decoded, film, film.camera, settings.table_tag, settings.slam, rules)
        except UmiError as error:
            if not (calibration or rules.field_of_view):
                raise
            findings.append(error.finding)
    fixes = stages.range_hands(decoded, film, head, rules)
    size = hand_size(rules.palm_length, [], Fixes.joined(fixes))
    hands = stages.place_hands(decoded, head, size, rules, fixes)
    if overlay:
        draw_hands(overlay, film, hands, head, settings.images.blur_faces)
    if size.sources == ("assumed",):
        findings.append(SCALE_ASSUMED)
    return HandsFound(decoded.frames, hands, [width_of(hand.joints) for hand in hands], size.sources, findings)
