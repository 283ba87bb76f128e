"""A session's videos, each once, and what each is for."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import norm
from umi_tools.ingest.session import Footage

from .looking import Look, Video, file_state, identify
from .settings import Settings
from .store import Job, key_of
from .workers import Workers

_REJECTED = Finding(
    "rejected", "Its check_result.txt does not say true.", "To use it, delete that file or write true in it."
)
_MAPPING_LONGER_BY = 1.5, 2.5  # Than the median of the others: with the table tag in sight, and without.
_TRIPOD_RAD_S, _CALM_RAD_S = 0.05, 0.25
_LONGEST_CALIBRATION_S = 30


@dataclass(frozen=True)
class Take:
    name: str
    video: Video
    look: Look
    role: Role | None
    start_s: float | None  # On its camera's clock.
    gripper: int | None  # Its number, by its finger tags.

    @property
    def id(self) -> str:
        return self.video.digest[:12]

    @property
    def camera(self) -> str:
        return self.look.clip.serial or ("unknown" if self.gripper is None else f"gripper{self.gripper}")


@dataclass(frozen=True)
class Unusable:
    id: str
    name: str
    role: Role | None
    finding: Finding


def _once_each(footage: list[Footage]) -> list[Footage]:
    """The original UMI leaves links to the files that it moves. One has the camera's name, the other the role."""
    by_target: dict[Path, Footage] = {}
    for file in footage:
        first = by_target.get(file.path.resolve(), file)
        role, rejected = first.named_role or file.named_role, first.rejected or file.rejected
        by_target[file.path.resolve()] = replace(first, named_role=role, rejected=rejected)
    return list(by_target.values())


def gather(
    footage: list[Footage], settings: Settings, workers: Workers
) -> tuple[list[Take], list[Unusable], list[Finding]]:
    footage = _once_each(footage)
    gripper = settings.gripper if settings.tool == "gripper" else None
    jobs = [Job(identify, file.path.absolute(), gripper, file_state(file.path)) for file in footage]
    workers.run("Reading clips", dict.fromkeys(jobs, 1.0))
    takes: dict[str, Take] = {}
    unusable, findings = [], []
    for file, outcome in zip(footage, map(workers.outcome, jobs), strict=True):
        if isinstance(outcome, Finding):
            unusable.append(Unusable(key_of(file.name)[:12], file.name, file.named_role, outcome))
            continue
        look, digest = outcome
        if look.clip.serial in settings.cameras.ignore:
            findings.append(
                Finding("unused", "Its camera is in cameras.ignore.", "Nothing need be done.", source=file.name)
            )
            continue
        if file.rejected:
            unusable.append(Unusable(digest[:12], file.name, file.named_role, _REJECTED))
        elif first := takes.get(digest):
            takes[digest] = replace(first, role=first.role or file.named_role)
            findings.append(
                Finding(
                    "duplicate",
                    f"It is a copy of {first.name}, which is used once.",
                    "Delete the copy.",
                    source=file.name,
                )
            )
        else:
            number = settings.gripper.tag_pairs.index(look.fingers.numbers) if look.fingers else None
            video = Video(file.path.absolute(), digest)
            takes[digest] = Take(file.name, video, look, file.named_role, look.clip.start_s, number)
    return list(takes.values()), unusable, findings


def _turning(take: Take) -> float:
    """How fast the camera turns for a good part of the clip; infinite where no IMU tells."""
    imu = take.look.clip.imu
    return float(np.percentile(norm(imu.readings[:, :3]), 75)) if imu else np.inf


def _fingers_still(look: Look) -> bool:
    if not look.fingers:
        return True
    places = [side[np.isfinite(side)] for side in look.fingers.corners[..., 0].mean(2).T]
    return all(np.ptp(side) < 0.01 * look.clip.size[0] for side in places if len(side))


def _is_another_map(take: Take, takes: list[Take], tag: int) -> bool:
    usual_s = np.median(
        [other.look.clip.seconds for other in takes if other is not take and not _fingers_still(other.look)] or [np.inf]
    )
    long = take.look.clip.seconds > _MAPPING_LONGER_BY[0] * usual_s
    return bool(
        take.role is None
        and long
        and tag in take.look.tags
        and _fingers_still(take.look)
        and _turning(take) > _TRIPOD_RAD_S
    )


def with_mapping_named(takes: list[Take], tag: int) -> list[Take]:
    """Where no name says so, the mapping clip is a long one that shows the table tag or never grasps."""
    unnamed = sorted(
        (take for take in takes if take.role is None and _turning(take) > _TRIPOD_RAD_S),
        key=lambda take: -take.look.clip.seconds,
    )
    if len(takes) < 2 or any(take.role == Role.MAPPING for take in takes):
        return [replace(take, role=Role.MAPPING) if _is_another_map(take, takes, tag) else take for take in takes]
    for take in sorted(unnamed, key=lambda take: tag not in take.look.tags):
        longer_by = take.look.clip.seconds / np.median(
            [other.look.clip.seconds for other in takes if other is not take]
        )
        tagged, still = tag in take.look.tags, _fingers_still(take.look)
        only_tagged = tagged and sum(tag in other.look.tags for other in takes) <= max(len(takes) / 2, 3)
        if (
            (tagged and still)
            or (only_tagged and longer_by > _MAPPING_LONGER_BY[0])
            or (still and longer_by > _MAPPING_LONGER_BY[1])
        ):
            # A mapping clip that was filmed again is much like the first.
            return [
                replace(other, role=Role.MAPPING) if other is take or _is_another_map(other, takes, tag) else other
                for other in takes
            ]
    return takes


def calmest(takes: list[Take]) -> Take | None:
    """Of one gripper's clips, the likeliest to calibrate it."""
    calm = [take for take in takes if _turning(take) < _CALM_RAD_S and take.look.clip.seconds < _LONGEST_CALIBRATION_S]
    return min(calm, key=_turning, default=None)


def is_gripper_calibration(take: Take, closings: int) -> bool:
    """The fingers shut again and again, in quick succession, on a gripper that is going nowhere."""
    return closings >= 2 and take.look.clip.seconds / closings < (5 if _turning(take) < _CALM_RAD_S else 1.5)
