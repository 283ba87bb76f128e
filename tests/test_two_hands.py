"""Whose hand is which, what each holds, and what stands for one that is out of view."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

import umi_tools
from umi_tools.core.geometry import norm, unit
from umi_tools.hands.carrying import Move
from umi_tools.hands.detection.sightings import Sightings
from umi_tools.hands.fitting.hand_depth import Fixes
from umi_tools.hands.fitting.sides import sort_by_side
from umi_tools.hands.fitting.size import correct_for_reach, hand_size
from umi_tools.hands.grasps import find_grasps

from . import recordings, sample
from .recordings import JOINTS, ROWS, TOOL, landmarks, sighted
from .sample import told

TIMES = np.arange(60) / 15
FROM_ABOVE = landmarks(0.05)[:, [0, 2, 1]] * [1, -1, 1]
HELD = TOOL.widths < TOOL.widths.min() + 0.004
FPS = float(sample.FPS)


def hand(wrist, elbow, rightness, trail):
    """Still before the camera, with its forearm towards this point."""
    seen = sighted(np.tile(FROM_ABOVE - FROM_ABOVE[0] + wrist, (60, 1, 1)), rightness, trail)
    return replace(seen, forearm=np.tile(unit(np.subtract(elbow, wrist)), (60, 1)))


def trails(*hands, worn=True):
    return [set(side.trail.tolist()) for side in sort_by_side(Sightings.joined(hands), TIMES, worn)]


def test_crossed_hands_keep_their_sides_by_their_arms():
    right, left = hand([-0.1, 0.1, 0.4], [0.12, 0.22, 0.25], 0.5, 1), hand([0.1, 0.1, 0.4], [-0.12, 0.22, 0.25], 0.5, 2)
    assert trails(left, right) == [{1}, {2}]


def test_the_hand_of_somebody_opposite_is_not_the_wearers_even_alone():
    own, other = hand([0.1, 0.1, 0.4], [0.2, 0.25, 0.2], 0.9, 1), hand([-0.1, -0.1, 0.6], [-0.2, -0.3, 0.8], 0.1, 2)
    assert trails(own, other) == [{1}, set()] and trails(other) == [set(), set()]
    assert trails(own, other, worn=False) == [{1}, {2}]


def test_a_trail_that_starts_on_a_thing_and_jumps_to_the_hand_is_kept_from_there():
    first = hand([0.1, 0.1, 0.4], [0.2, 0.25, 0.2], 0.9, 1).rows(slice(35))
    second = replace(hand([0.1, 0.1, 0.4], [0.2, 0.25, 0.2], 0.9, 2), sigma=np.where(np.arange(60) < 35, 0.18, 0.05))
    right, left = sort_by_side(Sightings.joined([first, second]), TIMES, worn=True)
    assert right.trail.tolist() == [1] * 35 + [2] * 25 and not len(left)


def moves(carried):
    return [Move(slice(row, row + 8), 2.0 if carried[row + 4] else -2.0) for row in range(0, len(carried) - 8, 8)]


def test_what_moves_with_the_hand_decides_and_the_fingers_alone_do_not():
    unsure = np.full(ROWS, 0.5)
    assert np.mean(find_grasps(JOINTS, FPS, unsure, moves(HELD)) == HELD) > 0.93
    assert not find_grasps(JOINTS, FPS, unsure, moves(np.zeros(ROWS, bool))).any()


def test_a_grasp_starts_as_the_fingers_close_and_not_as_the_open_hand_arrives():
    rows = np.arange(150)
    joints = np.array([landmarks(width) for width in np.interp(rows, [60, 70], [0.08, 0.04])])
    joints += np.outer(np.interp(rows, [0, 30, 80, 150], [0, 0.3, 0.3, 0.9]), [1, 0, 0])[:, None]
    empty, carrying = Move(slice(0, 30), -3.0), [Move(slice(35, 90), 3.0), Move(slice(90, 150), 3.0)]
    grasping = find_grasps(joints, 30.0, np.full(150, 0.7), [empty, *carrying])
    assert 60 <= grasping.argmax() <= 72 and grasping[72:].all()


def test_a_thing_can_be_held_from_the_first_row():
    late = slice(np.argmax(HELD) + 10, None)
    grasping = find_grasps(JOINTS[late], FPS, np.full(ROWS, 0.5)[late], moves(HELD[late]))
    assert grasping[0] and np.mean(grasping == HELD[late]) > 0.9


@pytest.mark.parametrize("with_images", [True, False])
def test_an_idle_hand_that_trembles_holds_nothing(with_images):
    joints = JOINTS[0] + np.random.default_rng(0).normal(0, 0.002, JOINTS.shape)
    assert not find_grasps(joints, FPS, np.full(ROWS, 0.5), [] if with_images else None).any()


def test_one_hand_leaving_does_not_end_the_others_episode(tmp_path):
    session = recordings.egodex(tmp_path / "in")
    with h5py.File(session / "0.hdf5", "r+") as file:
        file["confidences/leftHand"][:] = ~np.isin(np.arange(ROWS), range(50, 110))
    output = sample.process(session, tmp_path / "out", "--format", "zarr", "--format", "lerobot")
    (episode,) = umi_tools.load_episodes(output.folder / "lerobot")
    assert len(episode.times) == ROWS and episode.visible[:, 0].all()
    assert np.flatnonzero(~episode.visible[:, 1]).tolist() == list(range(50, 110))
    data = output.root["data"]
    assert np.array_equal(data["robot1_pose_bridged"][:].ravel(), ~data["robot1_visible"][:].ravel())
    assert norm(np.diff(episode.poses[:, 1, :3, 3], axis=0)).max() < 0.02 and episode.sigmas[80, 1] > 0.1
    assert told("check", output.folder / "lerobot")["passed"]


def test_a_hand_at_arms_length_is_brought_nearer_within_a_limit_and_its_error_bar_covers_that():
    size = hand_size(None, [], Fixes.none())
    seen = hand([0.1, 0.1, 0.4], [0.2, 0.25, 0.2], 0.9, 1)
    near, far, farther = (replace(seen, distances=np.full_like(seen.distances, palms)) for palms in (5, 6.55, 9))
    assert correct_for_reach(size, near) == size
    for each, share in ((far, 0.94), (farther, 0.88)):
        corrected = correct_for_reach(size, each)
        assert corrected.drawn_m / size.drawn_m == pytest.approx(share, abs=0.005) and corrected.palm_m == size.palm_m
        assert corrected.sigma**2 - size.sigma**2 == pytest.approx((1 - share) ** 2, rel=0.05)
    measured = hand_size(None, [0.085], Fixes.none())
    assert correct_for_reach(measured, farther) == measured
