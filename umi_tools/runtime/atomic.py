"""Puts a file or a folder in another's place, so that at every moment one of the two is there whole."""

import ctypes
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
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


def _put_in_place(new: Path, path: Path) -> None:
    if not (new.is_dir() and path.is_dir()):
        new.replace(path)
    elif not _exchange(new, path):
        if _aside(path).exists():
            _aside(path).rename(new.with_name(".older"))
        try:
            path.rename(_aside(path))
            new.rename(path)
        finally:
            restore(path)
        _aside(path).rename(new.with_name(".old"))


class Staging:
    """Files that belong together. None takes its place until all are whole, so a full disk leaves the old ones."""

    def __init__(self) -> None:
        self._scratch = ExitStack()
        self._steps: list[Callable[[], object]] = []

    def __enter__(self) -> "Staging":
        return self

    def path_for(self, path: Path) -> Path:
        """Gives a place to write what is to be at this path."""
        scratch = tempfile.TemporaryDirectory(prefix=f"{PARTIAL}{path.name[:100]}-", dir=path.parent)
        new = Path(self._scratch.enter_context(scratch), path.name)
        self.then(partial(_put_in_place, new, path))
        return new

    def write_text(self, path: Path, text: str) -> None:
        self.path_for(path).write_text(text, "utf-8", "replace", newline="")

    def then(self, step: Callable[[], object]) -> None:
        """Has a step taken once everything is whole, in its turn among the renames."""
        self._steps.append(step)

    def abandon(self) -> None:
        self._steps.clear()

    def __exit__(self, *error: object) -> None:
        with self._scratch:
            for step in () if error[0] else self._steps:
                step()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a place to write, which takes the path's place only once it is whole."""
    with Staging() as staging:
        yield staging.path_for(path)


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    with replacing(path) as new:
        new.write_text(text, encoding, "replace", newline="")


def link(source: Path | str, path: Path | str) -> None:
    """Gives a file another name, or else a copy. Neither may be written to afterwards."""
    try:
        os.link(source, path)
    except OSError:
        shutil.copy2(source, path)


def link_tree(source: Path, path: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, path, symlinks=True, copy_function=link, dirs_exist_ok=True)
    elif source.exists():
        link(source, path)


def stamp_of(path: Path) -> tuple[int, ...]:
    """Changes whenever the file is written or replaced. Empty where there is none."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return ()
    return status.st_mtime_ns, status.st_ino, status.st_size
