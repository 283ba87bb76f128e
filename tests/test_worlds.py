"""Sessions whose map, table tag or calibration is missing or wrong."""

import json
import shutil

import numpy as np
import pytest

from . import sample
from .sample import CALIBRATION, DEMO, MAPPING, SESSION


def _session(folder, *clips):
    folder.mkdir()
    for clip in clips:
        shutil.copy(clip, folder)
    return folder


@pytest.fixture
def out(processed, tmp_path):
    """An output folder in which the sample's clips have already been tracked."""
    return shutil.copytree(processed.folder, tmp_path / "out")


def test_with_no_mapping_clip_motion_is_metric_and_upright_in_a_frame_of_its_own(tmp_path, out):
    output = sample.process(_session(tmp_path / "s", DEMO), out)
    errors = output.errors(DEMO.name, DEMO)
    assert {"no_map", "no_gripper_calibration"} <= set(output.findings()) and output.entry(DEMO.name)["world"] == "own"
    assert errors.kept == 1 and errors.aligned_mm < 2 and errors.tilt_deg < 0.5


def test_a_mapping_clip_with_no_table_tag_is_named_and_still_used(out):
    output = sample.process(SESSION, out, "--set", "table_tag.number=14")
    finding = output.findings()["no_table_tag"]
    assert f"mapping.mp4: {finding['message']} {finding['remedy']}" in output.printed
    both = [
        (output.column(c.name, "robot0_eef_pos"), sample.truth(c)["T_world_tcp"][:, :3, 3])
        for c in (DEMO, sample.OTHER_DEMO)
    ]
    assert sample.aligned_mm(*map(np.concatenate, zip(*both, strict=True))) < 2


def test_a_tag_printed_at_94_percent_is_noticed_and_not_believed(out):
    output = sample.process(SESSION, out, "--set", f"table_tag.size={0.16 / 0.94}")
    assert "(94." in output.findings()["tag_size"]["message"]
    assert output.errors(DEMO.name, DEMO).worst_mm < 3


def test_a_demonstration_is_not_placed_in_the_map_of_another_room(tmp_path, out):
    session = _session(tmp_path / "s", DEMO, CALIBRATION)
    mirrored = [image[:, ::-1] for image in sample.frames(MAPPING)]
    # The mirror image of a motion: the IMU's y runs across the image.
    sample.refilm(MAPPING, session / "mapping.mp4", mirrored, "other", lambda t, r: (t, r * [-1, 1, -1, 1, -1, 1]))
    output = sample.process(session, out)
    assert "no_map" not in output.findings() and "not_localised" in output.findings(DEMO.name)
    assert output.entry(DEMO.name)["world"] == "own" and output.errors(DEMO.name, DEMO).aligned_mm < 2


def test_a_calibration_is_taken_back_and_drift_from_it_is_reported(processed, tmp_path, out):
    session, file = _session(tmp_path / "s", MAPPING, DEMO), processed.folder / "calibration.json"
    output = sample.process(session, out, "--calibration", file)
    assert not output.findings() and output.errors(DEMO.name, DEMO).width_mm < 0.3
    content = json.loads(file.read_text())
    for camera in content["cameras"].values():
        camera["lens"]["focal"] = [1.03 * focal for focal in camera["lens"]["focal"]]
        camera["T_imu_cam"] = [camera["T_imu_cam"][row] for row in (1, 2, 0, 3)]
    for rail in content["rails"].values():
        rail["offsets"] = np.add(rail["offsets"], [0, 0.005, -0.004]).tolist()
    (tmp_path / "old.json").write_text(json.dumps(content))
    output = sample.process(session, out, "--calibration", tmp_path / "old.json")
    assert {"calibration_drift", "imu_axes"} <= set(output.findings())
    assert "mount" in output.findings(DEMO.name)["calibration_drift"]["message"]
    assert output.errors(DEMO.name, DEMO).worst_mm < 1.5
