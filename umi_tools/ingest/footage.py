"""Finds a session's footage: straight off the card, in either of the original UMI's layouts, or from a device."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from umi_tools.core.clip import Role
from umi_tools.core.findings import UmiError

from .folders import shown, walk
from .recorders import RECORDERS

_SUFFIXES = (".mp4", ".mov", ".vrs")
_MOST_VIDEOS = 10_000
_NAMES = {"mapping": Role.MAPPING, "gripper_calibration": Role.GRIPPER_CALIBRATION, "demo_": Role.DEMONSTRATION}


@dataclass(frozen=True)
class Footage:
    path: Path
    name: str  # Its path within the session.
    named_role: Role | None = None
    rejected: bool = False  # By a check_result.txt beside it.
    device: str | None = None  # None for a video.

    @property
    def files(self) -> list[Path]:
        return RECORDERS[self.device].files(self.path) if self.device else [self.path]


def named_role(relative: Path) -> Role | None:
    for part in reversed(relative.parts):
        name = part.lower().replace("-", "_").replace(" ", "_")
        if role := next((role for prefix, role in _NAMES.items() if name.startswith(prefix)), None):
            # Only the original's folders mark demonstrations; people call whole days of footage `demo_day`.
            return role if role != Role.DEMONSTRATION or relative.stem == "raw_video" else None
    return None


def _rejected(video: Path) -> bool:
    verdict = video.with_name("check_result.txt")
    if video.stem != "raw_video" or not verdict.is_file():
        return False
    return not verdict.read_text("utf-8-sig", errors="replace").strip().lower().startswith("true")


def is_proxy(path: Path) -> bool:
    """GoPro Labs and Insta360 write a small copy of each clip as an MP4, which is passed over as an .LRV is."""
    is_of_labs = path.parent.name.lower() == "proxies" and path.stem.lower().endswith("_proxy")
    return is_of_labs or bool(re.match(r"(PRO_)?LRV_\d{8}_\d{6}", path.name, re.IGNORECASE))


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not is_proxy(path)


def find_captures(session: Path, devices: Sequence[str]) -> list[Footage]:
    """What these devices saved under a folder."""
    recorders = {name: RECORDERS[name] for name in devices}
    found = []
    for folder, _, files in walk(session):
        for path in (folder, *(folder / name for name in files)):
            name = path.relative_to(session).as_posix() if path != session else session.resolve().name
            role = Role.GRIPPER_CALIBRATION if named_role(Path(name)) == Role.GRIPPER_CALIBRATION else None
            found += [Footage(path, name, role, device=device) for device in devices if recorders[device].holds(path)]
    return found


def find_footage(session: Path, devices: Sequence[str] = (), needed: bool = True) -> list[Footage]:
    """Every video under the folder, those with the camera's own names first, and then what these devices saved."""
    captures = find_captures(session, devices)
    theirs = {file for each in captures for file in each.files}
    paths = [folder / name for folder, _, files in walk(session) for name in files]
    paths = [path for path in paths if is_video(path) and path not in theirs]
    if needed and not (paths or captures):
        remedy = "Copy the camera's .MP4 files into it, or name the folder that holds them."
        raise UmiError("no_footage", "The folder holds no videos.", remedy, session)
    if len(paths) > _MOST_VIDEOS:
        message = f"It holds {len(paths)} videos, and the limit for a session is {_MOST_VIDEOS}."
        raise UmiError("too_large", message, "Give each session a folder, and use `umi batch`.", session)
    found = (
        Footage(path, shown(path, session), named_role(path.relative_to(session)), _rejected(path)) for path in paths
    )
    return sorted(found, key=lambda footage: (footage.path.stem == "raw_video", footage.name)) + captures
