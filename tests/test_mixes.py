"""Different bodies in one dataset: padded and masked there, and themselves again when it is read."""

import json
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks import synthetic
from umi_tools import Deployment, UmiError, load_episodes
from umi_tools.core.episode import HandsUsed, Layout
from umi_tools.core.streams import Stream
from umi_tools.core.vision.views import View

from . import robots
from .robots import FPS
from .sample import codes, told, umi


def _short(episode, **carried):
    streams = episode.streams().rows(slice(30, 60)).with_streams(carried)
    return replace(episode, load_streams=lambda: streams, images=lambda camera, rows: episode.images(0, rows))


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    wrist = Layout({"camera0": (32, 32)}, FPS, views={"camera0": View((32, 32), "wrist")})
    gripper = [_short(replace(each, layout=wrist)) for each in synthetic.source(range(3), 32, FPS)]
    head = Layout({"camera0": (48, 48)}, FPS, views={"camera0": View((48, 48), "head")})
    left = synthetic.source(range(3, 4), 48, FPS)[0]
    left = replace(left, layout=head, provenance=replace(left.provenance, hands=HandsUsed(("left",), "slam", ())))
    named = Layout({"cam_left_wrist": (32, 32), "cam_high": (32, 32)}, FPS, robots=2)
    force = Stream(np.arange(90, dtype="f4").reshape(30, 3), "N")
    pair = [
        _short(replace(each, layout=named), **{"observation.force": force}) for each in robots.two_grippers(range(4, 5))
    ]
    every = {"gripper": gripper, "hand": [_short(left)], "2_grippers": pair}
    return {name: synthetic.write(folder / f"{name}.hdf5", episodes, "robomimic") for name, episodes in every.items()}


@pytest.fixture(scope="module")
def mix(sources, tmp_path_factory):
    path = tmp_path_factory.mktemp("mix")
    report = told("export", *sources.values(), "-o", path, "--preset", "lerobot", "--mix", "--size", 32)
    assert codes(report["findings"]) >= {"role_assumed", "chunked_twice"}
    return path


def test_each_has_its_own_slots_masks_statistics_and_weight(mix):
    manifest = json.loads((mix / "meta/umi.json").read_text())
    assert list(manifest["cameras"]) == ["wrist0", "wrist1", "head0", "scene0"]
    assert [each["name"] for each in manifest["embodiments"]] == ["gripper", "hand", "2_grippers"]
    assert [each["weight"] for each in manifest["embodiments"]] == pytest.approx(
        np.array([3**0.43, 1, 1]) / (3**0.43 + 2)
    )
    rows = {name: np.array(values) for name, values in pq.read_table(mix / "data").to_pydict().items()}
    masks = [([0, 1], [0, 1, 1, 1], 1), ([1, 0], [1, 1, 0, 1], 1), ([0, 0], [1, 0, 1, 0], 0)]
    for index, (embodiment, expected) in enumerate(zip(manifest["embodiments"], masks, strict=True)):
        own = rows["embodiment_index"] == index
        for name, mask in zip(("robot_is_pad", "camera_is_pad", "stream_is_pad"), expected, strict=True):
            assert (rows[name][own] == mask).all()
        assert embodiment["statistics"]["action"]["mean"] == pytest.approx(rows["action"][own].mean(0), abs=1e-6)
    assert (rows["action"][rows["embodiment_index"] == 0, 320:].reshape(-1, 10) == [0, 0, 0, 1, 0, 0, 0, 1, 0, 0]).all()
    assert told("check", mix)["passed"]


@pytest.mark.parametrize("format", ["zarr", "lerobot21", "rlds", "aloha", "robomimic", "mcap"])
def test_a_mix_stays_one_in_any_format_and_is_read_as_its_sources(sources, mix, tmp_path, format):
    path = told("export", mix, "-o", tmp_path, "--format", format)["dataset"]
    assert told("check", path)["passed"]
    found = {each.id: each for each in load_episodes(path)}
    for name, source in sources.items():
        for before in load_episodes(source):
            after = found[before.id]
            assert (after.metadata["embodiment"], after.cameras) == (name, before.cameras)
            assert after.poses == pytest.approx(before.poses, abs=1e-6)
            assert after.streams.keys() == before.streams.keys()
            assert all(np.array_equal(after.streams[key], values) for key, values in before.streams.items())
            assert all(after.images(camera)[0].std() > 20 for camera in after.cameras)


def test_padding_is_not_retargeted(mix, tmp_path):
    umi("retarget", mix, "-o", tmp_path / "armed")
    assert [each.joints.shape[1] for each in load_episodes(tmp_path / "armed")] == [1, 1, 1, 1, 2]


def test_one_body_of_a_mix_is_deployed_with_the_mixs_padding(mix):
    with pytest.raises(UmiError, match="gripper, hand, 2_grippers"):
        Deployment(mix)
    live = Deployment(mix, embodiment="hand")
    episode = next(each for each in load_episodes(mix) if each.metadata["embodiment"] == "hand")
    stored = [row for row in pq.read_table(mix / "data").to_pylist() if row["embodiment_index"] == 1]
    for row in range(9):
        seen = live.observe([np.full((96, 96, 3), 99, np.uint8)], episode.poses[row], episode.widths[row], row / FPS)
    assert [seen.pop(f"observation.images.{name}").max() for name in ("wrist0", "wrist1", "head0", "scene0")] == [
        0,
        0,
        99,
        0,
    ]
    for key, value in seen.items():
        assert value.tolist() == pytest.approx(stored[row][key], abs=1e-5)
    assert live.decode(stored[row]["action"])[0][:9] == pytest.approx(episode.poses[9:18], abs=1e-5)


def test_roles_and_weights_can_be_given_and_wrong_ones_are_refused(sources, tmp_path):
    every = *sources.values(), "-o", tmp_path, "--format", "lerobot"
    assert "--mix" in umi("export", *every, status=1).stderr
    options = "--set", "export.roles={cam_high: head}", "--set", "export.weights={hand: 0}", "--size", 32
    assert told("export", *every, "--mix", *options)["embodiments"]["hand"] == 0
    assert list(json.loads((tmp_path / "meta/umi.json").read_text())["cameras"]) == ["wrist0", "wrist1", "head0"]
    assert "cam_high" in umi("export", *every, "--mix", "--set", "export.roles={high: head}", status=2).stderr
