"""A dataset names nobody. Whatever could is kept in a private file beside it, which umi reads along with it."""

import hashlib
import json
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from umi_tools.core.documents import parse_json

from .curation.decisions import KEYS
from .manifest import ListedEpisode, Listing, Manifest, read_manifest
from .mixes.embodiments import NOTE

ENDING = ".private.json"
PUBLIC_KEYS = *KEYS, NOTE, "verbs", "objects"  # Of the metadata. Any other may hold a name, a place or a time.
_START = b'{"schema": 1, "manifests": {'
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
    episodes = Listing(each | _public_parts(each.get("metadata", {})) for each in whole.episodes.plain)
    plain = _without_folders(asdict(replace(whole, settings={}, calibrations={}, maps={}, episodes=[])))
    public = read_manifest(plain)
    assert public
    id = hashlib.sha256(json.dumps([plain, episodes.plain]).encode()).hexdigest()[:32]
    return replace(public, episodes=episodes, private_id=id)


def private_texts(whole: Manifest, path: Path) -> tuple[bytes, bytes]:
    """The private file of this manifest alone, and one that also has those of the file at `path`."""
    own = f"{json.dumps(whole.private_id)}: {json.dumps(asdict(whole))}".encode()
    # They are joined as text, since a large one is slow to parse.
    before = path.read_bytes().strip() if path.is_file() else b""
    others = before[len(_START) : -2] + b", " if before.startswith(_START) and before.endswith(b"}}") else b""
    return _START + own + b"}}", _START + others + own + b"}}"


def read_private(path: Path) -> dict[str, Any]:
    """The whole manifests in a private file, by their ids."""
    return parse_json(path.read_bytes())["manifests"] if path.is_file() else {}


def whole_manifest(public: Manifest, dataset: Path) -> Manifest:
    """The manifest with its private parts, if its private file is at hand."""
    for path in (private_path(dataset), private_path(dataset, outside=True)) if public.private_id else ():
        if content := read_private(path).get(public.private_id):
            return read_manifest(content) or public
    return public
