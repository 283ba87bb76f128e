"""`umi diff`: what changed between two datasets."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from umi_tools.core.records import Source
from umi_tools.formats.readers import open_reader

from ..settings import Settings
from .sources import dataset_in, open_source

_WHOLE = "format", "umi_version", "action", "eval_share", "export"


def _flat(tree: Any, within: str = "") -> dict[str, Any]:
    if not isinstance(tree, dict):
        return {within: tree}
    return {
        name: value
        for key, branch in tree.items()
        for name, value in _flat(branch, f"{within}.{key}".lstrip(".")).items()
    }


def _changes(old: dict[str, Any], new: dict[str, Any]) -> dict[str, list[Any]]:
    return {key: [old.get(key), new.get(key)] for key in dict.fromkeys([*old, *new]) if old.get(key) != new.get(key)}


def _facts(path: Path, source: Source, settings: Settings) -> dict[str, Any]:
    reader = open_reader(dataset_in(path), settings.source)
    facts = {key: reader.manifest.get(key) for key in _WHOLE} | {
        "format": reader.format,
        "cameras": reader.layout.cameras,
    }
    facts |= {key: value for key, value in asdict(source.layout).items() if key not in ("names", "cameras")}
    values: dict[str, list[Any]] = {}
    for used in source.provenance.get("settings", {}).values():
        for key, value in _flat(used, "settings").items():
            values[key] = [*(each for each in values.get(key, ()) if each != value), value]
    facts["calibrations"] = sorted(source.provenance.get("calibrations", {}))
    return _flat(facts) | {key: each[0] if len(each) == 1 else sorted(each, key=str) for key, each in values.items()}


def diff(old: Path, new: Path, settings: Settings) -> dict[str, Any]:
    sources = [open_source(path, settings, images=False) for path in (old, new)]
    before, after = ({card.id: _flat(asdict(card)) for card in source.cards} for source in sources)
    changed = {id: changes for id in before if id in after and (changes := _changes(before[id], after[id]))}
    return {
        "schema": 1,
        "dataset": _changes(
            *(_facts(path, source, settings) for path, source in zip((old, new), sources, strict=True))
        ),
        "added": [id for id in after if id not in before],
        "removed": [id for id in before if id not in after],
        "changed": changed,
        "unchanged": len(before.keys() & after.keys()) - len(changed),
    }
