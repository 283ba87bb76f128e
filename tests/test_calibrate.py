"""`umi calibrate`, on boards, poses and logs whose truth is known."""

import json
from functools import partial

import cv2
import numpy as np
import pypdfium2
import pytest

from umi_tools.calibration import boards
from umi_tools.calibration.files import read_calibration, shipped_camera
from umi_tools.calibration.lenses import difference_rad
from umi_tools.calibration.pivot import fit_pivot
from umi_tools.config import load_settings
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import exp, pose
from umi_tools.core.vision import tags
from umi_tools.core.vision.lens import Lens
from umi_tools.pipeline import calibrate

from . import sample
from .sample import CALIBRATION, umi

LENS = Lens((800, 600), (330, 331), (405.5, 294), (-0.03, 0.01, 0, 0))


def _views(board):
    """A board of 9x7 squares of 80 pixels inside a margin, seen from all over."""
    rng, rays = np.random.default_rng(0), LENS.rays(np.stack(np.meshgrid(np.arange(800), np.arange(600)), -1))
    texture = cv2.GaussianBlur(np.pad(board, 80, constant_values=255), (0, 0), 1.6)
    for _ in range(10):
        look = exp(rng.uniform(-1, 1, 3) * [0.25, 0.5, 0])
        R = look @ exp(rng.uniform(-0.45, 0.45, 3))
        on_board = rays @ np.linalg.inv(np.c_[R[:, :2], look[:, 2] * 720 - R[:, :2] @ [440, 360]]).T
        where = (on_board[..., :2] / np.maximum(on_board[..., 2:], 1e-9)).astype(np.float32)
        yield cv2.remap(texture, where, None, cv2.INTER_LINEAR, borderValue=255)


def test_a_lens_from_images_of_a_chessboard(tmp_path):
    board = np.kron(np.indices((7, 9)).sum(0) % 2 * 255, np.ones((80, 80))).astype(np.uint8)
    for number, image in enumerate(_views(board)):
        cv2.imwrite(str(tmp_path / f"{number}.PNG"), image)
    report = json.loads(umi("calibrate", "lens", tmp_path, "--json", "-o", tmp_path / "lens.json").stdout)
    (camera,) = read_calibration(tmp_path / "lens.json", shipped_camera("gopro_max_lens_mod")).cameras.values()
    assert report["views_used"] >= 9 and report["rms_px"] < 0.2 and difference_rad(camera.lens, LENS) < 0.002
    assert "T_imu_cam" not in (tmp_path / "lens.json").read_text()


def test_a_lens_from_a_video_of_a_charuco_board(tmp_path):
    board = cv2.aruco.CharucoBoard((9, 7), 80, 56, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_250))
    sample.encode(tmp_path / "board.mp4", [np.dstack([image] * 3) for image in _views(board.generateImage((720, 560)))])
    find = partial(boards.find_charuco, squares=(9, 7), dictionary="4x4_250")
    (camera,) = calibrate.lens(tmp_path / "board.mp4", find, load_settings())[1].cameras.values()
    assert difference_rad(camera.lens, LENS) < 0.003


def test_the_grippers_range():
    report, calibration = calibrate.gripper(CALIBRATION, load_settings(), None)
    assert report["open_mm"] == pytest.approx(80, abs=0.5) and report["closings"] == 3 and not report["findings"]
    assert [rail.closed for rail in calibration.rails.values()] == pytest.approx([0.039], abs=3e-4)


def test_the_encoders_counts(tmp_path):
    true, t = sample.truth(CALIBRATION), np.arange(-3, 7, 0.005)
    counts = 700 + 5000 * np.interp(t, true["time_s"] - true["time_s"][0], true["width_m"])
    np.savetxt(
        tmp_path / "log.csv", np.c_[1e6 * (t + 50), counts.round()], "%d", ",", header="t_us,counts", comments=""
    )
    report = calibrate.encoder(CALIBRATION, tmp_path / "log.csv", load_settings(), None)
    assert report["widths_m"] == pytest.approx((np.array(report["counts"]) - 700) / 5000, abs=6e-4)


def _pivoting(swing):
    t, tip = np.linspace(0, 10, 300), np.array([0.003, 0.09, 0.21])
    R = exp(np.sin(t[:, None] * [1.1, 1.7, 2.3]) * swing)
    lifted = np.outer(np.maximum(1 - t, 0), [0, 0, 0.1])
    return pose(R, lifted - R @ tip + np.random.default_rng(0).normal(0, 5e-4, (300, 3))), tip


def test_the_tip_from_a_pivot_that_starts_in_the_air():
    poses, tip = _pivoting([0.4, 0.4, 0.2])
    found = fit_pivot(poses)
    assert np.abs(found.tip - tip).max() < min(3e-4, 3 * found.sigma_m)


def test_a_swing_about_one_axis_or_an_ordinary_take_gives_no_tip():
    with pytest.raises(UmiError, match="two axes"):
        fit_pivot(_pivoting([0.4, 0, 0])[0])
    with pytest.raises(UmiError, match="stays put"):
        fit_pivot(sample.truth(sample.DEMO)["T_world_cam"])


@pytest.mark.parametrize("paper", ["a4", "letter"])
def test_tags_print_at_true_size(tmp_path, paper):
    umi("calibrate", "tags", "-o", tmp_path / "tags.pdf", "--paper", paper)
    (page,) = pypdfium2.PdfDocument(tmp_path / "tags.pdf")
    image = page.render(scale=254 / 72, grayscale=True).to_numpy().squeeze()  # Ten pixels a millimetre.
    sides = {tag: np.ptp(corners, axis=0).mean() / 10 for tag, corners in tags.detect(image).items()}
    assert sides == pytest.approx({13: 160, 0: 16, 1: 16, 6: 16, 7: 16}, abs=0.25)
    assert np.ptp(np.flatnonzero(image[-180] < 128)) / 10 == pytest.approx(150, abs=0.3)
