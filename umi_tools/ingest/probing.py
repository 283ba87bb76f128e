"""The first stage: a file's headers, and the tags in a few of its frames."""

import hashlib
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from umi_tools.core.clip import Clip
from umi_tools.core.gripper import Gripper

from . import finger_tags, video
from .cameras import read_clip
from .finger_tags import Fingers

_GLIMPSES = 10
_QUICK_GLIMPSES = 3
_SEARCH_STRIDE = 10
_SEARCH_FRAMES = 300


@dataclass(frozen=True)
class Probe:
    clip: Clip
    fingers: Fingers | None
    tags: tuple[int, ...]  # Every tag that was seen.
    header_upside_down: bool = False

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


def probe_clip(path: Path, gripper: Gripper | None, quickly: bool = False) -> Probe:
    clip = read_clip(path)
    header_upside_down = video.quarter_turns(path) == 2
    if gripper is None:
        return Probe(clip, None, (), header_upside_down)
    seen = [finger_tags.detect(luma) for luma in video.glimpses(path, _QUICK_GLIMPSES if quickly else _GLIMPSES)]
    fingers = finger_tags.spot(seen, gripper, clip.size)
    if fingers is None and not quickly:  # Small or blurred tags are detected only now and then.
        frames = islice(video.frames(path), 0, _SEARCH_FRAMES, _SEARCH_STRIDE)
        seen += [finger_tags.detect(frame.luma) for frame in frames]
        fingers = finger_tags.spot(seen, gripper, clip.size)
    return Probe(clip, fingers, tuple(sorted(set().union(*seen))), header_upside_down)


def digest_of_files(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def identify(path: Path, gripper: Gripper | None, state: object) -> tuple[Probe, str]:
    """The probe and the file's digest. `state` is only for the cache's key: both stand until it changes."""
    return probe_clip(path, gripper), digest_of_files([path])


def file_state(path: Path) -> tuple[int, ...]:
    if not path.exists():
        return ()
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
