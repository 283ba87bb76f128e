"""Insta360's single-lens cameras, which put their IMU after the MP4's end. Gyroflow's telemetry-parser reads it."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from umi_tools.core.clip import Clip
from umi_tools.core.findings import UmiError
from umi_tools.core.imu import Imu
from umi_tools.ingest.telemetry.imu_files import in_si

from . import gopro

_MARK = b"8db42d694ccc418790edff439fe026bf"


def _imu(path: Path) -> Imu:
    if not find_spec("telemetry_parser"):
        remedy = "Install umi with its extra `telemetry`, or save a .gcsv beside it with Gyroflow."
        raise UmiError("no_telemetry", "Reading an Insta360's IMU needs telemetry-parser.", remedy)
    import telemetry_parser

    try:
        samples = telemetry_parser.Parser(str(path)).normalized_imu()
        listed = [[each["timestamp_ms"], *each["gyro"], *each["accl"]] for each in samples]
        rows = np.array(listed, float).reshape(-1, 7)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in its Rust is no Exception.
        message = "Its Insta360 telemetry cannot be read."
        raise UmiError("no_telemetry", message, "Use the camera's original file.") from error
    rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
    return in_si(rows[:, 0] / 1e3, np.radians(rows[:, 1:4]), rows[:, 4:])


def read_clip(path: Path) -> Clip | None:
    if not path.is_file() or path.stat().st_size < len(_MARK):
        return None
    with path.open("rb") as file:
        file.seek(-len(_MARK), 2)
        if file.read() != _MARK:
            return None
    clip = replace(gopro.read_clip(path), model="Insta360", findings=(), maybe_stabilised=True)
    try:
        return replace(clip, imu=_imu(path), imu_is_timed=False)
    except UmiError as error:
        return replace(clip, findings=(error.finding,))
