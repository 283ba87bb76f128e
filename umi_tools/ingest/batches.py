"""Finds the sessions under a folder."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from .folders import walk
from .footage import is_video
from .recorders import RECORDERS, list_devices

_MARKS = {"session.yaml", "session.yml", "raw_videos", "demos", "encoder"}
_CARD = re.compile(r"dcim|\d{3}gopro|(mapping|(gripper|hand)[ _-]calibration).*")
_CAMERA = re.compile(
    r"((cam(era)?|card|sd|gopro|gripper)[ _-]?([a-z]?\d*|left|right)|left|right)([ _-](cam(era)?|card|hand))?"
)


@dataclass
class _Found:
    sessions: list[Path] = field(default_factory=list)
    loose: list[Path] = field(default_factory=list)
    sure: bool = False  # Something says outright that there is a session here.


def _has_recordings(folder: Path, files: list[str], devices: list[str]) -> bool:
    paths = [folder / name for name in files]
    held = (RECORDERS[name].holds(path) for name in devices for path in (folder, *paths))
    return any(map(is_video, paths)) or any(held)


def _under(folder: Path, listed: dict[Path, tuple[list[str], list[str]]], is_root: bool, devices: list[str]) -> _Found:
    folders, files = listed.get(folder, ([], []))
    names = {name.lower() for name in (*folders, *files)}
    own = _has_recordings(folder, files, devices)
    inside = {name: found for name in folders if (found := _under(folder / name, listed, False, devices)).sessions}
    if not own and not inside:
        return _Found()
    patterns = [_CARD] if is_root else [_CARD, _CAMERA]
    parts = [name for name in inside if any(pattern.fullmatch(name.lower()) for pattern in patterns)]
    parts = parts if sum(inside[name].sure for name in parts) < 2 else []
    others = [found for name, found in inside.items() if name not in parts]
    marked = bool(names & _MARKS)
    mapped = any(name.startswith("mapping") for name in names)
    may_be_one = (own or parts) and (mapped or not is_root) and not any(found.sure for found in others)
    if marked or may_be_one or not others:
        return _Found([folder], sure=marked or mapped or any(found.sure for found in inside.values()))
    sessions = [session for found in inside.values() for session in found.sessions]
    loose = [path for name in files if is_video(path := folder / name)]
    loose += [path for found in inside.values() for path in found.loose]
    return _Found(sessions, loose, sure=True)


def find_sessions(root: Path, hands: bool) -> tuple[list[Path], list[Path]]:
    """And the videos that lie beside sessions, in none of them."""
    listed = {folder: (folders, files) for folder, folders, files in walk(root)}
    found = _under(root, listed, True, list_devices() if hands else [])
    return found.sessions, found.loose
