"""Writes the datasets."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from umi_tools.align.resampling import at_rate
from umi_tools.core.episode import Episode
from umi_tools.core.findings import UmiError
from umi_tools.formats import FORMATS
from umi_tools.formats.dataset import Dataset

from .entries import Entry
from .store import key_of
from .workers import Workers

Pictures = Callable[[Entry, int, np.ndarray], Iterator[bytes]]  # These frames of one of an entry's cameras.


@dataclass(frozen=True)
class Labels:
    task: str
    robot: str
    joint_names: list[str]
    image_shapes: list[tuple[int, int]]


def _resampled(entry: Entry, fps: float | None) -> list[Episode]:
    filmed_fps = 1 / np.median(np.diff(entry.result.episodes[0].times))
    if fps and fps > 1.05 * filmed_fps:
        message = f"It was filmed at {filmed_fps:.2f} fps, so {fps:g} fps would repeat its frames."
        raise UmiError("bad_setting", message, f"Use --fps {round(filmed_fps)} or lower.", entry.sources[0])
    return [at_rate(episode, fps) if fps else episode for episode in entry.result.episodes]


def export(
    entries: list[Entry],
    name: str,
    output: Path,
    fps: float | None,
    labels: Labels,
    pictures: Pictures,
    workers: Workers,
) -> Path:
    """Every entry must have episodes."""
    format = FORMATS[name]
    slowest = min(round(1 / np.median(np.diff(entry.result.episodes[0].times))) for entry in entries)
    path, fps = output / format.file_name, fps or (format.fps and min(format.fps, slowest))
    if path.is_dir() and any(path.iterdir()) and not (path / "meta/umi.json").exists():
        raise UmiError(
            "output_in_use",
            "umi did not write this folder, so will not replace it.",
            "Move it, or use another -o.",
            path,
        )
    episodes = [_resampled(entry, fps) for entry in entries]

    def images(camera: int) -> Iterator[bytes]:
        for done, (entry, pieces) in enumerate(zip(entries, episodes, strict=True), 1):
            workers.progress(
                f"Writing {path.name}", camera * len(entries) + done, len(labels.image_shapes) * len(entries)
            )
            yield from pictures(entry, camera, np.concatenate([episode.views[camera].frames for episode in pieces]))

    every = [episode for pieces in episodes for episode in pieces]
    dataset = Dataset(every, images, labels.image_shapes, fps, labels.task, labels.robot, labels.joint_names)

    def write(new: Path) -> None:
        importlib.import_module(f"umi_tools.formats.{format.module}").write(new, dataset)

    workers.store.write_once(path, key_of(every, [(entry.id, entry.watched) for entry in entries], fps, labels), write)
    return path
