"""The parsers that we wrote."""

import contextlib

import numpy as np
import pytest

from benchmarks.simulator.gopro import PAYLOAD_S, telemetry
from umi_tools.core.findings import UmiError
from umi_tools.ingest.recorders import read_clip
from umi_tools.ingest.telemetry.gopro_imu import Payload, read_imu

from .sample import CALIBRATION

TIMES = np.arange(0.003, 5, 1 / 199.25)
READINGS = np.sin(TIMES[:, None] * np.arange(1, 7))


def _read(change=lambda payload: payload):
    payloads = telemetry("HERO9", TIMES, READINGS[:, :3], READINGS[:, 3:], np.arange(150) / 29.97, 0.004)
    return read_imu([Payload(n * PAYLOAD_S, change(payload)) for n, payload in enumerate(payloads)])


def test_samples_get_their_true_times_at_a_rate_that_is_not_nominal():
    imu = _read()
    assert imu.times == pytest.approx(TIMES, abs=1e-5)
    assert np.abs(imu.readings - READINGS).max() < 0.002


def test_channels_are_put_in_one_order():
    imu = _read(lambda payload: payload.replace(b"ZXY", b"YxZ"))
    assert np.abs(imu.readings[:, :3] - READINGS[:, [2, 1, 0]] * [1, -1, 1]).max() < 0.002


def test_damaged_telemetry_is_read_or_refused():
    rng, read = np.random.default_rng(0), 0

    def damage(payload):
        data = np.frombuffer(payload, np.uint8).copy()
        data[rng.integers(0, 200, rng.integers(2))] = rng.integers(256)
        return data.tobytes()

    for _ in range(300):
        with contextlib.suppress(UmiError):
            imu = _read(damage)
            assert (np.diff(imu.times) > 0).all() and np.isfinite(imu.readings).all()
            read += 1
    assert read > 100


def test_a_damaged_index_is_read_or_refused(tmp_path):
    rng, original, read = np.random.default_rng(0), np.fromfile(CALIBRATION, np.uint8), 0
    for _ in range(100):
        data = original.copy()
        data[-rng.integers(1, 4000, 4)] = rng.integers(256, size=4)
        data.tofile(tmp_path / "clip.mp4")
        with contextlib.suppress(UmiError):
            read += read_clip(tmp_path / "clip.mp4").frames > 0
    assert read > 30
