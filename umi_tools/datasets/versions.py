"""Each export and each append is a version, named by its content.

A version that was only added to is the start of each split of a later one. Any other is kept in NAME.history.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from umi_tools.core.versions import Version

from .manifest import Listing, Manifest
from .privacy import ENDING, PUBLIC_KEYS, private_path

Entries = Sequence[dict[str, Any]]  # Both splits' episodes, as manifests list them.
_CONTENT = "id", "digest", "rows", "split", "tasks", "captions", "phrasings", "first_joints"


def archive_of(dataset: Path, outside: bool = False) -> Path:
    """Where its replaced versions are kept. They have private files, so it lies beside its own."""
    private = private_path(dataset, outside)
    return private.with_name(private.name.removesuffix(ENDING) + ".history")  # Some S3 servers hide *.versions.


def content_of(entry: dict[str, Any]) -> str:
    metadata = sorted(item for item in entry.get("metadata", {}).items() if item[0] in PUBLIC_KEYS)
    return json.dumps([*(entry.get(key) or None for key in _CONTENT), metadata])


def _id_of(manifest: Manifest, contents: Sequence[str]) -> str:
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
    return hashlib.sha256("\n".join([json.dumps(form), *contents]).encode()).hexdigest()[:12]


def _splits(entries: Entries) -> tuple[Entries, Entries]:
    return [each for each in entries if each.get("split") != "eval"], [
        each for each in entries if each.get("split") == "eval"
    ]


def holds_version(manifest: Manifest, entries: Entries, version: Version) -> bool:
    """Whether a version is the start of each split of this dataset."""
    train, held = _splits(entries)
    return version.id == _id_of(manifest, list(map(content_of, [*train[: version.train], *held[: version.eval]])))


def history_of(manifest: Manifest, entries: Entries) -> tuple[Version, ...]:
    """A dataset from before versions has one."""
    return manifest.versions or next_versions(manifest, entries, (), [])


def next_versions(
    manifest: Manifest, entries: Entries, history: tuple[Version, ...], before: Entries
) -> tuple[Version, ...]:
    """The history with this dataset at its end, unless nothing has changed."""
    now = {each["id"]: content_of(each) for each in entries}
    id = _id_of(manifest, list(now.values()))
    if history and history[-1].id == id:
        return history
    same = {each["id"]: each for each in entries}
    stayed = [each for each in before if each["id"] in now]
    changed = sum(each is not same[each["id"]] and content_of(each) != now[each["id"]] for each in stayed)
    counts = *map(len, _splits(entries)), len(now) - len(stayed), len(before) - len(stayed), changed
    return *history, Version(id, history[-1].id if history else None, *counts)


def as_of(manifest: Manifest, version: Version) -> Manifest:
    """One split's manifest, or both's, with only that version's episodes. Its statistics were of more, so they go."""
    train, held = _splits(manifest.episodes.plain)
    episodes = Listing([*train[: version.train], *held[: version.eval]])
    history = manifest.versions[: manifest.versions.index(version) + 1] if manifest.versions else (version,)
    if len(episodes) == len(manifest.episodes):
        return replace(manifest, versions=history)
    return replace(manifest, episodes=episodes, versions=history, statistics={})
