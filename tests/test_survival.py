"""Nothing is lost to a kill, a full disk, a worker that dies or hangs, or a second run."""

import resource
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from . import sample
from .sample import COMMAND, OPTIONS, SESSION, umi


def _start(out, *options, **how):
    command = [*COMMAND, "process", SESSION, "-o", out, *OPTIONS, *options]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **how)


def _until(condition):
    deadline = time.monotonic() + 200
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def _results(out, stage="*"):
    return {path: path.stat().st_mtime_ns for path in out.glob(f".umi-cache/*/{stage}-*") if path.name[0] != "."}


def _datasets(out):
    files = out / "dataset.zarr.zip", out / "summary.json", *(out / "lerobot").rglob("*")
    return {file.relative_to(out): file.read_bytes() for file in files if file.is_file()}


def _is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_run_that_meets_every_trouble_ends_with_the_same_dataset(processed, tmp_path):
    run = _start(tmp_path, "--jobs", "1")
    _until(lambda: _results(tmp_path, "decode_clip"))
    assert "Another run" in umi("process", SESSION, "-o", tmp_path, status=1).stderr
    (worker,) = run.children()
    run.kill(), run.communicate()
    _until(lambda: _is_gone(worker))
    finished = _results(tmp_path)

    run = _start(tmp_path, "--jobs", "3", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler))
    _until(lambda: len(_results(tmp_path)) > len(finished))
    workers = run.children()
    for process in (run, *workers):
        process.send_signal(signal.SIGINT)
    assert "Traceback" not in run.communicate()[1] and run.returncode == 1 and all(map(_is_gone, workers))
    finished = _results(tmp_path) | finished

    run = _start(tmp_path, "--jobs", "1", "--set", "run.patience_s=60")
    (crashing,) = _until(run.children)
    crashing.kill()
    _until(lambda: _results(tmp_path, "find_widths"))
    (hanging,) = run.children()
    hanging.suspend()
    _until(lambda: any(tmp_path.glob(".partial-lerobot*")))
    run.kill(), run.communicate()
    assert _is_gone(hanging) and not (tmp_path / "summary.json").exists()

    umi("process", SESSION, "-o", tmp_path, *OPTIONS)
    assert _datasets(tmp_path) == _datasets(processed.folder) and not any(tmp_path.rglob(".partial-*"))
    assert finished.items() <= _results(tmp_path).items(), "nothing that was finished is done again"


@pytest.mark.parametrize("options", [["--fps", "20"], ["--set", "images.side=256"]], ids=["export", "stage"])
def test_a_disk_with_no_room_stops_the_run_and_leaves_the_old_dataset(processed, tmp_path, options):
    """A limit on the size of files stands in for the disk."""
    out = shutil.copytree(processed.folder, tmp_path / "out")
    run = _start(out, *options, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000)))
    error = run.communicate()[1]
    assert run.returncode == 1 and "has room" in error and "Traceback" not in error
    assert _datasets(out) == _datasets(processed.folder)
    umi("process", SESSION, "-o", out, *OPTIONS)
    assert _datasets(out) == _datasets(processed.folder)


def test_a_setting_redoes_only_what_depends_on_it(processed, tmp_path):
    out = shutil.copytree(processed.folder, tmp_path / "out")
    before = _results(out)
    sample.process(SESSION, out, "--set", "quality.pause_s=1", "--set", "arm.payload_kg=1")
    assert {path.name.split("-")[0] for path in _results(out).keys() - before} == {"follow_take"}


def _export(processed, path, *options, **how):
    command = [*COMMAND, "export", processed.folder, "-o", path, *options]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **how)


@pytest.mark.parametrize("format", ["robomimic", "aloha"])
def test_hdf5_on_a_full_disk_gives_a_message_and_leaves_nothing(processed, tmp_path, format):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (400_000, 400_000))
    run = _export(processed, tmp_path / "set", "--format", format, preexec_fn=limit)
    (message,) = run.communicate()[1].strip().splitlines()[-1:]
    assert (run.returncode, "has room" in message) == (1, True)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size]


def test_a_request_to_stop_leaves_nothing(processed, tmp_path):
    run = _export(processed, tmp_path / "set", "--format", "lerobot")
    _until(lambda: any(tmp_path.glob(".partial-*")))
    run.terminate()
    assert "Traceback" not in run.communicate()[1]
    assert not list(tmp_path.glob("*set*/"))


def test_kernels_work_where_nothing_may_be_written():
    code = "from umi_tools.core.maths.compiled import kernel; assert kernel(lambda x: x + 1)(1) == 2"
    subprocess.run([sys.executable, "-c", code], check=True)  # Code that is in no file has no place for a cache.
