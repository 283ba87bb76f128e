"""Opens an output folder, or a dataset in any format that is read."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.images import Image, picked
from umi_tools.core.records import DEFAULT_TASK, Card, Columns, Record, Source
from umi_tools.formats.columns import ACTION, METRIC, STATE, digest_of
from umi_tools.formats.manifest import cards_of
from umi_tools.formats.readers import open_reader, reading
from umi_tools.formats.readers.base import INDICES, Reader

from ..replacing import restore
from ..settings import Settings
from .meanings import Meaning, meaning_of

_SKEW_S = 0.01


def summary_beside(dataset: Path) -> dict[str, Any]:
    """Our summary.json, if this dataset is one that it lists."""
    try:
        content = json.loads(dataset.with_name("summary.json").read_bytes())
        return content if dataset.name in content["datasets"] and isinstance(content["episodes"], list) else {}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}


def dataset_in(path: Path) -> Path:
    """An output folder stands for its least lossy dataset."""
    restore(path := path.absolute())
    if not (path / "summary.json").is_file():
        return path
    with reading(path):
        names = sorted(
            json.loads((path / "summary.json").read_bytes())["datasets"], key=lambda name: "zarr" not in name
        )
    if not names:
        raise UmiError("bad_dataset", "Its run wrote no dataset.", "See summary.json for why.", path)
    return path / Path(names[0]).name


def _from_summary(card: Card, entry: dict[str, Any], piece: int) -> Card:
    """For outputs from before datasets had manifests."""
    return replace(
        card,
        id=f"{entry['id']}-{piece}",
        demonstration=entry["id"],
        sources=tuple(entry["sources"]),
        status=entry["status"],
        score=entry["score"],
        findings=tuple(dict.fromkeys(finding["code"] for finding in entry["findings"])),
        world=entry["world"],
        bases=tuple(map(tuple, (entry["arm"] or {}).get("bases", ()))),
    )


def listed_cards(reader: Reader) -> list[Card]:
    if len(cards := cards_of(reader.manifest)) != reader.count:
        raise ValueError(f"it has {reader.count} episodes, and its manifest lists {len(cards)}")
    return cards


def _cards(reader: Reader, meaning: Meaning, summary: dict[str, Any]) -> list[Card]:
    if reader.manifest:
        return listed_cards(reader)
    filmed = {
        s["episode_index"]: (entry, piece)
        for entry in summary.get("episodes", ())
        for piece, s in enumerate(entry["segments"])
    }
    splits, cards = [reader.splits(index) for index in range(reader.count)], []
    is_split = any(name != "train" for each in splits for name in each)
    for index in range(reader.count):
        digest, rows = digest_of(columns := reader.columns(index)), len(columns["timestamp"])
        split = ("train" if splits[index] == ["train"] else "eval") if is_split else None
        card = Card(
            digest[:12],
            digest[:12],
            (reader.name(index),),
            (),
            reader.tasks(index) or (DEFAULT_TASK,),
            split=split,
            rows=rows,
            digest=digest,
        )
        if meaning.layout.robots and METRIC in columns:
            card = replace(card, metric=bool(columns[METRIC].all()))
        card = replace(card, metadata={"dataset": reader.path.name}, bases=meaning.bases if meaning.arm else ())  # type: ignore[arg-type]
        if meaning.arm and not meaning.bases:
            card = replace(card, bases=((0.0, 0.0, 0.0, 0.0),) * meaning.layout.robots)
        cards.append(_from_summary(card, *filmed[index]) if index in filmed else card)
    return cards


def _check_usable(columns: Columns, name: str) -> None:
    for column, values in columns.items():
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            raise ValueError(f"in {name}, {column} has no number in row {np.argwhere(~finite)[0, 0]}")
    if len({len(values) for values in columns.values()}) > 1:
        raise ValueError(f"the columns of {name} differ in length")
    if len(columns["timestamp"]) < 2 or (np.diff(columns["timestamp"]) <= 0).any():
        raise ValueError(f"{name} has fewer than two rows, or its timestamps do not increase")


def _load(reader: Reader, meaning: Meaning, index: int) -> Record:
    with reading(reader.path):
        _check_usable(columns := reader.columns(index), reader.name(index))
        episode, goals = meaning.episodes(columns)

    def images(camera: int, rows: np.ndarray) -> Iterator[Image]:
        with reading(reader.path):
            count = 0
            for image in picked(reader.images(index, camera), rows):
                count += 1
                yield image
            if count < len(rows):
                raise ValueError(f"{reader.name(index)} has fewer images than rows")

    origins = columns["source_frame"].reshape(len(episode), -1) if "source_frame" in columns else None
    native = {name: values for name, values in columns.items() if name not in (*INDICES, "timestamp", "source_frame")}
    if not meaning.layout.robots:
        native |= {name: native[other] for name, other in ((STATE, ACTION), (ACTION, STATE)) if name not in native}
    ours = bool(reader.manifest) and reader.format.startswith("lerobot")
    return Record(
        episode,
        images,
        origins,
        goals,
        None if meaning.layout.robots else native,
        partial(reader.packets, index) if ours else None,
    )


def image_skew(reader: Reader) -> list[Finding]:
    ages = [np.abs(each).max(0) for index in range(reader.count) if (each := reader.image_ages(index)) is not None]
    return [
        Finding(
            "clock_skew",
            f"The images of {name} are up to {1e3 * age:.1f} ms from their rows' times. States are on the rows' clock.",
            "Leave --source-fps out to follow the first camera, and trigger cameras together.",
        )
        for name, age in zip(reader.layout.cameras, np.max(ages, axis=0) if ages else (), strict=False)
        if age > _SKEW_S
    ]


def open_source(path: Path, settings: Settings, images: bool = True) -> Source:
    from .original import is_original, open_original

    if is_original(path):
        return open_original(path, settings, images)
    reader = open_reader(dataset_in(path), settings.source)
    with reading(reader.path):
        if faults := [fault for fault in reader.faults if images or fault.code not in ("missing_video", "video_rows")]:
            raise UmiError.of(faults[0])
        meaning, summary = meaning_of(reader, settings.arm), summary_beside(reader.path)
        layout = meaning.layout if images else replace(meaning.layout, cameras={})
        if not reader.manifest and summary:
            layout = replace(layout, robot=summary["robot"])
        manifest, findings = reader.manifest, (*meaning.remarks, *image_skew(reader))
        provenance = {key: manifest.get(key, {}) for key in ("settings", "calibrations")}
        findings = tuple(finding.about(finding.source or path) for finding in findings)
        cards = _cards(reader, meaning, summary)
        return Source(
            str(reader.path),
            layout,
            cards,
            partial(_load, reader, meaning),
            provenance,
            manifest.get("eval_share", 0),
            findings,
        )
