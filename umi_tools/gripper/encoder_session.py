"""Gives each gripper's widths the help of its encoder, where it has one."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from umi_tools.align.log_clocks import LogClocks
from umi_tools.core.findings import Finding, UmiError, all_about
from umi_tools.core.tracks import WidthTrack
from umi_tools.ingest.encoder.health import health
from umi_tools.ingest.encoder.log import read_log
from umi_tools.ingest.probe import file_state
from umi_tools.ingest.recordings import Recording, by_camera, start_times
from umi_tools.runtime.workers import Workers

from .encoder_fusion import Fusion, fuse

Widths = dict[str, WidthTrack | Finding]  # By the recordings' ids.
_SIGMA_S = 0.002
_MISNAMED = "Name the log for its gripper's tags: gripper0 has 0 and 1, and gripper1 has 6 and 7."


def fuse_log(
    path: Path, state: tuple[int, ...], tracks: list[WidthTrack], starts: np.ndarray
) -> tuple[Fusion | None, list[Finding]]:
    """`state` is only for the cache's key."""
    log = read_log(path)
    try:
        return fuse(log, tracks, starts), health(log)
    except UmiError as error:
        return None, [*health(log), error.finding]


def apply_encoders(
    logs: dict[int, Path], recordings: list[Recording], widths: Widths, clocks: LogClocks, workers: Workers
) -> tuple[Widths, LogClocks, list[Finding]]:
    """Fuses the widths with the encoders' logs, which are by the grippers' numbers, and adds those logs' clocks."""
    measured = [each for each in recordings if isinstance(widths.get(each.id), WidthTrack)]
    fused = dict(widths)
    findings = []
    for number, path in logs.items():
        cameras = by_camera(each for each in measured if each.gripper == number)
        own = [] if cameras else [Finding("encoder_unmatched", f"No clip shows gripper {number}.", _MISNAMED)]
        calls = {
            camera: (path.absolute(), file_state(path), [widths[each.id] for each in clips], start_times(clips))
            for camera, clips in cameras.items()
        }
        for camera, outcome in workers.map("Aligning encoders", fuse_log, calls).items():
            fusion, remarks = (None, [outcome]) if isinstance(outcome, Finding) else outcome
            own += remarks
            if not fusion:
                continue
            clips = cameras[camera]
            fused |= {each.id: track for each, track in zip(clips, fusion.tracks, strict=True)}
            placed = {clips[n].id: replace(each, sigma_s=each.sigma_s or _SIGMA_S) for n, each in fusion.places.items()}
            if len({place.run for place in placed.values()}) == 1:
                clocks = clocks.with_places(f"encoder{number}", "encoder", placed)
            if missed := ", ".join(clips[index].name for index in fusion.unplaced):
                message = f"It has nothing for {missed}; only tags were used there."
                own.append(Finding("encoder_gap", message, "Keep the logger running while the camera is."))
        findings += all_about(f"{path.parent.name}/{path.name}", own)
    return fused, clocks, findings
