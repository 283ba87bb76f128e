"""Other tools' lens models as ours, and checks on a lens."""

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import norm
from umi_tools.core.lens import Lens


def from_pinhole(
    size: tuple[int, int], focal: tuple[float, float], centre: tuple[float, float], opencv: list[float]
) -> Lens:
    """`opencv` is k1, k2, p1, p2, k3, or the first few of them."""
    k1, k2, p1, p2, k3 = [*opencv, *[0.0] * (5 - len(opencv))]
    corner = norm(np.maximum(centre, np.subtract(size, centre)) / focal)
    theta = np.linspace(0.001, 1.4, 1000)
    radius = np.tan(theta) * np.polyval([k3, k2, k1, 1], np.tan(theta) ** 2)
    inside = np.logical_and.accumulate((radius < corner) & (np.diff(radius, prepend=0) > 0))
    # Weighed by the share of the image at each radius, which is small in the corners.
    weights = np.sqrt(radius * np.clip(1.02 - radius / corner, 0, 0.3) ** 2, where=inside, out=0 * radius)
    zoom, *radial = np.linalg.lstsq(weights[:, None] * theta[:, None] ** [1, 3, 5, 7, 9], weights * radius)[0]
    return Lens(size, (zoom * focal[0], zoom * focal[1]), centre, tuple(radial / zoom), (p1, p2))


def check_fits(lens: Lens, size: tuple[int, int]) -> None:
    """Raises UmiError unless the lens can be that of a video of this size."""
    (width, height), (x, y) = lens.size, lens.centre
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
