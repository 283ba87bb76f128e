"""Videos that show the hands as they were fitted."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from umi_tools.core.geometry import inverse, transform
from umi_tools.core.hand import SIDES
from umi_tools.core.streams import GRASPING, HAND_JOINTS, POSE_BRIDGED, VISIBLE, WIDTH
from umi_tools.core.vision.overlays import draw_hand, overlay_size, write_mp4
from umi_tools.hands.detection.model import FACES, find_model
from umi_tools.hands.stages import Paths
from umi_tools.ingest.recordings import Recording
from umi_tools.runtime.atomic import replacing
from umi_tools.runtime.cache import key_of
from umi_tools.runtime.workers import Results

from . import faces


def _draw_hands(rgb: np.ndarray, paths: Paths, row: int) -> None:
    lens = paths.head.camera.lens.resized(rgb.shape[1::-1])
    T_cam_world = inverse(paths.head.poses.T_world_cam[row])
    for side, tool in zip(SIDES, paths.tools, strict=True):
        if tool[VISIBLE][row, 0]:
            label = f"{side} {1e3 * tool[WIDTH][row, 0]:.0f} mm" + (", holding" if tool[GRASPING][row, 0] else "")
            pixels = lens.project(transform(T_cam_world, tool[HAND_JOINTS][row, 0]))
            draw_hand(rgb, pixels, label, tool[POSE_BRIDGED][row, 0])


def _images(take: Recording, followed: Results[str, Paths], blur_faces: bool) -> Iterator[np.ndarray]:
    drawn = 0
    for part, section in take.parts.items():
        paths = followed[part]
        frames = islice(take.pictures(section), first := max(drawn - section.first, 0), None)
        images = (frame.rgb(overlay_size(take.clip.size)) for frame in frames)
        for row, rgb in enumerate(faces.blur_faces(images, find_model(FACES)) if blur_faces else images, first):
            if isinstance(paths, Paths):
                _draw_hands(rgb, paths, row)
            drawn += 1
            yield rgb


def write_overlay(take: Recording, paths: Results[str, Paths], blur_faces: bool, path: Path) -> None:
    with replacing(path) as new:
        write_mp4(new, _images(take, paths, blur_faces), take.clip.fps)


def write_overlays(takes: list[Recording], paths: Results[str, Paths], blur_faces: bool, folder: Path) -> None:
    for done, take in enumerate(takes, 1):
        if any(paths.successes(take.parts)):
            path = folder / f"{Path(take.name).stem}_{take.id}.mp4"
            folder.mkdir(exist_ok=True)
            key = key_of([paths.jobs[part] for part in take.parts], blur_faces)
            paths.workers.cache.write_once(path, key, partial(write_overlay, take, paths, blur_faces, path))
        paths.workers.progress("Drawing overlays", done, len(takes))
