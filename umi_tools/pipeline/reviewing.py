"""What `umi review` shows, and what it stores."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any

import cv2
import numpy as np

from umi_tools.core import shipped
from umi_tools.core.images import as_rgb
from umi_tools.core.records import Record, Source
from umi_tools.qa.traces import Trace
from umi_tools.report.overlay import write_mp4
from umi_tools.report.portraits import curves

from .datasets.sources import dataset_in, open_source
from .decisions import Step, decide, read_decisions
from .examining import portrait_of, trace_of
from .replacing import replacing
from .settings import load_settings
from .store import key_of
from .team import output_folders, read_summary, session_name

_KEPT = (
    ".umi-review"  # What has been watched, so that a rejected demonstration can be watched again once it is left out.
)
_POINTS = 1500


def _side_by_side(records: list[Record], source: Source) -> Iterator[np.ndarray]:
    height = min(max(shape[0] for shape in source.layout.cameras.values()), 720) // 2 * 2
    for record in records:
        views = record.episode.views[: len(source.layout.cameras)]
        for images in zip(
            *(map(as_rgb, record.images(camera, view.frames)) for camera, view in enumerate(views)), strict=True
        ):
            yield np.hstack(
                [cv2.resize(rgb, (rgb.shape[1] * height // rgb.shape[0] // 2 * 2, height)) for rgb in images]
            )


class Review:
    def __init__(self, folders: Iterable[Path], sample: float) -> None:
        self._outputs, self._sample, self._lock = output_folders(folders), sample, Lock()
        self._sources: dict[int, tuple[int, Source]] = {}
        self.queue()

    def queue(self) -> list[dict[str, Any]]:
        """The flagged, the worst first; then a sample of the rest, which is the same each time."""
        entries = [
            entry | {"folder": folder, "session": session_name(output, self._outputs)}
            for folder, output in enumerate(self._outputs)
            for entry in read_summary(output)["episodes"]
            if entry["status"] != "failed"
        ]
        flagged = sorted((entry for entry in entries if entry["status"] == "flagged"), key=lambda entry: entry["score"])
        rest = sorted(
            (entry for entry in entries if entry["status"] == "accepted"),
            key=lambda entry: key_of("review", entry["id"]),
        )
        count = math.ceil(self._sample * len(rest))
        return [
            *flagged,
            *(
                entry | {"sampled": True}
                for n, entry in enumerate(rest)
                if n < count or "decision" in entry["metadata"]
            ),
        ]

    def _entry(self, folder: int, id: str) -> dict[str, Any]:
        """Raises LookupError for what is not there, so a request never names a file."""
        return {entry["id"]: entry for entry in read_summary(self._outputs[folder])["episodes"]}[id]

    def _source(self, folder: int) -> Source:
        changed = dataset_in(self._outputs[folder]).stat().st_mtime_ns
        if self._sources.get(folder, (None,))[0] != changed:
            self._sources[folder] = changed, open_source(self._outputs[folder], load_settings())
        return self._sources[folder][1]

    def _make(self, folder: int, entry: dict[str, Any], stem: Path) -> None:
        source = self._source(folder)
        records = [source.load(segment["episode_index"]) for segment in entry["segments"]]
        parts = [
            replace(
                trace := trace_of(record, source.layout),
                times=trace.times + segment["start_s"],
                piece=trace.piece + piece,
            )
            for piece, (record, segment) in enumerate(zip(records, entry["segments"], strict=True))
        ]
        whole = Trace.joined(parts)
        if source.layout.cameras:
            with replacing(stem.with_suffix(".mp4")) as new:
                write_mp4(new, _side_by_side(records, source), source.layout.fps)
        with replacing(stem.with_suffix(".json")) as new:
            shown = {
                "fps": source.layout.fps,
                "frame_times": whole.times.round(4).tolist(),
                "has_video": bool(source.layout.cameras),
            }
            new.write_text(json.dumps(curves(portrait_of(whole, [], _POINTS)) | shown))

    def media(self, folder: int, id: str, suffix: str) -> Path:
        """Its curves, as .json, or its .mp4."""
        entry, kept = self._entry(folder, id), self._outputs[folder] / _KEPT
        stem = kept / key_of(id)
        with self._lock:
            made = stem.with_suffix(".json")
            if entry["segments"] and not (
                made.exists() and made.stat().st_mtime_ns > (kept.parent / "summary.json").stat().st_mtime_ns
            ):
                kept.mkdir(exist_ok=True)
                self._make(folder, entry, stem)
        if not (path := stem.with_suffix(suffix)).is_file() or not path.resolve().is_relative_to(kept):
            raise LookupError(id)
        return path

    def decide(self, folder: int, said: Any) -> dict[str, Any]:
        step = shipped.validated(Step, said, "the decision")
        self._entry(folder, step.id)
        decide(self._outputs[folder], step)
        return {"id": step.id, "folder": folder, "metadata": self._entry(folder, step.id)["metadata"]}

    def undo(self, folder: int | None) -> dict[str, Any]:
        """The last decision in that folder or, with none, in the folder that was decided on last."""
        if folder is None:
            decided = [
                (output / "review.json").stat().st_mtime_ns if read_decisions(output) else 0 for output in self._outputs
            ]
            folder = int(np.argmax(decided))
        step = decide(self._outputs[folder], None)
        return {"id": step.id, "folder": folder, "metadata": self._entry(folder, step.id)["metadata"]} if step else {}
