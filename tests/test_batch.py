"""`umi batch`, on this machine and on a real Ray cluster on loopback."""

import json
import os
import shutil
import subprocess
import sys
import time

import psutil
import pytest

import umi_tools
from benchmarks.services import ray_environment
from umi_tools.ingest.batches import find_sessions

from .sample import CALIBRATION, COMMAND, DEMO, MAPPING, OTHER_DEMO, codes, copy_of, told

_CLUSTER = (
    "import ray, sys; print(ray.init('local', num_cpus=2, include_dashboard=False, object_store_memory=10**8)"
    ".address_info['address'], flush=True); sys.stdin.read(); ray.shutdown()"
)


@pytest.fixture
def root(processed, tmp_path):
    """Two sessions whose clips have been tracked already, and one with nothing usable."""
    for name, demo in (("day 1/kitchen", DEMO), ("day 2", OTHER_DEMO)):
        for clip in (MAPPING, CALIBRATION, demo):
            copy_of(clip, tmp_path / "root" / name / clip.relative_to(MAPPING.parents[1]))
        shutil.copytree(processed.folder / ".umi-cache", tmp_path / "root" / name / "umi_output/.umi-cache")
    (tmp_path / "root/day 1/spoilt").mkdir()
    (tmp_path / "root/day 1/spoilt/GX010001.MP4").write_text("no video")
    return tmp_path / "root"


def _check(report, merged, processed):
    rows = {row["session"]: row for row in report["sessions"]}
    assert {name: row["accepted"] for name, row in rows.items()} == {"day 1/kitchen": 1, "day 1/spoilt": 0, "day 2": 1}
    assert codes(rows["day 1/spoilt"]["findings"]) == {"unreadable"}
    for found, alone in zip(
        *map(umi_tools.load_episodes, (merged, processed.folder / "dataset.zarr.zip")), strict=True
    ):
        assert found.id == alone.id and (found.poses == alone.poses).all()


def test_sessions_are_processed_and_merged_and_a_bad_one_is_named(root, processed, tmp_path):
    assert [row["session"] for row in told("batch", root, "--shard", "0/2")["sessions"]] == ["day 1/kitchen", "day 2"]
    _check(told("batch", root, "--merge", tmp_path / "all", "--strict", status=1), tmp_path / "all", processed)


def test_on_ray_a_killed_worker_costs_nothing(root, processed, tmp_path):
    how = {"env": os.environ | ray_environment(tmp_path), "stdout": subprocess.PIPE, "text": True}
    with psutil.Popen([sys.executable, "-c", _CLUSTER], stdin=subprocess.PIPE, **how) as cluster:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        options = "--ray", address, "--jobs", "1", "--merge", tmp_path / "all", "--json"
        with subprocess.Popen([*COMMAND, "batch", root, *options], **how) as run:
            while not (busy := [p for p in cluster.children(True) if _is_at_work(p)]):
                assert run.poll() is None
                time.sleep(0.05)
            busy[0].kill()
            report = json.loads(run.communicate()[0])
    _check(report, tmp_path / "all", processed)


def _is_at_work(process):
    try:
        return process.cmdline()[:1] == ["ray::_task"] and process.children() and _holds_good_session(process)
    except psutil.NoSuchProcess:
        return False


def _holds_good_session(process):
    return any(file.path.endswith(".umi-lock") and "spoilt" not in file.path for file in process.open_files())


@pytest.mark.parametrize(
    ("files", "sessions"),
    [
        (["a/DCIM/100GOPRO/x.MP4", "a/DCIM/101GOPRO/x.MP4", "b/x.mp4"], ["a", "b"]),
        (["d/s/left/DCIM/100GOPRO/x.MP4", "d/s/right/DCIM/100GOPRO/x.MP4", "d/t/x.mp4"], ["d/s", "d/t"]),
        (
            ["s/demos/demo_1/raw_video.mp4", "s/demos/mapping/raw_video.mp4", "t/mapping.mp4", "t/cups/x.mp4"],
            ["s", "t"],
        ),
        (["raw_videos/x.mp4"], ["."]),
    ],
)
def test_sessions_are_told_from_their_parts(tmp_path, files, sessions):
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert find_sessions(tmp_path, False) == ([tmp_path / name for name in sessions], [])
