"""The main path, against the sample's truth."""

import io
import json
import shutil
import zipfile

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks.simulator import stamp
from benchmarks.simulator.score import score

from . import sample
from .sample import DEMO, OPTIONS, OTHER_DEMO, SESSION, umi


@pytest.fixture(scope="module")
def scored(processed):
    return score(sample.whole_truth(), processed.folder / "dataset.zarr.zip")


@pytest.fixture
def copied(processed, tmp_path):
    return shutil.copytree(processed.folder, tmp_path / "out")


def test_everything_is_kept_and_right(scored):
    assert scored["kept_share"] > 0.99 and scored["stray_episodes"] == 0
    assert scored["position_mm"] < 1 and scored["rotation_deg"] < 0.1 and scored["width_mm"] < 0.1


def test_joints_reproduce_the_path_on_an_independent_model(scored):
    assert scored["joint_replay_mm"] < 0.01 and scored["infeasible_share"] == 0


def test_error_bars_agree_with_the_error(processed, scored):
    for entry in processed.summary["episodes"]:
        assert 1 / 3 < entry["position_sigma_mm"] / scored["position_mm"] < 3


def test_the_camera_is_calibrated_from_the_footage(processed):
    (found,) = json.loads((processed.folder / "calibration.json").read_text())["cameras"].values()
    true = sample.truth(DEMO)["camera"]
    assert found["lens"]["focal"] == pytest.approx([true["focal"]] * 2, abs=0.3)
    assert found["lens"]["centre"] == pytest.approx(true["centre"], abs=0.4)
    assert found["imu_delay_s"] == pytest.approx(true["imu_lag_s"], abs=3e-4)
    assert found["readout_s"] == pytest.approx(true["readout_s"], abs=5e-4)
    assert np.abs(np.subtract(found["T_imu_cam"], true["T_imu_cam"])).max() < 0.003


def test_zarr_is_laid_out_as_the_original_trainer_reads_it(processed):
    with zipfile.ZipFile(processed.folder / "dataset.zarr.zip") as archive:
        assert len(archive.namelist()) == len(set(archive.namelist()))
        images = json.loads(archive.read("data/camera0_rgb/.zarray"))
    assert images["zarr_format"] == 2 and images["chunks"] == [1, 224, 224, 3]
    assert set(images["compressor"]) == {"id", "level", "effort", "numthreads"}
    poses = np.hstack([processed.column(DEMO.name, f"robot0_eef_{part}") for part in ("pos", "rot_axis_angle")])
    assert (processed.column(DEMO.name, "robot0_demo_start_pose") == poses[0]).all()
    assert (processed.column(DEMO.name, "robot0_demo_end_pose") == poses[-1]).all()


def test_images_have_the_tags_painted_over_and_the_body_black(processed):
    image, filmed = processed.root["data/camera0_rgb"][0], sample.frames(DEMO)[0]
    assert filmed[500:516, 290:318].min() < 60, "the left tag is here"
    assert image[155:161, 52:62].min() > 120
    assert image[205:].max() < 8


def test_lerobot_rows_match_their_images_and_the_truth(processed):
    folder = processed.folder / "lerobot"
    rows = pq.read_table(folder / "data/chunk-000/file-000.parquet").to_pydict()
    with av.open(str(folder / "videos/observation.images.camera0/chunk-000/file-000.mp4")) as video:
        shown = [(frame.time, *stamp.read(frame.to_ndarray(format="rgb24"))) for frame in video.decode(video=0)]
    state, clips = np.array(rows["observation.state"]), sample.whole_truth()["clips"]
    true = np.array([clips[clip]["T_world_tcp"][frame] for _, clip, frame in shown])
    assert np.abs(state[:, :3] - true[:, :3, 3]).max() < 0.0015
    assert [time for time, _, _ in shown] == pytest.approx(np.arange(len(state)) / 30, abs=1e-5)
    within = np.array(rows["frame_index"][1:]) > 0
    assert (np.array(rows["action"])[:-1][within] == state[1:][within]).all()
    statistics = json.loads((folder / "meta/stats.json").read_text())
    assert statistics["observation.state"]["mean"] == pytest.approx(state.mean(0))
    assert pq.read_table(folder / "meta/tasks.parquet").to_pydict()["task"] == ["move the block"]


def _states(folder):
    """But for the cache's empty receipts, of which a folder that was copied needs its own."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != "written")
    return {path: path.stat().st_mtime_ns for path in files}


def test_a_second_run_redoes_nothing_and_footage_is_untouched(copied):
    before = _states(copied) | _states(SESSION)
    printed = umi("process", SESSION, "-o", copied, "--json", *OPTIONS).stdout
    assert _states(copied) | _states(SESSION) == before
    assert json.load(io.StringIO(printed)) == json.loads((copied / "summary.json").read_text())


def test_the_originals_second_layout_gives_the_same_demonstrations(processed, copied, tmp_path):
    folders = {
        "mapping": sample.MAPPING,
        "gripper_calibration_C1": sample.CALIBRATION,
        "demo_1": DEMO,
        "demo_2": OTHER_DEMO,
    }
    (tmp_path / "s/raw_videos").mkdir(parents=True)
    for number, (name, clip) in enumerate(folders.items()):
        (tmp_path / "s/demos" / name).mkdir(parents=True)
        moved = shutil.copy(clip, tmp_path / "s/demos" / name / "raw_video.mp4")
        (tmp_path / f"s/raw_videos/GX01000{number}.MP4").symlink_to(moved)
    (tmp_path / "s/demos/demo_2/check_result.txt").write_text("false")
    umi("process", tmp_path / "s", "-o", copied, "--strict", "--fps", "10", "--robot", "none", status=1)
    output = sample.Output(copied)
    assert [entry["id"] for entry in output.summary["episodes"]] == [
        entry["id"] for entry in processed.summary["episodes"]
    ]
    assert list(output.findings("GX010003.MP4")) == ["rejected"]
    assert np.diff(output.column("GX010002.MP4", "timestamp")) == pytest.approx(0.1, abs=0.002)
    assert "robot0_joint_pos" not in output.root["data"]


def test_an_arm_that_nobody_named_changes_no_score_or_status(copied):
    unnamed, named, without = (
        sample.process(SESSION, copied, "--set", "gripper.tool_in_camera=[0, 0.09, 1.5]", *robot).summary["episodes"]
        for robot in ((), ("--robot", "ur5e"), ("--robot", "none"))
    )
    verdicts = [[(take["status"], take["score"]) for take in takes] for takes in (unnamed, without, named)]
    assert verdicts[0] == verdicts[1] != verdicts[2]


def test_an_arm_out_of_reach_is_flagged_and_the_path_is_not_clipped(processed, copied):
    far = "--base", "0,-1.15,0,-1.57"
    output = sample.process(SESSION, copied, *far)
    assert "out_of_reach" in output.findings(DEMO.name) and not output.column(DEMO.name, "robot0_feasible").all()
    assert (output.root["data/robot0_eef_pos"][:] == processed.root["data/robot0_eef_pos"][:]).all()
    assert "No dataset" in umi("process", SESSION, "-o", copied, *far, "--only", "accepted", status=1).stdout
