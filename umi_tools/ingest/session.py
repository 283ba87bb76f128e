"""Finds a session's videos: straight off the card, or in either of the original UMI's layouts."""

import os
from dataclasses import dataclass
from pathlib import Path

from umi_tools.core.clip import Role
from umi_tools.core.findings import UmiError

_SUFFIXES = (".mp4", ".mov")
_NAMES = {"mapping": Role.MAPPING, "gripper_calibration": Role.GRIPPER_CALIBRATION, "demo_": Role.DEMONSTRATION}


@dataclass(frozen=True)
class Footage:
    path: Path
    name: str  # Its path within the session.
    named_role: Role | None
    rejected: bool  # By a check_result.txt beside it.


def _named_role(relative: Path) -> Role | None:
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


def _is_dataset(folder: Path) -> bool:
    """A LeRobot dataset holds videos that are not footage."""
    return (folder / "meta/info.json").exists()


def find_footage(session: Path, needed: bool = True) -> list[Footage]:
    """Every video under the folder, those with the camera's own names first. Links to a file count as copies."""
    found, visited = [], set()
    for parent, folders, files in os.walk(session, followlinks=True):
        folder = Path(parent)
        if folder.resolve() in visited or _is_dataset(folder):
            folders.clear()
            continue
        visited.add(folder.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (folder / name for name in files if name.lower().endswith(_SUFFIXES) and name[0] != "."):
            relative = path.relative_to(session)
            found.append(Footage(path, relative.as_posix(), _named_role(relative), _rejected(path)))
    if needed and not found:
        remedy = "Copy the camera's .MP4 files into it, or name the folder that holds them."
        raise UmiError("no_footage", "The folder holds no videos.", remedy, session)
    return sorted(found, key=lambda footage: (footage.path.stem == "raw_video", footage.name))
