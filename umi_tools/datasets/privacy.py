"""A dataset names nobody. Whatever could is kept in a private file beside it, which umi reads along with it."""

import hashlib
import json
import os
import re
import shutil
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from .curation.decisions import KEYS
from .entries import Entries, parse_with_entries
from .manifest import ListedEpisode, Listing, Manifest, read_manifest
from .mixes.embodiments import NOTE

ENDING = ".private.json"
PUBLIC_KEYS = *KEYS, NOTE, "verbs", "objects"  # Of the metadata. Any other may hold a name, a place or a time.
_START = b'{"schema": 1, "manifests": {'
_END = b"}}"
_FREE_TEXT = "source", "reading", "gripper_mask"
_FOLDERS = re.compile(r"(?<![\w:/.])(?:~|\.{1,2})?/(?:[^/\n]+/)+")


def private_path(dataset: Path, outside: bool = False) -> Path:
    """`outside` is for a dataset that is one file in a folder of its own, which would be uploaded whole."""
    beside = dataset.with_name(dataset.name + ENDING)
    return (
        dataset.parent.with_name(f"{dataset.parent.name}.{beside.name}") if outside and dataset.parent.name else beside
    )


def _without_folders(tree: Any, is_free_text: bool = False) -> Any:
    if isinstance(tree, dict):
        return {key: _without_folders(value, key in _FREE_TEXT) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [_without_folders(each) for each in tree]
    return _FOLDERS.sub("", tree) if is_free_text and isinstance(tree, str) else tree


def _public_parts(metadata: dict[str, str]) -> dict[str, Any]:
    """Files' names and findings' messages go too, since they hold serial numbers and dates."""
    public = {key: value for key, value in metadata.items() if key in PUBLIC_KEYS}
    return {"sources": (), "metadata": public, "finding_details": (), "calibration": None, "map": None, "session": ""}


def public_listing(listed: ListedEpisode) -> ListedEpisode:
    return replace(listed, **_public_parts(listed.metadata))


def public_manifest(whole: Manifest) -> Manifest:
    entries = Entries(each | _public_parts(each.get("metadata", {})) for each in whole.episodes.plain)
    head = _without_folders(replace(whole, settings={}, calibrations={}, maps={}).head())
    public = read_manifest(head)
    assert public
    digest = hashlib.sha256(json.dumps(head).encode())
    for text in entries.texts():
        digest.update(text.encode())
    return replace(public, episodes=Listing(entries), private_id=digest.hexdigest()[:32])


def write_private(whole: Manifest, path: Path) -> None:
    with path.open("w") as file:
        file.writelines(
            chain([_START.decode(), json.dumps(whole.private_id), ": "], whole.json_parts(), [_END.decode()])
        )


def _is_as_written(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(len(_START))
        file.seek(max(path.stat().st_size - len(_END), 0))
        return (start, file.read()) == (_START, _END)


def join_private(earlier: Path, later: Path, path: Path) -> None:
    """Writes a private file with the manifests of both. They are joined as text, since a large one is slow to parse."""
    if not (earlier.is_file() and _is_as_written(earlier)):
        shutil.copyfile(later, path)
        return
    with shutil.copyfile(earlier, path).open("r+b") as joined, later.open("rb") as own:
        joined.seek(-len(_END), os.SEEK_END)
        joined.write(b", ")
        own.seek(len(_START))
        shutil.copyfileobj(own, joined)


def read_private(path: Path) -> dict[str, Any]:
    """The whole manifests in a private file, by their ids."""
    return parse_with_entries(path.read_bytes())["manifests"] if path.is_file() else {}


def whole_manifest(public: Manifest, dataset: Path) -> Manifest:
    """The manifest with its private parts, if its private file is at hand."""
    for path in (private_path(dataset), private_path(dataset, outside=True)) if public.private_id else ():
        if content := read_private(path).get(public.private_id):
            return read_manifest(content) or public
    return public
