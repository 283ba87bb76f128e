"""`umi check` names each fault that is planted in a dataset."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks import synthetic

from .sample import codes, told

SOURCE, STATE = synthetic.source(range(3), fps=30), "observation.state"


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return synthetic.write(tmp_path_factory.mktemp("clean") / "set", SOURCE, "lerobot21")


def _edit(path, change):
    change(content := json.loads(path.read_text()))
    path.write_text(json.dumps(content))


def _column(name, change, episodes="1"):
    def plant(path):
        for file in path.glob(f"data/*/episode_00000[{episodes}].parquet"):
            table = pq.read_table(file)
            values = pa.array(change(np.array(table[name].to_pylist())).tolist(), table[name].type)
            pq.write_table(table.set_column(table.column_names.index(name), name, values), file)

    return plant


def _video(path, episode):
    return next(path.glob(f"videos/*/*/episode_00000{episode}.mp4"))


def _rows(values):
    return np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))


def _copied_to_evaluation(path):
    shutil.rmtree(path)
    synthetic.write(path, [*SOURCE[:2], replace(SOURCE[0], id="take2", demonstration="take2")], "lerobot21")
    _edit(path / "meta/info.json", lambda info: info.update(splits={"train": "0:2", "test": "2:3"}))


def _frozen(path):
    def frozen(episode):
        return replace(episode, images=lambda c, rows: episode.images(c, np.where((rows > 20) & (rows < 40), 20, rows)))

    shutil.rmtree(path)
    synthetic.write(path, list(map(frozen, SOURCE)), "lerobot21")


FAULTS = [
    ("nan", _column(STATE, lambda values: np.where(_rows(values) == 9, np.nan, values))),
    ("timestamps", _column("timestamp", lambda times: times * 1.001)),
    ("timestamps", _column("timestamp", lambda times: np.where(_rows(times) == 9, 0, times))),
    ("dropped_frames", _column("timestamp", lambda times: times + 0.1 * (_rows(times) > 9))),
    ("units", _column(STATE, lambda values: values * [1e3, 1e3, 1e3, 1, 1, 1, 1])),
    ("units", _column(STATE, lambda values: values * [1, 1, 1, 57.3, 57.3, 57.3, 1])),
    ("action_mismatch", _column("action", lambda values: values * [1, -1, 1, 1, 1, 1, 1], "012")),
    ("action_mismatch", _column("action", lambda values: values[(_rows(values)[:, 0] - 6).clip(0)], "012")),
    ("schema", _column("frame_index", lambda values: values + 1)),
    ("schema", lambda path: _edit(path / "meta/info.json", lambda info: info["features"][STATE].update(shape=[8]))),
    ("schema", lambda path: _edit(path / "meta/info.json", lambda info: info.update(total_frames=5))),
    ("stale_statistics", lambda path: _edit(path / "meta/stats.json", lambda s: s["action"].update(mean=[1] * 7))),
    ("video_rows", lambda path: shutil.copy(_video(path, 0), _video(path, 1))),
    ("missing_video", lambda path: _video(path, 2).unlink()),
    ("frozen_frames", _frozen),
    ("split_leak", _copied_to_evaluation),
    ("bad_dataset", lambda path: (path / "meta/info.json").write_text("{")),
]


@pytest.mark.parametrize("ours", [True, False])
@pytest.mark.parametrize(("code", "plant"), [(None, lambda path: None), *FAULTS])
def test_a_planted_fault_is_named(clean, tmp_path, code, plant, ours):
    plant(path := shutil.copytree(clean, tmp_path / "set"))
    if not ours:
        (path / "meta/umi.json").unlink()
    report = told("check", path, status=int(bool(code)))
    assert code in codes(report["findings"]) if code else not report["counts"]


def test_a_lens_that_changed_between_sessions_is_named(clean, tmp_path):
    def calibration(focal):
        lens = {"size": [960, 720], "focal": [focal] * 2, "centre": [480, 360]}
        return {"cameras": {"C1": {"lens": lens}}, "rails": {}}

    path = shutil.copytree(clean, tmp_path / "set")
    for focal, found in ((300.1, set()), (312, {"calibration_drift"})):
        both = {"monday": calibration(300), "friday": calibration(focal)}
        _edit(path / "meta/umi.json", lambda manifest, both=both: manifest.update(calibrations=both))
        assert codes(told("check", path, status=len(found))["findings"]) == found


@pytest.mark.parametrize("format", ["zarr", "lerobot"])
def test_frames_that_retiming_repeats_are_no_fault(tmp_path, format):
    hasty = synthetic.write(tmp_path / "hasty.zarr.zip", synthetic.source(range(1), fps=30, pace=5))
    report = told("export", hasty, "-o", tmp_path / "set", "--format", format, "--robot", "kinova_gen3", "--retime")
    assert report["rows"] > 1.5 * told("check", hasty)["rows"]
    assert told("check", report["dataset"], "--strict")["passed"]


def test_a_blank_camera_may_be_padding(tmp_path):
    blank = replace(SOURCE[0], images=lambda camera, rows: (np.zeros((32, 32, 3), np.uint8) for _ in rows))
    assert told("check", synthetic.write(tmp_path / "set.zarr.zip", [blank]))["counts"] == {"blank_camera": 1}
