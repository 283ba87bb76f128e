"""Shrinking, colours, and the original UMI's image options."""

import av
import cv2
import numpy as np
import pytest

import umi_tools
from benchmarks import synthetic
from umi_tools.config import load_settings
from umi_tools.core.vision.images import shrink
from umi_tools.core.vision.lens import Lens
from umi_tools.gripper.treatment import ImageOptions, Treatment
from umi_tools.ingest.video import Frame

from .sample import umi

FISHEYE = Lens((2704, 2028), (796.0, 796.0), (1360.0, 1005.0), (-0.03, 0.005, 0.0, 0.0))


def _first_image(source):
    return next(next(umi_tools.load_episodes(source)).images()).astype(int)


def _exported(source, folder, *options):
    umi("export", source, "-o", folder / "set.zarr.zip", "--codec", "blosc", "--fps", 2, *options)
    return _first_image(folder / "set.zarr.zip")


def _area_weights(before, after):
    edges = np.linspace(0, before, after + 1)[:, None]
    return np.diff(np.clip(edges - np.arange(before), 0, 1), axis=0) * after / before


@pytest.mark.parametrize("shape", [(2028, 2028), (507, 507), (448, 448), (300, 224, 3), (120, 161, 3)])
def test_a_shrunk_pixel_is_the_mean_of_its_area(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)[:, ::-1]
    rows = np.tensordot(_area_weights(shape[0], 224), image, (1, 0))
    true = np.tensordot(_area_weights(shape[1], 224), rows, (1, 1)).swapaxes(0, 1)
    error = shrink(image, (224, 224)) - true
    assert np.abs(error).max() < 2
    assert error.std() < 0.45
    assert abs(error.mean()) < 0.15
    assert (shrink(np.full(shape, 255, np.uint8), (224, 224)) == 255).all()


@pytest.mark.parametrize("colour_space", [1, 2, 4, 5, 6, 7, 9])
@pytest.mark.parametrize(("pixels", "colour_range"), [("yuv420p", 0), ("yuv420p", 1), ("yuv420p", 2), ("yuvj420p", 2)])
def test_colours_are_ffmpegs(colour_space, pixels, colour_range):
    planes = np.random.default_rng(0).integers([16, 70, 70], [236, 186, 186], (16, 16, 3), np.uint8).T.copy()
    luma = planes[0].repeat(2, 0).repeat(2, 1)
    decoded = av.VideoFrame.from_ndarray(np.r_[luma.ravel(), planes[1:].ravel()].reshape(48, 32), format=pixels)
    small = av.VideoFrame.from_ndarray(planes, format="yuv444p")
    for frame in (decoded, small):
        frame.colorspace, frame.color_range = colour_space, colour_range
    found = Frame(0, 0, False, decoded, False).rgb((16, 16))
    assert np.abs(found.astype(int) - small.to_ndarray(format="rgb24")).max() <= 1


@pytest.mark.parametrize("point", [(0.0, 0.0), (0.9, 0.5), (-1.0, -0.7)])
def test_a_rectified_image_is_a_pinhole_cameras(point):
    stored = np.zeros((600, 600, 3), np.uint8)
    seen = FISHEYE.resized((600, 600)).project(np.array([*point, 1]))
    cv2.circle(stored, np.round(16 * seen).astype(int).tolist(), 48, (255, 255, 255), -1, cv2.LINE_AA, 4)
    image = Treatment(ImageOptions((320, 240), 90, "keep"), (600, 600), FISHEYE, load_settings().gripper)(stored)
    spot = cv2.moments(image[..., 0])
    found = spot["m10"] / spot["m00"], spot["m01"] / spot["m00"]
    assert found == pytest.approx((159.5 + 120 * point[0], 119.5 + 120 * point[1]), abs=0.5)


def test_mirrors_are_masked_or_swapped_and_the_rest_is_kept(processed, tmp_path):
    kept = _first_image(processed.folder)
    masked, swapped = (_exported(processed.folder, tmp_path, "--mirrors", way) for way in ("mask", "swap"))
    mirrors = (masked != kept).any(2)
    assert 0.01 < mirrors.mean() < 0.2 and not mirrors[:, 90:134].any() and not masked[mirrors].any()
    assert np.array_equal(swapped[mirrors], kept[:, ::-1][mirrors])
    assert np.array_equal(swapped[:, 90:134], kept[:, 90:134])


def test_another_size_is_the_middle_and_a_field_of_view_is_narrower(processed, tmp_path):
    kept = _first_image(processed.folder)
    assert np.array_equal(_exported(processed.folder, tmp_path, "--size", "168x224"), kept[:, 28:196])
    narrow = _exported(processed.folder, tmp_path, "--size", "32x32", "--fov", 21)
    assert np.abs(narrow - kept[96:128, 96:128]).mean() < 0.3 * np.abs(narrow - kept[::7, ::7]).mean()


def test_with_no_lens_nothing_is_rectified(tmp_path):
    source = synthetic.write(tmp_path / "in.zarr.zip", synthetic.source(range(1), fps=5))
    assert "lens is not known" in umi("export", source, "-o", tmp_path / "out.zip", "--fov", 85, status=2).stderr


def test_a_size_that_is_asked_for_is_given_though_it_is_the_default(tmp_path):
    small = synthetic.write(tmp_path / "small.zarr.zip", synthetic.source(range(1), fps=4))
    assert _exported(small, tmp_path, "--set", "images.side=224").shape == (224, 224, 3)
