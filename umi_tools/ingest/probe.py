"""The first stage: a file's headers, and the tags in a few of its frames."""

import hashlib
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from umi_tools.core.clip import Clip
from umi_tools.core.findings import UmiError
from umi_tools.core.gripper import Gripper
from umi_tools.runtime.storage.addresses import address_of
from umi_tools.runtime.storage.stand_ins import fetch

from . import finger_tags, video
from .capture import Capture
from .finger_tags import Fingers
from .recorders import read_clip
from .telemetry.imu_timing import with_imu_timed

_GLIMPSES = 10
_QUICK_GLIMPSES = 3
_DARK = 60
_SEARCH_STRIDE = 10
_SEARCH_FRAMES = 300


@dataclass(frozen=True)
class Probe:
    clip: Clip
    fingers: Fingers | None
    tags: tuple[int, ...]  # Every tag that was seen.
    header_upside_down: bool = False
    dark_corners: bool = False  # As a fisheye's are, beyond its image circle.
    device: str | None = None  # For what a phone recorded.
    capture: Capture | None = None

    @property
    def upside_down(self) -> bool:
        return self.fingers.upside_down if self.fingers else self.header_upside_down

    @property
    def gripper_name(self) -> str:
        """Clips with the same one share a gripper calibration."""
        left, right = self.fingers.numbers if self.fingers else ("", "")
        return f"{self.clip.serial or 'unknown'}_tags_{left}_{right}"


@dataclass(frozen=True)
class File:
    """To the cache a file is its content, wherever it lies."""

    path: Path = field(compare=False)
    digest: str = ""
    chapters: tuple[tuple[float, "File"], ...] = ()  # The files that carry it on, each with when it starts.

    @property
    def parts(self) -> tuple[tuple[float, "File"], ...]:
        return (0.0, self), *self.chapters


def probe_clip(path: Path, gripper: Gripper | None, quickly: bool = False) -> Probe:
    clip = read_clip(fetch(path))
    clip = clip if quickly or clip.imu_is_timed else with_imu_timed(path, clip)
    header_upside_down = video.quarter_turns(path) == 2
    if gripper is None:
        return Probe(clip, None, (), header_upside_down)
    if clip.stabilised:  # It is good enough for a head, which is wanted only to centimetres.
        raise UmiError.of(clip.stabilised)
    seen = []
    corners = [0]
    for glimpse in video.glimpses(path, _QUICK_GLIMPSES if quickly else _GLIMPSES):
        luma = glimpse.luma
        seen.append(finger_tags.detect(luma))
        corners.append(luma[-len(luma) // 20, [len(luma) // 20, -len(luma) // 20]].max())
    fingers = finger_tags.spot(seen, gripper, clip.size)
    if fingers is None and not quickly:  # Small or blurred tags are detected only now and then.
        frames = islice(video.frames(path), 0, _SEARCH_FRAMES, _SEARCH_STRIDE)
        seen += [finger_tags.detect(frame.luma) for frame in frames]
        fingers = finger_tags.spot(seen, gripper, clip.size)
    return Probe(clip, fingers, tuple(sorted(set().union(*seen))), header_upside_down, bool(max(corners) < _DARK))


def digest_of_files(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with fetch(path).open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def file_state(path: Path) -> tuple[int, ...]:
    if not path.exists():
        return ()
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, 0 if address_of(path) else stat.st_ctime_ns
