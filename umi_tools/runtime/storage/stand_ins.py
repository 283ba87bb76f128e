"""A large object is mirrored as a sparse file of its size and time, which takes no room until `fetch` fills it."""

import hashlib
import json
import os
import zlib
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from umi_tools.runtime.atomic import replacing, write_text

from . import objects
from .addresses import MIRROR
from .objects import Stored

_MARK = b"umi stand-in "
SMALLEST_BYTES = 4096
ROOM_BYTES = 8 << 30  # What has been fetched beyond this becomes a stand-in again, the least recently used first.
_FEWEST_KEPT = 2 * (os.cpu_count() or 1)  # So that nothing is taken away between a worker's fetching and opening it.
FETCHED = ".fetched"


def stamp(path: Path, stored: Stored) -> None:
    """Gives a file its object's time. The fraction of a second is from the ETag, so the time tells any change."""
    time_ns = stored.changed_s * 10**9 + zlib.crc32(stored.etag.encode()) % 10**9
    os.utime(path, ns=(time_ns, time_ns))


def write_stand_in(path: Path, address: str, stored: Stored) -> None:
    with path.open("wb") as file:
        file.write(_MARK + json.dumps([address, vars(stored)]).encode() + b"\n")
        file.truncate(max(stored.size, file.tell()))
    stamp(path, stored)


def source_of(path: Path) -> tuple[str, Stored] | None:
    """The object that a file stands in for, if it does."""
    if MIRROR not in str(path) or not path.is_file():
        return None
    with path.open("rb") as file:
        if file.read(len(_MARK)) != _MARK:
            return None
        address, stored = json.loads(file.readline())
    return address, Stored(**stored)


def _make_room(notes: Path) -> None:
    with FileLock(notes / "lock"):
        latest_first = sorted(notes.glob("*.json"), key=lambda note: -note.stat().st_mtime_ns)
        used = 0
        for place, note in enumerate(latest_first):
            name, time_ns, address, stored = json.loads(note.read_bytes())
            used += stored["size"]
            if used > ROOM_BYTES and place >= _FEWEST_KEPT:
                with suppress(FileNotFoundError):
                    if Path(name).stat().st_mtime_ns == time_ns:
                        with replacing(Path(name)) as new:
                            write_stand_in(new, address, Stored(**stored))
                note.unlink()


def fetch(path: Path) -> Path:
    """Makes sure that a file holds its content, and gives its path. Any file outside a mirror does."""
    if MIRROR not in str(path):
        return path
    notes = next(each for each in path.parents if each.name.startswith(MIRROR)) / FETCHED
    note = notes / f"{hashlib.sha256(os.fsencode(path)).hexdigest()}.json"
    with FileLock(note.with_suffix(".lock")):
        if not (source := source_of(path)):
            with suppress(FileNotFoundError):
                os.utime(note)
            return path
        address, stored = source
        with replacing(path) as new:
            objects.download(address, new, stored.etag)
            stamp(new, stored)
        write_text(note, json.dumps([str(path), path.stat().st_mtime_ns, address, vars(stored)]))
    _make_room(notes)
    return path
