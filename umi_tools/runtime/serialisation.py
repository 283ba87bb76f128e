"""A cached result's file: a checksum, any images, and a ZIP of JSON and arrays. Unlike a pickle, it runs nothing."""

import hashlib
import importlib
import json
import zipfile
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from umi_tools.core.blobs import Blobs

_CHECKSUM_BYTES = 32


def _flattened(value: Any, members: list[np.ndarray], file: BinaryIO) -> Any:
    kind = f"{type(value).__module__}:{type(value).__name__}"
    if isinstance(value, Blobs):
        edges = np.array(value.edges) - value.edges[0] + file.tell()
        file.writelines(value)
        return {"blobs": _flattened(edges, members, file)}
    if isinstance(value, bytes):
        return {"bytes": _flattened(np.frombuffer(value, np.uint8), members, file)}
    if isinstance(value, np.ndarray):
        members.append(value)
        return {"array": str(len(members) - 1)}
    if isinstance(value, Enum):
        return {"class": kind, "fields": {"value": value.value}}
    if is_dataclass(value):
        flattened = {f.name: _flattened(getattr(value, f.name), members, file) for f in fields(value)}
        return {"class": kind, "fields": flattened}
    if isinstance(value, dict):
        return {"dict": _flattened(list(value.items()), members, file)}
    if isinstance(value, list | tuple):
        return {type(value).__name__: [_flattened(item, members, file) for item in value]}
    return value.item() if isinstance(value, np.generic) else value


def _rebuilt(tree: Any, archive: zipfile.ZipFile) -> Any:
    match tree:
        case {"array": member}:
            with archive.open(member) as file:
                return np.lib.format.read_array(file, allow_pickle=False)
        case {"bytes": array}:
            return _rebuilt(array, archive).tobytes()
        case {"blobs": edges}:
            return Blobs(Path(str(archive.filename)).open("rb"), _rebuilt(edges, archive))
        case {"dict": items}:
            return dict(_rebuilt(items, archive))
        case {"list": items}:
            return [_rebuilt(item, archive) for item in items]
        case {"tuple": items}:
            return tuple(_rebuilt(item, archive) for item in items)
        case {"class": name, "fields": values}:
            module, _, attribute = name.partition(":")
            kind: Any = getattr(importlib.import_module(module), attribute) if module.startswith("umi_tools.") else None
            if not (isinstance(kind, type) and (is_dataclass(kind) or issubclass(kind, Enum))):
                raise ValueError(f"{name} is not a result")
            return kind(**{key: _rebuilt(value, archive) for key, value in values.items()})
    return tree


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(_CHECKSUM_BYTES)
        return hashlib.file_digest(file, "sha256").digest()


@lru_cache(100_000)
def _matches_checksum(path: Path, state: tuple[int, ...]) -> bool:
    with path.open("rb") as file:
        return file.read(_CHECKSUM_BYTES) == _checksum(path)


def is_intact(path: Path) -> bool:
    """A process reads a file through once, and again only if it changes."""
    if not path.is_file():
        return False
    stat = path.stat()
    return _matches_checksum(path, (stat.st_ino, stat.st_size, stat.st_ctime_ns))


def save(path: Path, value: Any) -> None:
    members: list[np.ndarray] = []
    with path.open("wb") as file:
        file.write(bytes(_CHECKSUM_BYTES))
        tree = json.dumps(_flattened(value, members, file))
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("tree.json", tree)
            for name, array in enumerate(members):
                with archive.open(str(name), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
        file.seek(0)
        file.write(_checksum(path))


def load(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        return _rebuilt(json.loads(archive.read("tree.json")), archive)
