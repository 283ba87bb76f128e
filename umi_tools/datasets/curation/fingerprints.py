"""An episode's fingerprint: how its picture shifts and changes from moment to moment, or else how its tools move.

Another encoding, size or crop only scales those signals, and a trim only shifts them.
"""

import base64
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from umi_tools.core.episode import Episode, Fingerprint
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import angle_between, interpolate, norm
from umi_tools.core.maths.spans import nearest
from umi_tools.core.streams import FRAME, POSE, WIDTH, Streams
from umi_tools.core.tracks import World
from umi_tools.core.vision.images import Image, as_rgb

PICTURES, MOTION = "pictures", "motion"
HZ = 15
CHANNELS = 3
_SIDE_PX = 32  # So small that a codec's artefacts are gone, and a quick turn is a small shift.
_STEPS_AN_OCTAVE = 11  # Values are stored as bytes, on a scale that is linear near 0 and logarithmic beyond.
_UNITS = {PICTURES: (0.05, 0.05, 0.2), MOTION: (0.001, 0.005, 0.0005)}  # Where each channel's scale turns over.
_OUTLINE_POINTS = 6


def _small(image: Image) -> np.ndarray:
    grey = cv2.resize(cv2.cvtColor(as_rgb(image), cv2.COLOR_RGB2GRAY), (_SIDE_PX,) * 2, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.2)


def _picture_totals(images: Iterable[Image]) -> np.ndarray:
    """Up to each image: the sum of its shifts in x and y, by least squares, and of its mean changes of grey."""
    steps = [[0.0] * CHANNELS]
    for before, after in pairwise(map(_small, images)):
        gradients = np.stack([cv2.Sobel(before + after, -1, dx, 1 - dx, scale=1 / 16).ravel() for dx in (1, 0)])
        change = (after - before).ravel()
        steps.append([*np.linalg.solve(gradients @ gradients.T + np.eye(2), gradients @ change), np.abs(change).mean()])
    return np.cumsum(steps, axis=0)


def _motion_totals(streams: Streams) -> np.ndarray:
    """The tools' widths, and how far they have turned and moved up to each row. None depends on the world's frame."""
    T = streams[POSE]
    moved = norm(np.diff(T[..., :3, 3], axis=0)).sum(1)
    turned = angle_between(T[1:, :, :3, :3], T[:-1, :, :3, :3]).sum(1)
    return np.c_[streams[WIDTH].sum(1), np.r_[0, turned.cumsum()], np.r_[0, moved.cumsum()]]


def _outline(episode: Episode, streams: Streams) -> tuple[int, ...]:
    if not (streams.robots and episode.metric and episode.world != World.OWN):
        return ()
    times = np.linspace(streams.times[0], streams.times[-1], _OUTLINE_POINTS)
    places = interpolate(times, streams.times, streams[POSE][..., :3, 3].reshape(len(streams), -1))
    return tuple((1e3 * places).round().astype(int).ravel().tolist())


def take_fingerprint(episode: Episode) -> Fingerprint | None:
    streams = episode.streams()
    times = np.arange(streams.times[0], streams.times[-1] + 1e-6, 1 / HZ)
    if episode.layout.cameras:
        rows = np.unique(nearest(streams.times, times))
        pictures = episode.pictures(0, streams[FRAME][rows, 0])
        kind, known_s, totals = PICTURES, streams.times[rows], _picture_totals(pictures)
    elif streams.robots:
        kind, known_s, totals = MOTION, streams.times, _motion_totals(streams)
    else:
        return None
    # Where rows are further apart than the samples, each step is shared among the samples that it spans.
    steps = np.diff(interpolate(times, known_s, totals), axis=0)
    values = (_STEPS_AN_OCTAVE / np.log(2) * np.arcsinh(steps / _UNITS[kind])).round().clip(-127, 127)
    signal = base64.b64encode(np.nan_to_num(values).astype(np.int8).tobytes()).decode()
    return Fingerprint(
        kind, round(float(times[0]) + episode.provenance.offset_s, 4), signal, _outline(episode, streams)
    )


def with_fingerprint(episode: Episode) -> Episode:
    """One that was stored stands. An episode that cannot be read gets none, and is dealt with where it is next read."""
    stored = episode.provenance.fingerprint
    if episode.has_rows and not (stored and (stored.of == PICTURES) == bool(episode.layout.cameras)):
        with suppress(UmiError):
            return replace(episode, provenance=replace(episode.provenance, fingerprint=take_fingerprint(episode)))
    return episode
