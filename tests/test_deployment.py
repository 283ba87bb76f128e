"""A robot that does just what was filmed sees just what was stored, and is told to do it again."""

import json
import warnings
from dataclasses import replace
from itertools import product

import cv2
import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks import synthetic
from umi_tools import Deployment, UmiError, export, load_episodes
from umi_tools.core.convention import _WORDS, parse
from umi_tools.core.episode import Layout, in_memory
from umi_tools.core.geometry import base_pose, inverse
from umi_tools.core.streams import JOINTS, POSE, WIDTH, Streams
from umi_tools.core.vision.framing import camera_pose_stream, camera_poses
from umi_tools.datasets.actions.columns import ACTION, STATE, states_and_actions
from umi_tools.deploy.setups import Setup, write_setup

from . import robots, sample
from .robots import BASES, FPS

pytestmark = pytest.mark.filterwarnings("ignore:Its states")
T_WORLD_BASE = np.array([base_pose(base) for base in BASES])


def _conventions():
    rng = np.random.default_rng(0)
    forms = [
        *product(["pose"], _WORDS["mode"], _WORDS["frame"], _WORDS["rotation"]),
        *product(["joints"], _WORDS["mode"]),
    ]
    for form, angles, width, one_is in product(forms, ("radians", "degrees"), _WORDS["width"], _WORDS["one_is"]):
        words = [*form, angles, width, one_is, rng.choice(_WORDS["first"])]
        if "relative" in form:
            words += [f"chunk={rng.integers(1, 6)}", f"start={rng.integers(3)}", f"stride={rng.integers(1, 4)}"]
        if "tool" in form:
            words.append(f"history={rng.integers(4)}")
        try:
            yield parse(",".join(words))
        except UmiError:
            continue


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    source = synthetic.write(folder / "set.zarr.zip", synthetic.source(range(1), 0, FPS))
    export(source, folder / "set", "lerobot", robot="ur5e", settings={"arm.bases": [(0, -0.5, 0, 1.57)]})
    return json.loads((folder / "set/meta/umi.json").read_text())


@pytest.mark.parametrize("tools", [1, 2])
def test_every_convention_is_observed_as_stored_and_decoded_to_its_path(manifest, tmp_path, monkeypatch, tools):
    rng = np.random.default_rng(tools)
    conventions = list(_conventions())
    assert len(conventions) > 400
    file = tmp_path / "umi.json"
    episode = replace(synthetic.source(range(1), 0)[0], bases=BASES[:tools])
    layout = Layout({}, FPS, tools, joint_names=tuple(manifest["joint_names"]), stroke=manifest["stroke"])
    T_base_world = inverse(T_WORLD_BASE[:tools])
    file.write_text(json.dumps(manifest))
    first = Deployment(file)
    monkeypatch.setattr("umi_tools.deploy.deployment.load_settings", lambda: first._settings)  # It is slow.
    monkeypatch.setattr(Deployment, "_live_cameras", lambda *given: [])
    for convention in conventions:
        streams = Streams.side_by_side([robots.tumbling(rng, 20) for _ in range(tools)])
        if convention.width == "binary":
            streams = streams.with_values({WIDTH: 0.11 * rng.integers(2, size=(20, tools))})
        if convention.space == "joints":
            joints = rng.normal(0, 0.2, (20, tools, 6)).cumsum(0)
            reached = np.stack([first._arms[0].replay(each) for each in joints.swapaxes(0, 1)], 1)
            streams = streams.with_values({JOINTS: joints, POSE: T_WORLD_BASE[:tools] @ reached})
        streams = streams.with_streams({"camera0_pose": camera_pose_stream(robots.tumbling(rng, 20)[POSE][:, 0])})
        head = camera_poses(streams)
        stored = states_and_actions(episode, streams, layout, convention)
        file.write_text(json.dumps(manifest | {"action": str(convention), "robots": tools, "episodes": []}))
        live = Deployment(file, bases=BASES[:tools])
        path = T_base_world @ streams[POSE]
        checked = rng.integers(20)
        for row in range(20):
            now = (
                path[row],
                streams[WIDTH][row],
                streams.times[row],
                streams[JOINTS][row] if JOINTS in streams else None,
            )
            # Near where they are singular, these two can be followed only row by row.
            if row % 3 and row != checked and convention.rotation not in ("rotvec", "euler"):
                live.record(*now)
                continue
            camera = T_base_world[0] @ head[row]
            assert live.observe([], *now, camera)[STATE] == pytest.approx(stored[STATE][row], abs=1e-4), str(convention)
            if row == checked:
                is_chunk = convention.mode == "relative"
                ahead = np.add(row, convention.rows_ahead if is_chunk else range(1, 21 - row)).clip(max=19)
                is_one = is_chunk or convention.frame == "camera"  # Later rows' are from where it is then.
                ahead = ahead if is_chunk or not is_one else ahead[:1]
                poses, widths = live.decode(stored[ACTION][row] if is_one else stored[ACTION][row:])
                assert np.abs(poses - path[ahead]).max() < 2e-5, str(convention)
                assert np.abs(widths - streams[WIDTH][ahead]).max() < 2e-5, str(convention)


