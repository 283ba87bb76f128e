"""What a policy needs of egocentric episodes: the camera, the crop, the person taken out, and single actions."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.spatial.transform import Rotation

import umi_tools
from benchmarks import synthetic
from umi_tools.align.splitting import between_actions
from umi_tools.core.blobs import Blobs
from umi_tools.core.geometry import inverse, transform
from umi_tools.core.hand import BONES, HandTrack
from umi_tools.core.streams import Streams
from umi_tools.core.tracks import PoseTrack, World
from umi_tools.core.vision.images import as_jpeg_xl
from umi_tools.core.vision.lens import from_pinhole
from umi_tools.hands.detection.sightings import Sightings
from umi_tools.hands.images.inpainting import Filler
from umi_tools.hands.images.segmentation import person_masks

from . import recordings, sample
from .recordings import HEAD, JOINTS, PINCH
from .sample import codes, told, umi

IN_CAMERA = transform(inverse(HEAD), PINCH)
IN_FRAME = (IN_CAMERA / IN_CAMERA[:, 2:] @ recordings.K.T)[:, :2]


def processed(folder, *settings, joints=JOINTS, robot="none"):
    options = [word for each in settings for word in ("--set", each)]
    session = recordings.egodex(folder / "in", joints)
    return sample.process(session, folder / "out", "--pipeline", "egocentric", "--robot", robot, *options)


def projected(lerobot):
    """By OpenCV, from what the dataset holds."""
    rows = pq.read_table(next(lerobot.glob("data/*/*.parquet"))).to_pydict()
    lens = json.loads((lerobot / "meta/umi.json").read_text())["episodes"][0]["image_lenses"][0]
    K = np.array([[lens["focal"][0], 0, lens["centre"][0]], [0, lens["focal"][1], lens["centre"][1]], [0, 0, 1]])
    camera = np.array(rows["camera0_pose"])
    points = Rotation.from_rotvec(camera[:, 3:]).inv().apply(np.array(rows["tool_state"])[:, :3] - camera[:, :3])
    return rows, cv2.fisheye.projectPoints(points[None], np.zeros(3), np.zeros(3), K, np.array(lens["radial"]))[0][0]


def test_the_pinch_projects_into_each_export_and_actions_can_be_in_the_cameras_frame(tmp_path):
    output = processed(tmp_path, "images.whole_frame=true", "images.side=60")
    assert output.root["data/camera0_rgb"].shape[1:3] == (60, 80) and output.root["data/camera0_pose"].shape[1] == 6
    options = "--format", "lerobot", "--action", "camera"
    umi("export", output.folder, "-o", tmp_path / "whole", *options)
    umi("export", output.folder, "-o", tmp_path / "square", *options, "--size", "40x40")
    rows, pixels = projected(tmp_path / "whole")
    assert np.abs(pixels - ((IN_FRAME + 0.5) / 2 - 0.5)).max() < 0.1
    assert np.abs(projected(tmp_path / "square")[1] - ((IN_FRAME - [19.5, -0.5]) / 3 - 0.5)).max() < 0.1
    assert np.abs(np.array(rows["observation.state"])[:, :3] - IN_CAMERA).max() < 5e-4
    assert np.abs(np.array(rows["action"])[:-1, :3] - transform(inverse(HEAD[:-1]), PINCH[1:])).max() < 5e-4
    assert told("check", tmp_path / "whole")["passed"]
    assert np.abs(next(umi_tools.load_episodes(tmp_path / "whole")).poses[:, 0, :3, 3] - PINCH).max() < 5e-4


def test_a_cameras_frame_needs_its_poses(tmp_path):
    source = synthetic.write(tmp_path / "set.zarr.zip", synthetic.source(range(1), 0))
    refusal = umi("export", source, "-o", tmp_path / "set", "--format", "lerobot", "--action", "camera", status=2)
    assert "Where its camera was" in refusal.stderr


def test_a_crop_that_loses_the_hand_is_named_wherever_it_is_made(tmp_path):
    at_the_side = JOINTS - PINCH[:, None] + transform(HEAD, np.array([0.38, 0, 0.6]))[:, None]
    square = processed(tmp_path / "a", "images.whole_frame=false", joints=at_the_side)
    assert "whole_frame" in square.findings("0.hdf5")["cropped_out"]["remedy"]
    whole = processed(tmp_path / "b", "images.side=60", joints=at_the_side)
    assert "cropped_out" not in whole.findings("0.hdf5")
    assert "cropped_out" in codes(
        told("export", whole.folder, "-o", tmp_path / "c.zarr.zip", "--size", "40x40")["findings"]
    )


def test_the_hand_and_its_sleeve_are_replaced_by_what_other_frames_show():
    lens = from_pinhole((160, 120), (110, 110), (80, 60), [])
    table = 90 + cv2.resize(np.random.default_rng(0).integers(0, 40, (12, 16, 3), np.uint8), lens.size)
    hand = transform(inverse(HEAD[0]), JOINTS[0]) - IN_CAMERA[0]
    joints = np.array([hand + np.array([x, 0, 0.45]) for x in (-0.2, 0.15)])
    images = Blobs()
    for pixels in lens.project(joints).round().astype(np.int32):
        rgb = cv2.line(table.copy(), pixels[0], pixels[0] + [40, 120], (20, 30, 160), 14)
        images.append(as_jpeg_xl(cv2.polylines(rgb, list(pixels[BONES]), False, (225, 160, 135), 5)))
    tracks = [replace(HandTrack.unseen(2), joints=joints)]
    poses = PoseTrack(np.array([0, 1.0]), HEAD[[0, 0]], np.zeros((2, 6, 6)), *np.zeros((2, 2), bool), World.TABLE_TAG)
    masks = person_masks(images, tracks, Sightings.none(), lens)
    errors = np.abs(Filler(images, masks, tracks, poses, lens).filled(0) - table.astype(int))
    assert 0.03 < masks[0].mean() < 0.15 and errors.max() < 45 and np.median(errors[masks[0]]) <= 2


def test_a_cup_stays_when_the_hand_that_holds_it_is_taken_out():
    lens = from_pinhole((320, 240), (330, 330), (160, 120), [])
    joints = recordings.landmarks(0.06)[:, [0, 2, 1]] * [1, -1, 1] + [0, -0.04, 0.45]  # From above.
    pixels = lens.project(joints).round().astype(np.int32)
    skin, cup = np.zeros((2, 240, 320), np.uint8)
    cv2.polylines(cv2.fillConvexPoly(skin, cv2.convexHull(pixels[[0, 1, 5, 17]]), 1), list(pixels[BONES]), False, 1, 13)
    cv2.circle(cup, ((pixels[4] + pixels[8]) // 2).tolist(), 32, 1, -1)  # It hides the fingers' ends.
    rgb = np.select([cup[..., None] > 0, skin[..., None] > 0], [(235, 235, 225), (225, 160, 135)], (90, 110, 100))
    images = Blobs()
    images.append(as_jpeg_xl(rgb.astype(np.uint8)))
    hand = replace(HandTrack.unseen(1), joints=joints[None], holding=np.ones(1))
    mask = person_masks(images, [hand], Sightings.none(), lens)[0]
    assert mask[cup > 0].mean() < 0.15 and mask[skin > cup].mean() > 0.95


@pytest.mark.parametrize("hand", ["", "allegro"])
def test_the_robot_is_drawn_at_the_pinch(tmp_path, hand):
    joints = np.where(np.arange(len(JOINTS))[:, None, None] < 45, JOINTS, np.nan)  # Painting takes a while.
    settings = "images.draw_robot=true", "images.side=60", f"arm.hands=[{hand}]"
    output = processed(tmp_path, *settings, joints=joints, robot="ur5e")
    for row in (10, 40):
        image = output.root["data/camera0_rgb"][row].astype(int)
        is_drawn = (np.ptp(image, axis=2) < 25) & (image.max(2) < 90)
        pinch = (IN_FRAME[output.root["data/camera0_frame"][row]] - [20, 0]) / 2
        assert np.linalg.norm(np.argwhere(is_drawn)[:, ::-1] - pinch, axis=1).min() < 7


def test_long_footage_is_split_after_each_release_but_the_last():
    takes = [synthetic.demonstration(seed, fps=30) for seed in range(3)]
    joined = Streams.end_to_end(takes)
    marks = between_actions(Streams(np.arange(len(joined)) / 30, joined.named))
    ends = np.cumsum([len(take) / 30 for take in takes])
    assert len(marks) == 2 and np.all((ends[:2] - marks > 0.5) & (ends[:2] - marks < 2.2))
