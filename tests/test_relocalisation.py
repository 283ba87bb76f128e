"""The sample's takes, in maps that are partial or out of date, and with no IMU."""

from dataclasses import replace

import numpy as np
import pytest

from umi_tools.calibration.priors import Priors
from umi_tools.config import load_settings
from umi_tools.core.geometry import norm, transform
from umi_tools.core.tracks import World
from umi_tools.gripper.decoding import Wanted
from umi_tools.gripper.single_clip import decode_alone
from umi_tools.gripper.stages import find_grasps
from umi_tools.slam.backend.solution import Observations
from umi_tools.slam.frontend import descriptors
from umi_tools.slam.mapping.maps import build_map
from umi_tools.slam.trajectory import estimate_trajectory, grow_by

from . import sample
from .sample import DEMO, MAPPING, OTHER_DEMO, umi

SETTINGS = load_settings()
TOOL = np.array(SETTINGS.gripper.tool_in_camera)


def observed(clip):
    priors = Priors.load(SETTINGS.default_camera, None)
    probe, decoded = decode_alone(clip, SETTINGS, priors, Wanted(tracks=True, fingers=True))
    return Observations(decoded.tracks, probe.clip.imu, priors.camera(probe), find_grasps(decoded, SETTINGS.gripper))


@pytest.fixture(scope="module")
def map():
    return build_map(observed(MAPPING), SETTINGS.table_tag, SETTINGS.slam)


@pytest.fixture(scope="module")
def take(map):
    return replace(observed(OTHER_DEMO), camera=map.camera)


def poses_in(take, *maps):
    times = np.arange(len(sample.truth(OTHER_DEMO)["width_m"])) / float(sample.FPS)
    return estimate_trajectory(take, times, maps, replace(SETTINGS.table_tag, number=14), SETTINGS.slam).poses


def worst_mm(poses):
    true = sample.truth(OTHER_DEMO)["T_world_tcp"][:, :3, 3]
    return 1e3 * norm(transform(poses.T_world_cam, TOOL) - true)[~poses.lost].max()


@pytest.mark.parametrize("shift", [(0.012, 0.008, 0), (0.024, 0.016, 0), (0.072, 0.048, 0), (-0.15, 0.1, 0)])
def test_a_table_that_has_moved_is_named_and_poses_follow_the_room(map, take, shift):
    position = map.landmarks.position
    on_table = (position[:, 2] > -0.02) & (norm(position) < 0.9)
    bumped = position + np.outer(on_table, shift)
    poses = poses_in(take, replace(map, landmarks=replace(map.landmarks, position=bumped)))
    assert [finding.code for finding in poses.findings] == ["scene_changed"]
    assert poses.world == World.TABLE_TAG
    assert worst_mm(poses) < 5


def test_a_small_thing_that_has_shifted_does_not_outweigh_a_far_room(map, take):
    position = map.landmarks.position
    on_it = np.isin(np.arange(len(position)), np.argsort(norm(position - [0.2, 0.09, 0]))[:4])
    shifted = replace(map.landmarks, position=position + np.outer(on_it, [0.005, 0, 0]))
    bare = shifted.only(on_it | (norm(position) > 1.2))
    assert worst_mm(poses_in(take, replace(map, landmarks=bare))) < 1.5


def test_a_table_that_has_not_moved_is_not_named(map, take):
    assert not poses_in(take, map).findings


def test_a_take_joins_the_world_by_what_another_take_added_to_the_map(map, take):
    old = len(map.landmarks.position)
    half = replace(map, landmarks=map.landmarks.only(map.landmarks.position[:, 0] < 0))
    larger = grow_by(half, replace(observed(DEMO), camera=map.camera))
    added = larger.landmarks.only(np.arange(len(larger.landmarks.position)) >= old)
    poses = poses_in(take, replace(larger, landmarks=added))
    assert poses.world == World.TABLE_TAG
    assert worst_mm(poses) < 5


def test_with_no_imu_and_no_map_the_path_goes_on_after_a_loss(take):
    tracks = take.tracks
    seen = tracks.blind_at(tracks.times[(tracks.times > 3.2) & (tracks.times < 3.7)]).seen
    later = tracks.times[seen.keyframe] > 3.5
    broken = replace(tracks, seen=replace(seen, point=seen.point + later * tracks.points)).renumbered()
    poses = poses_in(replace(take, tracks=broken, imu=None))
    assert not poses.lost[(poses.times < 2.9) | (poses.times > 4)].any()
    true = transform(sample.truth(OTHER_DEMO)["T_world_tcp"], -TOOL)[~poses.lost]
    found = poses.T_world_cam[~poses.lost, :3, 3]
    assert sample.aligned_mm(found * norm(true.std(0)) / norm(found.std(0)), true) < 5


def test_another_package_can_bring_the_descriptor(tmp_path, monkeypatch):
    (tmp_path / "counted_sift.py").write_text(
        "from umi_tools.slam.frontend.descriptors import root_sift\n"
        "shapes = set()\n"
        "def describe(patches):\n"
        "    shapes.add(patches.shape[1:])\n"
        "    return root_sift(patches)\n"
    )
    (tmp_path / "counted-1.dist-info").mkdir()
    (tmp_path / "counted-1.dist-info/METADATA").write_text("Name: counted\nVersion: 1\n")
    (tmp_path / "counted-1.dist-info/entry_points.txt").write_text(
        "[umi_tools.descriptors]\ncounted = counted_sift:describe\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    umi("slam", DEMO, "-o", tmp_path / "poses.txt", "--set", "slam.descriptor=counted")
    assert __import__("counted_sift").shapes == {(descriptors.SIDE, descriptors.SIDE)}
    refused = umi("slam", DEMO, "-o", tmp_path / "poses.txt", "--set", "slam.descriptor=orb", status=2)
    assert "root_sift, counted" in " ".join(refused.output.split())
