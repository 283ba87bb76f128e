"""Bare hands in the simulated head-camera sample."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from umi_tools.core.geometry import transform
from umi_tools.core.hand import palm_length, pinch
from umi_tools.hands.fitting.hand_depth import Fixes
from umi_tools.hands.fitting.joints import place
from umi_tools.hands.fitting.size import Size, hand_size, size_on_table
from umi_tools.qa.scores import USUAL_FOR_HANDS

from . import recordings, sample
from .sample import umi

SESSION = sample.ROOT / "egocentric/session"
CLIP, LENS = SESSION / "raw_videos/GX010042.MP4", ("--calibration", SESSION / "intrinsics.json")
TRUTH = json.loads((SESSION.parent / "truth.json").read_text())
TRUE = next(clip for clip in TRUTH["clips"] if clip["role"] == "demo")
PINCH_IN_CAMERA = (np.linalg.inv(TRUE["T_world_cam"]) @ TRUE["T_world_tcp"])[:, :3, 3]
PALM = "--set", "hands.palm_length=0.086"


def test_a_hand_becomes_a_grippers_episode(tmp_path):
    output = sample.process(SESSION, tmp_path, "--pipeline", "egocentric", "--robot", "ur5e", *LENS, *PALM)
    (entry,), data = output.summary["episodes"], output.root["data"]
    frames, found = data["camera0_frame"][:], data["robot0_eef_pos"][:].astype(float)
    true, widths = np.array(TRUE["T_world_tcp"])[frames, :3, 3], np.array(TRUE["width_m"])[frames]
    position_mm = 1e3 * np.sqrt(np.mean(np.sum((found - true) ** 2, 1)))
    assert len(frames) > 0.75 * len(TRUE["width_m"]) and position_mm < 40 and sample.aligned_mm(found, true) < 25
    assert np.sqrt(np.mean((data["robot0_gripper_width"][:, 0] - widths) ** 2)) < 0.015
    assert entry["world"] == "table_tag" and entry["hands"]["sides"] == ["right"] and entry["hands"]["grasps"]
    assert 1 / 3 < entry["position_sigma_mm"] / position_mm < 3
    assert "robot0_joint_pos" in data and data["robot0_hand_joints"].shape[1:] == (21, 3)


def test_a_mirrored_hand_is_the_left_one_throughout_and_its_size_is_said_to_be_assumed(tmp_path):
    clip = sample.refilm(CLIP, tmp_path / "left.mp4", [image[:, ::-1] for image in sample.frames(CLIP)[:90]], imu=None)
    done = umi("hands", clip, *LENS)
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert {row["hand"] for row in rows} == {"left"} and len(rows) > 70 and "hands.palm_length" in done.stderr
    found = np.array([[float(row[axis]) for axis in "xyz"] for row in rows]) * [-1, 1, 1]
    true = PINCH_IN_CAMERA[[int(row["frame"]) for row in rows]]
    assert np.median(np.linalg.norm(found - true, axis=1) / np.linalg.norm(true, axis=1)) < 0.25


def test_a_fixed_camera_gives_a_frame_of_its_own_and_says_so(tmp_path):
    sample.refilm(CLIP, tmp_path / "in/stand.mp4", sample.frames(CLIP)[:60], imu=None)
    sample.refilm(CLIP, tmp_path / "in/Hand calibration.mp4", sample.frames(CLIP)[:9], imu=None)
    options = "--pipeline", "egocentric", "--set", "hands.camera=fixed"
    output = sample.process(tmp_path / "in", tmp_path / "out", *options, *LENS)
    entry = output.entry("stand.mp4")
    assert (entry["world"], entry["hands"]["camera"], entry["hands"]["scale"]) == ("own", "fixed", ["assumed"])
    assert "scale_assumed" in output.findings("stand.mp4")
    assert set(output.findings("stand.mp4")) - USUAL_FOR_HANDS == {"no_grasp"}  # All that flags it: it ends too soon.
    assert "table tag 13" in output.findings()["no_hand_size"]["message"]


def test_a_hand_beside_the_tag_is_measured_and_outweighs_the_usual_size():
    flat = np.c_[1.2 * recordings.landmarks(0.08)[:, [0, 2]], np.full(21, 0.015)]
    T_cam_tag = np.linalg.inv(recordings.HEAD[0])
    seen = flat @ T_cam_tag[:3, :3].T + T_cam_tag[:3, 3]
    (measured,) = size_on_table(recordings.sighted(seen[None]), T_cam_tag[None])
    assert measured == pytest.approx(palm_length(flat[None])[0], rel=1e-6)
    size = hand_size(None, [measured], Fixes.none())
    assert size.sources == ("tag",) and size.drawn_m == pytest.approx(measured, rel=0.03)
    assert size.sigma < hand_size(0.09, [], Fixes.none()).sigma < hand_size(None, [], Fixes.none()).sigma


def test_a_hand_that_waves_across_the_view_is_not_drawn_nearer():
    times = np.arange(150) / 30
    path = np.c_[0.15 * np.sin(2 * np.pi * times), 0 * times, 0.5 + 0 * times]
    true = recordings.landmarks(0.05) - pinch(recordings.landmarks(0.05)) + path[:, None]
    palm = float(palm_length(true[0]))
    seen = replace(recordings.sighted(true), sigma=np.full(150, 0.09))
    hand = place(seen, times, np.tile(np.eye(4), (150, 1, 1)), Size(palm, palm, 0.02, ("tag",)), 0.3)
    assert abs(np.mean(pinch(hand.joints)[:, 2]) - 0.5) < 0.005


def test_a_long_clip_is_fitted_in_windows_that_leave_no_seam():
    rows = np.abs(np.arange(700) % (2 * recordings.ROWS - 2) - recordings.ROWS + 1)  # Back and forth.
    head, times = recordings.HEAD[rows], np.arange(700) / 30
    true = transform(np.linalg.inv(head)[:, None], recordings.JOINTS[rows])
    palm = float(np.median(palm_length(true)))
    hand = place(recordings.sighted(true), times, head, Size(palm, palm, 0.02, ("tag",)), 0.3)
    errors = pinch(hand.joints) - pinch(true)
    assert np.linalg.norm(errors, axis=1).max() < 0.02 and np.abs(np.diff(errors[530:610], axis=0)).max() < 0.003
