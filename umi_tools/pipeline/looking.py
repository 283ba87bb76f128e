"""The first stage: a file's headers and a few of its frames."""

import hashlib
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from umi_tools.core.clip import Clip
from umi_tools.core.gripper import Gripper
from umi_tools.gripper import spotting
from umi_tools.gripper.spotting import Fingers
from umi_tools.ingest import gopro, video

_GLIMPSES, _QUICK_GLIMPSES = 10, 3
_SEARCH_STRIDE, _SEARCH_FRAMES = 10, 300


@dataclass(frozen=True)
class Look:
    clip: Clip
    fingers: Fingers | None
    tags: tuple[int, ...]  # Every tag that was seen.

    @property
    def upside_down(self) -> bool:
        return bool(self.fingers and self.fingers.upside_down)


@dataclass(frozen=True)
class Video:
    """To the store a video is its content, wherever it lies."""

    path: Path = field(compare=False)
    digest: str


def look(path: Path, gripper: Gripper | None, quickly: bool = False) -> Look:
    clip = gopro.read_clip(path)
    if gripper is None:
        return Look(clip, None, ())
    seen = [spotting.detect(luma) for luma in video.glimpses(path, _QUICK_GLIMPSES if quickly else _GLIMPSES)]
    fingers = spotting.spot(seen, gripper, clip.size)
    if fingers is None and not quickly:  # Small or blurred tags are detected only now and then.
        frames = islice(video.frames(path), 0, _SEARCH_FRAMES, _SEARCH_STRIDE)
        seen += [spotting.detect(frame.luma) for frame in frames]
        fingers = spotting.spot(seen, gripper, clip.size)
    return Look(clip, fingers, tuple(sorted(set().union(*seen))))


def digest_of(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def identify(path: Path, gripper: Gripper | None, state: tuple[int, ...]) -> tuple[Look, str]:
    """The look and the file's digest. `state` is there for the store's key: both stand until the file changes."""
    return look(path, gripper), digest_of([path])


def file_state(path: Path) -> tuple[int, ...]:
    if not path.exists():
        return ()
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
