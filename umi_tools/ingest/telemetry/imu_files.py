"""An IMU in a file beside its video: Gyroflow's .gcsv, a plain CSV, or the original UMI's imu_data.json."""

import re
from pathlib import Path

import numpy as np

from umi_tools.core.findings import UmiError, naming
from umi_tools.core.geometry import interpolate, norm
from umi_tools.core.imu import Imu
from umi_tools.core.text.documents import parse_json
from umi_tools.ingest.sensors.tables import read_table
from umi_tools.ingest.sensors.time_units import SECONDS, evident_unit

from .gopro_imu import SLOWEST_HZ

GRAVITY = 9.80665
_OWN = ".gcsv", ".imu.csv", "_imu.csv", ".csv", "_imu_data.json"  # After the video's stem.
_OF_A_FOLDER = "imu_data.json", "imu.csv"  # That holds one video.
_GYROSCOPE = r"(g|gyro?|gyroscope|w|omega|angular_velocity|w_rs_s)[_.]?{}"
_ACCELEROMETER = r"(a|acc|accel|accl|accelerometer|linear_acceleration|a_rs_s)[_.]?{}"
_HEAD_BYTES = 4096
_LARGEST_JSON = 256 << 20


def _mentions_a_gyroscope(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).replace(b"\0", b"").decode("latin-1").lower()
    return bool(re.search(rf"\b{_GYROSCOPE.format('x')}\b", head.replace("gyro x", "gyro_x")))


def imu_file_of(video: Path) -> Path | None:
    if not video.exists():
        return None
    beside = {path.name.lower(): path for path in video.parent.iterdir() if path.name[0] != "."}
    is_alone = sum(name.endswith((".mp4", ".mov")) for name in beside) == 1
    names = [*(video.stem.lower() + ending for ending in _OWN), *(_OF_A_FOLDER if is_alone else ())]
    found = (beside[name] for name in names if name in beside and beside[name].is_file())
    return next((path for path in found if path.suffix.lower() != ".csv" or _mentions_a_gyroscope(path)), None)


def in_si(times: np.ndarray, gyroscope: np.ndarray, accelerometer: np.ndarray) -> Imu:
    """The accelerometer is in g or in m/s², which gravity shows."""
    known = np.isfinite(gyroscope).all(1)
    measured = np.isfinite(accelerometer).all(1)  # The two may take turns.
    if min(known.sum(), measured.sum()) < 2 or np.median(np.diff(times[known])) > 1 / SLOWEST_HZ:
        raise UmiError("imu_too_slow", f"Its IMU has under {SLOWEST_HZ} samples a second.", "Log it at 200 or more.")
    size = float(np.median(norm(accelerometer[measured])))
    scale = next((each for each in (1, GRAVITY) if abs(each * size / GRAVITY - 1) < 0.25), None)
    if not scale:
        remedy = "Log it in m/s² or in g, with gravity left in."
        raise UmiError("no_telemetry", f"Its accelerometer usually reads {size:.3g}.", remedy)
    accelerations = interpolate(times[known], times[measured], scale * accelerometer[measured])
    return Imu(times[known], np.c_[gyroscope[known], accelerations])


def _gcsv_scales(path: Path) -> dict[str, float]:
    with path.open(errors="replace") as file:
        stated = re.findall(r"^\s*([tga]scale)\s*,\s*([-+.\deE]+)", file.read(_HEAD_BYTES), re.MULTILINE)
    return {"tscale": 0.001, "gscale": 1.0, "ascale": 1.0} | {name: float(value) for name, value in stated}


def _from_table(path: Path) -> Imu:
    table = read_table(path)

    def axes(form: str) -> np.ndarray:
        at = [n for axis in "xyz" for n, name in enumerate(table.names) if re.fullmatch(form.format(axis), name)]
        if len(at) != 3:
            message = f"Its columns ({', '.join(table.names)}) are not a gyroscope's and an accelerometer's."
            raise UmiError("no_telemetry", message, "Call them t, gx, gy, gz, ax, ay and az.")
        return table.values[:, at].astype(float)

    if path.suffix.lower() == ".gcsv":
        scales = _gcsv_scales(path)
    else:
        scales = {"tscale": SECONDS[table.time_unit or evident_unit(table.times, is_fast=True) or "s"]}
    gyroscope = axes(_GYROSCOPE) * scales.get("gscale", 1)
    return in_si(table.times * scales["tscale"], gyroscope, axes(_ACCELEROMETER) * scales.get("ascale", 1))


def _from_json(path: Path) -> Imu:
    try:
        if path.stat().st_size > _LARGEST_JSON:
            raise ValueError
        streams = parse_json(path.read_bytes())["1"]["streams"]
        times, values = (
            {name: np.array([each[key] for each in streams[name]["samples"]], float) for name in ("GYRO", "ACCL")}
            for key in ("cts", "value")
        )
        return in_si(times["GYRO"] / 1e3, values["GYRO"], interpolate(times["GYRO"], times["ACCL"], values["ACCL"]))
    except (ValueError, KeyError, TypeError, IndexError) as error:
        message = "It is not the original UMI's imu_data.json, with GYRO and ACCL."
        raise UmiError("no_telemetry", message, "Extract it again, or use the camera's original video.") from error


def read_imu_file(path: Path) -> Imu:
    """On the file's own clock. A gyroscope in degrees is left so, for the video to show."""
    with naming(path.name):
        return _from_json(path) if path.suffix.lower() == ".json" else _from_table(path)
