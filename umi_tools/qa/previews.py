"""A demonstration's curves and pictures, small enough for a thousand to fit in a page."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from umi_tools.core.geometry import norm
from umi_tools.core.maths.spans import spread
from umi_tools.core.maths.table import Table
from umi_tools.core.vision.images import middle_of

from .traces import Trace

_PICTURE_PX = 112
_PICTURES = 4


@dataclass(frozen=True)
class Curves(Table):
    times: np.ndarray  # With NaN between pieces, as in the rest.
    places: np.ndarray  # (points, robots, 3), or with an empty last axis where there are no poses.
    widths: np.ndarray
    speeds: np.ndarray
    sigma: np.ndarray

    def for_a_page(self) -> dict[str, list]:
        """In seconds, millimetres and metres a second."""
        return {
            "t": _listed(self.times, 3),
            "places": _listed(self.places.transpose(1, 2, 0), 3),
            "width": _listed(1e3 * self.widths.T, 1),
            "speed": _listed(self.speeds.T, 3),
            "sigma": _listed(1e3 * self.sigma, 2),
        }


def _listed(values: np.ndarray, decimals: int) -> list:
    return np.where(np.isnan(values), None, values.round(decimals)).tolist()  # type: ignore[call-overload]


def curves_of(trace: Trace, points: int) -> Curves:
    parts = []
    for piece in trace.pieces():
        speeds = norm(np.gradient(piece.motion if piece.places is None else piece.places, piece.times, axis=0))
        rows = spread(len(piece), max(points * len(piece) // len(trace), 2))
        shown = piece.rows(rows)
        places = shown.motion[..., :0] if shown.places is None else shown.places
        sigma = np.full(len(rows), np.nan) if shown.sigma is None else shown.sigma
        # The fastest of each stretch, so that thinning hides no spike.
        curves = Curves(shown.times, places, shown.widths, np.maximum.reduceat(speeds, rows), sigma)
        parts += [curves, Curves(*(np.nan * values[:1] for values in vars(curves).values()))]
    return Curves.joined(parts[:-1])


def film_strip(images: Sequence[np.ndarray]) -> bytes:
    """A JPEG of a few of them side by side."""
    if not images:
        return b""
    size = _PICTURE_PX * images[0].shape[1] // images[0].shape[0], _PICTURE_PX
    strip = np.hstack([middle_of(images[index], size) for index in spread(len(images), _PICTURES)])
    return cv2.imencode(".jpg", strip[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()
