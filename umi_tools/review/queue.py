"""What `umi review` shows, and what it stores."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from threading import Lock
from typing import Any

import cv2
import numpy as np

from umi_tools.config import load_settings
from umi_tools.core import shipped
from umi_tools.core.drawing import write_mp4
from umi_tools.core.episode import Episode, Status, load_take
from umi_tools.core.images import as_rgb
from umi_tools.core.streams import FRAME, Streams
from umi_tools.datasets.decisions import Step, add_step, read_decisions, undo_step
from umi_tools.datasets.opening import Dataset, dataset_in, open_dataset
from umi_tools.datasets.summary import TakeSummary, reviewed_summary
from umi_tools.qa.previews import curves_of
from umi_tools.qa.traces import trace_of
from umi_tools.report.team import output_folders, session_name
from umi_tools.runtime.atomic import replacing, write_text
from umi_tools.runtime.cache import key_of

_WATCHED = ".umi-review"  # So that a rejected demonstration can be watched again once it is left out of the dataset.
_CURVE_POINTS = 1500


def _side_by_side(episodes: list[Episode], pieces: list[Streams]) -> Iterator[np.ndarray]:
    cameras = episodes[0].layout.cameras
    height = min(max(shape[0] for shape in cameras.values()), 720) // 2 * 2
    for episode, piece in zip(episodes, pieces, strict=True):
        views = [map(as_rgb, episode.pictures(camera, piece[FRAME][:, camera])) for camera in range(len(cameras))]
        for images in zip(*views, strict=True):
            widths = [rgb.shape[1] * height // rgb.shape[0] // 2 * 2 for rgb in images]
            yield np.hstack([cv2.resize(rgb, (width, height)) for rgb, width in zip(images, widths, strict=True)])


def _write_media(episodes: list[Episode], stem: Path) -> None:
    layout = episodes[0].layout
    pieces = load_take(episodes)
    trace = trace_of(pieces)
    if layout.cameras:
        with replacing(stem.with_suffix(".mp4")) as new:
            write_mp4(new, _side_by_side(episodes, pieces), layout.fps)
    video = {"fps": layout.fps, "frame_times": trace.times.round(4).tolist(), "has_video": bool(layout.cameras)}
    write_text(stem.with_suffix(".json"), json.dumps(curves_of(trace, _CURVE_POINTS).for_a_page() | video))


class Review:
    def __init__(self, folders: Iterable[Path], sample: float) -> None:
        self._outputs = output_folders(folders)
        self._sample = sample
        self._lock = Lock()
        self._datasets: dict[int, tuple[int, Dataset]] = {}
        self.queue()

    def queue(self) -> list[dict[str, Any]]:
        """The flagged, the worst first; then a sample of the rest, which is the same each time."""
        entries: list[dict[str, Any]] = [
            asdict(take) | {"folder": folder, "session": session_name(output, self._outputs)}
            for folder, output in enumerate(self._outputs)
            for take in reviewed_summary(output).episodes
        ]
        flagged = [entry for entry in entries if entry["status"] == Status.FLAGGED]
        flagged.sort(key=lambda entry: entry["score"])
        rest = [entry for entry in entries if entry["status"] == Status.ACCEPTED]
        rest.sort(key=lambda entry: key_of("review", entry["id"]))
        count = math.ceil(self._sample * len(rest))
        sampled = [entry for place, entry in enumerate(rest) if place < count or "decision" in entry["metadata"]]
        return [*flagged, *(entry | {"sampled": True} for entry in sampled)]

    def _take(self, folder: int, id: str) -> TakeSummary:
        """Raises LookupError for what is not there, so a request never names a file."""
        return {take.id: take for take in reviewed_summary(self._outputs[folder]).episodes}[id]

    def _dataset(self, folder: int) -> Dataset:
        changed = dataset_in(self._outputs[folder]).stat().st_mtime_ns
        if folder not in self._datasets or self._datasets[folder][0] != changed:
            self._datasets[folder] = changed, open_dataset(self._outputs[folder], load_settings())
        return self._datasets[folder][1]

    def media(self, folder: int, id: str, suffix: str) -> Path:
        """Its curves, as .json, or its .mp4."""
        take = self._take(folder, id)
        watched = self._outputs[folder] / _WATCHED
        stem = watched / key_of(id)
        with self._lock:
            made = stem.with_suffix(".json")
            is_fresh = made.exists() and made.stat().st_mtime_ns > (watched.parent / "summary.json").stat().st_mtime_ns
            if take.segments and not is_fresh:
                watched.mkdir(exist_ok=True)
                episodes = self._dataset(folder).episodes
                _write_media([episodes[segment.episode_index] for segment in take.segments], stem)
        path = stem.with_suffix(suffix)
        if not path.is_file() or not path.resolve().is_relative_to(watched):
            raise LookupError(id)
        return path

    def _answer(self, folder: int, step: Step) -> dict[str, Any]:
        return {"id": step.id, "folder": folder, "metadata": self._take(folder, step.id).metadata}

    def decide(self, folder: int, said: Any) -> dict[str, Any]:
        step = shipped.validated(Step, said, "the decision")
        self._take(folder, step.id)
        add_step(self._outputs[folder], step)
        return self._answer(folder, step)

    def undo(self, folder: int | None) -> dict[str, Any]:
        """The last decision in that folder or, with none, in the folder that was decided on last."""
        if folder is None:
            times = [(each / "review.json").stat().st_mtime_ns if read_decisions(each) else 0 for each in self._outputs]
            folder = int(np.argmax(times))
        step = undo_step(self._outputs[folder])
        return self._answer(folder, step) if step else {}
