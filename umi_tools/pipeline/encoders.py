"""Gives each gripper's widths the help of its encoder, where it has one."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from umi_tools.core.episode import WidthTrack
from umi_tools.core.findings import Finding, UmiError
from umi_tools.gripper.encoder_fusion import Fusion, fuse
from umi_tools.ingest.encoder_log import read_log
from umi_tools.qa.encoder_health import health

from .looking import file_state
from .store import Job
from .takes import Take
from .workers import Workers


@dataclass
class Encoded:
    widths: dict[str, WidthTrack]  # By the take's id.
    findings: list[Finding] = field(default_factory=list)


def fuse_log(
    path: Path, state: tuple[int, ...], tracks: list[WidthTrack], starts: np.ndarray
) -> tuple[Fusion | None, list[Finding]]:
    """`state` is there for the store's key."""
    log = read_log(path)
    try:
        return fuse(log, tracks, starts), health(log)
    except UmiError as error:
        return None, [*health(log), error.finding]


def with_encoders(takes: list[Take], widths: dict[str, WidthTrack], logs: dict[int, Path], workers: Workers) -> Encoded:
    groups, encoded = defaultdict(list), Encoded(dict(widths))
    for take in sorted(takes, key=lambda take: take.start_s or 0):
        if take.id in widths and take.gripper is not None and take.gripper in logs:
            groups[take.gripper, take.camera].append(take)
    jobs = {}
    for (number, camera), clips in groups.items():
        path, starts = logs[number].absolute(), np.array([take.start_s for take in clips], float)
        jobs[number, camera] = Job(fuse_log, path, file_state(path), [widths[take.id] for take in clips], starts)
    workers.run("Aligning encoders", dict.fromkeys(jobs.values(), 1.0))
    names = {number: f"{path.parent.name}/{path.name}" for number, path in logs.items()}
    for (number, camera), job in jobs.items():
        outcome, clips = workers.outcome(job), groups[number, camera]
        fusion, findings = (None, [outcome]) if isinstance(outcome, Finding) else outcome
        if fusion:
            encoded.widths |= {take.id: track for take, track in zip(clips, fusion.tracks, strict=True)}
        if fusion and fusion.unplaced:
            missed = ", ".join(clips[index].name for index in fusion.unplaced)
            message = f"It has nothing for {missed}; only tags were used there."
            findings.append(Finding("encoder_gap", message, "Keep the logger running while the camera is."))
        encoded.findings += [finding.about(names[number]) for finding in findings]
    for number in set(logs) - {number for number, _ in groups}:
        remedy = "Name the log for its gripper's tags: gripper0 has 0 and 1, and gripper1 has 6 and 7."
        encoded.findings.append(
            Finding("encoder_unmatched", f"No clip shows gripper {number}.", remedy, source=names[number])
        )
    return encoded
