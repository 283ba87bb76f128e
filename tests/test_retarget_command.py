"""`umi retarget`, on our output and on a dataset as the original UMI writes it."""

import json

import cv2
import numpy as np
import pytest
import zarr

from benchmarks.arms import load
from umi_tools.core.geometry import exp, log, pose
from umi_tools.core.shipped import find

from . import sample
from .sample import umi


@pytest.fixture
def slow_arm(tmp_path):
    """A new arm is one file."""
    (tmp_path / "slow.yaml").write_text(
        find("calibration/robots", "ur5e").read_text().replace("speed: 180", "speed: 50")
    )
    return tmp_path / "slow.yaml"


def test_our_output_is_slowed_for_a_slow_arm_with_its_images_untouched(processed, slow_arm, tmp_path):
    options = "--robot", slow_arm, "--retime", "--json", "-o", tmp_path
    summary = json.loads(umi("retarget", processed.folder, *options).stdout)
    ours, first = sample.Output(tmp_path), summary["episodes"][0]
    name, base = sample.DEMO.name, first["arm"]["bases"][0]
    assert [entry["arm"]["feasible_share"] for entry in summary["episodes"]] == [1, 1] and first["arm"]["slowing"] > 1
    joints, frames = ours.column(name, "robot0_joint_pos").astype(float), ours.column(name, "camera0_frame")
    replayed = pose(exp(np.array([0, 0, base[3]])), np.array(base[:3])) @ load("ur5e").replay(joints)
    assert np.abs(replayed[:, :3, 3] - ours.column(name, "robot0_eef_pos")).max() < 1e-4
    assert np.degrees(np.abs(np.diff(joints, axis=0)).max()) * 29.97 < 55 and len(frames) > len(set(frames))
    assert (ours.root["data/camera0_rgb"][150] == processed.root["data/camera0_rgb"][frames[150]]).all()
    assert cv2.imread(str(tmp_path / "arm.png")).std() > 10


@pytest.fixture
def original(tmp_path):
    """With no images, timestamps or marks."""
    true, root = sample.truth(sample.DEMO), zarr.create_group(tmp_path / "cup.zarr", zarr_format=2)
    T = true["T_world_tcp"]
    arrays = {
        "eef_pos": T[:, :3, 3],
        "eef_rot_axis_angle": log(T[:, :3, :3]),
        "gripper_width": true["width_m"][:, None],
    }
    for name, values in arrays.items():
        root.create_array(f"data/robot0_{name}", data=values.astype(np.float32))
    root.create_array("meta/episode_ends", data=np.array([len(T)]))
    return tmp_path / "cup.zarr"


def test_arms_are_compared_on_the_originals_dataset(original, slow_arm, tmp_path):
    robots = [word for name in ("ur10e", slow_arm, "so101") for word in ("--robot", name)]
    done = umi("retarget", original, *robots, "--source-fps", "30", "--json", "-o", tmp_path / "out")
    verdicts = json.loads(done.stdout)["verdicts"]
    assert [(each["feasible"], each["feasible_if_slowed"]) for each in verdicts.values()] == [(1, 1), (0, 1), (0, 0)]
    assert verdicts["slow"]["most_slowing"] > 1 and verdicts["so101"]["stopped_by"] and "If slowed" in done.stderr
    assert sample.Output(tmp_path / "out/ur10e").root["data/robot0_feasible"][:].all()


def test_a_spoilt_dataset_is_named_and_a_source_is_never_overwritten(original, processed):
    zarr.open_array(original / "data/robot0_eef_pos")[17] = np.nan
    assert "row 17" in umi("retarget", original, status=1).stderr
    assert "those of no dataset" in umi("retarget", sample.DEMO, status=1).stderr
    umi("retarget", processed.folder, "-o", processed.folder, status=2)


def test_two_robot_files_with_one_stem_are_both_compared(original, slow_arm, tmp_path):
    (other := tmp_path / "other/slow.yaml").parent.mkdir()
    other.write_text(find("calibration/robots", "ur10e").read_text())
    verdicts = sample.told("retarget", original, "--robot", slow_arm, "--robot", other, "--jobs", 1)["verdicts"]
    assert list(verdicts) == ["slow", "slow_2"]
