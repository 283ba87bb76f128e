"""The big public datasets, as they are stored: Zarr 3, LIBERO, RDT, GR00T, and LeRobot with language and depth."""

import json

import cv2
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr

import umi_tools

from . import foreign
from .foreign import ROWS, wave
from .sample import codes, told, umi

PICTURE = np.zeros((32, 32, 3), np.uint8)
PICTURE[:16, :16, 0] = 250  # Red at the top left.


def plain(number):
    return {"observation.state": wave(6, number), "action": wave(6, number + 0.1)}


def exported(tmp_path, *sources):
    report = told("export", *sources, "-o", tmp_path / "set", "--format", "lerobot")
    assert told("check", tmp_path / "set", "--no-images")["counts"].keys() <= {"action_is_state", "duplicate"}
    return report, pq.read_table(tmp_path / "set/data").to_pydict()


def add_column(path, name, feature, values):
    file = path / "data/chunk-000/file-000.parquet"
    pq.write_table(pq.read_table(file).append_column(name, pa.array(values)), file)
    info = json.loads((path / "meta/info.json").read_text())
    info["features"][name] = feature
    (path / "meta/info.json").write_text(json.dumps(info))


@pytest.mark.parametrize("name", ["set.zarr", "set.zarr.zip"])
def test_zarrs_third_format(tmp_path, name):
    store = zarr.storage.ZipStore(tmp_path / name, mode="w") if "zip" in name else tmp_path / name
    root = zarr.create_group(store, zarr_format=3)
    arrays = {"robot0_eef_pos": wave(3), "robot0_eef_rot_axis_angle": wave(3), "robot0_gripper_width": wave(1) / 4}
    for key, values in (arrays | {"camera0_rgb": np.array([PICTURE] * ROWS)}).items():
        root.create_array(f"data/{key}", data=values, chunks=(5, *values.shape[1:]), shards=(20, *values.shape[1:]))
    root.create_array("meta/episode_ends", data=np.array([22, ROWS]))
    root.store.close()
    _, second = umi_tools.load_episodes(tmp_path / name)
    assert second.poses[:, 0, :3, 3] == pytest.approx(wave(3)[22:]) and np.array_equal(second.images()[3], PICTURE)


def test_a_umi_zarrs_impossible_widths_are_laid_to_its_lens(tmp_path):
    root = zarr.create_group(tmp_path / "set.zarr", zarr_format=2)
    for key, values in {"eef_pos": wave(3), "eef_rot_axis_angle": wave(3), "gripper_width": wave(1) + 0.5}.items():
        root[f"data/robot0_{key}"] = values
    root["meta/episode_ends"] = np.array([ROWS])
    assert "lens file" in " ".join(
        umi("export", tmp_path / "set.zarr", "-o", tmp_path / "a.zip", status=1).stderr.split()
    )


def test_libero_has_its_instruction_its_rate_and_upright_images(tmp_path):
    with h5py.File(tmp_path / "demo.hdf5", "w") as file:
        file["data/demo_0/actions"], file["data/demo_0/obs/ee_pos"] = wave(7), wave(3)
        file["data/demo_0/obs/agentview_rgb"] = np.array([PICTURE[::-1]] * ROWS)
        file["data"].attrs["problem_info"] = json.dumps({"language_instruction": '"open the drawer"'})
        file["data"].attrs["env_args"] = json.dumps({"env_kwargs": {"control_freq": 25}})
        file["data"].attrs["macros_image_convention"] = "opengl"
    (episode,) = umi_tools.load_episodes(tmp_path / "demo.hdf5")
    assert episode.tasks == ("open the drawer",) and episode.times[25] == pytest.approx(1)
    assert np.array_equal(episode.images()[0], PICTURE)


@pytest.mark.parametrize("dtype", ["S2000", h5py.vlen_dtype(np.uint8)], ids=["strings", "bytes"])
def test_alohas_and_rdts_encoded_images_and_instructions(tmp_path, dtype):
    depth = np.arange(32 * 32, dtype=np.uint16).reshape(32, 32) * 50
    with h5py.File(tmp_path / "episode_0.hdf5", "w") as file:
        file["action"] = file["observations/qpos"] = np.abs(wave(14))
        for name, kind, image in (("images/cam_high", ".jpg", PICTURE), ("images_depth/cam_high", ".png", depth)):
            array, data = file.create_dataset(f"observations/{name}", ROWS, dtype), cv2.imencode(kind, image)[1]
            for row in range(ROWS):
                array[row] = data.tobytes() if dtype == "S2000" else data
    (tmp_path / "expanded_instruction_gpt-4-turbo.json").write_text(
        '{"instruction": "fold", "expanded_instruction": ["a"]}'
    )
    (episode,) = umi_tools.load_episodes(tmp_path)
    assert episode.tasks == ("fold", "a") and np.abs(episode.images()[2].astype(int) - PICTURE).mean() < 5
    assert np.array_equal(episode.streams["observation.images_depth.cam_high"][4], depth)


