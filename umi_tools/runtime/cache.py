"""Keeps each stage's result under a key of its version and its arguments. Only this knows about resuming."""

import hashlib
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from umi_tools.core.findings import Finding, UmiError

from . import serialisation
from .atomic import PARTIAL, Staging, replacing
from .storage import objects
from .storage.addresses import address_of
from .versions import version_of

T = TypeVar("T")
CACHE = ".umi-cache"
_RECEIPTS = "written"


def _content(value: Any) -> Any:
    if isinstance(value, Job):
        return value.key
    if isinstance(value, Path):
        return address_of(value) or value  # Each machine mirrors a bucket elsewhere.
    if isinstance(value, np.ndarray):
        return value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if is_dataclass(value):
        return [_content(getattr(value, field.name)) for field in fields(value) if field.compare]
    if isinstance(value, dict):
        return _content(list(value.items()))
    if isinstance(value, list | tuple):
        return [_content(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def key_of(*values: Any) -> str:
    """Some lasting ids are made with this, so what it gives for text and numbers must never change."""
    return hashlib.sha256(repr(_content(values)).encode(errors="replace")).hexdigest()[:32]


def _shelf(module: str) -> str:
    """The folder for the results of this version of a module."""
    return f"{module}-{version_of(module)}"


class Job(Generic[T]):
    """A call of a stage, which is a plain function. An argument that is a job stands for its result."""

    def __init__(self, stage: Callable[..., T], *arguments: Any) -> None:
        self.stage = stage
        self.arguments = arguments
        self.key = f"{_shelf(stage.__module__)}/{stage.__name__}-{key_of(arguments)}"


@dataclass(frozen=True)
class _Failure:
    finding: Finding


def _pulled(path: Path) -> Path:
    """Fetches an entry of a cache that is in a bucket, if it is there."""
    if (address := address_of(path)) and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with Staging() as staging:
            if not objects.download(address, staging.path_for(path)):
                staging.abandon()
    return path


def _push(path: Path) -> None:
    if address := address_of(path):
        objects.upload(path, address)


def _state(file: Path) -> tuple[object, ...]:
    """An object gets its time only as it is uploaded, so its size stands for it, or its content if it is JSON."""
    if not address_of(file):
        return file.name, file.stat().st_size, file.stat().st_mtime_ns
    return file.name, hashlib.sha256(file.read_bytes()).hexdigest() if file.suffix == ".json" else file.stat().st_size


class Cache:
    def __init__(self, output: Path | None = None, borrowed: Iterable[Path] = ()) -> None:
        """The cache of an output folder, or one that lasts as long as this object. It also reads the `borrowed`."""
        self.folder = output.absolute() / CACHE if output else Path(tempfile.mkdtemp(prefix="umi-"))
        self.folder.mkdir(parents=True, exist_ok=True)
        self._borrowed = [folder.absolute() / CACHE for folder in borrowed]
        if not output:
            weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def _find(self, key: str) -> Path | None:
        paths = (folder / key for folder in (self.folder, *self._borrowed))
        return next((path for path in paths if serialisation.is_intact(_pulled(path))), None)

    def tidy(self) -> None:
        """Forgets the results of code that has changed, and what a killed run left half written."""
        shelves = (shelf for shelf in self.folder.iterdir() if shelf.name != _RECEIPTS)
        outdated = [shelf for shelf in shelves if shelf.name != _shelf(shelf.name.rpartition("-")[0])]
        for folder in (*self.folder.glob(f"*/{PARTIAL}*"), *outdated):
            shutil.rmtree(folder, ignore_errors=True)

    def has(self, job: Job) -> bool:
        return bool(self._find(job.key))

    def compute(self, job: Job) -> None:
        try:
            result = job.stage(*(self.result(each) if isinstance(each, Job) else each for each in job.arguments))
        except UmiError as error:
            result = _Failure(error.finding)
        path = self.folder / job.key
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as new:
            serialisation.save(new, result)
        _push(path)

    def load(self, key: str) -> Any:
        """Raises the UmiError that the stage raised."""
        result = serialisation.load(self._find(key) or self.folder / key)
        if isinstance(result, _Failure):
            raise UmiError.of(result.finding)
        return result

    def result(self, job: Job[T]) -> T:
        if not self.has(job):
            self.compute(job)
        return self.load(job.key)

    def _receipt(self, key: str, paths: Iterable[Path]) -> Path:
        files = [file for path in paths for file in (path, *sorted(path.rglob("*"))) if file.is_file()]
        return self.folder / _RECEIPTS / key_of(key, list(map(_state, files)))

    def has_written(self, key: str, *paths: Path) -> bool:
        """Whether these outputs are there just as they were written for this key."""
        return _pulled(self._receipt(key, paths)).exists()

    def note_written(self, key: str, *paths: Path) -> None:
        (self.folder / _RECEIPTS).mkdir(exist_ok=True)
        (receipt := self._receipt(key, paths)).touch()
        _push(receipt)

    def write_once(self, path: Path, key: str, write: Callable[[], object]) -> None:
        """Has an output written, unless it is there just as it was written for this key."""
        if not self.has_written(key, path):
            write()
            self.note_written(key, path)
