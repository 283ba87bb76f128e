"""Gives each gripper's widths the help of its encoder, where it has one."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from umi_tools.align.log_clocks import LogClocks
from umi_tools.calibration.session import Session
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.tracks import WidthTrack
from umi_tools.ingest.encoder_health import health
from umi_tools.ingest.encoder_log import read_log
from umi_tools.ingest.probing import file_state
from umi_tools.ingest.recordings import Recording, by_camera
from umi_tools.runtime.cache import Job

from .encoder_fusion import Fusion, fuse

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


def with_encoders(
    session: Session,
    recordings: list[Recording],
    widths: dict[str, WidthTrack | Finding],
    logs: dict[int, Path],
    clocks: LogClocks,
) -> dict[str, WidthTrack | Finding]:
    """`widths` are by the recordings' ids, and `logs` by the grippers' numbers. It adds their clocks to `clocks`."""
    measured = [each for each in recordings if isinstance(widths.get(each.id), WidthTrack)]
    jobs = {}
    for number, path in logs.items():
        name = f"{path.parent.name}/{path.name}"
        cameras = by_camera(each for each in measured if each.gripper == number)
        if not cameras:
            session.note(name, Finding("encoder_unmatched", f"No clip shows gripper {number}.", _MISNAMED))
        for clips in cameras.values():
            starts = np.array([each.start_s for each in clips], float)
            job = Job(fuse_log, path.absolute(), file_state(path), [widths[each.id] for each in clips], starts)
            jobs[job] = name, clips
    session.workers.run("Aligning encoders", list(jobs))
    fused = dict(widths)
    for job, (name, clips) in jobs.items():
        outcome = session.workers.outcome(job)
        fusion, findings = (None, [outcome]) if isinstance(outcome, Finding) else outcome
        session.note(name, *findings)
        if fusion:
            fused |= {each.id: track for each, track in zip(clips, fusion.tracks, strict=True)}
            placed = {
                clips[n].id: replace(place, sigma_s=place.sigma_s or _SIGMA_S) for n, place in fusion.places.items()
            }
            if len({place.run for place in placed.values()}) == 1:
                clocks.add(f"encoder{clips[0].gripper}", "encoder", placed)
        if fusion and fusion.unplaced:
            missed = ", ".join(clips[index].name for index in fusion.unplaced)
            message = f"It has nothing for {missed}; only tags were used there."
            session.note(name, Finding("encoder_gap", message, "Keep the logger running while the camera is."))
    return fused
