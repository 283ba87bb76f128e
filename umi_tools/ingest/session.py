"""Finds a session's videos: straight off the card, or in either of the original UMI's layouts."""

from dataclasses import dataclass
from pathlib import Path

from umi_tools.core.clip import Role
from umi_tools.core.findings import UmiError

from .walking import shown, walk

_SUFFIXES = (".mp4", ".mov")
_MOST_VIDEOS = 10_000
_NAMES = {"mapping": Role.MAPPING, "gripper_calibration": Role.GRIPPER_CALIBRATION, "demo_": Role.DEMONSTRATION}


@dataclass(frozen=True)
class Footage:
    path: Path
    name: str  # Its path within the session.
    named_role: Role | None
    rejected: bool  # By a check_result.txt beside it.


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
    """GoPro Labs writes a small copy of each clip, which is passed over as an .LRV is."""
    return path.parent.name.lower() == "proxies" and path.stem.lower().endswith("_proxy")


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not is_proxy(path)


def find_footage(session: Path, needed: bool = True) -> list[Footage]:
    """Every video under the folder, those with the camera's own names first. Links to a file count as copies."""
    paths = [folder / name for folder, _, files in walk(session) for name in files if is_video(folder / name)]
    if needed and not paths:
        remedy = "Copy the camera's .MP4 files into it, or name the folder that holds them."
        raise UmiError("no_footage", "The folder holds no videos.", remedy, session)
    if len(paths) > _MOST_VIDEOS:
        message = f"It holds {len(paths)} videos, and the limit for a session is {_MOST_VIDEOS}."
        raise UmiError("too_large", message, "Give each session a folder, and use `umi batch`.", session)
    found = (
        Footage(path, shown(path, session), named_role(path.relative_to(session)), _rejected(path)) for path in paths
    )
    return sorted(found, key=lambda footage: (footage.path.stem == "raw_video", footage.name))
