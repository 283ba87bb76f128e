"""A session's videos, each once."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from umi_tools.config import Settings
from umi_tools.core.clip import Clip, Role
from umi_tools.core.findings import Finding
from umi_tools.core.gripper import Gripper
from umi_tools.runtime.cache import Job, key_of
from umi_tools.runtime.workers import Workers

from .cameras import CAMERAS
from .imu_files import imu_file_of
from .probing import File, Probe, file_state, identify
from .session import Footage

_REJECTED = Finding(
    "rejected", "Its check_result.txt does not say true.", "To use it, delete that file or write true in it."
)
_IGNORED = Finding("unused", "Its camera is in cameras.ignore.", "Nothing need be done.")


@dataclass(frozen=True)
class Recording:
    name: str
    file: File
    probe: Probe
    role: Role | None
    start_s: float | None  # On its camera's clock.
    gripper: int | None  # Its number, by its finger tags.

    @classmethod
    def of(cls, footage: Footage, probe: Probe, digest: str, gripper: Gripper) -> "Recording":
        number = gripper.tag_pairs.index(probe.fingers.numbers) if probe.fingers else None
        file = File(footage.path.absolute(), digest)
        return cls(footage.name, file, probe, footage.named_role, probe.clip.start_s, number)

    @property
    def id(self) -> str:
        return self.file.digest[:12]

    @property
    def clip(self) -> Clip:
        return self.probe.clip

    @property
    def mask_name(self) -> str:
        """Clips with the same one see their gripper alike."""
        return self.clip.camera_name + ("" if self.gripper is None else f"_gripper{self.gripper}")

    @property
    def camera(self) -> str:
        return self.clip.serial or ("unknown" if self.gripper is None else f"gripper{self.gripper}")


@dataclass(frozen=True)
class Unusable:
    id: str
    name: str
    finding: Finding
    role: Role | None = None

    @classmethod
    def named(cls, name: str, finding: Finding, role: Role | None = None) -> "Unusable":
        """For a file that has no digest of its own to be known by."""
        return cls(key_of(name)[:12], name, finding, role)


def copy_of(name: str) -> Finding:
    return Finding("duplicate", f"It is a copy of {name}, which is used once.", "Delete the copy.")


def _once_each(footage: list[Footage]) -> list[Footage]:
    """The original UMI leaves links to the files that it moves. One has the camera's name, the other the role."""
    by_target: dict[Path, Footage] = {}
    for file in footage:
        first = by_target.get(file.path.resolve(), file)
        role = first.named_role or file.named_role
        by_target[file.path.resolve()] = replace(first, named_role=role, rejected=first.rejected or file.rejected)
    return list(by_target.values())


def _states(video: Path) -> list[tuple[int, ...]]:
    return [file_state(path) for path in (video, imu_file_of(video)) if path]


def identify_recordings(
    footage: list[Footage], settings: Settings, workers: Workers
) -> tuple[list[Recording], list[Unusable], list[Finding]]:
    footage = _once_each(footage)
    gripper = settings.gripper if settings.tool == "gripper" else None
    plugins = CAMERAS.versions()
    jobs = [Job(identify, file.path.absolute(), gripper, (_states(file.path), plugins)) for file in footage]
    workers.run("Reading clips", jobs)
    recordings: dict[str, Recording] = {}
    unusable = []
    findings = []
    for file, outcome in zip(footage, map(workers.outcome, jobs), strict=True):
        if isinstance(outcome, Finding):
            unusable.append(Unusable.named(file.name, outcome, file.named_role))
            continue
        recording = Recording.of(file, *outcome, settings.gripper)
        if recording.clip.serial in settings.cameras.ignore:
            findings.append(_IGNORED.about(file.name))
        elif file.rejected:
            unusable.append(Unusable(recording.id, file.name, _REJECTED, file.named_role))
        elif first := recordings.get(recording.id):
            recordings[recording.id] = replace(first, role=first.role or file.named_role)
            findings.append(copy_of(first.name).about(file.name))
        else:
            recordings[recording.id] = recording
    return list(recordings.values()), unusable, findings


def by_camera(recordings: Iterable[Recording]) -> dict[str, list[Recording]]:
    """Each camera's, in order of time."""
    cameras = defaultdict(list)
    for recording in sorted(recordings, key=lambda recording: recording.start_s or 0):
        cameras[recording.camera].append(recording)
    return cameras
