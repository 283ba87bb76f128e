"""Faults in one episode's stored images."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.maths.spans import runs, seconds

_THUMBNAIL = 48, 36
# Grey levels, in the thumbnails' most changed pixel. A codec alters a repeated frame.
_IDENTICAL = 0.5
_ALIKE = 2.5
_SHORTEST_FREEZE_S = 0.12
_LEAST_TRAVEL = 0.04
_MANY_REPEATS = 0.15


def _changes(images: Iterable[np.ndarray]) -> tuple[np.ndarray, bool, set[tuple[int, ...]]]:
    """How much each differs from the one before, whether all are one flat colour, and their shapes."""
    changes = []
    shapes = set()
    blank = True
    before = None
    for rgb in images:
        shapes.add(rgb.shape)
        small = cv2.resize(rgb[..., 1].astype(np.float32), _THUMBNAIL, interpolation=cv2.INTER_AREA)
        changes.append(np.inf if before is None else float(cv2.absdiff(small, before).max()))
        blank = blank and bool(np.ptp(small) < _ALIKE)
        before = small
    return np.array(changes), blank, shapes


def check(
    images: Iterable[np.ndarray],
    camera: str,
    shape: tuple[int, int],
    times: np.ndarray,
    state: np.ndarray,
    frames: np.ndarray | None,
) -> Iterator[Finding]:
    """`frames` are the images' numbers in the footage. One that is repeated on purpose is not frozen."""
    changes, blank, shapes = _changes(images)
    if wrong := shapes - {(*shape, 3)}:
        yield Finding("schema", f"The images of {camera} are {min(wrong)}, not {(*shape, 3)}.", "Export it again.")
    if len(changes) != len(times):
        message = f"It has {len(times)} rows, and {camera} has {len(changes)} images for them."
        yield Finding("video_rows", message, "Encode the video again, or leave the episode out.")
        return
    if blank:
        yield Finding("blank_camera", f"Every image of {camera} is blank.", "Unless it is padding, check the camera.")
        return
    state = np.nan_to_num(state.astype(float))
    state = state / np.maximum(np.ptp(state, axis=0), 0.05)
    new = np.r_[False, np.ones(len(times) - 1, bool) if frames is None else np.diff(frames) != 0]
    # A fixed camera may see little of the motion, so a freeze counts against how much this one usually changes.
    usual = np.median(changes[new]) if new.any() else 0
    same = changes < (_ALIKE if usual > 4 * _ALIKE else _IDENTICAL)
    for run in runs(same):
        rows = slice(run.start - 1, run.stop)
        moved = np.sort(np.ptp(state[rows], axis=0))[-min(2, state.shape[1])]
        if new[run].sum() > 2 and np.ptp(times[rows]) > _SHORTEST_FREEZE_S and moved > _LEAST_TRAVEL:
            message = f"The image of {camera} stands still while the robot moves."
            yield Finding(
                "frozen_frames", message, "Leave the episode out, and check the camera's cable.", *seconds(times, rows)
            )
            return
    if frames is None and usual > _IDENTICAL and (share := np.mean(changes == 0)) > _MANY_REPEATS:
        period = np.median(np.diff(times))
        oldest = period * max(run.stop - run.start for run in runs(changes == 0))
        message = (
            f"{camera} runs at {(1 - share) / period:.0f} fps under rows at {1 / period:.0f} Hz,"
            f" so an image is held for up to {1e3 * oldest:.0f} ms."
        )
        yield Finding(
            "repeated_frames", message, f"To train on no repeats, export it with --fps {int((1 - share) / period)}."
        )
