"""A demonstration's curves and pictures, small enough for a thousand to fit in a page."""

from dataclasses import dataclass

import cv2
import numpy as np

from umi_tools.core.geometry import norm
from umi_tools.core.images import middle_of
from umi_tools.core.spans import spread

_PICTURE_PX, _PICTURES = 112, 4


@dataclass(frozen=True)
class Portrait:
    times: np.ndarray  # With NaN between pieces, as in the rest.
    places: np.ndarray  # (points, robots, 3), or with no last axis where there are no poses.
    widths: np.ndarray
    speeds: np.ndarray
    sigma: np.ndarray
    strip: bytes  # A JPEG of a few frames side by side.


def portrait(
    times: np.ndarray,
    piece: np.ndarray,
    motion: np.ndarray,
    widths: np.ndarray,
    sigma: np.ndarray | None,
    images: list[np.ndarray],
    points: int,
) -> Portrait:
    """`motion` is (rows, robots, any). `sigma` is None where it is not places."""
    parts = []
    for rows in (np.flatnonzero(piece == number) for number in np.unique(piece)):
        speeds = norm(np.gradient(motion[rows], times[rows], axis=0))
        shown = spread(len(rows), max(points * len(rows) // len(times), 2))
        places = motion[rows][shown, :, : 0 if sigma is None else 3]
        errors = np.nan * shown if sigma is None else sigma[rows][shown]
        # The fastest of each stretch, so that thinning hides no spike.
        part = times[rows][shown], places, widths[rows][shown], np.maximum.reduceat(speeds, shown), errors
        parts += [part, tuple(np.nan * each[:1] for each in part)]
    small = (
        [
            middle_of(images[i], (_PICTURE_PX * images[i].shape[1] // images[i].shape[0], _PICTURE_PX))
            for i in spread(len(images), _PICTURES)
        ]
        if images
        else []
    )
    strip = (
        cv2.imencode(".jpg", np.hstack(small)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes() if small else b""
    )
    t, places, widths, speeds, errors = (np.concatenate(each) for each in zip(*parts[:-1], strict=True))
    return Portrait(t, places, widths, speeds, errors, strip)


def _listed(values: np.ndarray, decimals: int) -> list:
    return np.where(np.isnan(values), None, values.round(decimals)).tolist()  # type: ignore[call-overload]


def curves(found: Portrait) -> dict[str, list]:
    """For a page, in seconds, millimetres and metres a second."""
    return {
        "t": _listed(found.times, 3),
        "places": _listed(found.places.transpose(1, 2, 0), 3),
        "width": _listed(1e3 * found.widths.T, 1),
        "speed": _listed(found.speeds.T, 3),
        "sigma": _listed(1e3 * found.sigma, 2),
    }
