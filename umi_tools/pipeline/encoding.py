"""Results as a ZIP of JSON, arrays and bytes. Unlike a pickle, reading one runs nothing."""

import json
import sys
import zipfile
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np


def _flattened(value: Any, archive: zipfile.ZipFile) -> Any:
    kind, member = f"{type(value).__module__}:{type(value).__name__}", str(len(archive.filelist))
    if isinstance(value, np.ndarray):
        with archive.open(member, "w", force_zip64=True) as file:
            np.save(file, value, allow_pickle=False)
        return {"array": member}
    if isinstance(value, bytes):
        archive.writestr(member, value)
        return {"bytes": member}
    if isinstance(value, Enum):
        return {"class": kind, "fields": {"value": value.value}}
    if is_dataclass(value):
        return {"class": kind, "fields": {f.name: _flattened(getattr(value, f.name), archive) for f in fields(value)}}
    if isinstance(value, list | tuple):
        return {type(value).__name__: [_flattened(item, archive) for item in value]}
    return value.item() if isinstance(value, np.generic) else value


def _rebuilt(tree: Any, archive: zipfile.ZipFile) -> Any:
    match tree:
        case {"array": member}:
            with archive.open(member) as file:
                return np.lib.format.read_array(file, allow_pickle=False)
        case {"bytes": member}:
            return archive.read(member)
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
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("tree.json", json.dumps(_flattened(value, archive)))


def load(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        return _rebuilt(json.loads(archive.read("tree.json")), archive)
