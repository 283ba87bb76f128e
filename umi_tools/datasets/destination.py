"""Where an export goes, and in which format."""

import re
from pathlib import Path

from umi_tools.config import Settings
from umi_tools.core.convention import find_preset
from umi_tools.core.findings import UmiError
from umi_tools.runtime.atomic import restore

from .readers import open_reader
from .versions.append_options import contradiction
from .writers import WRITERS


def _format_there(path: Path, settings: Settings) -> str | None:
    """Of the dataset that umi wrote there, or in that folder."""
    for name in WRITERS:
        kind = WRITERS[name]
        candidates = [path, path / kind.file_name] if kind.suffixes else [path]
        for each in candidates:
            if each.is_file() if kind.suffixes else (each / kind.own_files[0]).is_file():
                if not kind.suffixes:  # A large dataset is slow to open, and its manifest starts with its format.
                    with (each / kind.own_files[0]).open("rb") as file:
                        if stated := re.search(rb'"format": "(\w+)"', file.read(200)):
                            return stated[1].decode()
                reader = open_reader(each, settings)
                return reader.manifest.format if reader.manifest else reader.format
    return None


def destination_of(given: Path, format: str | None, append: bool, settings: Settings) -> tuple[Path, str]:
    """A format that is one file goes inside a destination that is not named as such a file."""
    path = given.resolve()
    restore(path)
    if append and path.exists():
        there = _format_there(path, settings)
        if there not in WRITERS and (path.is_file() or any(not each.name.startswith(".") for each in path.iterdir())):
            remedy = "Export it and the new sources together, to a new place."
            raise UmiError("output_in_use", "umi did not write a dataset there, so will not add to it.", remedy, path)
        if there and format and format != there:
            raise contradiction(path, "--format", there)
        format = there or format
    suffix = path.suffix.lower()
    if suffix and not format:
        format = next((name for name in WRITERS if suffix in WRITERS[name].suffixes), None)
    preset = find_preset(settings.export.action)
    format = format or (preset.format if preset else "zarr")
    kind = WRITERS[format]
    if not kind.suffixes or suffix in kind.suffixes:
        return path, format
    if any((path / mark).exists() for mark in ("meta/info.json", "umi.json", ".zgroup")):
        message = "It is the folder of a dataset in another format, and the new one would hide that."
        raise UmiError("output_in_use", message, "Use another -o, or that dataset's --format.", path)
    return path / kind.file_name, format
