"""Each export and each append is a version, named by its content.

A version that was only added to is the start of each split of a later one. Any other is kept in NAME.history.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from umi_tools.core.versions import Version
from umi_tools.datasets.entries import Entries, Entry
from umi_tools.datasets.manifest import Listing, Manifest
from umi_tools.datasets.privacy import ENDING, PUBLIC_KEYS, private_path

_CONTENT = "id", "digest", "rows", "split", "tasks", "captions", "phrasings", "first_joints"


def archive_of(dataset: Path, outside: bool = False) -> Path:
    """Where its replaced versions are kept. They have private files, so it lies beside its own."""
    private = private_path(dataset, outside)
    return private.with_name(private.name.removesuffix(ENDING) + ".history")  # Some S3 servers hide *.versions.


def content_of(entry: Entry) -> str:
    metadata = sorted(item for item in entry.get("metadata", {}).items() if item[0] in PUBLIC_KEYS)
    return json.dumps([*(entry.get(key) or None for key in _CONTENT), metadata])


def _id_of(manifest: Manifest, contents: Iterable[str]) -> str:
    images = [manifest.export.images.get(key) for key in ("fov", "mirrors", "level")]
    form: list[object] = [
        manifest.format,
        manifest.action,
        f"{manifest.fps:.3f}",
        manifest.cameras,
        manifest.robot,
        manifest.stroke,
    ]
    form += [sorted([*manifest.columns, *manifest.streams]), images, manifest.licence]
    digest = hashlib.sha256(json.dumps(form).encode())
    for content in contents:
        digest.update(f"\n{content}".encode())
    return digest.hexdigest()[:12]


def _entries_of(version: Version, entries: Entries) -> Iterator[Entry]:
    """The start of each split."""
    yield from islice((each for each in entries if each.get("split") != "eval"), version.train)
    yield from islice((each for each in entries if each.get("split") == "eval"), version.eval)


def holds_version(manifest: Manifest, entries: Entries, version: Version) -> bool:
    """Whether a version is the start of each split of this dataset."""
    return version.id == _id_of(manifest, map(content_of, _entries_of(version, entries)))


def history_of(manifest: Manifest, entries: Entries) -> tuple[Version, ...]:
    """A dataset from before versions has one."""
    return manifest.versions or next_versions(manifest, entries, (), Entries())


def next_versions(
    manifest: Manifest, entries: Entries, history: tuple[Version, ...], before: Entries
) -> tuple[Version, ...]:
    """The history with this dataset at its end, unless nothing has changed."""
    id = _id_of(manifest, map(content_of, entries))
    if history and history[-1].id == id:
        return history
    places = {each["id"]: place for place, each in enumerate(before)}
    held = stayed = changed = 0
    for each in entries:
        held += each.get("split") == "eval"
        if (place := places.get(each["id"])) is not None:
            stayed += 1
            old = before[place]
            changed += old != each and content_of(old) != content_of(each)
    counts = len(entries) - held, held, len(entries) - stayed, len(before) - stayed, changed
    return *history, Version(id, history[-1].id if history else None, *counts)


def as_of(manifest: Manifest, version: Version) -> Manifest:
    """One split's manifest, or both's, with only that version's episodes. Its statistics were of more, so they go."""
    episodes = Listing(Entries(_entries_of(version, manifest.episodes.plain)))
    history = manifest.versions[: manifest.versions.index(version) + 1] if manifest.versions else (version,)
    if len(episodes) == len(manifest.episodes):
        return replace(manifest, versions=history)
    return replace(manifest, episodes=episodes, versions=history, statistics={})
