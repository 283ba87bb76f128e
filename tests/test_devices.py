"""Recorders that know their own poses, and how a hand becomes a gripper."""

from dataclasses import replace

import av
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import umi_tools
from benchmarks.simulator.hand import landmarks
from umi_tools.core.geometry import pose
from umi_tools.hands import grip

from . import recordings, sample
from .recordings import HEAD, JOINTS, PINCH, TOOL
from .sample import codes, told


def _imported(folder, *options):
    output = sample.process(folder, folder.parent / "out", "--pipeline", "egocentric", "--robot", "none", *options)
    return output, list(umi_tools.load_episodes(output.folder))


@pytest.mark.parametrize("device", [recordings.egodex, recordings.aria])
def test_a_headsets_hand_comes_in_with_z_up(tmp_path, device):
    output, (episode,) = _imported(device(tmp_path / "in"), "--format", "zarr", "--format", "lerobot")
    assert np.abs(episode.poses[:, 0, :3, 3] - PINCH).max() < 5e-4
    assert np.abs(episode.widths[:, 0] - TOOL.widths.clip(0)).max() < 5e-4
    assert np.abs(output.root["data/robot0_hand_joints"][:] - JOINTS)[:, 2:].max() < 1e-4
    hands = output.summary["episodes"][0]["hands"]
    (grasp,), held = hands["grasps"], TOOL.times[TOOL.widths < TOOL.widths.min() + 0.004]
    assert (grasp["grasp_s"], grasp["release_s"]) == pytest.approx((held[0], held[-1]), abs=0.25)
    assert (hands["sides"], hands["camera"]) == (["right"], "device")
    assert told("check", output.folder / "lerobot")["passed"]


def test_python_gives_a_hands_joints_and_drops_them_with_the_path_that_they_were_on(tmp_path):
    _, (episode,) = _imported(recordings.egodex(tmp_path / "in"))
    assert np.abs(episode.hand_joints[:, 0] - JOINTS)[:, 2:].max() < 1e-4
    assert 0 < episode.grasping.mean() < 1
    lift = np.array([0, 0, 0.1])
    lifted = replace(episode, poses=pose(np.eye(3), lift) @ episode.poses)
    assert lifted.rows().hand_joints is None
    umi_tools.export([replace(lifted, hand_joints=episode.hand_joints + lift)], tmp_path / "lifted.zarr.zip")
    (again,) = umi_tools.load_episodes(tmp_path / "lifted.zarr.zip")
    assert np.allclose(again.hand_joints, episode.hand_joints + lift, atol=1e-6)
    assert np.array_equal(again.grasping, episode.grasping)


def test_a_lost_hand_is_cut_and_a_masked_one_is_black(tmp_path):
    options = "--set", "images.mask_hands=true", "--set", "images.blur_faces=true", "--set", "hands.overlay=true"
    output, (before, after) = _imported(recordings.egodex(tmp_path / "in", lost=slice(60, 80)), *options)
    assert len(before.times) == 60 and len(after.times) == len(TOOL.times) - 80 and before.tasks == ("Shut it.",)
    assert output.findings("0.hdf5")["hand_lost"]["start_s"] == pytest.approx(2, abs=0.05)
    seen = recordings.K @ HEAD[0, :3, :3].T @ (JOINTS[0, 9] - HEAD[0, :3, 3])
    column, row = (seen[:2] / seen[2] * 224 / 120).astype(int)
    image = next(before.images())
    assert image[row, column].max() < 10 and 0.01 < np.mean(image.max(2) < 10) < 0.4
    with av.open(str(next((output.folder / "overlays").iterdir()))) as overlay:
        assert overlay.streams.video[0].frames == len(TOOL.times)


def test_footage_is_cut_where_the_hand_is_idle(tmp_path):
    resting = JOINTS[np.r_[:40, [40] * 90, 41 : len(TOOL.times) - 89]]
    output, episodes = _imported(recordings.egodex(tmp_path / "in", resting), "--set", "hands.idle_s=2")
    idle = output.findings("0.hdf5")["idle"]
    assert len(episodes) == 2 and 1.3 < idle["start_s"] < 2.2 and 3.4 < idle["end_s"] < 4.4


