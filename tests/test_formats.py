"""Each format, as its own library reads it and as umi reads it back."""

import json
import re

import cv2
import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
import zarr
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory

import umi_tools
from benchmarks import synthetic
from umi_tools.core.streams import POSE
from umi_tools.datasets.readers._videos import images
from umi_tools.datasets.writers import WRITERS

from .sample import told, tool_of, umi

SOURCE = synthetic.source(range(4), fps=20)
TOOLS = [tool_of(episode.streams()) for episode in SOURCE]
LENGTHS = [len(tool.times) for tool in TOOLS]
STATE = "observation.state"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return synthetic.write(tmp_path_factory.mktemp("source") / "source.zarr.zip", SOURCE)


def _export(source, folder, *options):
    return folder / told("export", source, "-o", folder / "set", *options)["dataset"]


def _shows(image, position):
    return np.abs(image.astype(int) - synthetic.picture(position, 32)).mean() < 12


@pytest.mark.parametrize("format", list(WRITERS))
def test_what_is_written_passes_the_check_and_reads_back(source, tmp_path, format):
    action = [] if format.startswith("zarr") else ["--action", "delta,tool,6d,normalised"]
    path = _export(source, tmp_path, "--format", format, "--task", "stack <b>ä</b>", *action)
    report = told("check", path, "--strict")
    assert (report["episodes"], report["rows"]) == (4, sum(LENGTHS))
    for episode, tool in zip(umi_tools.load_episodes(path), TOOLS, strict=True):
        assert np.abs(episode.poses[:, 0] - tool.poses).max() < 1e-5 and episode.tasks == ("stack <b>ä</b>",)
        assert all(map(_shows, images := list(episode.images()), tool.poses[:, :3, 3]))
        assert len(images) == len(tool.times)
    card = (path / "README.md" if path.is_dir() else path.with_name(f"{path.name}.md")).read_text()
    assert "<b>" not in card
    if format in ("zarr", "robomimic", "aloha", "mcap"):
        exec(re.search("```python(.*)```", card, re.DOTALL)[1].replace(repr(path.name), repr(str(path))))


def test_plain_zarr_opens_blosc(source, tmp_path):
    root = zarr.open_group(zarr.storage.ZipStore(_export(source, tmp_path, "--codec", "blosc"), mode="r"), mode="r")
    images = root["data/camera0_rgb"]
    assert images.compressors[0].codec_id == "blosc" and _shows(images[-1], TOOLS[-1].poses[-1, :3, 3])


def test_robomimic_finds_what_its_dataset_class_indexes(source, tmp_path):
    with h5py.File(_export(source, tmp_path, "--format", "robomimic", "--eval-share", "50%")) as file:
        train, valid = ([name.decode() for name in file[f"mask/{mask}"]] for mask in ("train", "valid"))
        assert train and valid and sorted(train + valid) == sorted(file["data"])
        assert "env_name" in json.loads(file["data"].attrs["env_args"])
        for demo in file["data"].values():
            rows = demo.attrs["num_samples"]
            assert (
                demo["obs/camera0_image"].shape == (rows, 32, 32, 3) and demo["dones"][:].tolist().index(1) == rows - 1
            )
            assert (demo["actions"][:-1] * file["data"].attrs["action_scale"] == demo["obs/state"][1:]).all()


def test_act_can_stack_the_episodes_and_gets_joints(source, tmp_path):
    path, actions = _export(source, tmp_path, "--preset", "act", "--robot", "ur5e"), []
    for index, tool in enumerate(TOOLS):
        with h5py.File(path / f"episode_{index}.hdf5") as file:
            qpos, images = file["/observations/qpos"][:], file["/observations/images/camera0"]
            assert file.attrs["sim"] and file["/observations/qvel"].shape == qpos.shape == (len(images), 14)
            assert not qpos[:, 7:].any()
            assert qpos[: len(tool.times), 6] == pytest.approx(tool.widths / 0.11, abs=1e-5)
            assert _shows(images[-1], tool.poses[-1, :3, 3]) and (file["/action"][:-1] == qpos[1:]).all()
            actions.append(file["/action"][:])
    assert np.stack(actions).shape == (4, max(LENGTHS), 14)


def test_the_mcap_reader_decodes_images_poses_and_joints(source, tmp_path):
    topics = {}
    with _export(source, tmp_path, "--format", "mcap", "--robot", "ur5e").open("rb") as file:
        for _, channel, _, message in make_reader(file, True, [DecoderFactory()]).iter_decoded_messages():
            topics.setdefault(channel.topic, []).append(message)
    position, image = topics["/robot0/pose"][-1].pose.position, topics["/camera0/compressed"][-1].data
    assert [position.x, position.y, position.z] == pytest.approx(true := TOOLS[-1].poses[-1, :3, 3], abs=1e-6)
    assert _shows(cv2.imdecode(np.frombuffer(image, "u1"), cv2.IMREAD_COLOR_RGB), true)
    assert len(topics["/robot0/joint_states"][0].position) == 7 and len(topics["/tf"]) == sum(LENGTHS)


def test_fifty_episodes_of_gopro_footage_stay_on_their_frames_to_the_last_row(tmp_path):
    path = synthetic.write(tmp_path / "set", synthetic.source(range(50), pace=3), "lerobot")
    (video,) = path.glob("videos/*/*/*.mp4")
    last = pq.read_table(path / "meta/episodes").to_pylist()[-1]
    rows = pq.read_table(path / "data").slice(last["dataset_from_index"]).to_pydict()
    times = last["videos/observation.images.camera0/from_timestamp"] + np.array(rows["timestamp"])
    assert times == pytest.approx(np.array(rows["index"]) / 30, abs=1e-5)
    filmed = synthetic.demonstration(49, pace=3)[POSE][rows["source_frame"], 0, :3, 3]
    shown = list(images(video, times[0], np.inf, 1 / 30))
    assert len(shown) == len(times) and all(map(_shows, shown, filmed))
    assert np.abs(np.array(rows[STATE])[:, :3] - filmed).max() < 0.01


def test_a_rate_that_would_repeat_frames_is_refused(source, tmp_path):
    assert "--fps 20" in umi("export", source, "-o", tmp_path / "set", "--fps", "50", status=2).stderr
