"""IMU samples from GPMF payloads, in the camera's ZXY order and on the video's clock."""

import contextlib
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import interpolate
from umi_tools.core.imu import Imu
from umi_tools.core.maths.spans import runs

from . import gpmf

SLOWEST_HZ = 50
PAYLOAD_S = 1.001
_ORIGINALS = "Use the file as it came off the card, since editors drop the telemetry. Or put an IMU's log beside it."
NO_TELEMETRY = Finding("no_telemetry", "It has no gyroscope and accelerometer telemetry.", _ORIGINALS)


@dataclass(frozen=True)
class Payload:
    start_s: float  # Where the container places it.
    data: bytes


@dataclass(frozen=True)
class _Batch:
    start_s: float
    stamp_s: float | None  # Of the first sample, on the camera's clock. Old models have none.
    values: np.ndarray


def split_dump(data: bytes) -> list[Payload]:
    """The payloads of a telemetry track that was saved by itself, without the container's times."""
    payloads = []
    at = 0
    for entry in gpmf.entries(data):
        end = at + 8 + len(entry.data) + -len(entry.data) % 4
        if b"GYRO" in entry.data:
            payloads.append(data[at:end])
        at = end
    return [Payload(n * PAYLOAD_S, payload) for n, payload in enumerate(payloads)]


def _in_zxy(stream: dict[str, gpmf.Entry], key: str) -> np.ndarray:
    values = stream[key].numbers()
    scale = stream["SCAL"].numbers().ravel() if "SCAL" in stream else np.ones(1)
    order = stream["ORIN"].text() if "ORIN" in stream else "ZXY"
    if values.shape[1] != 3 or len(scale) not in (1, 3) or not scale.all() or sorted(order.upper()) != list("XYZ"):
        raise gpmf.GpmfError(f"{key} is not three scaled axes")
    if not (np.isfinite(values).all() and np.isfinite(scale).all()):
        raise gpmf.GpmfError(f"{key} is not finite")
    signed = values / scale * [1 if axis.isupper() else -1 for axis in order]
    return signed[:, [order.upper().index(axis) for axis in "ZXY"]]


def _batches(payloads: list[Payload]) -> dict[str, list[_Batch]]:
    batches: dict[str, list[_Batch]] = {"GYRO": [], "ACCL": [], "SHUT": []}
    for payload in payloads:
        # A damaged payload becomes a gap in the samples, which is reported.
        with contextlib.suppress(gpmf.GpmfError):
            for stream in gpmf.streams(payload.data):
                for key in batches.keys() & stream.keys():
                    values = stream[key].numbers() if key == "SHUT" else _in_zxy(stream, key)
                    stamp_s = stream["STMP"].number() / 1e6 if "STMP" in stream else None
                    if len(values):
                        batches[key].append(_Batch(payload.start_s, stamp_s, values))
    return batches


def _timed(batches: list[_Batch], zero_s: float | None) -> tuple[np.ndarray, np.ndarray]:
    """Times and values of the samples. A batch that lacks some is left out, since nothing says which it lacks."""
    starts = np.array([b.start_s if zero_s is None or b.stamp_s is None else b.stamp_s - zero_s for b in batches])
    counts = np.array([len(batch.values) for batch in batches])
    spans = np.diff(starts)
    period = float(np.median(spans / counts[:-1])) if len(spans) else PAYLOAD_S / counts[0]
    if not 0 < period < 1 / SLOWEST_HZ:
        message = f"The IMU gives {1 / period if period else 0:.0f} samples a second, and {SLOWEST_HZ} are needed."
        raise UmiError("imu_too_slow", message, "Film in a normal video mode: time lapse and TimeWarp thin the IMU.")
    # Without stamps a payload's edges are soft: its count wanders by a tenth, with nothing lost.
    slack_s = 0.2 if zero_s is None else 2.5 * period
    whole = np.abs(spans - counts[:-1] * period) < slack_s
    times = []
    values = []
    for run in runs(np.r_[whole, True]):
        first = np.r_[0, np.cumsum(counts[run])]
        rate = np.polyfit(first[:-1], starts[run], 1)[0] if len(first) > 2 else period
        # The sensor's clock wanders with its temperature, so the line bends slowly after the stamps.
        offsets = gaussian_filter1d(starts[run] - rate * first[:-1], 60 if zero_s is None else 3)
        samples = np.arange(first[-1])
        times.append(rate * samples + np.interp(samples, first[:-1], offsets))
        values += [batch.values for batch in batches[run]]
    joined = np.concatenate(times)
    forward = joined > np.maximum.accumulate(np.r_[-np.inf, joined[:-1]])
    return joined[forward], np.concatenate(values)[forward]


def read_imu(payloads: list[Payload]) -> Imu:
    batches = _batches(payloads)
    if not batches["GYRO"] or not batches["ACCL"]:
        raise UmiError.of(NO_TELEMETRY)
    # The shutter is stamped once a frame, so it ties the camera's clock to the video.
    first = (batches["SHUT"] or batches["GYRO"])[0]
    zero_s = None if first.stamp_s is None else first.stamp_s - first.start_s
    times, gyro = _timed(batches["GYRO"], zero_s)
    accel_times, accel = _timed(batches["ACCL"], zero_s)
    if len(accel_times) > 1:
        half = np.median(np.diff(accel_times)) / 2
        both = Imu(accel_times, accel).missing_s(times - half, times + half) < 1.5 * half
        if both.sum() > 1:
            return Imu(times[both], np.c_[gyro, interpolate(times, accel_times, accel)][both])
    raise UmiError("no_telemetry", "Its telemetry has too few samples to use.", _ORIGINALS)
