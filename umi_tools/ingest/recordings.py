"""A session's recordings, each once, from any camera or device."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from umi_tools.config import Settings
from umi_tools.core.clip import Clip, Picture, Role
from umi_tools.core.findings import Finding
from umi_tools.core.gripper import Gripper
from umi_tools.runtime.cache import key_of
from umi_tools.runtime.workers import Workers

from . import video
from .capture_probe import probe_captures
from .footage import Footage
from .probe import File, Probe, digest_of_files, file_state, probe_clip
from .recorders import RECORDERS
from .recorders.gopro import read_header
from .sections import Section
from .sound import has_sound
from .telemetry.imu_files import imu_file_of

_REJECTED = Finding(
    "rejected", "Its check_result.txt does not say true.", "To use it, delete that file or write true in it."
)
_IGNORED = Finding("unused", "Its camera is in cameras.ignore.", "Nothing need be done.")


@dataclass(frozen=True)
class Recording:
    """One clip. To the cache it is its content, whatever it is called or used for."""

    name: str = field(compare=False)
    file: File
    probe: Probe
    role: Role | None = field(compare=False)
    start_s: float | None  # On its camera's clock.
    gripper: int | None  # Its number, by its finger tags.
    sections: tuple[Section, ...] = ()  # Where it is worked on a piece at a time.
    capture_number: int | None = None  # A headset may save several takes as one file.

    @classmethod
    def of(cls, footage: Footage, probe: Probe, digest: str, gripper: Gripper) -> "Recording":
        number = gripper.tag_pairs.index(probe.fingers.numbers) if probe.fingers else None
        role = Role.GRIPPER_CALIBRATION if probe.capture and probe.capture.calibrates_gripper else footage.named_role
        return cls(footage.name, File(footage.path.absolute(), digest), probe, role, probe.clip.start_s, number)

    @property
    def id(self) -> str:
        """Reviews are stored by this, so it must never change."""
        return (self.file.digest if self.capture_number is None else key_of(self.file.digest, self.capture_number))[:12]

    @property
    def clip(self) -> Clip:
        return self.probe.clip

    @property
    def parts(self) -> dict[str, Section]:
        """Its sections, each by the key of its stages' results. The first has the recording's own id."""
        sections = self.sections or (Section(0, self.clip.frames, 0.0),)
        return {f"{self.id}.{number}" if number else self.id: each for number, each in enumerate(sections)}

    @property
    def mask_name(self) -> str:
        """The key of its gripper's mask. Clips from one camera and gripper share it."""
        return self.clip.camera_name + ("" if self.gripper is None else f"_gripper{self.gripper}")

    @property
    def camera(self) -> str:
        """The name of the camera that filmed it. Without a serial number, its gripper or its frames tell it apart."""
        return self.clip.serial or (self.clip.camera_name if self.gripper is None else f"gripper{self.gripper}")

    def file_with_sound(self) -> File | None:
        """Its video, if that has sound. A phone or a headset keeps it among other files."""
        paths = RECORDERS[self.probe.device].files(self.file.path) if self.probe.device else [self.file.path]
        videos = (replace(self.file, path=path) for path in paths if path.suffix.lower() in (".mp4", ".mov"))
        return next(filter(has_sound, videos), None)

    def pictures(self, section: Section | None = None) -> Iterator[Picture]:
        """The frames of a section, or all of them: upright, and counted through all its chapters."""
        if self.probe.device:
            yield from RECORDERS[self.probe.device].pictures(self.file.path, self.probe.capture)
            return
        first, from_s = (section.first, section.start_s) if section else (0, 0.0)
        stop = first + section.frames if section else math.inf
        skipped = sum(start_s <= from_s for start_s, _ in self.file.chapters)
        for start_s, chapter in self.file.parts[skipped:]:
            before = first
            for frame in video.frames(chapter.path, self.probe.upside_down, from_s - start_s):
                first = before + frame.index + 1
                if first > stop:
                    return
                yield replace(frame, index=before + frame.index, time_s=start_s + frame.time_s)


@dataclass(frozen=True)
class Unusable:
    id: str
    name: str
    finding: Finding
    role: Role | None = None
    clip: Clip | None = None  # As far as it is known. The time that it took to film counts in a team's figures.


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


def identify(path: Path, device: str | None, gripper: Gripper | None, state: object) -> tuple[list[Probe], str]:
    """A probe of each take in a file, and its digest. `state` is for the cache's key: both stand until it changes."""
    probes = probe_captures(device, path, gripper) if device else [probe_clip(path, gripper)]
    return probes, digest_of_files(RECORDERS[device].files(path) if device else [path])


def header_of(path: Path, state: object) -> Clip | None:
    return read_header(path) if path.suffix.lower() in (".mp4", ".mov") else None


def _state(footage: Footage) -> object:
    imu_file = None if footage.device else imu_file_of(footage.path)
    return [file_state(path) for path in (*footage.files, imu_file) if path], RECORDERS.versions()


def read_recordings(
    footage: list[Footage], settings: Settings, workers: Workers
) -> tuple[list[Recording], list[Unusable], list[Finding]]:
    """Reads each file's headers. Also gives the files that cannot be used, and why any others are passed over."""
    gripper = settings.gripper if settings.tool == "gripper" else None
    calls = {file: (file.path.absolute(), file.device, gripper, _state(file)) for file in _once_each(footage)}
    recordings: dict[str, Recording] = {}
    unusable = []
    findings = []
    outcomes = workers.map("Reading clips", identify, calls)
    refused = {file: (calls[file][0], calls[file][-1]) for file in calls if isinstance(outcomes[file], Finding)}
    headers = workers.map("Timing the others", header_of, refused)
    for file, outcome in outcomes.items():
        if isinstance(outcome, Finding):
            clip = header if isinstance(header := headers[file], Clip) else None
            unusable.append(Unusable(key_of(file.name)[:12], file.name, outcome, file.named_role, clip))
            continue
        probes, digest = outcome
        for number, probe in enumerate(probes):
            recording = Recording.of(file, probe, digest, settings.gripper)
            recording = replace(recording, capture_number=number) if file.device and not gripper else recording
            if recording.clip.serial in settings.cameras.ignore:
                findings.append(_IGNORED.about(file.name))
            elif file.rejected:
                unusable.append(Unusable(recording.id, file.name, _REJECTED, file.named_role, recording.clip))
            elif first := recordings.get(recording.id):
                recordings[recording.id] = replace(first, role=first.role or file.named_role)
                findings.append(copy_of(first.name).about(file.name))
            else:
                recordings[recording.id] = recording
    return list(recordings.values()), unusable, findings


def by_part(recordings: Iterable[Recording]) -> dict[str, Recording]:
    """The recording of each section, by the section's key."""
    return {part: each for each in recordings for part in each.parts}


def by_camera(recordings: Iterable[Recording]) -> dict[str, list[Recording]]:
    """Each camera's recordings, in order of time."""
    cameras = defaultdict(list)
    for recording in sorted(recordings, key=lambda recording: recording.start_s or 0):
        cameras[recording.camera].append(recording)
    return cameras


def start_times(recordings: Iterable[Recording]) -> np.ndarray:
    """When each began by its camera's clock, or NaN."""
    return np.array([each.start_s for each in recordings], float)
