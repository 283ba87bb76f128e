"""What each maker's files say of themselves. A module here has `read_clip`, which gives None for another maker's."""

from dataclasses import replace
from pathlib import Path

from umi_tools.core.clip import Clip
from umi_tools.core.findings import UmiError
from umi_tools.core.registry import Registry
from umi_tools.ingest.imu_files import imu_file_of, read_imu_file

CAMERAS = Registry("cameras", __name__, "read_clip")
_ANY_MP4 = "gopro"  # It also reads a plain video, so it is asked last.


def _makers_clip(path: Path) -> Clip:
    for name in CAMERAS:
        if name != _ANY_MP4 and (clip := CAMERAS[name](path)):
            return clip
    return CAMERAS[_ANY_MP4](path)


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
