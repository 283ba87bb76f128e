"""Other recorders, which know their own poses. Each is a module with `holds`, `files`, `read` and `pictures`."""

from collections.abc import Iterator
from pathlib import Path

from ..walking import walk
from . import aria, dexcap, egodex, iphumi, record3d, stray

DEVICES = {"egodex": egodex, "aria": aria, "record3d": record3d, "dexcap": dexcap, "stray": stray, "iphumi": iphumi}
PHONES = "record3d", "stray", "iphumi"  # These may be on a gripper, and have `depths` too.


def find_recordings(session: Path) -> Iterator[tuple[str, Path]]:
    """Each recording under the folder, with its device's name."""
    for folder, _, files in walk(session):
        for path in (folder, *(folder / name for name in files)):
            yield from ((name, path) for name, device in DEVICES.items() if device.holds(path))
