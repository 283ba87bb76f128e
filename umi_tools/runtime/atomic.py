"""Puts a file or a folder in another's place, so that at every moment one of the two is there whole."""

import ctypes
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial-"
# Linux's AT_FDCWD and RENAME_EXCHANGE.
_HERE = -100
_EXCHANGE = 2


def _exchange(new: Path, old: Path) -> bool:
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return bool(rename and rename(_HERE, os.fsencode(new), _HERE, os.fsencode(old), _EXCHANGE) == 0)


def _aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.old")


def restore(path: Path) -> None:
    """After a kill between the two renames that some file systems need."""
    if _aside(path).is_dir() and not path.exists():
        _aside(path).rename(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a place to write, which takes the path's place only once it is whole."""
    with tempfile.TemporaryDirectory(prefix=f"{PARTIAL}{path.name[:100]}-", dir=path.parent) as scratch:
        new = Path(scratch, path.name)
        yield new
        if not (new.is_dir() and path.is_dir()):
            new.replace(path)
        elif not _exchange(new, path):
            if _aside(path).exists():
                _aside(path).rename(Path(scratch, "older"))
            try:
                path.rename(_aside(path))
                new.rename(path)
            finally:
                restore(path)
            _aside(path).rename(Path(scratch, "old"))


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    with replacing(path) as new:
        new.write_text(text, encoding, "replace", newline="")
