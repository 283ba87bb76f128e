"""What files hold, from their headers and a few frames."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from umi_tools.core.findings import UmiError
from umi_tools.core.imu import Imu
from umi_tools.ingest.gopro import read_dump
from umi_tools.ingest.session import find_footage

from .looking import look
from .settings import Settings

_DUMPS = (".raw", ".gpmf")


def _imu(imu: Imu | None) -> dict[str, Any]:
    return {"imu_hz": round(1 / imu.period_s, 2), "imu_samples": len(imu.times)} if imu else {}


def _described(path: Path, settings: Settings) -> dict[str, Any]:
    try:
        if path.suffix.lower() in _DUMPS:
            model, imu = read_dump(path)
            return {
                "model": model,
                "seconds": round(imu.times[-1] - imu.times[0], 2),
                **_imu(imu),
                "usable": True,
                "findings": [],
            }
        seen = look(path, settings.gripper)
    except UmiError as error:
        return {"usable": False, "findings": [asdict(error.finding)]}
    clip = seen.clip
    facts = {
        "model": clip.model,
        "serial": clip.serial,
        "size": clip.size,
        "fps": round(clip.fps, 3),
        "seconds": round(clip.seconds, 2),
    }
    return facts | _imu(clip.imu) | {"tags": seen.tags, "usable": True, "findings": list(map(asdict, clip.findings))}


def inspect(path: Path, settings: Settings) -> list[dict[str, Any]]:
    files = {path.name: path}
    if path.is_dir():
        files = {file.name: file for file in sorted(path.iterdir()) if file.suffix.lower() in _DUMPS and file.is_file()}
        try:
            files |= {footage.name: footage.path for footage in find_footage(path)}
        except UmiError:
            if not files:
                raise
    return [{"file": name} | _described(file, settings) for name, file in files.items()]