def _lived(live, episode, frames=None):
    for row, time_s in enumerate(episode.times):
        images = [frames[row]] if frames else [episode.images(name)[row] for name in episode.cameras]
        yield live.observe(images=images, poses=episode.poses[row], widths=episode.widths[row], time_s=time_s)


@pytest.fixture(scope="module")
def frames():
    return sample.frames(sample.DEMO)


@pytest.mark.parametrize("settings", [{}, {"images.size": [96, 96], "images.mirrors": "swap"}, {"images.fov": 100}])
def test_the_footages_own_frames_become_its_stored_images(processed, frames, tmp_path, settings):
    path = tmp_path / "set.zarr.zip"
    export(
        processed.folder,
        path,
        where=f"source=raw_videos/{sample.DEMO.name}",
        settings=settings | {"export.codec": "blosc"},
    )
    episode = next(load_episodes(path))
    assert len(episode.times) == len(frames)
    for seen, stored in zip(_lived(Deployment(path), episode, frames[:]), episode.images("camera0"), strict=True):
        apart = cv2.absdiff(seen["camera0_rgb"], stored)
        assert apart.mean() < 2.5 and np.mean(apart > 60) < 0.0005


@pytest.mark.parametrize("form", ["pillars", "window", "upside down"])
def test_a_capture_cards_frames_give_the_same_images(processed, frames, form):
    episode = next(each for each in load_episodes(processed.folder) if sample.DEMO.name in each.sources[0])
    live = Deployment(processed.folder)
    width, height = (1200, 900) if form == "window" else (1440, 1080)
    for row in range(0, 100, 9):
        card = np.full((1080, 1920, 3), 16, np.uint8)
        top, left = (1080 - height) // 2, (1920 - width) // 2
        card[top : top + height, left : left + width] = cv2.resize(
            frames[row], (width, height), None, 0, 0, cv2.INTER_CUBIC
        )
        card = card[::-1, ::-1] if form == "upside down" else card
        seen = live.observe([card], episode.poses[row], episode.widths[row], row / FPS)["camera0_rgb"]
        apart = cv2.absdiff(seen, episode.images("camera0")[row])
        assert apart.mean() < 3 and np.mean(apart > 60) < 0.001


def test_a_stretched_picture_is_warned_of(processed, frames):
    with pytest.warns(UserWarning, match="stretching"):
        Deployment(processed.folder).observe([cv2.resize(frames[0], (1920, 1080))], [np.eye(4)], [0.05], 0)


def test_a_history_is_of_the_moment_that_the_frame_was_exposed(tmp_path):
    path = synthetic.write(tmp_path / "set", synthetic.source(range(1), 0, FPS), "lerobot", "export.action=lerobot")
    write_setup(tmp_path / "robot.json", Setup(camera_latency_s=4 / FPS))
    episode = next(load_episodes(path))
    stored = pq.read_table(path / "data").to_pydict()
    live = Deployment(path, setup=tmp_path / "robot.json")
    for row, seen in enumerate(_lived(live, episode)):
        assert seen[STATE] == pytest.approx(stored[STATE][max(row - 4, 0)], abs=1e-5)
    assert live.decode(stored[ACTION][row - 4])[0][3] == pytest.approx(episode.poses[row], abs=1e-5)


