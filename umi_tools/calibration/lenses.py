"""Checks on a lens, and a first guess at one."""

from dataclasses import replace

import numpy as np

from umi_tools.core.clip import Clip, LensHint
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import norm
from umi_tools.core.vision.camera import CENTRE, FOCAL, RADIAL, UNKNOWN, Camera
from umi_tools.core.vision.lens import Lens, from_pinhole

# 96° across: hands at work stay in view only through a wide lens. A phone's 65° is two sigmas off.
_ANY_HEAD_CAMERA = LensHint(focal_share=0.45, sigma=0.27)
_CENTRE_SIGMA = 0.015  # In focal lengths.
_BENDING_SIGMA = 0.35  # Along the line from a pinhole, at 1, to a fisheye, at 0.
_RADIAL_SIGMAS = 0.02, 0.02, 0.01, 0.005  # Off that line.


def guessed_lens(size: tuple[int, int], hint: LensHint = _ANY_HEAD_CAMERA) -> Lens:
    focal = (hint.focal_share * max(size),) * 2
    centre = (size[0] - 1) / 2, (size[1] - 1) / 2
    return Lens(size, focal, centre) if hint.is_fisheye else from_pinhole(size, focal, centre, [])


def guessed_camera(clip: Clip, usual: Camera) -> Camera:
    """What is believed of a plain video's camera before its footage is looked at."""
    hint = clip.lens_hint or _ANY_HEAD_CAMERA
    pinhole = np.array(guessed_lens(clip.size, replace(hint, is_fisheye=False)).radial)
    covariance = UNKNOWN.copy()
    covariance[FOCAL, FOCAL] = hint.sigma**2
    covariance[CENTRE, CENTRE] = _CENTRE_SIGMA**2 * np.eye(2)
    covariance[RADIAL, RADIAL] = _BENDING_SIGMA**2 * np.outer(pinhole, pinhole) + np.diag(np.square(_RADIAL_SIGMAS))
    return replace(usual, lens=guessed_lens(clip.size, hint), T_imu_cam=np.eye(4), readout_s=0.0, covariance=covariance)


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
