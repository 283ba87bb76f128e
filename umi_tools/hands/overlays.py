"""Videos that show the hands as they were fitted."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from umi_tools.calibration.session import Session
from umi_tools.core.drawing import draw_hand, overlay_size, write_mp4
from umi_tools.core.geometry import inverse, transform
from umi_tools.core.hand import SIDES
from umi_tools.core.streams import GRASPING, HAND_JOINTS, POSE_BRIDGED, VISIBLE, WIDTH
from umi_tools.runtime.atomic import replacing
from umi_tools.runtime.cache import key_of

from .painting import FaceBlur
from .session import HandTake
from .stages import Paths


def _draw_hands(rgb: np.ndarray, paths: Paths, row: int) -> None:
    lens = paths.head.camera.lens.resized(rgb.shape[1::-1])
    T_cam_world = inverse(paths.head.poses.T_world_cam[row])
    for side, tool in zip(SIDES, paths.tools, strict=True):
        if tool[VISIBLE][row, 0]:
            label = f"{side} {1e3 * tool[WIDTH][row, 0]:.0f} mm" + (", holding" if tool[GRASPING][row, 0] else "")
            pixels = lens.project(transform(T_cam_world, tool[HAND_JOINTS][row, 0]))
            draw_hand(rgb, pixels, label, tool[POSE_BRIDGED][row, 0])


def _images(session: Session, take: HandTake) -> Iterator[np.ndarray]:
    film = take.recording.film
    faces = FaceBlur() if session.settings.images.blur_faces else None
    drawn = -1
    for section, job in zip(film.sections, take.paths, strict=True):
        paths = session.workers.outcome(job)
        for row, frame in enumerate(film.pictures(section)):
            if frame.index <= drawn:
                continue
            drawn = frame.index
            rgb = frame.rgb(overlay_size(film.clip.size))
            if faces:
                faces.look(frame.luma)
                faces.blurred(rgb)
            if isinstance(paths, Paths):
                _draw_hands(rgb, paths, row)
            yield rgb


def write_overlay(session: Session, take: HandTake, path: Path) -> None:
    with replacing(path) as new:
        write_mp4(new, _images(session, take), take.recording.film.clip.fps)


def write_overlays(session: Session, takes: list[HandTake], folder: Path) -> None:
    for done, take in enumerate(takes, 1):
        recording = take.recording
        has_paths = any(isinstance(session.workers.outcome(job), Paths) for job in take.paths)
        if take.hands and recording.decoded and has_paths:
            path = folder / f"{Path(recording.name).stem}_{recording.id}.mp4"
            folder.mkdir(exist_ok=True)
            key = key_of(take.paths, session.settings.images.blur_faces)
            session.workers.cache.write_once(path, key, partial(write_overlay, session, take, path))
        session.workers.progress("Drawing overlays", done, len(takes))
