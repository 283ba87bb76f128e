"""The firmware under real MicroPython, on the simulated board in tests/board."""

import json
import os
import pty
import shutil
import subprocess
import tty
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import mpy_cross
import numpy as np
import pytest
import serial

from umi_tools.ingest.encoder.log import read_log
from umi_tools.ingest.encoder.port import stream

from .sample import umi

FIRMWARE, BOOT = Path(__file__).parents[1] / "firmware", Path(__file__).parent / "board/boot.py"
needs_micropython = pytest.mark.skipif(not shutil.which("micropython"), reason="micropython is not on PATH")
SENSORS = pytest.mark.parametrize("sensor", ["as5600", "as5600l", "as5048a"])


def _command(flash, **scene):
    scene = {
        "firmware": str(FIRMWARE),
        "flash": str(flash),
        "sensor": "as5600",
        "storage": "flash",
        "seconds": 4,
    } | scene
    return ["micropython", BOOT, json.dumps(scene)]


def _run(flash, **scene):
    """What the LED and the buzzer did."""
    quiet, kept_open = os.pipe()
    done = subprocess.run(_command(flash, **scene), stdin=quiet, capture_output=True, text=True, check=False)
    os.close(quiet), os.close(kept_open)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stderr)


@contextmanager
def _plugged_in(flash, **scene):
    board_end, port = pty.openpty()
    tty.setraw(port)
    board = subprocess.Popen(_command(flash, seconds=600, real_time=True, **scene), stdin=board_end, stdout=board_end)
    try:
        yield os.ttyname(port)
    finally:
        board.kill(), board.wait(), os.close(board_end), os.close(port)


def _assert_true_angles(run):
    assert np.abs((run.turns - 0.95 - 0.1 * np.sin(3 * run.times) + 0.5) % 1 - 0.5).max() < 4e-4


def _blinks(panel, start, end):
    return sum(what == "led" and lit and start <= t < end for what, t, lit in panel)


@pytest.mark.parametrize("architecture", ["xtensawin", "rv32imc"])
def test_it_compiles(tmp_path, architecture):
    for source in FIRMWARE.glob("*.py"):
        assert mpy_cross.run(f"-march={architecture}", "-o", tmp_path / "out.mpy", source).wait() == 0


@needs_micropython
@SENSORS
def test_angles_at_200_hz_through_both_wraps_until_the_power_is_cut(tmp_path, sensor):
    _run(tmp_path, sensor=sensor, seconds=3.99)
    log = read_log(tmp_path / "encoder00001.csv")
    (run,) = log.runs
    _assert_true_angles(run)
    assert np.median(np.diff(run.times)) == pytest.approx(0.005) and np.diff(run.times).max() < 0.03
    assert run.times[-1] > 3.99 - 1 and not log.bus_errors and not log.magnet_faults


@needs_micropython
@SENSORS
def test_bus_errors_and_a_weak_magnet_are_logged_and_shown(tmp_path, sensor):
    panel = _run(tmp_path, sensor=sensor, seconds=10, bus_down=[[0.7, 2.7]], weak=[[5, 9]])
    log = read_log(tmp_path / "encoder00001.csv")
    _assert_true_angles(log.runs[0])
    assert 380 < log.bus_errors < 410 and log.magnet_faults == ("weak",) and log.runs[0].times[-1] > 9
    assert _blinks(panel, 1.65, 2.65) == 5 and _blinks(panel, 5.9, 8.9) == 3 and _blinks(panel, 3.5, 5) == 1
    assert "magnet weak" in umi("encoder", "check", tmp_path / "encoder00001.csv", status=1).stdout


@needs_micropython
def test_a_bouncing_button_makes_one_mark_and_one_chirp(tmp_path):
    panel = _run(tmp_path, pressed=[[1.2, 1.207], [1.215, 1.4], [1.41, 1.417], [2.7, 2.8]])
    assert read_log(tmp_path / "encoder00001.csv").runs[0].marks_s == pytest.approx([1.2, 2.7], abs=0.006)
    pitches = [hz for what, t, hz in panel if what == "buzzer" and t < 2]
    rising = pitches[: pitches.index(0)]
    assert rising == sorted(rising) and rising[-1] > 2 * rising[0] and not any(pitches[len(rising) :])


@needs_micropython
def test_a_late_card_a_full_card_and_a_restart(tmp_path):
    (tmp_path / "sd").mkdir()
    _run(tmp_path, storage="sd", no_card=[[0, 0.5]])
    panel = _run(tmp_path, storage="sd", full=[[0.9, 2.6]])
    umi("encoder", "fetch", tmp_path / "sd", "-o", tmp_path / "encoder/gripper0.csv")
    _, second = read_log(tmp_path / "encoder/gripper0.csv").runs
    _assert_true_angles(second)
    assert second.times[-1] > 3 and _blinks(panel, 1.5, 2.5) == 5
    umi("encoder", "fetch", tmp_path / "sd", "-o", tmp_path / "encoder/gripper0.csv", status=2)


@needs_micropython
def test_logs_are_fetched_over_usb_and_then_erased(tmp_path):
    _run(tmp_path)
    first = (tmp_path / "encoder00001.csv").read_bytes()
    with _plugged_in(tmp_path) as port:
        umi("encoder", "fetch", port, "-o", tmp_path / "fetched.csv", "--erase")
    assert (tmp_path / "fetched.csv").read_bytes().startswith(first) and not (tmp_path / "encoder00001.csv").exists()


@needs_micropython
def test_a_stream_is_recorded(tmp_path):
    with _plugged_in(tmp_path, storage="usb", sensor="as5048a") as port:
        umi("encoder", "record", port, "-o", tmp_path / "streamed.csv", "--seconds", "0.5")
    log = read_log(tmp_path / "streamed.csv")
    assert log.counts_a_turn == 1 << 14 and len(log.runs) == 1 and not log.unreadable_lines
    assert np.median(np.diff(log.runs[0].times)) == pytest.approx(0.005)


def test_a_stream_leaves_out_what_a_board_logged_before_it_read_the_command():
    samples = [b"%d,7\n" % (5000 * row) for row in range(50)]
    with serial.serial_for_url("loop://", timeout=1) as board:
        board.write(b"".join([b"#start,1\n", *samples[:12], b"#start,1\n", *samples]))
        assert list(islice(stream(board), 50)) == samples
