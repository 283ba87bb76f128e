"""A hand's distance from more than its size, and hands from other estimators."""

import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest

from umi_tools.core.geometry import inverse, norm, transform, unit
from umi_tools.core.hand import palm_length, pinch
from umi_tools.core.vision import tags
from umi_tools.core.vision.lens import from_pinhole
from umi_tools.hands.fitting.hand_depth import by_depth
from umi_tools.hands.fitting.joints import place
from umi_tools.hands.fitting.size import Size

from . import recordings, sample
from .recordings import sighted
from .sample import umi

ROWS = 60
HEAD = recordings.HEAD[:ROWS]
TIMES = recordings.TOOL.times[:ROWS]
TRUE = transform(inverse(HEAD)[:, None], recordings.JOINTS[:ROWS])
PALM = float(np.median(palm_length(TRUE)))
LENS = from_pinhole((960, 720), (660, 660), (479.5, 359.5), [])
FIELD_OF_VIEW = "--set", f"hands.field_of_view={np.degrees(2 * np.arctan(480 / 660))}"


def errors(found):
    return norm(found - pinch(TRUE))


def test_depth_corrects_a_drawn_size_that_wanders_and_narrows_the_sigma():
    wander = 1 + 0.08 * np.sin(2 * TIMES)[:, None, None]
    seen = sighted(pinch(TRUE)[:, None] + wander * (TRUE - pinch(TRUE)[:, None]))
    size = Size(PALM, PALM, 0.03, ())
    alone = place(seen, TIMES, HEAD, size, 0.3)
    depths = np.full((ROWS, 180, 240), 0.9, np.float32)
    for depth, joints in zip(depths, TRUE, strict=True):
        joints = joints[np.argsort(-joints[:, 2])]  # The nearer hide the further.
        for pixel, z in zip((LENS.project(joints) / 4).astype(int).tolist(), joints[:, 2], strict=True):
            cv2.circle(depth, pixel, 3, z - 0.012, -1)
    fixed = place(seen, TIMES, HEAD, size, 0.3, by_depth(alone, PALM, np.arange(ROWS), depths, LENS))
    assert errors(pinch(fixed.joints)).mean() < 0.4 * errors(pinch(alone.joints)).mean()
    assert fixed.sigma.max() < alone.sigma.min()


def test_rows_whose_reading_is_unsure_are_less_sure_and_marked():
    seen = replace(sighted(TRUE), sigma=np.where((np.arange(ROWS) >= 25) & (np.arange(ROWS) < 45), 0.2, 0.05))
    hand = place(seen, TIMES, HEAD, Size(PALM, PALM, 0.03, ()), 0.3)
    assert hand.misread[30:40].all() and not hand.misread[:18].any() and hand.sigma[35] > 2 * hand.sigma[5]


def filmed(folder, tag=None):
    """A blank video, with what WiLoR would give: it assumes a very long lens, and so a far hand."""
    images = [np.full((720, 960, 3), 200 + row % 2 * 9, np.uint8) for row in range(ROWS)]
    if tag is not None:
        pattern = cv2.aruco.generateImageMarker(tags.DICTIONARY, tag, 240)
        edges = np.float32([[0, 0], [240, 0], [240, 240], [0, 240]]) - 0.5
        for image, joints in zip(images, TRUE, strict=True):
            corners = joints[0] + [0, 0, -0.025] + tags.corner_points(0.05) * [1, -1, 1]
            H = cv2.getPerspectiveTransform(edges, np.float32(LENS.project(corners)))
            image[:] = cv2.warpPerspective(pattern, H, LENS.size, borderValue=int(image[0, 0, 0]))[..., None]
    sample.encode(folder / "clip.mp4", images)
    depth = TRUE[..., 2:]
    shift = depth.mean(1, keepdims=True) * (18750 / 660 - 1)
    far = np.concatenate([TRUE[..., :2] / depth * 660 / 18750 * (depth + shift), depth + shift], -1)
    arrays = {"frame": np.arange(ROWS), "is_right": np.ones(ROWS), "scaled_focal_length": 18750.0}
    arrays |= {"pred_keypoints_3d": far - far[:, :1], "pred_cam_t_full": far[:, 0]}
    np.savez(folder / "clip.hands.npz", **arrays)
    return folder / "clip.mp4", arrays


def pinches(*arguments):
    done = umi("hands", *arguments, *FIELD_OF_VIEW)
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert {row["hand"] for row in rows} == {"right"}
    return np.array([[float(row[axis]) for axis in "xyz"] for row in rows]), done.stderr


def test_another_estimators_file_needs_no_model_and_a_wrist_tag_gives_the_distance(tmp_path, monkeypatch):
    monkeypatch.setenv("UMI_HAND_MODEL", "absent.task")
    clip, _ = filmed(tmp_path, tag=20)
    found, _ = pinches(clip, "--set", f"hands.palm_length={1.15 * PALM}")
    assert np.degrees(norm(unit(found) - unit(pinch(TRUE)))).max() < 1 and errors(found).mean() > 0.025
    worn = "--set", "hands.wrist_tags=[20]", "--set", "hands.wrist_tag_size=0.05"
    found, said = pinches(clip, "--set", f"hands.palm_length={1.15 * PALM}", *worn)
    assert errors(found).mean() < 0.015 and "wrist_tag" in said


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda arrays: arrays.pop("is_right"), "is missing"),
        (lambda arrays: arrays.update(frame=arrays["frame"] + 1), "counted from 0"),
        (lambda arrays: arrays.update(pred_keypoints_3d=1e3 * arrays["pred_keypoints_3d"]), "in metres"),
        (lambda arrays: arrays.update(frame=np.array([{}])), "not arrays of numbers"),
    ],
)
def test_a_file_of_hands_that_does_not_fit_is_refused(tmp_path, change, said):
    clip, arrays = filmed(tmp_path)
    change(arrays)
    np.savez(tmp_path / "clip.hands.npz", **arrays)
    assert said in " ".join(umi("hands", clip, *FIELD_OF_VIEW, status=1).stderr.split())