def test_a_history_between_reports_is_interpolated_and_a_gap_is_warned_of(manifest, tmp_path):
    (tmp_path / "umi.json").write_text(json.dumps(manifest | {"action": "delta,tool,history=1"}))
    live = Deployment(tmp_path / "umi.json")
    with warnings.catch_warnings(action="error"):
        for t in np.arange(0, 0.2, 0.02):
            state = live.observe([], [base_pose((t, 0, 0, 0))], [0.05], t)[STATE]
    assert state[0] == pytest.approx(-1 / FPS)
    with pytest.warns(UserWarning, match="record"):
        live.observe([], [np.eye(4)], [0.05], 1)


def test_each_format_has_its_own_keys_and_actions(tmp_path):
    source = synthetic.write(tmp_path / "set.zarr.zip", synthetic.source(range(1), 32, FPS))
    export(source, tmp_path / "set.hdf5")
    episode = next(load_episodes(source))
    live = Deployment(tmp_path / "set.hdf5")
    with h5py.File(tmp_path / "set.hdf5") as file:
        for key, value in next(_lived(live, episode)).items():
            assert value == pytest.approx(file[f"data/demo_0/obs/{key}"][0], abs=1e-5)
        assert live.decode(file["data/demo_0/actions"][:9])[0] == pytest.approx(episode.poses[1:10], abs=1e-5)

    export(source, tmp_path / "act", action="act", robot="ur5e", settings={"arm.bases": [robots.WITHIN_REACH]})
    episode = next(load_episodes(tmp_path / "act"))
    live = Deployment(tmp_path / "act")
    path = inverse(base_pose(robots.WITHIN_REACH)) @ episode.poses
    seen = live.observe([episode.images("camera0")[0]], path[0], episode.widths[0], 0)  # With no joints given.
    with h5py.File(tmp_path / "act/episode_0.hdf5") as file:
        assert seen["qpos"] == pytest.approx(file["observations/qpos"][0], abs=1e-3)
        assert live.decode(file["action"][:9])[0] == pytest.approx(path[1:10], abs=1e-4)


def test_the_original_trainers_actions_are_decoded_once_they_are_named(tmp_path):
    source = synthetic.write(tmp_path / "set.zarr.zip", synthetic.source(range(1), 0))
    export(source, tmp_path / "umi.zarr.zip", action="umi")
    episode = next(load_episodes(source))
    chunk = episode.actions("umi")[0].reshape(16, 10)
    for live in (Deployment(tmp_path / "umi.zarr.zip"), Deployment(source, action="umi")):
        assert next(_lived(live, episode))["robot0_eef_pos"] == pytest.approx(episode.poses[0, 0, :3, 3])
        assert live.decode(chunk)[0] == pytest.approx(episode.poses[:48:3], abs=1e-5)
    live = Deployment(source)
    next(_lived(live, episode))
    with pytest.raises(UmiError, match='action="umi"'):
        live.decode(chunk)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"images": []}, "0 item"),
        ({"images": [np.zeros((3, 48, 64), np.uint8)]}, "uint8 RGB"),
        ({"poses": [base_pose((300, 0, 0, 0))]}, "metres"),
        ({"poses": [base_pose((1, 2, 0, 1)).T]}, "last column"),
        ({"widths": [80]}, "metres"),
        ({"joints": [[0, -90, 90, 0, 0, 0]]}, "radians"),
        ({"time_s": np.nan}, "not a number"),
    ],
)
def test_what_a_driver_gets_wrong_is_refused(tmp_path, change, said):
    episodes = [
        replace(synthetic.source(range(1))[0], load_streams=in_memory(robots.tumbling(np.random.default_rng(0), 4)))
    ]
    live = Deployment(synthetic.write(tmp_path / "set.zarr.zip", episodes))
    given = {"images": [np.full((48, 64, 3), 99, np.uint8)], "poses": [np.eye(4)], "widths": [0.05], "time_s": 0}
    with pytest.raises(UmiError, match=said):
        live.observe(**given | change)
