"""Looks through a folder of footage, within limits."""

import os
from collections.abc import Iterator
from pathlib import Path

from umi_tools.core.findings import UmiError

DEEPEST = 24
MOST_ENTRIES = 200_000
_WRITTEN = {"overlays", "aloha", "robomimic.hdf5"}  # What in an output folder could be taken for footage.


def shown(path: Path, within: Path) -> str:
    """Its name for people. A card from another system may have names that are not UTF-8."""
    return os.fsencode(path.relative_to(within).as_posix()).decode(errors="replace")


def paths_in(session: Path, name: str) -> list[Path]:
    """What the session's folder of this name holds, in order. The folder's name may have capitals."""
    folders = (each for each in sorted(session.iterdir()) if each.name.lower() == name and each.is_dir())
    return [path for folder in folders for path in sorted(folder.iterdir())]


def walk(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As os.walk, in order, following each link once, and without hidden files, datasets or umi's own outputs."""
    visited = set[Path]()
    entries = 0

    def refuse(error: OSError) -> None:
        if Path(error.filename).name not in ("lost+found", "System Volume Information"):
            message = f"The folder cannot be read ({error.strerror})."
            raise UmiError("unreadable", message, "Check its permissions.", error.filename)

    for parent, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(parent)
        entries += len(folders) + len(files)
        if len(folder.relative_to(root).parts) > DEEPEST or entries > MOST_ENTRIES:
            message = f"It is beyond the limits of {DEEPEST} folders deep and {MOST_ENTRIES} files."
            raise UmiError("too_large", message, "Name the folder that holds just the footage.", root)
        if folder.resolve() in visited or (folder / "meta/info.json").exists():
            folders.clear()
            continue
        visited.add(folder.resolve())
        skipped = _WRITTEN if {".umi-lock", "summary.json"} & {*files} else set()
        folders[:] = sorted(
            name for name in folders if name[0] not in ".$" and name not in skipped and not _is_frame(name)
        )
        yield folder, folders, sorted(name for name in files if name[0] != "." and name not in skipped)


def _is_frame(name: str) -> bool:
    """DexCap has a folder for every frame."""
    return name.startswith("frame_") and name[6:].isdigit()
