"""Keeps each stage's result under a key of everything that it depends on. Only this knows about resuming."""

import hashlib
import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from umi_tools.core.findings import Finding, UmiError

from . import encoding
from .replacing import PARTIAL, replacing

T = TypeVar("T")


def _content(value: Any) -> Any:
    if isinstance(value, Job):
        return value.key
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
    return hashlib.sha256(repr(_content(values)).encode(errors="replace")).hexdigest()[:32]


@cache
def code_version() -> str:
    """A digest of the source, which unlike a version number cannot be forgotten."""
    return key_of([path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))])[:12]


class Job(Generic[T]):
    """A call of a stage. An argument that is a job stands for its result."""

    def __init__(self, stage: Callable[..., T], *arguments: Any) -> None:
        self.stage, self.arguments = stage, arguments
        self.key = f"{stage.__name__}-{key_of(arguments)}"


@dataclass(frozen=True)
class _Failure:
    finding: Finding


class Store:
    def __init__(self, output: Path) -> None:
        self.folder = output.absolute() / ".umi-cache" / code_version()
        self.folder.mkdir(parents=True, exist_ok=True)

    def tidy(self) -> None:
        """Forgets other versions' results, and what a killed run left half written."""
        for folder in {*self.folder.parent.iterdir(), *self.folder.glob(f"{PARTIAL}*")} - {self.folder}:
            shutil.rmtree(folder, ignore_errors=True)

    def has(self, job: Job) -> bool:
        return (self.folder / job.key).exists()

    def compute(self, job: Job) -> Any:
        try:
            result = job.stage(*(self.result(a) if isinstance(a, Job) else a for a in job.arguments))
        except UmiError as error:
            result = _Failure(error.finding)
        self._save(job.key, result)
        return result

    def _save(self, key: str, value: Any) -> None:
        with replacing(self.folder / key) as path:
            encoding.save(path, value)

    def result(self, job: Job[T]) -> T:
        """Raises the UmiError that the stage raised."""
        try:
            result = encoding.load(self.folder / job.key)
        except (FileNotFoundError, zipfile.BadZipFile):
            result = self.compute(job)
        if isinstance(result, _Failure):
            raise UmiError.of(result.finding)
        return result

    def write_once(self, path: Path, key: str, write: Callable[[Path], object]) -> None:
        """Write an output, unless it is there just as it was written for this key."""

        def receipt() -> Path:
            files = sorted(path.rglob("*")) if path.is_dir() else [path] * path.exists()
            states = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
            return self.folder / f"written-{key_of(key, states)}"

        if not receipt().exists():
            with replacing(path) as new:
                write(new)
            receipt().touch()
