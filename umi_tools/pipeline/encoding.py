"""Results as a ZIP of JSON, arrays and bytes, after any images. Unlike a pickle, reading one runs nothing."""

import json
import sys
import zipfile
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from umi_tools.core.blobs import Blobs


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
        return {
            "class": kind,
            "fields": {f.name: _flattened(getattr(value, f.name), members, file) for f in fields(value)},
        }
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
        case {"list": items}:
            return [_rebuilt(item, archive) for item in items]
        case {"tuple": items}:
            return tuple(_rebuilt(item, archive) for item in items)
        case {"class": name, "fields": values}:
            module, _, attribute = name.partition(":")
            kind: Any = getattr(sys.modules[module], attribute)
            if not (kind.__module__.startswith("umi_tools.") and (is_dataclass(kind) or issubclass(kind, Enum))):
                raise ValueError(f"{name} is not a result")
            return kind(**{key: _rebuilt(value, archive) for key, value in values.items()})
    return tree


def save(path: Path, value: Any) -> None:
    members: list[np.ndarray] = []
    with path.open("wb") as file:
        tree = json.dumps(_flattened(value, members, file))
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("tree.json", tree)
            for name, array in enumerate(members):
                with archive.open(str(name), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def load(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        return _rebuilt(json.loads(archive.read("tree.json")), archive)
