"""Videos that show the hands as they were fitted."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from umi_tools.calibration.session import Session
from umi_tools.core.drawing import draw_hand, overlay_size, write_mp4
from umi_tools.core.hand import SIDES, HandTrack
from umi_tools.hands.grip import width_of
from umi_tools.hands.painting import FaceBlur
from umi_tools.runtime.atomic import replacing
from umi_tools.runtime.cache import key_of

from .films import Film
from .session import HandTake
from .stages import Head


def draw_hands(path: Path, film: Film, hands: list[HandTrack], head: Head, blur_faces: bool) -> None:
    size = overlay_size(film.clip.size)
    faces = FaceBlur() if blur_faces else None
    lens = head.camera.lens.resized(size)

    def images() -> Iterator[np.ndarray]:
        for row, frame in enumerate(film.pictures()):
            rgb = frame.rgb(size)
            if faces:
                faces.look(frame.luma)
                faces.blurred(rgb)
            for side, hand in zip(SIDES, hands, strict=True):
                if np.isfinite(joints := hand.joints[row]).all():
                    draw_hand(rgb, lens.project(joints), side, width_of(joints[None])[0], hand.bridged[row])
            yield rgb

    with replacing(path) as new:
        write_mp4(new, images(), film.clip.fps)


def write_overlays(session: Session, takes: list[HandTake], folder: Path) -> None:
    workers = session.workers
    blur_faces = session.settings.images.blur_faces
    for done, take in enumerate(takes, 1):
        recording = take.recording
        hands = workers.outcome(take.hands) if take.hands and recording.decoded else None
        head = workers.outcome(take.head)
        if isinstance(hands, list) and isinstance(head, Head):
            path = folder / f"{Path(recording.name).stem}_{recording.id}.mp4"
            folder.mkdir(exist_ok=True)
            draw = partial(draw_hands, path, recording.film, hands, head, blur_faces)
            workers.cache.write_once(path, key_of(take.hands, blur_faces), draw)
        workers.progress("Drawing overlays", done, len(takes))
