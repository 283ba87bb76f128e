"""DJI's Osmo Action. Its telemetry has its attitude, and no raw IMU samples, so it counts as a plain video."""

from dataclasses import replace
from pathlib import Path

from umi_tools.core.clip import Clip
from umi_tools.core.findings import Finding
from umi_tools.ingest.video import open_packets

from . import gopro

_ATTITUDE_ONLY = Finding(
    "no_telemetry",
    "A DJI camera stores no raw IMU samples, so its poses rest on the images alone.",
    "For a scale, film a mapping clip with the table tag, or log a tracker or an IMU.",
)


def read_clip(path: Path) -> Clip | None:
    with open_packets(path) as container:
        names = " ".join(stream.metadata.get("handler_name", "") for stream in container.streams.data)
    if "DJI meta" not in names and "CAM meta" not in names:
        return None
    clip = gopro.read_clip(path)
    findings = tuple(_ATTITUDE_ONLY if each.code == "no_telemetry" else each for each in clip.findings)
    return replace(clip, model="DJI", findings=findings, maybe_stabilised=True)
