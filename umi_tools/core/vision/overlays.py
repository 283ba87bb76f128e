"""Videos that show what was measured."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from umi_tools.core.hand import BONES
from umi_tools.core.tracks import WidthTrack

_HEIGHT = 720
_COLOURS = (230, 40, 40), (250, 190, 0), (40, 220, 80)  # By how many tags were measured.


def overlay_size(size: tuple[int, int]) -> tuple[int, int]:
    scale = min(_HEIGHT / size[1], 1)
    return round(size[0] * scale / 2) * 2, round(size[1] * scale / 2) * 2


def write_mp4(path: Path, images: Iterable[np.ndarray], fps: float) -> None:
    with av.open(str(path.absolute()), "w", format="mp4") as container:
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), {"preset": "veryfast"})
        for rgb in images:
            if not stream.codec_context.is_open:
                stream.height, stream.width = rgb.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        container.mux(stream.encode())


def draw_tags(images: Iterable[np.ndarray], corners: np.ndarray, widths: WidthTrack) -> Iterator[np.ndarray]:
    """`corners` are in the images' pixels."""
    for rgb, tags, width, count in zip(images, corners, widths.width, widths.tags, strict=True):
        outlines = np.round(16 * tags[np.isfinite(tags).all((1, 2))]).astype(np.int32)
        cv2.polylines(rgb, list(outlines), True, _COLOURS[count], 1, cv2.LINE_AA, shift=4)
        text = "no width" if np.isnan(width) else f"{1e3 * width:.1f} mm" + ("" if count else " (bridged)")
        cv2.putText(rgb, text, (16, 40), cv2.FONT_HERSHEY_SIMPLEX, 1, _COLOURS[count], 2, cv2.LINE_AA)
        yield rgb


def draw_hand(rgb: np.ndarray, pixels: np.ndarray, label: str, highlighted: bool) -> None:
    points = np.clip(pixels, -1e4, 1e4).round().astype(np.int32)
    colour = _COLOURS[1 if highlighted else 2]
    scale = max(rgb.shape) / 1280
    thickness = max(round(2 * scale), 1)
    cv2.polylines(rgb, list(points[BONES]), False, colour, thickness, cv2.LINE_AA)
    corner = points.min(0).tolist()
    cv2.putText(rgb, label, corner, cv2.FONT_HERSHEY_SIMPLEX, max(0.7 * scale, 0.4), colour, thickness, cv2.LINE_AA)