def test_openpi_gets_alohas_gripper_as_aloha_has_it(tmp_path):
    opening = np.linspace(0.1, 0.9, ROWS)
    with h5py.File(tmp_path / "episode_0.hdf5", "w") as file:
        file["action"] = file["observations/qpos"] = np.c_[wave(6), opening, wave(6), opening]
    umi("export", tmp_path / "episode_0.hdf5", "-o", tmp_path / "set", "--preset", "openpi", "--task", "fold")
    rows = pq.read_table(tmp_path / "set/data").to_pydict()
    assert np.array(rows["observation.state"])[:, 6] == pytest.approx(opening, abs=1e-5)


def test_merged_groot_datasets_keep_their_own_annotations(tmp_path):
    name = "annotation.human.action.task_description"
    sources = []
    for number, tasks in enumerate([("task", "pick", "pour"), ("task", "wipe", "pick")]):

        def columns(episode, number=number):
            return plain(episode + 2 * number) | {name: np.full(ROWS, 1 + episode)}

        sources.append(foreign.lerobot(tmp_path / str(number), columns, tasks=tasks, listed=["task"]))
    _, rows = exported(tmp_path, *sources)
    texts = pq.read_table(tmp_path / "set/meta/tasks.parquet")["task"].to_pylist()
    assert [texts[index] for index in rows[name][::ROWS]] == ["pick", "pour", "wipe", "pick"]
    assert [each.streams[name][0] for each in umi_tools.load_episodes(tmp_path / "set")] == [
        "pick",
        "pour",
        "wipe",
        "pick",
    ]


def test_subtasks_are_carried_by_their_words(tmp_path):
    indices = np.repeat([1, -1, 0], ROWS // 3)
    source = foreign.lerobot(tmp_path / "theirs", lambda number: plain(number) | {"subtask_index": indices})
    listed = pa.table({"subtask_index": [0, 1], "__index_level_0__": ["lift", "reach"]})
    pq.write_table(listed, source / "meta/subtasks.parquet")
    _, rows = exported(tmp_path, source)
    assert pq.read_table(tmp_path / "set/meta/subtasks.parquet")["subtask"].to_pylist() == ["reach", "lift"]
    assert rows["subtask_index"][:ROWS:20] == [0, -1, 1]
    assert next(umi_tools.load_episodes(tmp_path / "set")).streams["subtask"][::20].tolist() == ["reach", "", "lift"]


def test_language_columns_are_carried_and_keep_their_moments(tmp_path):
    source = foreign.lerobot(tmp_path / "theirs", lambda number: {"observation.state": np.abs(wave(7, number)) / 4})
    entry = {"role": "user", "content": "now lift", "style": "subtask", "camera": None, "tool_calls": ['{"a": 1}']}
    feature = {"dtype": "language", "shape": [1], "names": None}
    add_column(source, "language_persistent", feature, [[entry | {"timestamp": 1.5}]] * 2 * ROWS)
    add_column(source, "language_events", feature, [[entry] * (row % ROWS == 31) for row in range(2 * ROWS)])
    _, rows = exported(tmp_path, source)
    assert rows["language_persistent"][70] == [entry | {"timestamp": 1.5}] and rows["language_events"][30:32] == [
        [],
        [entry],
    ]

    episode = next(umi_tools.load_episodes(tmp_path / "set", settings={"source.state": "pose"}))
    umi_tools.export(episode.rows(15), tmp_path / "later", "lerobot")
    assert pq.read_table(tmp_path / "later/data")["language_persistent"][0].as_py()[0]["timestamp"] == 1.0
    umi("export", source, "-o", tmp_path / "slower", "--format", "lerobot", "--set", "source.state=pose", "--fps", 10)
    events = pq.read_table(tmp_path / "slower/data")["language_events"].to_pylist()
    assert [row for row, each in enumerate(events[:20]) if each] == [10]


@pytest.mark.parametrize("marks", [{"video_info": {"video.is_depth_map": True}}, {}], ids=["video_info", "unmarked"])
def test_depth_in_16_bit_png_stays_depth(tmp_path, marks):
    depth = np.arange(24 * 32, dtype=np.uint16).reshape(24, 32, 1) * 70
    source = foreign.lerobot(tmp_path / "theirs", plain)
    stored = {"bytes": cv2.imencode(".png", depth)[1].tobytes(), "path": "a.png"}
    add_column(
        source, "observation.images.depth", {"dtype": "image", "shape": [24, 32, 1]} | marks, [stored] * 2 * ROWS
    )
    report, _ = exported(tmp_path, source)
    episode = next(umi_tools.load_episodes(tmp_path / "set"))
    assert not episode.cameras and "columns_left_out" not in codes(report["findings"])
    assert np.array_equal(episode.streams["observation.images.depth"][9], depth)
