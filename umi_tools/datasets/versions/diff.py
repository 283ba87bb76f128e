"""What changed between two datasets."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

from umi_tools.config import Settings
from umi_tools.core.findings import UmiError
from umi_tools.datasets.actions.states import decoder_for
from umi_tools.datasets.loader import entries_of, list_episodes, open_readers
from umi_tools.datasets.readers import reading

from .history import history_of

_OF_THE_MANIFEST = "umi_version", "action", "eval_share", "export"
_NOT_COMPARED = (
    "finding_details",
    "reviewed",
    "offset_s",
    "filmed_s",
    "split_on_purpose",
    "sync_sigma_s",
    "hands",
    "session",
    "fingerprint",
)


def _flat(tree: Any, within: str = "") -> dict[str, Any]:
    if not isinstance(tree, dict):
        return {within: tree}
    flat: dict[str, Any] = {}
    for key, branch in tree.items():
        flat |= _flat(branch, f"{within}.{key}".lstrip("."))
    return flat


def _changes(old: dict[str, Any], new: dict[str, Any]) -> dict[str, list[Any]]:
    return {key: [old.get(key), new.get(key)] for key in dict.fromkeys([*old, *new]) if old.get(key) != new.get(key)}


def _settings(manifest: dict[str, Any]) -> dict[str, Any]:
    """Each one's value or, where the runs behind the dataset differed, its values."""
    values = defaultdict[str, list[Any]](list)
    for used in manifest.get("settings", {}).values():
        for key, value in _flat(used, "settings").items():
            if value not in values[key]:
                values[key].append(value)
    return {key: each[0] if len(each) == 1 else sorted(each, key=str) for key, each in values.items()}


def _described(path: Path, settings: Settings) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The facts of the whole, and those of each episode by its id."""
    reader, *beside = open_readers(path, settings)
    with reading(reader.path):
        decoder = decoder_for(reader)
        listing = [each for part in (reader, *beside) for each in list_episodes(part, decoder)]
    manifest = reader.manifest.head() if reader.manifest else {}
    facts = {"format": reader.format} | {key: manifest.get(key) for key in _OF_THE_MANIFEST}
    facts["version"] = history_of(reader.manifest, entries_of([reader, *beside]))[-1].id if reader.manifest else None
    facts |= {key: value for key, value in asdict(decoder.layout).items() if key != "names"}
    facts["calibrations"] = sorted(manifest.get("calibrations", {}))
    episodes = {
        each.id: _flat({key: value for key, value in asdict(each).items() if key not in _NOT_COMPARED})
        for each in listing
    }
    return _flat(facts) | _settings(manifest), episodes


def diff(old: Path, new: Path, settings: Settings) -> dict[str, Any]:
    old_facts, before = _described(old, settings)
    new_facts, after = _described(new, settings)
    changed = {id: changes for id in before if id in after and (changes := _changes(before[id], after[id]))}
    return {
        "schema": 1,
        "versions": [old_facts.pop("version"), new_facts.pop("version")],
        "dataset": _changes(old_facts, new_facts),
        "added": [id for id in after if id not in before],
        "removed": [id for id in before if id not in after],
        "changed": changed,
        "unchanged": len(before.keys() & after.keys()) - len(changed),
    }


def history(path: Path, settings: Settings) -> dict[str, Any]:
    readers = open_readers(path, settings)
    if not (manifest := readers[0].manifest):
        raise UmiError("bad_dataset", "umi did not write it, so it has no versions.", "Name two datasets.", path)
    return {"schema": 1, "versions": list(map(asdict, history_of(manifest, entries_of(readers))))}
