"""One output folder under review: its takes as the page lists them, and their videos."""

from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from threading import Lock, RLock
from typing import Any

from umi_tools.core.captions import Caption, is_model
from umi_tools.core.findings import UmiError
from umi_tools.core.text.documents import parse_json
from umi_tools.datasets.curation import annotations, decisions
from umi_tools.datasets.curation.edits import is_cut
from umi_tools.datasets.curation.words import best_captions
from umi_tools.datasets.loader import dataset_in
from umi_tools.datasets.outputs import outdated, store
from umi_tools.datasets.outputs.reviewed import as_it_will_be, takes_in, whole_source
from umi_tools.datasets.outputs.summary import Summary, TakeSummary, latest_summary
from umi_tools.qa.insights import as_reviewed
from umi_tools.report.pages import update_verdict
from umi_tools.report.verdict import standing_of
from umi_tools.runtime.atomic import stamp_of, write_text
from umi_tools.runtime.locks import locked_folder

from . import media

_LISTED = "id", "sources", "status", "score", "score_parts", "tasks", "task_by", "metric"
_versions = count(1)
READING = RLock()  # One for all folders, so that their entries appear in the order of their versions.


def _changed(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


def _steps_of(captions: list[Caption]) -> list[tuple[int, str]]:
    """As a review stores them: each one's first frame and its text, which is empty in a gap."""
    ends = {each.last_frame + 1: "" for each in captions}
    return sorted((ends | {each.first_frame: each.text for each in captions}).items())


class Folder:
    """It notices what other programs write there, and works out again only the takes that have changed."""

    def __init__(self, path: Path, name: str, number: int) -> None:
        self.path, self.name, self.number = path, name, number
        self.takes: dict[str, TakeSummary] = {}
        self.entries: dict[str, dict[str, Any]] = {}  # For the page. Each has the `version` at which it last changed.
        self._summary: Summary | None = None
        self._said: dict[str, dict[str, str]] = {}
        self._annotations: annotations.Annotations = {}
        self._stamps: list[object] = [None, None]
        self._encoding = Lock()  # No decision waits for a video.

    def _entry(self, take: TakeSummary, said: dict[str, str]) -> dict[str, Any]:
        captions = best_captions(self._annotations.get(take.id, {}))
        is_modelled = any(map(is_model, [take.task_by, *take.steps, *(each.by for each in captions)]))
        words = [each.text for each in captions] + ["model-labelled"] * is_modelled
        place = {"folder": self.number, "session": self.name, "version": next(_versions)}
        told = {"findings": [vars(each) for each in take.findings], "words": words, "said": said}
        return {key: getattr(take, key) for key in _LISTED} | standing_of(take) | place | told

    def refresh(self) -> "Folder":
        with READING:
            summary = latest_summary(self.path)
            stamps: list[object] = [stamp_of(self.path / name) for name in (annotations.FILE, decisions.FILE)]
            is_new = summary is not self._summary or stamps[0] != self._stamps[0]
            if not is_new and stamps == self._stamps:
                return self
            said = decisions.read_decisions(self.path)
            takes, entries = ({}, {}) if is_new else (dict(self.takes), dict(self.entries))
            if is_new:
                self._annotations = annotations.read_annotations(self.path)
            for take in summary.episodes:
                if is_new or said.get(take.id) != self._said.get(take.id):
                    takes[take.id] = as_it_will_be(self.path, take, said.get(take.id, {}))
                    entries[take.id] = self._entry(takes[take.id], said.get(take.id, {}))
            self.takes, self.entries = takes, entries
            self._summary, self._said, self._stamps = summary, said, stamps
            return self

    def set_datasets_aside(self) -> None:
        """Or puts them back, where they are no longer behind."""
        with suppress(UmiError, OSError), locked_folder(self.path):  # A run that has the lock does this as it ends.
            outdated.settle(self.path)

    def update_report(self) -> None:
        path = self.path / "report.html"
        summary = replace(latest_summary(self.path), episodes=tuple(self.refresh().takes.values()))
        with suppress(OSError):  # The decision is saved, and the next run writes the page anyway.
            old = path.read_text("utf-8", "replace")
            if (new := update_verdict(old, as_reviewed(summary))) != old:
                write_text(path, new)

    def _source_of(self, take: TakeSummary) -> Path:
        """One that was slowed is shown as it was written, since its findings have those times."""
        written = next(each for each in latest_summary(self.path).episodes if each.id == take.id)
        is_slowed = take.arm and take.arm.slowing not in (1, None) and written.segments and not is_cut(written.metadata)
        if is_slowed and store.has_store(self.path):
            return dataset_in(self.path, even_outdated=True)
        return whole_source(self.path)

    def _encode(self, take: TakeSummary, stem: Path) -> None:
        """A video that is ready does not wait for the one that is being made."""
        source = self._source_of(take)

        def is_stale() -> bool:
            return _changed(stem.with_suffix(".json")) <= _changed(source)

        with self._encoding if is_stale() else nullcontext():
            episodes = takes_in(source)[take.id] if is_stale() else []
            if episodes and (episodes[0].has_rows or episodes[0].footage):
                media.write_media(episodes, stem)

    def media(self, id: str, suffix: str) -> Path:
        """A take's curves, as .json, or its video, as .mp4 or .webm. Raises LookupError for what is not there."""
        take = self.refresh().takes[id]
        stem = media.stem_of(self.path, id)
        if stem.name.startswith("take"):
            self._encode(take, stem)
        path = stem.with_suffix(suffix)
        if suffix == ".webm" and _changed(path) < _changed(stem.with_suffix(".mp4")):
            media.write_webm(stem)
        if not path.is_file() or not path.resolve().is_relative_to(self.path / media.FOLDER):
            raise LookupError(id)
        return path

    def facts(self, id: str) -> dict[str, Any]:
        """Its curves, and the steps that it has until a review changes them. `modelled` are those by a model."""
        facts = parse_json(self.media(id, ".json").read_bytes())
        carried = {
            each.first_frame: each for own in takes_in(whole_source(self.path)).get(id, ()) for each in own.captions
        }
        captions = list(best_captions(self._annotations.get(id, {})) or carried.values())
        steps = [step for step in _steps_of(captions) if step[0] <= facts["frames"][-1]]
        modelled = [asdict(each) for each in captions if is_model(each.by)]
        return facts | {"given": steps or facts.get("proposed", []), "is_proposed": not steps, "modelled": modelled}
