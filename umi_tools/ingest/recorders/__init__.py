"""The cameras, phones and headsets that umi reads, with a module for each.

A camera's module has `read_clip`, which gives None for another maker's video. A device, which knows its own poses, has
`holds`, `files`, `read` and `pictures`. One that may ride on a gripper, as a phone does, has `depths` too.
"""

from dataclasses import replace
from pathlib import Path

from umi_tools.core.clip import Clip
from umi_tools.core.findings import UmiError
from umi_tools.core.registry import Registry
from umi_tools.ingest.telemetry.imu_files import imu_file_of, read_imu_file

RECORDERS = Registry("cameras", __name__)
_ANY_MP4 = "gopro"  # It also reads a plain video, so it is asked last.


def list_devices(tool: str = "hands") -> list[str]:
    """The names of the devices that can record this tool."""
    return [name for name in RECORDERS if hasattr(RECORDERS[name], "depths" if tool == "gripper" else "holds")]


def _makers_clip(path: Path) -> Clip:
    recorders = (RECORDERS[name] for name in sorted(RECORDERS, key=_ANY_MP4.__eq__))
    readers = (getattr(each, "read_clip", each) for each in recorders)  # A plug-in is the function itself.
    return next(clip for read in readers if callable(read) and (clip := read(path)))


def read_clip(path: Path) -> Clip:
    """With the IMU of a file beside it, if it has none. Raises UmiError for a file that cannot be used at all."""
    clip = _makers_clip(path)
    if clip.imu or clip.stabilised or not (beside := imu_file_of(path)):
        return clip
    findings = tuple(each for each in clip.findings if each.code != "no_telemetry")
    try:
        return replace(clip, imu=read_imu_file(beside), imu_is_timed=False, findings=findings)
    except UmiError as error:
        message = f"{beside.name} is not used. {error.finding.message}"
        return replace(clip, findings=(*findings, replace(error.finding, code="no_telemetry", message=message)))
