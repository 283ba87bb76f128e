"""The Python API. `umi_tools` exports these names, and docs/python.md describes them."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .core.findings import UmiError
from .core.images import as_rgb
from .core.records import Card, Record, Source
from .formats import FORMATS
from .formats.columns import ACTION, STATE
from .ingest.metadata import Notes, notes_of
from .pipeline import comparing
from .pipeline import process as processing
from .pipeline.datasets import exporting
from .pipeline.datasets.curating import reviewed
from .pipeline.datasets.selecting import Filter
from .pipeline.datasets.sources import open_source
from .pipeline.settings import Settings, load_settings
from .pipeline.workers import cores, quiet

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Episode:
    """Arrays have a row for each time, and then an axis of robots, the right one first."""

    id: str
    tasks: tuple[str, ...]
    status: str | None
    score: float | None
    split: str | None
    metadata: dict[str, str]
    sources: tuple[str, ...]
    cameras: tuple[str, ...]
    times: np.ndarray
    poses: np.ndarray | None  # (rows, robots, 4, 4): the tool in the world.
    widths: np.ndarray | None
    joints: np.ndarray | None
    state: np.ndarray | None  # As stored, where what it means is not known and there are no poses.
    action: np.ndarray | None
    _images: Callable[[int], Iterator[np.ndarray]] = field(repr=False)
    metric: bool = True  # If not, the poses' positions are the camera's, in an arbitrary unit.

    def images(self, camera: int | str = 0) -> Iterator[np.ndarray]:
        """An RGB image for each row."""
        if camera not in (*self.cameras, *range(len(self.cameras))):
            raise UmiError("bad_setting", f"There is no camera {camera}.", f"Use one of: {', '.join(self.cameras)}.")
        return self._images(self.cameras.index(camera) if isinstance(camera, str) else camera)


def _existing(path: PathLike) -> Path:
    if not Path(path).exists():
        raise UmiError("bad_setting", "It does not exist.", "Check the path.", path)
    return Path(path)


def _settings(given: Mapping[str, Any] | None, pipeline: PathLike = "umi", **more: Any) -> Settings:
    named = {key.replace("__", "."): value for key, value in more.items() if value is not None}
    return load_settings(
        os.fspath(pipeline),
        [f"{key}={json.dumps(value, default=os.fspath)}" for key, value in {**(given or {}), **named}.items()],
    )


def _formats(names: str | Iterable[str]) -> tuple[str, ...]:
    names = (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
    if unknown := [name for name in names if name not in FORMATS]:
        raise UmiError("bad_setting", "There is no such format.", f"Use one of: {', '.join(FORMATS)}.", unknown[0])
    return names


def _notes(task: str | Iterable[str], metadata: Mapping[str, object] | None) -> Notes:
    given: dict[str, Any] = {key: str(value) for key, value in (metadata or {}).items()}
    return notes_of(given | {"task": task if isinstance(task, str) else list(task)}, "metadata")


def process(
    session: PathLike,
    output: PathLike | None = None,
    *,
    pipeline: PathLike = "umi",
    formats: str | Iterable[str] = "zarr",
    robot: PathLike | None = None,
    calibration: PathLike | None = None,
    task: str | Iterable[str] = (),
    metadata: Mapping[str, object] | None = None,
    fps: int | None = None,
    jobs: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """As `umi process`. Gives the content of summary.json."""
    folder, rules = _existing(session), _settings(settings, pipeline, robot=robot)
    filed, place = _existing(calibration) if calibration else None, Path(output or folder / "umi_output")
    request = processing.Request(
        folder, place, rules, filed, _formats(formats), fps, False, jobs or cores(), _notes(task, metadata)
    )
    return processing.process(request, quiet)


def _episode(card: Card, record: Record, source: Source) -> Episode:
    tools, views, native = record.episode.tools, record.episode.views, record.native or {}
    poses, widths, joints = (
        np.stack([getattr(tool, name) for tool in tools], 1) if tools and getattr(tools[0], name) is not None else None
        for name in ("T_world_tool", "width", "joints")
    )
    facts = (
        card.id,
        card.tasks,
        card.status,
        card.score,
        card.split,
        card.metadata,
        card.sources,
        tuple(source.layout.cameras),
    )
    rows = record.episode.times, poses, widths, joints, native.get(STATE), native.get(ACTION)
    return Episode(*facts, *rows, lambda camera: map(as_rgb, record.images(camera, views[camera].frames)), card.metric)


def load_episodes(
    source: PathLike, *, images: bool = True, settings: Mapping[str, Any] | None = None
) -> Iterator[Episode]:
    """Those of an output folder or a dataset, one at a time, without any that a review rejected."""
    opened = reviewed(open_source(_existing(source), _settings(settings), images))
    wanted = ((index, card) for index, card in enumerate(opened.cards) if card.metadata.get("decision") != "reject")
    return (_episode(card, opened.load(index), opened) for index, card in wanted)


def retarget_dataset(
    source: PathLike,
    robot: PathLike = "ur5e",
    output: PathLike | None = None,
    *,
    formats: str | Iterable[str] = "zarr",
    retime: bool = False,
    jobs: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """As `umi retarget`, for one arm. Gives its summary."""
    rules, place = _settings(settings, arm__retime=retime or None), Path(output) if output else None
    request = comparing.Request(
        _existing(source), (os.fspath(robot),), rules, place, _formats(formats), jobs or cores()
    )
    return next(iter(comparing.compare(request, quiet).values()))


def export(
    sources: PathLike | Iterable[PathLike],
    destination: PathLike,
    format: str | None = None,
    *,
    action: str | None = None,
    fps: int | None = None,
    robot: PathLike | None = None,
    task: str | Iterable[str] = (),
    images: bool = True,
    append: bool = False,
    eval_share: float | None = None,
    only_accepted: bool = False,
    min_score: float | None = None,
    where: Iterable[str] = (),
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """As `umi export`. Gives what that prints with --json."""
    paths = tuple(map(_existing, [sources] if isinstance(sources, str | os.PathLike) else sources))
    request = exporting.Request(
        paths,
        Path(destination),
        format and _formats(format)[0],
        _settings(settings, export__action=action, export__eval_share=eval_share),
        fps,
        os.fspath(robot) if robot else None,
        _notes(task, None),
        Filter(only_accepted, min_score, (where,) if isinstance(where, str) else tuple(where)),
        images,
        append,
    )
    return exporting.export(request, quiet)