def test_a_phone_on_a_stick_is_the_tool_and_its_images_are_upright(tmp_path):
    options = "--set", "hands.source=camera", "--set", "gripper.tool_in_camera=[0, 0.1, 0.3]"
    output, (episode,) = _imported(recordings.record3d(tmp_path / "in"), *options)
    assert np.abs(episode.poses[:, 0, :3, :3] - HEAD[:, :3, :3]).max() < 1e-4
    assert np.abs(episode.poses[:, 0, :, 3] - HEAD @ [0, 0.1, 0.3, 1]).max() < 1e-4
    assert next(episode.images())[:40].mean((0, 1)) == pytest.approx([250, 0, 0], abs=12)
    assert "no_width" in output.findings("scan.r3d")


def test_a_glove_follows_its_tracker_and_what_is_assumed_is_said(tmp_path):
    output, (episode,) = _imported(recordings.dexcap(tmp_path / "in"), "--set", "hands.use=right")
    assert np.ptp(output.root["data/robot0_hand_joints"][:, 0] - PINCH, axis=0).max() < 1e-4
    assert np.abs(episode.widths[:, 0] - TOOL.widths.clip(0)).max() < 5e-4
    assert {"rate_assumed", "glove_offset_assumed"} <= set(output.findings("take"))


def test_a_spoilt_recording_costs_only_itself(tmp_path):
    recordings.egodex(tmp_path / "in/good")
    (recordings.egodex(tmp_path / "in/bad") / "0.hdf5").write_bytes(b"half a download")
    (tmp_path / "in/scan.r3d").write_bytes(b"PK")
    entries = {e["sources"][0]: e for e in _imported(tmp_path / "in")[0].summary["episodes"]}
    assert entries.pop("good/0.hdf5")["status"] == "accepted"
    assert [codes(entry["findings"]) for entry in entries.values()] == [{"unreadable"}] * 2


@pytest.mark.parametrize("left", [False, True])
def test_the_tool_does_not_turn_as_the_fingers_close(left):
    widths = np.linspace(0.09, 0, 40)
    joints = np.array([landmarks(width) for width in widths]) * [1 - 2 * left, 1, 1]
    turns = Rotation.from_matrix(grip.tool_poses(joints, np.arange(40) / 30, left)[:, :3, :3])
    assert np.degrees((turns * turns[0].inv()).magnitude().max()) < 3
    assert np.degrees(turns.magnitude().max()) < 15 and grip.width_of(joints) == pytest.approx(widths, abs=1e-6)


@pytest.mark.parametrize("left", [False, True])
def test_the_jaws_lie_along_the_fingertips_when_the_index_reaches_beyond_the_thumb(left):
    hand = landmarks(0.04)
    hand[6:9, 2] += 0.045
    joints = np.tile(hand * [1 - 2 * left, 1, 1], (20, 1, 1))
    T = grip.tool_poses(joints, np.arange(20) / 30, left)[0]
    thumb, index = (joints[0, [4, 8]] - T[:3, 3]) @ T[:3, :3]
    assert np.abs(thumb[1:]).max() < 0.006 and np.abs(index[1:]).max() < 0.006


def test_a_fist_is_no_grasp_for_a_parallel_gripper():
    pinch, times = np.tile(landmarks(0.03), (20, 1, 1)), np.arange(20) / 30
    fist = pinch.copy()
    fist[:, 8::4] = (pinch[:, 5::4] + pinch[:, 6::4]) / 2
    for joints, expected in ((pinch, []), (fist, ["grasp_not_parallel"])):
        found = grip.unlike_a_gripper(joints, grip.tool_poses(joints, times, False), times, [slice(0, 20)])
        assert [finding.code for finding in found] == expected
