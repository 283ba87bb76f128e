"""Checks on a lens."""

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import norm
from umi_tools.core.lens import Lens


def check_fits(lens: Lens, size: tuple[int, int]) -> None:
    """Raises UmiError unless the lens can be that of a video of this size."""
    (width, height) = lens.size
    (x, y) = lens.centre
    remedy = (
        "Calibrate again with the width and height the right way round, or leave --calibration out: umi needs none."
    )
    if (width - height) * (size[0] - size[1]) < 0:
        message = f"Its image sides are swapped: it is for {width}x{height}, and the video is {size[0]}x{size[1]}."
        raise UmiError("bad_calibration", message, remedy)
    if max(abs(x / width - 0.5), abs(y / height - 0.5)) > 0.12:
        message = f"Its principal point ({x:.0f}, {y:.0f}) is far from the middle of {width}x{height}:"
        raise UmiError("bad_calibration", f"{message} the sides are swapped, or it is for another size.", remedy)


def difference_rad(a: Lens, b: Lens) -> float:
    """The median angle between the two lenses' rays through the same pixels."""
    pixels = np.stack(np.meshgrid(*(np.linspace(0.15, 0.85, 9) * side for side in a.size)), -1)
    return float(np.median(norm(a.rays(pixels) - b.resized(a.size).rays(pixels))))
