"""Other recorders, which know their own poses. Each is a module with `holds`, `files`, `read` and `pictures`."""

import os
from collections.abc import Iterator
from pathlib import Path

from . import aria, dexcap, egodex, record3d

DEVICES = {"egodex": egodex, "aria": aria, "record3d": record3d, "dexcap": dexcap}


def find_recordings(session: Path) -> Iterator[tuple[str, Path]]:
    """Each recording under the folder, with its device's name."""
    for parent, folders, files in os.walk(session):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "frame_")))
        for path in (Path(parent), *(Path(parent, name) for name in sorted(files) if name[0] != ".")):
            yield from ((name, path) for name, device in DEVICES.items() if device.holds(path))
