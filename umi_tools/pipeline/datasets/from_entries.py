"""A run's demonstrations, as a source for its datasets."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from umi_tools.core.episode import Episode
from umi_tools.core.geometry import base_numbers
from umi_tools.core.images import Image
from umi_tools.core.records import Card, Layout, Record, Source

from ..entries import Entry
from ..settings import Settings
from ..store import Store, key_of


def _pictures(store: Store, entry: Entry, camera: int, frames: np.ndarray) -> Iterator[Image]:
    return store.result(entry.watched[camera]).pictures(frames)


def _card(entry: Entry, piece: int, episode: Episode, calibration: str | None) -> Card:
    result, verdict = entry.result, entry.verdict
    assert verdict
    return Card(
        f"{entry.id}-{piece}",
        entry.id,
        entry.sources,
        tuple(clip.digest for clip in entry.clips),
        entry.tasks,
        verdict.status,
        verdict.score,
        verdict.parts,
        tuple(dict.fromkeys(finding.code for finding in result.findings)),
        entry.metadata,
        world=result.world,
        bases=tuple(map(base_numbers, result.replay.T_world_bases)) if result.replay else (),
        lenses=tuple(clip.lens for clip in entry.clips if entry.watched),
        calibration=calibration,
        rows=len(episode),
        metric=episode.metric,
    )


def source_of(entries: list[Entry], name: str, settings: Settings, calibration: str | None, store: Store) -> Source:
    """Every entry must have episodes. `calibration` is the text of calibration.json."""
    pieces = [(entry, piece, episode) for entry in entries for piece, episode in enumerate(entry.result.episodes)]
    key, used = key_of(calibration)[:12] if calibration else None, asdict(settings)
    del used["hands"]["model"], used["run"], used["source"]  # These do not shape the data.
    provenance: dict[str, Any] = {
        "settings": {key_of(used)[:12]: used},
        "calibrations": {key: json.loads(calibration)} if calibration else {},
    }
    cameras = {f"camera{index}": settings.images.stored_size[::-1] for index in range(len(entries[0].watched))}
    rates = [entry.result.episodes[0].fps for entry in entries]

    def load(index: int) -> Record:
        return Record(pieces[index][2], partial(_pictures, store, pieces[index][0]))

    layout = Layout(cameras, min(rates), len(pieces[0][2].tools))
    return Source(name, layout, [_card(*each, key) for each in pieces], load, provenance)
