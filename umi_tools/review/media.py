"""A take's video and curves, as the review's page shows them. They are kept in OUT/.umi-review."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from umi_tools.core.episode import Episode, load_take
from umi_tools.core.geometry import inverse, transform
from umi_tools.core.maths.spans import seconds
from umi_tools.core.streams import FRAME, GRASPING, HAND_JOINTS, Streams
from umi_tools.core.vision.framing import camera_poses
from umi_tools.core.vision.images import as_rgb
from umi_tools.core.vision.lens import Lens
from umi_tools.core.vision.overlays import draw_hand, write_mp4
from umi_tools.qa.previews import curves_of
from umi_tools.qa.traces import Trace, trace_of
from umi_tools.runtime.atomic import replacing, write_text
from umi_tools.runtime.cache import key_of

FOLDER = ".umi-review"
_VERSION = 2  # Of what is drawn and listed.
_LEAST_HEIGHT_FOR_HANDS = 448
_CURVE_POINTS = 1500
_SHORTEST_STEP_S = 0.2


def stem_of(output: Path, id: str) -> Path:
    """The path of a take's media, with no suffix. A folder with no measured episodes may have a rejected take's too."""
    filmed = output / FOLDER / f"filmed-{key_of(id)}"
    return filmed if filmed.with_suffix(".json").exists() else output / FOLDER / f"take-{key_of(id, _VERSION)}"


def _draw_hands(rgb: np.ndarray, lens: Lens, row: Streams, sides: tuple[str, ...]) -> None:
    T_world_cam = camera_poses(row)
    assert T_world_cam is not None
    for tool in np.flatnonzero(row.visible[0]):
        joints = transform(inverse(T_world_cam[0]), row[HAND_JOINTS][0, tool])
        if (joints[:, 2] > 0).all():
            holds = bool(GRASPING in row and row[GRASPING][0, tool])
            label = f"{sides[tool] if sides else 'hand'}{' holds' * holds}"
            draw_hand(rgb, lens.project(joints), label, highlighted=holds)


def _side_by_side(episodes: list[Episode], pieces: list[Streams]) -> Iterator[np.ndarray]:
    """Bare hands are drawn over the first camera's pictures, as the dataset has them."""
    cameras = episodes[0].layout.cameras
    provenance = episodes[0].provenance
    has_hands = HAND_JOINTS in pieces[0] and camera_poses(pieces[0]) is not None and bool(provenance.image_lenses)
    height = min(max(_LEAST_HEIGHT_FOR_HANDS * has_hands, *(shape[0] for shape in cameras.values())), 720) // 2 * 2
    for episode, piece in zip(episodes, pieces, strict=True):
        views = [map(as_rgb, episode.pictures(camera, piece[FRAME][:, camera])) for camera in range(len(cameras))]
        for row, images in enumerate(zip(*views, strict=True)):
            shown = [cv2.resize(rgb, (rgb.shape[1] * height // rgb.shape[0] // 2 * 2, height)) for rgb in images]
            if has_hands:
                lens = provenance.image_lenses[0].resized((shown[0].shape[1], height))
                _draw_hands(
                    shown[0], lens, piece.rows(slice(row, row + 1)), provenance.hands.sides if provenance.hands else ()
                )
            yield np.hstack(shown)


def proposed_steps(trace: Trace) -> list[tuple[int, str]]:
    """The row at which each starts. There is a new one at every grasp and release."""
    holds = [hold for robot in range(trace.widths.shape[1]) for hold in trace.holds(robot)]
    steps: list[tuple[int, str]] = []
    for row in sorted({0, *(each.start for each in holds), *(each.stop for each in holds)} - {len(trace)}):
        if any(each.start <= row < each.stop for each in holds):
            name = "carry"
        else:
            name = "reach" if not row or any(each.start > row for each in holds) else "retreat"
        replaces_the_last = steps and trace.times[row] - trace.times[steps[-1][0]] < _SHORTEST_STEP_S
        steps.append((steps.pop()[0] if replaces_the_last else row, name))
    return steps


def _write_facts(stem: Path, rows: Streams, has_video: bool, more: dict[str, Any]) -> None:
    facts = {"fps": rows.fps, "frame_times": rows.times.round(4).tolist(), "has_video": has_video}
    write_text(stem.with_suffix(".json"), json.dumps(facts | {"frames": rows.source_frames[:, 0].tolist()} | more))


def write_media(episodes: list[Episode], stem: Path) -> None:
    """Of one take."""
    stem.parent.mkdir(exist_ok=True)
    if not episodes[0].has_rows:
        assert episodes[0].footage
        rows, images = episodes[0].footage()
        with replacing(stem.with_suffix(".mp4")) as new:
            write_mp4(new, map(as_rgb, images), rows.fps)
        _write_facts(stem, rows, True, {})
        return
    pieces = load_take(episodes)
    trace = trace_of(pieces)
    rows = Streams.of_camera(trace.times, np.concatenate([piece.source_frames[:, 0] for piece in pieces]))
    if has_video := bool(episodes[0].layout.cameras):
        with replacing(stem.with_suffix(".mp4")) as new:
            write_mp4(new, _side_by_side(episodes, pieces), rows.fps)
    steps = [(int(rows[FRAME][row, 0]), name) for row, name in proposed_steps(trace)]
    marks = {
        "proposed": steps,
        "pieces": [piece.source_frames[[0, -1], 0].tolist() for piece in pieces],
        "holds": [
            [seconds(trace.times, each) for each in trace.holds(robot)] for robot in range(trace.widths.shape[1])
        ],
    }
    _write_facts(stem, rows, has_video, curves_of(trace, _CURVE_POINTS).for_a_page() | marks)


def write_webm(stem: Path) -> None:
    """From its MP4."""
    with (
        replacing(stem.with_suffix(".webm")) as new,
        av.open(str(stem.with_suffix(".mp4"))) as source,
        av.open(str(new), "w", format="webm") as container,
    ):
        original = source.streams.video[0]
        stream = container.add_stream("libvpx", original.average_rate, {"deadline": "realtime", "b": "2M"})
        stream.width, stream.height = original.codec_context.width, original.codec_context.height
        for frame in source.decode(original):
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
