"""Videos that show the hands as they were fitted."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.hand import SIDES, HandTrack
from umi_tools.hands.grip import width_of
from umi_tools.hands.painting import FaceBlur
from umi_tools.report.overlay import draw_hand, overlay_size, write_mp4

from ..store import Job, key_of
from ..workers import Workers
from .films import Film
from .gathering import Recording
from .stages import Head


def draw_hands(path: Path, film: Film, hands: list[HandTrack], head: Head, blur_faces: bool) -> None:
    size, faces = overlay_size(film.clip.size), FaceBlur() if blur_faces else None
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

    write_mp4(path, images(), film.clip.fps)


def write_overlays(
    folder: Path, drawn: list[tuple[Recording, Job, Job[Head]]], blur_faces: bool, workers: Workers
) -> None:
    for done, (recording, hands_job, head_job) in enumerate(drawn, 1):
        hands, head = workers.outcome(hands_job), workers.outcome(head_job)
        if recording.watched and not isinstance(hands, Finding) and not isinstance(head, Finding):
            draw = partial(draw_hands, film=recording.film, hands=hands, head=head, blur_faces=blur_faces)
            path = folder / f"{Path(recording.name).stem}_{recording.id}.mp4"
            folder.mkdir(exist_ok=True)
            workers.store.write_once(path, key_of(hands_job, blur_faces), draw)
        workers.progress("Drawing overlays", done, len(drawn))
